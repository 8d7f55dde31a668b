"""The verdicts of whole models, on a tiny corpus."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import silentspeech
import synthetic
from hmm_cases import align
from silentspeech import InputError, Model
from silentspeech.features.streams import Features
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.model.model import words_digest
from silentspeech.model.recogniser import Recogniser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run in `out`, and `others.tsv`: movements that are no speech, but into which words can be read."""
    root = tmp_path_factory.mktemp("verdicts")
    table = synthetic.write_corpus(root, splits=(60, 20, 20))
    silentspeech.run(
        table, root / "out", silentspeech.load_recipe("standard", {"lexicon": root / "lexicon.txt"}), jobs=1
    )
    random, times = np.random.default_rng(0), np.arange(120)[:, None]
    said = read_parameters(root / "features" / "s0_090.htk").values
    others = {
        "sway": 2 * np.sin(times / 12) * random.normal(size=synthetic.DIMENSIONS),
        "noise": random.normal(0, 3, said.shape),
        "stranger": said[:, ::-1],
        "shuffled": random.permutation(said),
    }
    for name, values in others.items():
        write_parameters(root / f"{name}.htk", values, 60)
    rows = "".join(f"{name}\ttest\t{name}.htk\n" for name in others)
    (root / "others.tsv").write_text("id\tsplit\tfeatures\n" + rows)
    return root


def lines(ssi, *arguments):
    return [json.loads(line) for line in ssi("decode", *arguments, "--json", "--jobs", 1).out.splitlines()]


def sure(ssi, model, table, *options):
    return sum(line["verdict"] == "sure" for line in lines(ssi, model, table, "--split", "test", *options))


def test_no_speech_gives_no_text_and_no_sound_except_where_accuracy_is_measured(folder, ssi, tmp_path):
    model, others = folder / "out", folder / "others.tsv"
    found = lines(ssi, model, others, "--n-best", 3)
    assert [(one["verdict"], one["text"], one["alternatives"]) for one in found] == [("nothing", "", [])] * 4
    assert ssi("decode", model, others).out == "sway\t\nnoise\t\nstranger\t\nshuffled\t\n"
    measured = lines(ssi, model, others, "--split", "test", "--speak", tmp_path)
    assert all(one["verdict"] == "nothing" for one in measured) and any(one["text"] for one in measured)
    assert not list(tmp_path.glob("*.wav"))


def test_a_run_counts_the_verdicts_that_decode_gives(folder, ssi):
    result = json.loads((folder / "out" / "results.json").read_bytes())["speakers"]["ann"]
    counts = result["language_models"]["bigram"]["verdicts"]
    assert counts["sure"]["sentences"] == sure(ssi, folder / "out", folder, "--lm", "bigram") >= 14
    assert counts["nothing"]["sentences"] == 0 and sum(one["sentences"] for one in counts.values()) == 20
    assert "Exactly right of those" in (folder / "out" / "report.html").read_text()


def test_a_word_outside_the_vocabulary_is_not_sure(folder):
    model = Model.load(folder / "out")
    bigram = model.language_model("bigram")
    lacking = replace(model, lexicon={word: own for word, own in model.lexicon.items() if word != "ami"})
    found = [
        Recogniser(lacking).recognise(model.frontend.read(row, {}), {bigram: 0})[0].verdict
        for row in silentspeech.read_corpus(folder)
        if row.split == "test" and "ami" in row.text
    ]
    assert len(found) >= 5 and "sure" not in found


def test_agreement_is_the_share_of_frames_whose_best_state_has_the_aligned_phone(folder):
    model, rows = Model.load(folder / "out"), silentspeech.read_corpus(folder)
    features = model.frontend.read(rows[-1], {})[::-1]  # backwards, so that many frames disagree
    [(found, evidence)] = Recogniser(model).examine(features, [model.language_model()])
    frames, acoustic = model.scorer.observe(features), model.acoustic
    aligned, winners = align(acoustic, model.lexicon, found.words, frames), model.scorer.scores(features)
    agrees = np.zeros(len(frames), bool)
    for phone in aligned.phones:
        own = acoustic.unit_states[acoustic.units[:, acoustic.phones.index(phone.label)]]
        agrees[phone.start : phone.end] = np.isin(winners[phone.start : phone.end].argmax(axis=1), own)
    expected = [agrees[word.start : word.end].mean() for word in aligned.words]
    assert min(expected) < 0.8 and evidence.word_agreements == pytest.approx(expected, abs=0.1)


