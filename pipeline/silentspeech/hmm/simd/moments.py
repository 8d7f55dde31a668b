"""Accumulating each Gaussian's occupancy and first two moments, a block of frames at a time."""

from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.hmm.simd.blocks import BLOCK, Gaussians, score_block
from silentspeech.hmm.simd.lanes import LANES, add, broadcast, load, multiply, multiply_add, prefetch, store
from silentspeech.kernels import kernel

NEGLIGIBLE = 1e-4
"""A state or Gaussian with a lower posterior is taken to be absent."""


class Sums(NamedTuple):
    """A batch's sums, for only the states that it met."""

    rows: Ints  # (states + 1,) the row of each state's first Gaussian or -1, then the number of rows
    counts: Doubles  # (rows,)
    moments: Floats  # (rows, 2, padded dimensions) the deviations from the Gaussian, and their squares

    def trimmed(self) -> "Sums":
        """The sums without their unused rows."""
        return Sums(self.rows, self.counts[: self.rows[-1]], self.moments[: self.rows[-1]])


@kernel()
def add_blocks(
    gaussians: Gaussians, frames: Floats, blocks: Ints, weights: Floats, components: Floats, sums: Sums
) -> None:
    """Add padded `frames`, given to states as in `Posteriors`."""
    rows, counts, moments = sums
    terms, width, spare = gaussians.terms, frames.shape[1], len(components) - 1
    scores = np.empty(BLOCK, np.float32)
    # The block's Gaussians that take a part of it, and their parts of each frame.
    taking, parts = np.empty(gaussians.stride, np.int64), np.empty((gaussians.stride, BLOCK), np.float32)
    for block in range(len(blocks) - 1, -1, -1):  # the latest are still in the cache
        if weights[block, 0] + weights[block, 1] + weights[block, 2] + weights[block, 3] == 0:
            continue
        state, start, slot = np.int64(blocks[block, 0]), np.int64(blocks[block, 1]), min(block, spare)
        first, count = gaussians.sources[state], gaussians.offsets[state + 1] - gaussians.offsets[state]
        if rows[state] < 0:
            rows[state] = rows[-1]
            rows[-1] += count
            for at in range(2 * width * rows[state], 2 * width * rows[-1], LANES):
                store(moments, at, broadcast(0))
        if count > 1 and slot == spare:
            score_block(gaussians, state, state, frames, start, components[slot], scores)
        found = 0
        for gaussian in range(count):
            weight = np.float32(0)
            for frame in range(BLOCK):
                share = components[slot, frame, gaussian] if count > 1 else np.float32(1)
                parts[found, frame] = share * weights[block, frame]
                weight += parts[found, frame]
            taking[found] = gaussian
            found += 1 if weight >= NEGLIGIBLE else 0
        for index in range(found):
            gaussian = taking[index]
            term, at = 2 * width * (first + gaussian), 2 * width * (rows[state] + gaussian)
            ahead = 2 * width * (taking[min(index + 1, found - 1)] - gaussian)
            counts[rows[state] + gaussian] += (
                parts[index, 0] + parts[index, 1] + parts[index, 2] + parts[index, 3]
            )
            for step in range(width // LANES):
                column = step * LANES
                prefetch(moments, at + column + ahead)
                prefetch(moments, at + column + ahead + width)
                scale, shift = load(terms, term + 2 * column), load(terms, term + 2 * column + LANES)
                linear, square = load(moments, at + column), load(moments, at + column + width)
                for frame in range(BLOCK):
                    deviation = multiply_add(load(frames, (start + frame) * width + column), scale, shift)
                    weighted = multiply(deviation, broadcast(parts[index, frame]))
                    linear, square = add(linear, weighted), multiply_add(weighted, deviation, square)
                store(moments, at + column, linear)
                store(moments, at + column + width, square)
