import json

import numpy as np
import pytest

import silentspeech
import synthetic
from silentspeech.formats.parameters import read_parameters, write_parameters
from synthetic import tree


@pytest.fixture
def corpus(tmp_path):
    """Bob's features are Ann's kind, seen through another linear map."""
    table = synthetic.write_corpus(tmp_path, ("ann", "bob"), (40, 6, 16))
    mixing = np.eye(synthetic.DIMENSIONS) + 0.5 * np.random.default_rng(3).normal(
        size=(synthetic.DIMENSIONS,) * 2
    )
    for path in tmp_path.glob("features/s1_*"):
        write_parameters(path, read_parameters(path).values @ mixing, 60)
    header, *rows = table.read_text().splitlines()
    for name in ("ann", "bob"):
        (tmp_path / f"{name}.tsv").write_text("\n".join([header, *(r for r in rows if f"\t{name}\t" in r)]))
    return table


def accuracy(ssi, model, table):
    for name, extra in (("ref", ["--references"]), ("hyp", [])):
        table.with_name(name).write_text(ssi("decode", model, table, "--split", "test", *extra).out)
    return silentspeech.score(table.with_name("ref"), table.with_name("hyp")).accuracy


@pytest.mark.parametrize("recipe", ["paper", "standard"])
def test_adaptation_wins_back_most_of_the_loss_without_the_test_recordings(corpus, ssi, tmp_path, recipe):
    ann, bob, model = tmp_path / "ann.tsv", tmp_path / "bob.tsv", tmp_path / "model"
    assert ssi("train", ann, model, "--lexicon", tmp_path / "lexicon.txt", "--recipe", recipe).status == 0
    assert ssi("adapt", model, bob, tmp_path / "new").out.startswith("bob: adapted from 46 recordings\nWord")
    own, before, after = (
        accuracy(ssi, *pair) for pair in [(model, ann), (model, bob), (tmp_path / "new", bob)]
    )
    assert before < own - 20
    assert after - before > 0.7 * (own - before)

    trained = tree(model)
    assert ssi("adapt", model, bob, model).status == 1
    assert tree(model) == trained
    (tmp_path / "features" / "s1_061.htk").unlink()
    assert ssi("adapt", model, bob, tmp_path / "again").status == 0
    assert tree(tmp_path / "again") == tree(tmp_path / "new")


def test_a_recording_that_is_too_short_is_not_counted(corpus, tmp_path):
    ann, short = tmp_path / "ann.tsv", tmp_path / "features" / "s0_000.htk"
    silentspeech.train(
        ann, tmp_path / "model", silentspeech.load_recipe("paper", {"lexicon": tmp_path / "lexicon.txt"})
    )
    write_parameters(short, read_parameters(short).values[:5], 60)
    assert silentspeech.adapt(tmp_path / "model", ann, tmp_path / "new") == {"ann": 45}


def tracked(corpus, name, rate):
    """Ann's features as tracked points, played at `rate`."""
    lines = ["id\tsplit\ttext\ttongue"]
    for row in silentspeech.read_corpus(corpus.with_name("ann.tsv")):
        values = read_parameters(row.features).values.repeat(2, axis=0)
        path, times = corpus.with_name(f"{name}-{row.id}.csv"), np.arange(len(values)) / rate
        np.savetxt(
            path, np.column_stack([times, values]), "%.5f", ",", header="time,a,b,c,d,e,f", comments=""
        )
        lines.append(f"{row.id}\t{row.split}\t{row.text}\t{path.name}")
    corpus.with_name(f"{name}.tsv").write_text("\n".join(lines))
    return corpus.with_name(f"{name}.tsv")


def test_the_frame_rate_follows_a_slower_tempo_and_stays_for_the_same(corpus, ssi, tmp_path):
    usual, slow = tracked(corpus, "usual", 60), tracked(corpus, "slow", 45)
    assert ssi("train", usual, tmp_path / "model", "--lexicon", tmp_path / "lexicon.txt").status == 0
    for table in (usual, slow):
        assert ssi("adapt", tmp_path / "model", table, tmp_path / table.stem).status == 0
    assert silentspeech.Model.load(tmp_path / "usual").frontend.rate == 60
    assert silentspeech.Model.load(tmp_path / "slow").frontend.rate == pytest.approx(45, abs=2)
    assert (
        ssi("adapt", tmp_path / "model", slow, tmp_path / "kept", "--set", "adaptation_tempo=false").status
        == 0
    )
    assert silentspeech.Model.load(tmp_path / "kept").frontend.rate == 60
    assert accuracy(ssi, tmp_path / "slow", slow) >= accuracy(ssi, tmp_path / "model", usual) - 3


def test_a_pooled_run_gives_each_person_and_the_matrix_across_them(corpus, ssi, tmp_path):
    options = "--lexicon", tmp_path / "lexicon.txt", "--set", "pool_speakers=true", "--set", "across=person"
    assert "across conditions" in ssi("run", corpus, tmp_path / "out", *options).out
    (found,) = json.loads((tmp_path / "out" / "results.json").read_bytes())["speakers"].values()
    assert found["training"]["sentences"]["train"] == 80
    assert found["language_models"]["bigram"]["groups"]["person"].keys() == {"ann", "bob"}
    cells = {(cell["trained_on"], cell["tested_on"]): cell for cell in found["transfers"]}
    assert len(cells) == 4
    assert cells["ann", "ann"]["after"] is None
    assert cells["ann", "bob"]["after"]["accuracy"] > cells["ann", "bob"]["before"]["accuracy"]
    assert ssi("adapt", tmp_path / "out", corpus, tmp_path / "new").status == 0
    assert {path.parent.name for path in (tmp_path / "new").glob("*/model.json")} == {"ann", "bob"}
    assert "Name another folder" in ssi("adapt", tmp_path / "out/pooled/model", corpus, tmp_path / "out").err
    for folder in (tmp_path / "out", tmp_path / "new"):
        before = tree(folder)
        assert "Name another folder" in ssi("adapt", folder, corpus, folder).err
        assert tree(folder) == before
