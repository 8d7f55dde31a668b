"""Forward-backward and Viterbi over a sentence's states, scoring only those that can be on the path."""

import math
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.hmm.graph import ARCS, HIGHEST, LOWEST, STATE, StateGraph
from silentspeech.hmm.simd.blocks import BLOCK, Gaussians, score_block
from silentspeech.hmm.simd.moments import NEGLIGIBLE
from silentspeech.kernels import kernel

LIKELY = 0.01
"""The posterior from which a frame belongs to a state's band."""
MARGIN = 1
"""Frames by which a band reaches beyond that, and so by which a boundary can move in a pass."""
WIDTH = 256
"""Nodes kept at a frame, about the best one. This bounds the memory that a long recording takes."""

_FIRST_BEAM, _LEAST_BEAM = 1500.0, 200.0
_KEPT_POSTERIORS = 1024
"""Blocks whose Gaussians' posteriors are kept for the statistics. Later ones are scored again."""
_LOG_NEGLIGIBLE = -16.0
"""The log of a term that adds nothing to a sum."""
NO_BAND: Ints = np.zeros((0, 2), np.int32)
NO_SCORES: Floats = np.zeros((0, 0), np.float32)


class Trellis(NamedTuple):
    """The forward pass. Step 0 is before the first frame, and the last step is after the last frame."""

    log_likelihood: float  # minus infinity without a path
    steps: Longs  # (frames + 3, 2): a step's first cell, and that cell's node
    peaks: Doubles  # (frames + 2,) a step's best forward value
    forward: Doubles  # (cells,) log probability, with the cell's own frame
    owners: Ints  # (cells,) the block that scored the cell
    blocks: Ints  # as in `Posteriors`
    scores: Floats  # (blocks, BLOCK) log densities
    components: Floats  # as in `Posteriors`


class Posteriors(NamedTuple):
    """The posteriors of a sentence's states, arcs and Gaussians."""

    log_likelihood: float
    blocks: Ints  # (blocks, 2): a state of the model, and the first of `BLOCK` frames
    weights: Floats  # (blocks, BLOCK) the state's posterior at these frames
    components: (
        Floats  # (slots, BLOCK, stride) from `score_block`, for the first blocks; the last slot is spare
    )
    arcs: Doubles  # (arcs,) how often each was taken
    band: Ints  # (nodes, 2) the frames `start:end` in which to look for each node next time
    path: Ints  # (frames,) the likeliest node at each frame
    lag: float  # the furthest that a likely cell was behind the best one of its frame


