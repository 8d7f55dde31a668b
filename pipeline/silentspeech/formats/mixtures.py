"""Diagonal Gaussian mixtures as flat arrays: the part of an MMF that holds the numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from silentspeech.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mixtures:
    """State `s` owns the Gaussians `offsets[s]:offsets[s + 1]`."""

    offsets: Ints  # (states + 1,)
    weights: Floats  # (gaussians,), adding up to one in each state
    means: Floats  # (gaussians, dimensions)
    variances: Floats  # (gaussians, dimensions)

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.offsets) - 1

    @property
    def dimensions(self) -> int:
        """The values in a frame."""
        return int(self.means.shape[1])

    def select(self, states: ArrayLike) -> "Mixtures":
        """Copies of these states, in this order."""
        sizes, firsts = np.diff(self.offsets)[np.asarray(states)], self.offsets[np.asarray(states)]
        offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
        rows = np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], sizes)
        return Mixtures(offsets, self.weights[rows], self.means[rows], self.variances[rows])