def test_an_unsure_sentence_comes_with_alternatives_unasked(folder, ssi):
    found = lines(ssi, folder / "out", folder, "--split", "test", "--set", "search.beam=4")
    assert not any(one["alternatives"] for one in found if one["verdict"] == "sure")
    for path in sorted((folder / "features").iterdir())[-20:]:
        values = read_parameters(path).values
        write_parameters(folder / f"noisy-{path.name}", np.random.default_rng(0).normal(values, 0.8), 60)
    found = lines(ssi, folder / "out", *sorted(folder.glob("noisy-*")))
    assert any(one["alternatives"] for one in found if one["verdict"] == "unsure")


def test_a_mouth_that_the_tracker_has_lost_says_nothing(folder):
    model, row = Model.load(folder / "out"), silentspeech.read_corpus(folder)[-1]
    seen = model.frontend.read(row, {})
    lost = Features(seen.times, seen.coefficients, found={"lips": np.zeros(len(seen), bool)})
    found = [Recogniser(model).recognise(one, {model.language_model(): 0})[0] for one in (seen, lost)]
    assert found[0].verdict != "nothing" == found[1].verdict


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_mouth_that_is_hidden_next_to_the_words_may_have_said_more(folder, side):
    model, row = Model.load(folder / "out"), silentspeech.read_corpus(folder)[-1]
    seen, recogniser, wanted = model.frontend.read(row, {}), Recogniser(model), {model.language_model(): 0}
    [whole], frames = recogniser.recognise(seen, wanted), np.arange(len(seen))
    found = frames >= whole.segments[0].start if side == "before" else frames < whole.segments[-1].end
    [cut] = recogniser.recognise(replace(seen, found={"lips": found}), wanted)
    assert (whole.verdict, cut.verdict, cut.words) == ("sure", "unsure", whole.words)


def test_the_report_gives_whole_sentences_and_says_why_the_language_model_was_chosen(folder):
    def table(name):
        return list(csv.DictReader((folder / "out/tables" / name).read_text("utf-8-sig").splitlines()))

    result = json.loads((folder / "out" / "results.json").read_bytes())["speakers"]["ann"]
    for row, lm in zip(table("accuracy.csv"), result["language_models"], strict=True):
        exact = [one["reference"] == one["hypotheses"][lm] for one in result["sentences"]]
        assert float(row["Whole sentences"]) == pytest.approx(100 * np.mean(exact))
    choice, training = table("choices.csv")[-1], result["training"]
    assert choice["Chosen"] == training["best_lm"]
    assert f"bigram {training['tuning']['bigram']['errors']}" in choice["Why"]


def test_under_another_text_the_model_asks_but_still_knows_speech(folder, ssi, tmp_path):
    (tmp_path / "text.txt").write_text(
        "\n".join(f"{a} {b}" for a in synthetic.LEXICON for b in synthetic.LEXICON)
    )
    text = "--lm-text", tmp_path / "text.txt"
    assert {one["verdict"] for one in lines(ssi, folder / "out", folder, "--split", "test", *text)} == {
        "unsure"
    }
    assert {one["verdict"] for one in lines(ssi, folder / "out", folder / "others.tsv", *text)} == {"nothing"}


def test_adaptation_sets_thresholds_anew(folder, ssi, tmp_path):
    table = synthetic.write_corpus(tmp_path, splits=(60, 20, 20))
    for path in tmp_path.glob("features/*"):
        write_parameters(path, read_parameters(path).values * [3, 0.4, 1, 2, 1, 0.5], 60)
    assert sure(ssi, folder / "out", table) <= 5
    silentspeech.adapt(folder / "out", table, tmp_path / "new", jobs=1)
    assert sure(ssi, tmp_path / "new", table) >= 12
    assert sure(ssi, tmp_path / "new", folder / "others.tsv") == 0
    said = {words_digest(row.text.split()) for row in silentspeech.read_corpus(table) if row.split == "dev"}
    assert Model.load(tmp_path / "new").adapted_to & said and not Model.load(folder / "out").adapted_to


def test_damaged_thresholds_are_refused(folder, tmp_path):
    description = shutil.copytree(folder / "out" / "ann" / "model", tmp_path / "model") / "model.json"
    stored = json.loads(description.read_bytes())
    stored["verifiers"]["bigram"]["most_mismatch"] = float("nan")
    description.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "model")
