"""The paper's matcher: cosine DTW against every reference."""

from collections.abc import Sequence

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.features.deltas import add_derivatives
from silentspeech.words.dtw import References


class Nearest:
    """One stream's references, less their mean, with first and second derivatives."""

    def __init__(self, words: Sequence[str], takes: Sequence[Floats]) -> None:
        self.labels = list(words)
        self._mean = np.concatenate(takes).mean(axis=0)
        self._references = References([add_derivatives(take - self._mean) for take in takes])

    def distances(self, take: Floats) -> Floats:
        """(labels,): the cumulative distance from (T, d) statics to each reference."""
        return self._references.distances(add_derivatives(take - self._mean))
