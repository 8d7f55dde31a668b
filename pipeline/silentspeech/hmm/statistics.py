"""What the frames say about each Gaussian. Batches are accumulated apart, and their sums add up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.hmm.blocks import BLOCK, Gaussians, score_block
from silentspeech.hmm.lanes import LANES, add, aligned_zeros, load, multiply, multiply_add, spread, store
from silentspeech.hmm.trellis import NEGLIGIBLE
from silentspeech.kernels import kernel


class Sums(NamedTuple):
    """A batch's sums, for only the states that it met."""

    rows: Ints  # (states + 1,) the row of each state's first Gaussian or -1, then the number of rows
    counts: Doubles  # (rows,)
    moments: Floats  # (rows, 2, padded dimensions) the deviations from the Gaussian, and their squares


@dataclass(frozen=True, eq=False)
class Statistics:
    """The frames that each Gaussian took. One that took none has its own mean, and no variance."""

    occupancy: Doubles  # (gaussians,)
    means: Floats  # (gaussians, dimensions)
    variances: Floats  # (gaussians, dimensions), not floored


class Accumulator:
    """Sums a batch of utterances."""

    def __init__(self, gaussians: Gaussians) -> None:
        self._gaussians = gaussians
        rows = np.full(len(gaussians.offsets), -1, np.int32)
        rows[-1] = 0
        self._sums = Sums(rows, *_no_sums(gaussians))

    def add(self, frames: Floats, blocks: Ints, weights: Floats) -> None:
        """Add padded `frames`, given to states as in `Posteriors`."""
        _accumulate(self._gaussians, frames, blocks, weights, self._sums)

    def add_path(self, frames: Floats, states: Ints) -> None:
        """Add padded `frames`, each wholly to its state in `states`. One with the state -1 is left out."""
        times = np.flatnonzero(states >= 0)
        keys, block = np.unique(
            states[times].astype(np.int64) * len(states) + times - times % BLOCK, return_inverse=True
        )
        weights = np.zeros((len(keys), BLOCK), np.float32)
        weights[block, times % BLOCK] = 1
        self.add(frames, np.stack(np.divmod(keys, len(states)), axis=1).astype(np.int32), weights)

    def sums(self) -> Sums:
        """What has been added."""
        rows, counts, moments = self._sums
        return Sums(rows, counts[: rows[-1]], moments[: rows[-1]])


class Totals:
    """Adds batches up. Deviations from a Gaussian's own mean are small, so float32 holds them."""

    def __init__(self, gaussians: Gaussians) -> None:
        self._gaussians = gaussians
        self._counts, self._moments = _no_sums(gaussians)

    def add(self, sums: Sums) -> None:
        """Add a batch. The order of the batches decides the rounding."""
        # A cluster returns read-only arrays, for which the kernel would be compiled again.
        rows, counts, moments = (np.require(array, requirements="W") for array in sums)
        _merge(self._gaussians.offsets, Sums(rows, counts, moments), self._counts, self._moments)

    def finish(self, dimensions: int) -> Statistics:
        """Turn the totals, in place, into means and variances. Nothing can be added after this."""
        _normalise(self._gaussians, self._counts, self._moments)
        return Statistics(self._counts, self._moments[:, 0, :dimensions], self._moments[:, 1, :dimensions])


def _no_sums(gaussians: Gaussians) -> tuple[Doubles, Floats]:
    return np.zeros(gaussians.offsets[-1]), aligned_zeros(gaussians.offsets[-1], *gaussians.terms.shape[1:])


@kernel()
def _accumulate(gaussians: Gaussians, frames: Floats, blocks: Ints, weights: Floats, sums: Sums) -> None:
    rows, counts, moments = sums
    terms, width = gaussians.terms, frames.shape[1]
    shares, scores = np.empty((BLOCK, gaussians.room), np.float32), np.empty((1, BLOCK), np.float32)
    for block in range(len(blocks)):
        state, start = np.int64(blocks[block, 0]), np.int64(blocks[block, 1])
        first, count = gaussians.sources[state], gaussians.offsets[state + 1] - gaussians.offsets[state]
        if rows[state] < 0:
            rows[state] = rows[-1]
            rows[-1] += count
        if count > 1:
            following = np.int64(blocks[min(block + 1, len(blocks) - 1), 0])
            score_block(gaussians, state, following, frames, start, shares, scores, np.int64(0))
        for gaussian in range(count):
            weight = np.float32(0)
            for frame in range(BLOCK):
                share = shares[frame, gaussian] if count > 1 else np.float32(1)
                shares[frame, gaussian] = share * weights[block, frame]
                weight += shares[frame, gaussian]
            if weight < NEGLIGIBLE:
                continue
            row = rows[state] + gaussian
            counts[row] += weight
            for step in range(width // LANES):
                column = step * LANES
                term, place = 2 * width * (first + gaussian) + column, 2 * width * row + column
                scale, shift = load(terms, term), load(terms, term + width)
                linear, square = load(moments, place), load(moments, place + width)
                for frame in range(BLOCK):
                    deviation = multiply_add(load(frames, (start + frame) * width + column), scale, shift)
                    weighted = multiply(deviation, spread(shares[frame, gaussian]))
                    linear, square = add(linear, weighted), multiply_add(weighted, deviation, square)
                store(moments, place, linear)
                store(moments, place + width, square)


@kernel(_nrt=False)
def _merge(offsets: Ints, sums: Sums, counts: Doubles, moments: Floats) -> None:
    size = 2 * moments.shape[2]
    for state in range(len(offsets) - 1):
        if sums.rows[state] >= 0:
            for gaussian in range(offsets[state], offsets[state + 1]):
                row = sums.rows[state] + gaussian - offsets[state]
                if sums.counts[row] > 0:
                    counts[gaussian] += sums.counts[row]
                    for column in range(0, size, LANES):
                        place = gaussian * size + column
                        store(
                            moments, place, add(load(moments, place), load(sums.moments, row * size + column))
                        )


@kernel(_nrt=False)
def _normalise(gaussians: Gaussians, counts: Doubles, moments: Floats) -> None:
    offsets, terms = gaussians.offsets, gaussians.terms
    for state in range(len(offsets) - 1):
        for row in range(offsets[state], offsets[state + 1]):
            source, each = (
                gaussians.sources[state] + row - offsets[state],
                np.float32(1 / max(counts[row], 1e-9)),
            )
            scales, shifts, linear, square = (
                terms[source, 0],
                terms[source, 1],
                moments[row, 0],
                moments[row, 1],
            )
            for column in range(len(linear)):
                unit, drift = np.float32(1) / scales[column], linear[column] * each
                linear[column] = (drift - shifts[column]) * unit
                square[column] = (square[column] * each - drift * drift) * unit * unit
