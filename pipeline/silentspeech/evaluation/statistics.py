"""Pooled accuracy with its interval, and whether two systems really differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.evaluation.errors import Counts

DRAWS = 2000
_STUDENT = (2.556, 2.822, 2.372, 1.960)
"""Fisher's series for t at 97.5%, in 1 / degrees of freedom. Importing scipy would double a score's time."""


@dataclass(frozen=True)
class Score:
    """Accuracy in per cent over `n` reference symbols, with its 95% interval (low, high)."""

    n: int
    substitutions: int
    deletions: int
    insertions: int
    accuracy: float
    ci95: tuple[float, float]
    sentence_accuracy: float
    """Per cent of the sentences that have no error."""


@dataclass(frozen=True)
class FileScore(Score):
    """The score of a file of hypotheses."""

    sentences: int
    missing: int
    """Sentences without a hypothesis; their words count as deletions."""


@dataclass(frozen=True)
class Difference:
    """Two systems' accuracy on the same sentences, and the second's gain in points."""

    sentences: int
    first: float
    second: float
    gain: float
    ci95: tuple[float, float]
    p_value: float
    """Two-sided: how often swapping the systems at random, sentence by sentence, gives as large a gain."""


def pooled_score(sentences: Sequence[Counts], seed: int = 0) -> Score:
    """Pool the sentences' errors; the interval is a bootstrap over sentences."""
    total = sum(sentences, Counts())
    low, high = _interval([(counts.n - counts.errors, counts.n) for counts in sentences], seed)
    right = 100 * sum(not counts.errors for counts in sentences) / len(sentences)
    return Score(
        total.n, total.substitutions, total.deletions, total.insertions, total.accuracy, (low, high), right
    )


def paired_difference(first: Sequence[Counts], second: Sequence[Counts], seed: int = 0) -> Difference:
    """Compare two systems' errors on the same sentences, given in the same order."""
    rows = [(a.errors - b.errors, a.n) for a, b in zip(first, second, strict=True)]
    gains, counts = np.unique([gain for gain, _ in rows], return_counts=True)
    kept = np.random.default_rng(seed).binomial(counts, 0.5, (10 * DRAWS, len(gains)))
    as_large = np.abs((2 * kept - counts) @ gains) >= abs(gains @ counts)
    before, after = sum(first, Counts()).accuracy, sum(second, Counts()).accuracy
    p_value = float((as_large.sum() + 1) / (len(as_large) + 1))
    return Difference(len(rows), before, after, after - before, _interval(rows, seed), p_value)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values of several tests, corrected for their number by Holm's method."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(value) for value in np.minimum(scaled, 1)[np.argsort(order)]]


def _interval(rows: Sequence[tuple[int, int]], seed: int) -> tuple[float, float]:
    """Of 100 × Σ first / Σ second, when the rows are drawn with replacement."""
    # Equal rows are drawn together, so the cost hardly grows with the number of sentences.
    kinds, counts = np.unique(np.array(rows, float), axis=0, return_counts=True)
    sums: Doubles = np.random.default_rng(seed).multinomial(len(rows), counts / len(rows), DRAWS) @ kinds
    # Plain percentiles are too narrow for few rows. Hesterberg (2015) widens them as Student's t would.
    freedom = max(len(rows) - 1, 1)
    t = np.polyval(_STUDENT, 1 / freedom)
    tail = NormalDist().cdf(-t * (len(rows) / freedom) ** 0.5)
    low, high = np.quantile(100 * sums[:, 0] / np.maximum(sums[:, 1], 1), [tail, 1 - tail])
    return float(low), float(high)
