"""Verdicts and confidences: the arithmetic on made-up evidence, then whole models on a tiny corpus."""

import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import silentspeech
import synthetic
from hmm_cases import align
from silentspeech import InputError, Model
from silentspeech.evaluation.calibration import calibration, count_verdicts, sentence_calibration
from silentspeech.features.streams import Features
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.hmm.utterance import Segment
from silentspeech.model.model import words_digest
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.verifier import Evidence, Verifier
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.training.verification import HeldOutTake, fit_verifier, refit_verifiers


def takes(count, skill, seed=0, scale=1.0):
    """Four words each, right with log odds `skill` + half those of the posterior, which is overconfident."""
    random, made = np.random.default_rng(seed), []
    for _ in range(count):
        log_odds, gaps = random.uniform(0, 5, 4), scale * random.uniform(0.8, 1.2, 4)
        right = random.random(4) < 1 / (1 + np.exp(-skill - log_odds / 2))
        segments = tuple(Segment(word if ok else "?", 0, 1) for word, ok in zip("abcd", right, strict=True))
        hypothesis = Hypothesis(segments, confidences=tuple(1 / (1 + np.exp(-log_odds))), lm_scores=(-2,) * 5)
        measures = gaps.mean(), random.normal(-4, 0.3), -1.3, -2.3, 0.5, 2
        evidence = Evidence(*measures, 0.9, gaps, np.full(4, 0.9), np.full(4, 0.3), 0, 4)
        made.append(HeldOutTake(tuple("abcd"), hypothesis, evidence, replace(evidence, unexplained=0)))
    return made


def judged(verifier, unseen):
    return [(take.reference, verifier.judge(take.hypothesis, take.evidence)) for take in unseen]


@pytest.mark.parametrize("skill", [-1, 0.5, 3])
def test_confidences_are_the_share_that_is_right(skill):
    found = judged(fit_verifier(takes(600, skill)), takes(1000, skill, seed=1))
    assert calibration(found).expected_error < 0.04
    assert sentence_calibration(found).expected_error < 0.07


def test_the_scale_of_the_scores_changes_nothing():
    small, large = (judged(fit_verifier(takes(20, 1, scale=s)), takes(50, 1, 1, s)) for s in (0.01, 300))
    assert [one.confidence for _, one in small] == pytest.approx(
        [one.confidence for _, one in large], abs=1e-3
    )


@pytest.mark.parametrize(("count", "skill"), [(50, -2), (4, 9)], ids=["weak", "too few takes"])
def test_a_model_that_cannot_know_always_asks(count, skill):
    best = takes(1, 9)[0]
    perfect = replace(best.hypothesis, confidences=(0.995,) * 4)
    assert fit_verifier(takes(count, skill)).judge(perfect, best.evidence).verdict == "unsure"
    assert fit_verifier(takes(20, 9)).judge(perfect, best.evidence).verdict == "sure"


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"unexplained": -0.5}, "nothing"),
        ({"fit": -9}, "nothing"),
        ({"hidden": 0.6}, "nothing"),
        ({"hidden": 0.2}, "unsure"),
        ({"word_gaps": np.array([1, 1, 30, 1])}, "unsure"),
    ],
    ids=str,
)
def test_each_kind_of_evidence_outweighs_the_lattice(change, verdict):
    verifier, [take] = fit_verifier(takes(20, 2)), takes(1, 9)
    certain = replace(take.hypothesis, confidences=(0.995,) * 4)
    assert verifier.judge(certain, take.evidence).verdict == "sure"
    assert verifier.judge(certain, replace(take.evidence, **change)).verdict == verdict


def test_a_word_loses_confidence_where_other_phones_fit_its_frames_or_it_is_unlikely():
    verifier, [take] = fit_verifier(takes(20, 2)), takes(1, 9)
    unlikely = replace(take.hypothesis, lm_scores=(-2, -2, -2, -6, -2))
    disagreeing = replace(take.evidence, word_agreements=np.array([0.9, np.nan, 0.3, 0.9]))
    usual = verifier.judge(take.hypothesis, take.evidence).confidences
    found = verifier.judge(unlikely, disagreeing).confidences
    assert found[:2] == usual[:2] and found[2] < usual[2] and found[3] < usual[3]