@kernel()
def diagonal_band(nodes: int, frames: int) -> Ints:
    """A band about an even pace, for when the model cannot tell where in a long recording it is."""
    band = np.empty((nodes, 2), np.int32)
    for node in range(nodes):
        band[node, 0] = (node - WIDTH // 4) * frames // nodes
        band[node, 1] = (node + WIDTH // 4) * frames // nodes
    return band


class TrellisSearch(NamedTuple):
    """The Gaussians and the beam for forward-backward or Viterbi over one sentence after another.

    How far the right path falls behind differs tenfold between corpora, so the beam starts wide and then
    follows the sentences. It is widened until the result lies well inside it.
    """

    gaussians: Gaussians
    viterbi: bool
    beam: Doubles  # (1,)

    @classmethod
    def start(cls, gaussians: Gaussians, viterbi: bool = False) -> "TrellisSearch":
        """A search with the first beam. With `viterbi`, the posteriors are those of the best path alone."""
        return cls(gaussians, viterbi, np.array([_FIRST_BEAM]))


@kernel()
def forward_backward(
    search: TrellisSearch, graph: StateGraph, frames: Floats, length: int, band: Ints, scores: Floats
) -> Posteriors | None:
    """The posteriors of the first `length` padded frames, or None if no path fits.

    A `band` replaces the beam, and `scores`, (frames, states), replace the Gaussians.
    """
    gaussians, viterbi, usual = search
    for widening in (1.0, 4.0, math.inf):
        beam = usual[0] * widening
        if len(band) and beam < math.inf:
            continue
        trellis = _forward(graph, gaussians, frames, length, viterbi, band, scores, beam)
        if trellis.log_likelihood > -math.inf:
            found = _backward(graph, trellis, viterbi)
            if found.lag < beam / 2:
                usual[0] = max(_LEAST_BEAM, 0.9 * usual[0], 3 * found.lag)
                return found
    return None


@kernel()
def _forward(
    graph: StateGraph,
    gaussians: Gaussians,
    frames: Floats,
    length: int,
    viterbi: bool,
    band: Ints,
    given: Floats,
    beam: float,
) -> Trellis:
    nodes, arcs, logs = graph
    last = len(nodes) - 1
    latest = np.empty(last + 1, np.int32)  # each node's latest block
    reach = WIDTH // 2
    for node in range(last + 1):
        latest[node] = -1
        reach = max(reach, 2 * (nodes[node, HIGHEST] - node))
    capacity = (length + 2) * min(last + 1, 2 * reach + 1)
    forward, owners = np.empty(capacity, np.float64), np.empty(capacity, np.int32)
    blocks, scores = np.empty((capacity, 2), np.int32), np.empty((capacity, BLOCK), np.float32)
    steps, peaks = np.empty((length + 3, 2), np.int64), np.empty(length + 2, np.float64)
    components = np.empty((_KEPT_POSTERIORS + 1, BLOCK, gaussians.stride), np.float32)
    forward[0] = peaks[0] = peak = 0.0
    steps[0, 0] = steps[0, 1] = 0
    cell, used, base, low, high, leader = 1, 0, 0, 0, 0, 0
    for frame in range(length + 1):
        # Drop what fell out of the beam, and see which nodes the rest can reach.
        start, end = last, 0
        for node in range(low, high + 1):
            if forward[base + node] > peak - beam:
                start, end = min(start, nodes[node, LOWEST]), max(end, nodes[node, HIGHEST])
            else:
                forward[base + node] = -np.inf
        start, end = max(start, leader - reach), min(end, leader + reach, last - 1)
        if frame == length:
            start = end = last
        elif len(band):
            while start <= end and band[start, 1] <= frame:
                start += 1
            while start <= end and band[end, 0] > frame:
                end -= 1
        steps[frame + 1, 0], steps[frame + 1, 1] = cell, start
        peak = -np.inf
        for node in range(start, end + 1):
            value = -np.inf
            for arc in range(nodes[node - 1, ARCS], nodes[node, ARCS]):
                if low <= arcs[arc, 0] <= high:
                    other = forward[base + arcs[arc, 0]] + logs[arc]
                    gap = -abs(value - other)
                    value = max(value, other)
                    if gap > _LOG_NEGLIGIBLE and not viterbi:
                        value += math.log(np.float32(1) + math.exp(np.float32(gap)))
            block = latest[node]
            if value > -np.inf and node < last:
                if block < 0 or frame >= blocks[block, 1] + BLOCK:
                    latest[node] = block = used
                    used += 1
                    state, following = np.int64(nodes[node, STATE]), np.int64(nodes[node + 1, STATE])
                    blocks[block, 0], blocks[block, 1] = state, frame
                    if len(given):
                        for place in range(min(BLOCK, length - frame)):
                            scores[block, place] = given[frame + place, state]
                    else:
                        slot = min(block, _KEPT_POSTERIORS)
                        score_block(
                            gaussians, state, following, frames, frame, components[slot], scores[block]
                        )
                value += scores[block, frame - blocks[block, 1]]
            forward[cell], owners[cell] = value, block
            cell += 1
            if value > peak:
                peak, leader = value, node
        if peak == -np.inf:
            break
        peaks[frame + 1] = peak
        base, low, high = steps[frame + 1, 0] - start, start, end
    steps[length + 2, 0] = cell
    return Trellis(peak, steps, peaks, forward, owners, blocks[:used].copy(), scores, components)


@kernel()
def _backward(graph: StateGraph, trellis: Trellis, viterbi: bool) -> Posteriors:
    """Hand each cell's posterior back to the cells that led to it, in proportion to what they gave.

    This equals the usual backward pass, and never visits the many cells whose posterior is negligible.
    """
    nodes, arcs, logs = graph
    log_likelihood, steps, peaks, forward, owners, blocks, scores, components = trellis
    count, length = len(nodes), len(steps) - 3
    weights = np.zeros((len(blocks), BLOCK), np.float32)
    taken, mass = np.zeros(len(logs), np.float64), np.zeros(2 * count, np.float64)
    band, path = np.empty((count, 2), np.int32), np.empty(length, np.int32)
    for node in range(count):
        band[node, 0], band[node, 1] = length, 0
    now, before, start, end = 0, count, count - 1, count - 1
    mass[end] = kept = 1.0
    lag = 0.0
    for frame in range(length, -1, -1):
        here, low = steps[frame + 1, 0] - steps[frame + 1, 1], steps[frame, 1]
        base = steps[frame, 0] - low
        high = steps[frame + 1, 0] - base - 1
        lowest, highest, scale, kept, likeliest = count, 0, 1 / kept, 0.0, 0.0
        for node in range(start, end + 1):
            posterior = mass[now + node] * scale
            mass[now + node] = 0
            if posterior < NEGLIGIBLE:
                continue
            kept += posterior
            arrived = forward[here + node]
            if frame < length:
                block = owners[here + node]
                weights[block, frame - blocks[block, 1]] = posterior
                arrived -= scores[block, frame - blocks[block, 1]]
                if posterior > likeliest:
                    likeliest, path[frame] = posterior, node
                if posterior > LIKELY:
                    band[node, 0], band[node, 1] = frame, max(band[node, 1], frame + 1)
                    lag = max(lag, peaks[frame + 1] - forward[here + node])
            first, beyond = nodes[node - 1, ARCS], nodes[node, ARCS]
            if viterbi:
                best = -np.inf
                for arc in range(first, beyond):
                    if low <= arcs[arc, 0] <= high and forward[base + arcs[arc, 0]] + logs[arc] > best:
                        best, first, beyond = forward[base + arcs[arc, 0]] + logs[arc], arc, arc + 1
            for arc in range(first, beyond):
                origin = arcs[arc, 0]
                if low <= origin <= high:
                    gap = forward[base + origin] + logs[arc] - arrived
                    if gap > _LOG_NEGLIGIBLE:
                        share = posterior * math.exp(np.float32(gap))
                        mass[before + origin] += share
                        taken[arc] += share
                        lowest, highest = min(lowest, origin), max(highest, origin)
        now, before, start, end = before, now, lowest, highest
    # A node that took no frame, such as a skipped pause, is looked for where its neighbours meet.
    for node in range(1, count):
        band[node, 1] = max(band[node, 1], band[node - 1, 1])
        band[count - 1 - node, 0] = min(band[count - 1 - node, 0], band[count - node, 0])
    for node in range(count):
        band[node, 0] -= MARGIN
        band[node, 1] += MARGIN
    return Posteriors(log_likelihood, blocks, weights, components, taken, band, path, lag)
