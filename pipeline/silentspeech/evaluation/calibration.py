"""Whether word confidences mean what they say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.evaluation.errors import edit_path
from silentspeech.search.hypothesis import Hypothesis

BINS = 10


@dataclass(frozen=True)
class Calibration:
    """Confidences set against the share of words that were right."""

    expected_error: float
    """The mean gap between the two over ten bins of confidence, weighted by words; 0 is perfect."""
    bins: list[tuple[float, float, int]]
    """(mean confidence, share right, words) for each bin that holds a word."""


def calibration(decoded: Iterable[tuple[Sequence[str], Hypothesis]]) -> Calibration | None:
    """From (reference, hypothesis) pairs; None where no word has a confidence."""
    confidences: list[float] = []
    right: list[bool] = []
    for reference, hypothesis in decoded:
        if hypothesis.confidences:
            confidences += hypothesis.confidences
            right += [a == b for a, b in edit_path(reference, hypothesis.words) if b is not None]
    if not confidences:
        return None
    place = np.minimum((np.array(confidences) * BINS).astype(int), BINS - 1)
    words, claimed, found = (np.bincount(place, weights) for weights in (None, confidences, right))
    return Calibration(
        float(np.abs(claimed - found).sum() / len(confidences)),
        [(float(c / n), float(f / n), int(n)) for c, f, n in zip(claimed, found, words, strict=True) if n],
    )
