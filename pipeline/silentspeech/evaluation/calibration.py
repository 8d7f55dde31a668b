"""Whether confidences mean what they say, and what the verdicts let through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from silentspeech.evaluation.errors import edit_path
from silentspeech.search.hypothesis import Hypothesis, Verdict

BINS = 10

Decoded = Iterable[tuple[Sequence[str], Hypothesis]]
"""(reference, hypothesis) pairs."""


@dataclass(frozen=True)
class Calibration:
    """Confidences set against the share of words, or of sentences, that were right."""

    expected_error: float
    """The mean gap between the two over ten bins of confidence, weighted by their counts; 0 is perfect."""
    bins: list[tuple[float, float, int]]
    """(mean confidence, share right, count) for each bin that is not empty."""


@dataclass(frozen=True)
class VerdictCount:
    """The sentences that got one verdict."""

    sentences: int
    right: int
    """Those whose best hypothesis has no error."""


def words_right(reference: Sequence[str], hypothesis: Sequence[str]) -> list[bool]:
    """For each word of `hypothesis`, whether it is neither a substitution nor an insertion."""
    return [a == b for a, b in edit_path(reference, hypothesis) if b is not None]


def calibration(decoded: Decoded) -> Calibration | None:
    """Of words; None where none has a confidence."""
    return _binned(
        [
            word
            for reference, found in decoded
            if found.confidences
            for word in zip(found.confidences, words_right(reference, found.words), strict=True)
        ]
    )


def sentence_calibration(decoded: Decoded) -> Calibration | None:
    """Of sentences; None where none that has words has a confidence."""
    return _binned(
        [
            (found.confidence, tuple(reference) == found.words)
            for reference, found in decoded
            if found.words and found.confidence is not None
        ]
    )


def count_verdicts(decoded: Decoded) -> dict[Verdict, VerdictCount]:
    """For each of the three."""
    right: dict[Verdict, list[bool]] = {verdict: [] for verdict in get_args(Verdict)}
    for reference, found in decoded:
        right[found.verdict].append(tuple(reference) == found.words)
    return {verdict: VerdictCount(len(own), sum(own)) for verdict, own in right.items()}


def _binned(outcomes: Sequence[tuple[float, bool]]) -> Calibration | None:
    if not outcomes:
        return None
    confidences, right = np.transpose(outcomes)
    place = np.minimum((confidences * BINS).astype(int), BINS - 1)
    counts, claimed, found = (np.bincount(place, weights) for weights in (None, confidences, right))
    return Calibration(
        float(np.abs(claimed - found).sum() / len(confidences)),
        [(float(c / n), float(f / n), int(n)) for c, f, n in zip(claimed, found, counts, strict=True) if n],
    )
