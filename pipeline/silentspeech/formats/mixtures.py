"""Diagonal Gaussian mixtures as flat arrays: the part of an MMF that holds the numbers."""

from dataclasses import dataclass, replace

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
        """The dimension of a feature vector."""
        return int(self.means.shape[1])

    def select(self, states: ArrayLike) -> "Mixtures":
        """Copies of these states, in this order."""
        sizes, firsts = np.diff(self.offsets)[np.asarray(states)], self.offsets[np.asarray(states)]
        offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
        rows = np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], sizes)
        return Mixtures(offsets, self.weights[rows], self.means[rows], self.variances[rows])

    def with_gaussians(self, other: "Mixtures", states: ArrayLike) -> "Mixtures":
        """With the means and variances that `other`, which has the same offsets, gives these states."""
        taken = np.repeat(np.isin(np.arange(self.states), states), np.diff(self.offsets))[:, None]
        means = np.where(taken, other.means, self.means)
        return replace(self, means=means, variances=np.where(taken, other.variances, self.variances))
