"""The sufficient statistics of each Gaussian. Batches are accumulated apart, and their sums add up."""

from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.hmm.simd.blocks import BLOCK, Gaussians
from silentspeech.hmm.simd.lanes import LANES, aligned
from silentspeech.hmm.simd.moments import Sums, add_blocks
from silentspeech.kernels import kernel


@dataclass(frozen=True, eq=False)
class Statistics:
    """The frames that each Gaussian took. One that took none has its own mean, and no variance."""

    occupancy: Doubles  # (gaussians,)
    means: Floats  # (gaussians, dimensions)
    variances: Floats  # (gaussians, dimensions), not floored


def no_sums(gaussians: Gaussians) -> Sums:
    """Empty accumulators for a batch. A state's rows are cleared when it is first met."""
    rows = np.full(len(gaussians.offsets), -1, np.int32)
    rows[-1] = 0
    shape = _moments_shape(gaussians)
    return Sums(rows, np.zeros(shape[0]), aligned(np.empty, *shape))


def add_path(gaussians: Gaussians, frames: Floats, states: Ints, sums: Sums) -> None:
    """Add padded `frames`, each wholly to its state in `states`. One with the state -1 is left out."""
    times = np.flatnonzero(states >= 0)
    keys, block = np.unique(
        states[times].astype(np.int64) * len(states) + times - times % BLOCK, return_inverse=True
    )
    weights = np.zeros((len(keys), BLOCK), np.float32)
    weights[block, times % BLOCK] = 1
    blocks = np.stack(np.divmod(keys, len(states)), axis=1).astype(np.int32)
    add_blocks(gaussians, frames, blocks, weights, np.empty((1, BLOCK, gaussians.stride), np.float32), sums)


class Totals:
    """Adds batches up. Deviations from a Gaussian's own mean are small, so float32 holds them."""

    def __init__(self, gaussians: Gaussians) -> None:
        self._gaussians = gaussians
        self._counts = np.zeros(gaussians.offsets[-1])
        self._moments = aligned(np.zeros, *_moments_shape(gaussians))

    def add(self, sums: Sums) -> None:
        """Add a batch. The order of the batches decides the rounding."""
        # A cluster returns read-only arrays, for which the kernel would be compiled again.
        sums = Sums._make(np.require(array, requirements="W") for array in sums)
        _merge(self._gaussians.offsets, sums, self._counts, self._moments)

    def finish(self, dimensions: int) -> Statistics:
        """Turn the totals, in place, into means and variances. Nothing can be added after this."""
        _normalise(self._gaussians, self._counts, self._moments)
        return Statistics(self._counts, self._moments[:, 0, :dimensions], self._moments[:, 1, :dimensions])


def _moments_shape(gaussians: Gaussians) -> tuple[int, int, int]:
    return gaussians.offsets[-1], 2, gaussians.terms.shape[1] * LANES


@kernel(_nrt=False)
def _merge(offsets: Ints, sums: Sums, counts: Doubles, moments: Floats) -> None:
    for state in range(len(offsets) - 1):
        if sums.rows[state] >= 0:
            for gaussian in range(offsets[state], offsets[state + 1]):
                row = sums.rows[state] + gaussian - offsets[state]
                if sums.counts[row] > 0:
                    counts[gaussian] += sums.counts[row]
                    for order in range(2):
                        target, source = moments[gaussian, order], sums.moments[row, order]
                        for column in range(len(target)):
                            target[column] += source[column]


@kernel(_nrt=False)
def _normalise(gaussians: Gaussians, counts: Doubles, moments: Floats) -> None:
    for state in range(len(gaussians.sources)):
        for row in range(gaussians.offsets[state], gaussians.offsets[state + 1]):
            terms = gaussians.terms[gaussians.sources[state] + row - gaussians.offsets[state]]
            weight = np.float32(1 / max(counts[row], 1e-9))
            for step in range(len(terms)):
                means, variances = moments[row, 0, step * LANES :], moments[row, 1, step * LANES :]
                for lane in range(LANES):
                    scale, drift = terms[step, 0, lane], means[lane] * weight
                    means[lane] = (drift - terms[step, 1, lane]) / scale
                    variances[lane] = (variances[lane] * weight - drift * drift) / (scale * scale)
