"""What the frames say about each Gaussian. Batches are accumulated apart, and their sums add up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.hmm.blocks import BLOCK, Gaussians, score_block
from silentspeech.hmm.lanes import (
    LANES,
    add,
    aligned,
    divide,
    load,
    multiply,
    multiply_add,
    prefetch,
    spread,
    store,
    subtract,
)
from silentspeech.hmm.trellis import NEGLIGIBLE
from silentspeech.kernels import kernel


class Sums(NamedTuple):
    """A batch's sums, for only the states that it met."""

    rows: Ints  # (states + 1,) the row of each state's first Gaussian or -1, then the number of rows
    counts: Doubles  # (rows,)
    moments: Floats  # (rows, 2, padded dimensions) the deviations from the Gaussian, and their squares

    def trimmed(self) -> "Sums":
        """Without the room that was not used."""
        return Sums(self.rows, self.counts[: self.rows[-1]], self.moments[: self.rows[-1]])


@dataclass(frozen=True, eq=False)
class Statistics:
    """The frames that each Gaussian took. One that took none has its own mean, and no variance."""

    occupancy: Doubles  # (gaussians,)
    means: Floats  # (gaussians, dimensions)
    variances: Floats  # (gaussians, dimensions), not floored


def no_sums(gaussians: Gaussians) -> Sums:
    """Room for a batch's sums. A state's rows are cleared when it is first met."""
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
    add_blocks(gaussians, frames, blocks, weights, np.empty((1, BLOCK, gaussians.room), np.float32), sums)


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


@kernel()
def add_blocks(
    gaussians: Gaussians, frames: Floats, blocks: Ints, weights: Floats, shares: Floats, sums: Sums
) -> None:
    """Add padded `frames`, given to states as in `Posteriors`."""
    rows, counts, moments = sums
    terms, width, spare = gaussians.terms, frames.shape[1], len(shares) - 1
    scores = np.empty(BLOCK, np.float32)
    # The block's Gaussians that take a part of it, and their parts of each frame.
    taking, parts = np.empty(gaussians.room, np.int64), np.empty((gaussians.room, BLOCK), np.float32)
    for block in range(len(blocks) - 1, -1, -1):  # the latest are still in the cache
        if weights[block, 0] + weights[block, 1] + weights[block, 2] + weights[block, 3] == 0:
            continue
        state, start, slot = np.int64(blocks[block, 0]), np.int64(blocks[block, 1]), min(block, spare)
        first, count = gaussians.sources[state], gaussians.offsets[state + 1] - gaussians.offsets[state]
        if rows[state] < 0:
            rows[state] = rows[-1]
            rows[-1] += count
            for place in range(2 * width * rows[state], 2 * width * rows[-1], LANES):
                store(moments, place, spread(0))
        if count > 1 and slot == spare:
            score_block(gaussians, state, state, frames, start, shares[slot], scores)
        found = 0
        for gaussian in range(count):
            weight = np.float32(0)
            for frame in range(BLOCK):
                share = shares[slot, frame, gaussian] if count > 1 else np.float32(1)
                parts[found, frame] = share * weights[block, frame]
                weight += parts[found, frame]
            taking[found] = gaussian
            found += 1 if weight >= NEGLIGIBLE else 0
        for index in range(found):
            gaussian = taking[index]
            term, place = 2 * width * (first + gaussian), 2 * width * (rows[state] + gaussian)
            ahead = 2 * width * (taking[min(index + 1, found - 1)] - gaussian)
            counts[rows[state] + gaussian] += (
                parts[index, 0] + parts[index, 1] + parts[index, 2] + parts[index, 3]
            )
            for step in range(width // LANES):
                column = step * LANES
                prefetch(moments, place + column + ahead)
                prefetch(moments, place + column + ahead + width)
                scale, shift = load(terms, term + 2 * column), load(terms, term + 2 * column + LANES)
                linear, square = load(moments, place + column), load(moments, place + column + width)
                for frame in range(BLOCK):
                    deviation = multiply_add(load(frames, (start + frame) * width + column), scale, shift)
                    weighted = multiply(deviation, spread(parts[index, frame]))
                    linear, square = add(linear, weighted), multiply_add(weighted, deviation, square)
                store(moments, place + column, linear)
                store(moments, place + column + width, square)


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
    offsets, terms, width = gaussians.offsets, gaussians.terms, moments.shape[2]
    for state in range(len(offsets) - 1):
        for row in range(offsets[state], offsets[state + 1]):
            source, each = gaussians.sources[state] + row - offsets[state], spread(1 / max(counts[row], 1e-9))
            for column in range(0, width, LANES):
                term, place = 2 * (width * source + column), 2 * width * row + column
                scale, shift = load(terms, term), load(terms, term + LANES)
                drift, square = (
                    multiply(load(moments, place), each),
                    multiply(load(moments, place + width), each),
                )
                store(moments, place, divide(subtract(drift, shift), scale))
                store(
                    moments,
                    place + width,
                    divide(subtract(square, multiply(drift, drift)), multiply(scale, scale)),
                )
