"""Fitting confidences and the verdicts' thresholds to takes that the model has not learnt from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from silentspeech.arrays import Doubles
from silentspeech.evaluation.calibration import words_right
from silentspeech.features.placed import PlacedRecording
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model, words_digest
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.verifier import (
    Evidence,
    Levels,
    Measures,
    SentenceTerms,
    Verifier,
    WordTerms,
    logistic,
)
from silentspeech.runtime.workers import Workers
from silentspeech.search.hypothesis import Hypothesis

FEWEST_TAKES, MOST_TAKES = 5, 200
_REVERSED_TAKES, _OTHER_TAKES = 12, 20
"""About so many are played backwards, and searched under the language models that are not the best."""

# Twenty sentences hold a dozen errors, too few to learn from alone. These are the means and standard
# deviations of the priors, from lip video, with Gaussians and with a network. Where few sentences are right,
# as on MRI and EMG, agreement tells less.
_WORD_PRIOR = (
    WordTerms(2.0, 0.38, -0.5, 1.3, -1.0, 2.6, 0.25),
    WordTerms(2.0, 0.06, 0.1, 0.2, 0.01, 0.6, 0.05),
)
_SENTENCE_PRIOR = (
    SentenceTerms(0.2, 0.75, -0.35, -0.65, -0.7, -2.0),
    SentenceTerms(0.25, 0.06, 0.05, 0.1, 0.05, 0.4),
)

_TOWARDS_REVERSED = 0.72
"""Where speech ends, between the mismatch of the takes and that of the same takes played backwards."""
_LEAST_LIMIT, _DEVIATIONS = 2.0, 3.0
"""A weak model hardly tells the two apart. Speech then reaches this mismatch, and so many deviations."""
_ABOVE_MEAN, _SURE = 0.12, (0.65, 0.8)
"""A `sure` sentence is this much more confident than the takes' mean, within these bounds. Few takes shift
all confidences alike by chance, and their mean with them."""
_TOO_WEAK = 0.2
"""A model that gets a smaller share of the takes exactly right is never sure."""
_FAMILIAR = 0.2
"""The share of the takes that may have a text that the model has learnt from."""
_ITERATIONS = 200


class HeldOutTake(NamedTuple):
    """What one language model made of a take."""

    reference: tuple[str, ...]
    hypothesis: Hypothesis
    """With the lattice's posteriors."""
    evidence: Evidence | None
    backwards: Evidence | None
    """That of the take played backwards: the speaker's own shapes and pace, but no speech."""