def test_an_unheard_of_sentence_loses_confidence_but_is_still_speech():
    verifier, [take] = fit_verifier(takes(20, 2)), takes(1, 9)
    usual, novel = (
        verifier.judge(take.hypothesis, replace(take.evidence, surprisal=s, peak_surprisal=2 * s))
        for s in (2, 50)
    )
    assert novel.verdict != "nothing" and novel.confidence < usual.confidence - 0.2


@pytest.mark.parametrize(
    ("trained", "before", "now", "follows"),
    [("abcd", 0, 9, 0), ("abcd", -2, 9, -2), ("abcd", 9, 0, 0), ("dcba", 0, 9, 9)],
    ids=["not raised", "still too weak", "lowered", "raised by new sentences"],
)
def test_adapting_on_training_sentences_never_raises_confidences(trained, before, now, follows):
    fitted, unseen = {skill: fit_verifier(takes(50, skill)) for skill in (before, now)}, takes(50, 0, 1)
    models = {"bigram": SimpleNamespace(verifier=fitted[before])}
    model = SimpleNamespace(sentences=[tuple(trained)], adapted_to=(), language_models=models)
    found = refit_verifiers([{"bigram": one} for one in takes(50, now)], model)["bigram"]
    assert judged(found, unseen) == judged(fitted[follows], unseen)
    assert judged(fitted[before], unseen) != judged(fitted[now], unseen)


@pytest.mark.parametrize("stored", [False, True], ids=["adapted to them before", "stored without sentences"])
def test_nor_do_other_takes_that_the_model_may_know(stored):
    models = {"bigram": SimpleNamespace(verifier=Verifier() if stored else fit_verifier(takes(50, 0)))}
    known = (
        {"sentences": [], "adapted_to": ()}
        if stored
        else {"sentences": ["e"], "adapted_to": [words_digest("abcd")]}
    )
    easy, unseen = takes(50, 9), takes(200, 0, 1)
    found = refit_verifiers(
        [{"bigram": one} for one in easy], SimpleNamespace(**known, language_models=models)
    )
    guarded, naive = (
        np.mean([one.confidence for _, one in judged(v, unseen)])
        for v in (found["bigram"], fit_verifier(easy))
    )
    assert guarded < naive - 0.05


def test_a_dropped_word_is_not_sure_but_a_rare_one_may_be():
    verifier, [take] = fit_verifier(takes(20, 1)), takes(1, 9)
    certain = replace(take.hypothesis, confidences=(0.995,) * 4)
    found = [verifier.judge(certain, replace(take.evidence, peak_surprisal=peak)) for peak in (4, 4.7, 9)]
    assert found[0] == found[1] and [one.verdict for one in found[1:]] == ["sure", "unsure"]


def test_verdicts_are_counted_with_their_right_sentences():
    heard = Hypothesis((Segment("a", 0, 1),), verdict="sure")
    counts = count_verdicts([("a", heard), ("b", heard), ("a", replace(heard, verdict="nothing"))])
    assert {verdict: (one.sentences, one.right) for verdict, one in counts.items()} == {
        "sure": (2, 1),
        "unsure": (0, 0),
        "nothing": (1, 1),
    }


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


def test_thresholds_are_stored_whole_and_damaged_ones_are_refused(folder, tmp_path):
    verifier = fit_verifier(takes(20, 1))
    for one in (verifier, verifier.for_other_text(), Verifier()):
        assert Verifier.from_json(json.loads(json.dumps(one.to_json()))) == one
    description = shutil.copytree(folder / "out" / "ann" / "model", tmp_path / "model") / "model.json"
    stored = json.loads(description.read_bytes())
    stored["verifiers"]["bigram"]["most_mismatch"] = float("nan")
    description.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "model")
