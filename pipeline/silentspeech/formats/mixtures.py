"""Diagonal Gaussian mixtures as flat arrays: the part of an MMF that holds the numbers."""

from dataclasses import dataclass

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