def examine_takes(
    recogniser: Recogniser,
    placed: Sequence[PlacedRecording],
    words: Mapping[str, tuple[str, ...]],
    workers: Workers,
) -> list[Mapping[str, HeldOutTake]]:
    """For an even sample of the recordings, what the best language model, or each, makes of it, by name."""
    sample = placed[:: len(placed) // MOST_TAKES + 1]
    models = recogniser.model.language_models
    if recogniser.model.recipe.engine == "htk":  # which gives no evidence, so its models always ask
        decoded = recogniser.recognise_all(sample, dict.fromkeys(models.values(), 0), workers)
        return [
            {
                name: HeldOutTake(words[one.recording.id], best, None, None)
                for name, best in zip(models, own, strict=True)
            }
            for one, own in zip(sample, decoded, strict=True)
        ]
    recogniser.prepare(models.values(), evidence=True)
    steps = [max(len(sample) // count, 1) for count in (_REVERSED_TAKES, _OTHER_TAKES)]
    items = [
        (one, words[one.recording.id], number % steps[0] == 0, number % steps[1] == 0)
        for number, one in enumerate(sample)
    ]
    return list(workers.map(_examine, recogniser, items))


def fit_verifiers(takes: Sequence[Mapping[str, HeldOutTake]], names: Iterable[str]) -> dict[str, Verifier]:
    """By language model."""
    return {name: fit_verifier([take[name] for take in takes if name in take]) for name in names}


def refit_verifiers(takes: Sequence[Mapping[str, HeldOutTake]], before: Model) -> dict[str, Verifier]:
    """As `fit_verifiers`, for a model that was adapted from `before`.

    The sentences that a model was trained on or adapted to are easier for it than any that its speaker will
    say next. Takes that may be of those can therefore lower its confidences, but never raise them.
    """
    learnt, fitted = {*map(words_digest, before.sentences), *before.adapted_to}, {}
    cautious = Verifier(_WORD_PRIOR[0], _SENTENCE_PRIOR[0], least_confidence=_SURE[1])
    for name, lm in before.language_models.items():
        own = [take[name] for take in takes if name in take]
        new, old = fit_verifier(own), lm.verifier if lm.verifier.levels else cautious
        familiar = sum(words_digest(take.reference) in learnt for take in own)
        if new.levels and (not before.sentences or familiar > _FAMILIAR * len(own)):
            kept = replace(new, word=old.word, sentence=old.sentence)
            limits = [new.least_confidence, old.least_confidence]
            kept = replace(kept, least_confidence=None if None in limits else old.least_confidence)
            new = min(new, kept, key=partial(_sure_takes, own))
        fitted[name] = new
    return fitted


def with_verifiers(model: Model, verifiers: Mapping[str, Verifier]) -> Model:
    """`model` with these, by language model."""
    models = by_name(replace(one, verifier=verifiers[name]) for name, one in model.language_models.items())
    return replace(model, language_models=models)


def fit_verifier(takes: Sequence[HeldOutTake]) -> Verifier:
    """With too few takes, one that always asks."""
    heard = [(take, take.evidence) for take in takes if take.evidence and take.reference]
    if len(heard) < FEWEST_TAKES:
        return Verifier()
    names = [*(one.name for one in fields(Measures)), "peak_surprisal", "agreement"]
    medians = {name: _rounded(np.median([getattr(found, name) for _, found in heard])) for name in names}
    scale = max(1.0, 3 * _deviation([found.surprisal for _, found in heard]))
    levels = Levels(**medians, surprisal_scale=_rounded(scale))
    verifier = Verifier(levels=levels)

    terms = [verifier.word_terms(take.hypothesis, found) for take, found in heard]
    right = [one for take, _ in heard for one in words_right(take.reference, take.hypothesis.words)]
    word = WordTerms(*_regress(np.vstack(terms), right, *_WORD_PRIOR))
    wholes = np.array(
        [
            verifier.sentence_terms(logistic(own @ word), found)
            for own, (_, found) in zip(terms, heard, strict=True)
        ]
    )
    exact = [take.reference == take.hypothesis.words for take, _ in heard]
    sentence = SentenceTerms(*_regress(wholes, exact, *_SENTENCE_PRIOR))

    real = [levels.mismatch(found) for _, found in heard]
    limit = max(_LEAST_LIMIT, float(np.median(real)) + _DEVIATIONS * _deviation(real))
    if backwards := [levels.mismatch(take.backwards) for take in takes if take.backwards]:
        limit = max(limit, _TOWARDS_REVERSED * float(np.median(backwards)))
    least = _rounded(np.clip(logistic(wholes @ sentence).mean() + _ABOVE_MEAN, *_SURE))
    return Verifier(
        word, sentence, levels, _rounded(limit), least if sum(exact) >= _TOO_WEAK * len(takes) else None
    )


def _examine(
    recogniser: Recogniser, item: tuple[PlacedRecording, tuple[str, ...], bool, bool]
) -> Mapping[str, HeldOutTake]:
    (placed, reference, also_backwards, under_each), model = item, recogniser.model
    features, best = placed.read(model.frontend), model.language_model()
    models = list(model.language_models.values()) if under_each else [best]
    backwards = recogniser.examine(features[::-1], [best])[0][1] if also_backwards else None
    found = zip(models, recogniser.examine(features, models), strict=True)
    return {lm.name: HeldOutTake(reference, *forwards, backwards) for lm, forwards in found}


def _sure_takes(takes: Sequence[HeldOutTake], verifier: Verifier) -> tuple[int, float]:
    """How many `verifier` is sure of, and the sum of its confidences."""
    judged = [verifier.judge(take.hypothesis, take.evidence) for take in takes]
    return sum(one.verdict == "sure" for one in judged), sum(one.confidence or 0 for one in judged)


def _regress(
    terms: Doubles, right: Sequence[bool], means: Sequence[float], deviations: Sequence[float]
) -> list[float]:
    """The most probable factors of a logistic regression, under a Gaussian prior."""
    factors, precisions = np.array(means), np.array(deviations) ** -2.0
    # The curvature's upper bound stands in for Newton's own, which can overshoot.
    step = np.linalg.inv(terms.T @ terms / 4 + np.diag(precisions))
    for _ in range(_ITERATIONS):
        factors += step @ (terms.T @ (right - logistic(terms @ factors)) - precisions * (factors - means))
    return [_rounded(factor) for factor in factors]


def _deviation(values: ArrayLike) -> float:
    """The standard deviation, estimated so that a spoilt take does not sway it."""
    return 1.48 * float(np.median(np.abs(values - np.median(np.asarray(values)))))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
