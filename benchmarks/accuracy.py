"""On GRID: what each step adds, and accuracy against the sentences recorded.

RECIPES names the recipes to try.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from common import GRID, RECIPES, Row, need

import silentspeech
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import read_corpus, write_corpus
from silentspeech.evaluation.results import LanguageModelResult

GIVEN = {"lexicon": GRID / "lexicon.txt", "lips.region": [16, 8, 64, 48], "lm.order": 2}
STEPS = {
    "the paper's recipe, tuned for fewest errors": {"tuning": "errors"},
    "+ mean removed": {"normalise": True},
    "+ pose corrected": {"correct_pose": True},
    "+ 45 coefficients, spliced, under LDA and MLLT": {
        "lips.coefficients": None,
        "training.projection": 30,
        "training.variance_floor": 0,
    },
    "+ more states, smoothed variances": {"training.split_gain": None, "training.smoothing": 50},
    "+ MMI, which makes `standard`": {"training.mmi_passes": 6},
    "+ the network, which makes `neural`": {"network.enabled": True},
}
"""Each on top of those before it."""
FOLDS, HELD_OUT, DEVELOPMENT = 2, 160, 50
SIZES = (50, 100, 200, 400, 750)


def shuffled(*splits: str) -> list[Recording]:
    rows = [row for row in read_corpus(GRID) if row.split in splits]
    return [rows[place] for place in np.random.default_rng(2).permutation(len(rows))]


def marked(rows: Sequence[Recording], split: str) -> list[Recording]:
    return [replace(row, split=split) for row in rows]


def scored(folder: Path, rows: Sequence[Recording], preset: str, changes: dict) -> LanguageModelResult:
    write_corpus(folder / "recordings.tsv", rows)
    recipe = silentspeech.load_recipe(preset, GIVEN | changes)
    results = silentspeech.run(folder / "recordings.tsv", folder / "out", recipe, jobs=1)
    return results.speakers["s1"].language_models["bigram"]


def steps(work: Path) -> Iterator[Row]:
    """Without the test sentences: each fold holds out others of the 800."""
    rows, changes = shuffled("train", "dev"), {}
    for step, change in STEPS.items():
        changes |= change
        if ("neural" if "network.enabled" in change else "standard") not in RECIPES:
            continue
        found = []
        for fold in range(FOLDS):
            held = rows[fold * HELD_OUT : (fold + 1) * HELD_OUT]
            rest = [row for row in rows if row not in held]
            parts = marked(held, "test") + marked(rest[-DEVELOPMENT:], "dev")
            parts += marked(rest[:-DEVELOPMENT], "train")
            found.append(scored(work / f"fold-{fold}", parts, "paper", changes).scores["word"].accuracy)
        yield Row(f"GRID held out, {step}", f"{np.mean(found):.1f}%")


def sizes(work: Path) -> Iterator[Row]:
    """On the test sentences, with the first so many of the shuffled training sentences."""
    training, others = shuffled("train"), shuffled("dev", "test")
    for recipe, size in product(RECIPES, SIZES):
        rows = sorted(training[:size] + others, key=lambda row: row.id)
        found = scored(work / "sizes", rows, recipe, {})
        yield Row(f"GRID, `{recipe}` from {size} sentences", f"{found.scores['word'].accuracy:.1f}%")


def measure(work: Path) -> Iterator[Row]:
    need()
    yield from steps(work / "accuracy")
    yield from sizes(work / "accuracy")
