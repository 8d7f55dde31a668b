"""The arithmetic of confidences and verdicts, on made-up evidence."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from silentspeech.evaluation.calibration import calibration, count_verdicts, sentence_calibration
from silentspeech.hmm.utterance import Segment
from silentspeech.model.model import words_digest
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


def test_thresholds_are_stored_whole():
    verifier = fit_verifier(takes(20, 1))
    for one in (verifier, verifier.for_other_text(), Verifier()):
        assert Verifier.from_json(json.loads(json.dumps(one.to_json()))) == one
