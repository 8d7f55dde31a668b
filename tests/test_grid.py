"""The main job on real lip video."""

import csv

import numpy as np
import pytest

import silentspeech

REGION = {"lips.region": [16, 8, 64, 48]}


def run(shared, out, preset, **changes):
    grid = shared / "data" / "grid-s1"
    recipe = silentspeech.load_recipe(preset, {"lexicon": grid / "lexicon.txt", **REGION, **changes})
    bigram = silentspeech.run(grid, out, recipe).speakers["s1"].language_models["bigram"].scores["word"]
    assert bigram.n == 1200
    return bigram.accuracy


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("grid")


def test_the_papers_recipe_is_within_a_point_of_htk(shared, out):
    assert run(shared, out, "paper") >= 80.6 - 1
    assert run(shared, out, "paper", normalise=True) >= 85.5 - 1


def test_alignment_agrees_with_the_corpuss_word_times(shared, out, tmp_path):
    run(shared, out, "paper", normalise=True)
    grid = shared / "data" / "grid-s1"
    found = silentspeech.align(out, grid, tmp_path, split="test")
    with (grid / "word-times.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["id"] in found]
    theirs = [(float(row["start"]), float(row["end"])) for row in rows]
    ours = [word[:2] for key in dict.fromkeys(row["id"] for row in rows) for word in found[key]["words"]]
    assert len(ours) == len(theirs) == 1200
    assert np.median(np.abs(np.subtract(ours, theirs))) < 0.06


def test_the_standard_recipe_gets_nine_words_in_ten(shared, tmp_path):
    assert run(shared, tmp_path, "standard") >= 90
