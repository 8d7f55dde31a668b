"""The mean of every triphone's states, seen or not, and trees that tie those that are alike.

A state's mean is its monophone's, plus an effect of the left neighbour and one of the right. Each effect is
a Gaussian process over pairs of phones: like neighbours pull like phones in like ways. A pair that training
never had thus learns from the pairs that resemble it, where a tree on raw statistics knows nothing of it.
"""

import heapq
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.hmm.building import STATES
from silentspeech.hmm.contexts import ContextSums, context_shape, group_sums
from silentspeech.hmm.model import PAUSES
from silentspeech.kernels import kernel

_ALL, _ALIKE, _OWN = 0.2, 0.6, 0.2
"""The shares of a phone's effects that it has in common with all phones, with like ones, and with none."""
_ITERATIONS, _POWER_STEPS = 20, 4
_UNSEEN = 0.25
"""The share of a phone's future neighbours that are expected to be drawn from those of all phones."""


class Coarticulation(NamedTuple):
    """A state's mean is `monophones[centre, position]` plus the `effects` of its two neighbours."""

    monophones: Doubles
    """(phones, STATES, dimensions)"""
    effects: Floats
    """(STATES, side, centre, neighbour, dimensions); the left side is first."""

    def means(self, contexts: Longs | Ints) -> Doubles:
        """(n, dimensions) for these contexts."""
        left, centre, right, position = np.unravel_index(contexts, context_shape(len(self.monophones)))
        effects = self.effects[position, 0, centre, left] + self.effects[position, 1, centre, right]
        return np.asarray(self.monophones[centre, position] + effects)


class TiedStates(NamedTuple):
    """The leaves of the trees. Silence has the first `STATES`."""

    states: Ints
    """(left, centre, right, position) -> state."""
    means: Doubles
    """(states, dimensions)"""
    roots: Longs
    """(states,) -> `STATES` × phone + position."""


def fit_coarticulation(found: ContextSums, phones: int, deviations: Doubles, prior: float) -> Coarticulation:
    """The likeliest effects, where an effect varies as the mean of `prior` frames does.

    `deviations`, (dimensions,), are the units in which phones are compared.
    """
    left, centre, right, position = np.unravel_index(found.contexts, context_shape(phones))
    roots = STATES * centre + position
    overall = found.sums.sum(axis=0) / found.weights.sum()
    weights = np.bincount(roots, found.weights, STATES * phones)
    monophones = (group_sums(roots, found.sums, len(weights)) + overall) / (weights[:, None] + 1)
    residuals = (found.sums - found.weights[:, None] * monophones[roots]) / deviations
    factor = _covariance_root((monophones / deviations).reshape(phones, -1))
    pairs = np.column_stack([centre * phones + left, (phones + centre) * phones + right])
    rows = [(position == place) & (centre >= len(PAUSES)) for place in range(STATES)]
    effects = np.array([_effects(pairs[r], found.weights[r], residuals[r], factor, prior) for r in rows])
    effects[:, :, : len(PAUSES)] = 0
    return Coarticulation(monophones.reshape(phones, STATES, -1), effects * deviations.astype(np.float32))


def _covariance_root(places: Doubles) -> Floats:
    """F, such that F Fᵀ is the prior covariance between the effects of phones at these (phones, n) places."""
    distances = ((places[:, None] - places) ** 2).sum(axis=2)
    likeness = np.exp(-2 * distances / max(np.median(distances), 1e-12))
    values, vectors = np.linalg.eigh(_ALL + _ALIKE * likeness + _OWN * np.eye(len(places)))
    return np.asarray(vectors * np.sqrt(values), np.float32)


def _effects(pairs: Longs, weights: Doubles, residuals: Doubles, factor: Floats, prior: float) -> Floats:
    """(side, centre, neighbour, dimensions) by ridge regression, solved by conjugate gradients.

    The prior covariance is a Kronecker product, so a step costs two small matrix products.
    """
    phones, size, rows = len(factor), residuals.shape[1], len(pairs)
    design = csr_array(
        (np.ones(2 * rows, np.float32), pairs.ravel(), 2 * np.arange(rows + 1)), (rows, 2 * phones**2)
    )
    transposed, frames = design.T.tocsr(), weights.astype(np.float32)[:, None]

    def mixed(matrix: Floats, values: Floats) -> Floats:
        by_neighbour = matrix @ values.reshape(2, phones, phones, size)
        return (matrix @ by_neighbour.reshape(2, phones, -1)).reshape(-1, size)

    seen = (transposed @ frames).reshape(2, phones, phones)
    diagonal = ((factor**2).T @ seen @ factor**2).reshape(-1, 1) + np.float32(prior)
    rest = mixed(factor.T, transposed @ residuals.astype(np.float32))
    solution, direction, before = np.zeros_like(rest), np.zeros_like(rest), np.inf
    for _ in range(_ITERATIONS):
        scaled = rest / diagonal
        if (length := float(np.vdot(rest, scaled))) < 1e-12:
            break
        direction, before = scaled + length / before * direction, length
        fitted = transposed @ (frames * (design @ mixed(factor, direction)))
        image = mixed(factor.T, fitted) + np.float32(prior) * direction
        step = length / float(np.vdot(direction, image))
        solution += step * direction
        rest -= step * image
    return mixed(factor, solution).reshape(2, phones, phones, size)


class _Neighbours(NamedTuple):
    """Some of a state's neighbours on one side."""

    members: Longs
    """In the order of their effects."""
    share: float
    """Of the state's frames."""
    mean: Doubles
    gain: float
    """The squared deviation, for each of the state's frames, that parting them at `cut` explains."""
    cut: int


def tie_predicted(
    model: Coarticulation, found: ContextSums, deviations: Doubles, min_gain: float, max_states: int
) -> TiedStates:
    """Split states, best first, by the neighbours of one side, while the log likelihood gains `min_gain`.

    The gain is the one expected of the predicted means, for frames that scatter by `deviations` about them.
    """
    phones = len(model.monophones)
    left, centre, right, position = np.unravel_index(found.contexts, context_shape(phones))
    seen = np.zeros((STATES, 2, phones, phones))
    for side, neighbour in enumerate((left, right)):
        np.add.at(seen[:, side], (position, centre, neighbour), found.weights * (centre >= len(PAUSES)))
    frames, anywhere = seen.sum(axis=3, keepdims=True) + 1e-3, seen.sum(axis=2, keepdims=True) + 1
    shares = (1 - _UNSEEN) * seen / frames + _UNSEEN * anywhere / anywhere.sum(axis=3, keepdims=True)
    shares /= shares.sum(axis=3, keepdims=True)

    effects = model.effects / deviations

    def neighbours(phone: int, place: int, side: int, members: Longs) -> _Neighbours:
        return _Neighbours(*_halved(effects[place, side, phone], shares[place, side, phone], members))

    leaves = _grow(neighbours, frames[:, 0, :, 0].T, min_gain, max_states - STATES)
    states = np.tile(np.arange(STATES, dtype=np.int32), (phones, phones, phones, 1))
    means, roots = list(model.monophones[0]), list(range(STATES))
    for phone, place, (before, after) in leaves:
        states[before.members[:, None], phone, after.members, place] = len(means)
        means.append(model.monophones[phone, place] + (before.mean + after.mean) * deviations)
        roots.append(STATES * phone + place)
    return TiedStates(states, np.array(means), np.array(roots))


def _grow(
    neighbours: Callable[[int, int, int, Longs], _Neighbours],
    frames: Doubles,
    min_gain: float,
    max_leaves: int,
) -> list[tuple[int, int, list[_Neighbours]]]:
    """The leaves in order of phone and position, each with its neighbours. `frames` is (phones, STATES)."""
    heap: list[tuple[float, int, int, int, int, list[_Neighbours]]] = []
    numbers, everyone = count(), np.arange(len(frames))

    def add(phone: int, place: int, sides: list[_Neighbours]) -> None:
        gain, side = max((sides[0].gain * sides[1].share, 0), (sides[1].gain * sides[0].share, 1))
        heapq.heappush(heap, (-gain * frames[phone, place] / 2, next(numbers), phone, place, side, sides))

    for phone in range(len(PAUSES), len(frames)):
        for place in range(STATES):
            add(phone, place, [neighbours(phone, place, side, everyone) for side in range(2)])
    while len(heap) < max_leaves and -heap[0][0] > min_gain:
        *_, phone, place, side, sides = heapq.heappop(heap)
        members, cut = sides[side].members, sides[side].cut
        for half in (members[:cut], members[cut:]):
            part = neighbours(phone, place, side, half)
            add(phone, place, [sides[0], part] if side else [part, sides[1]])
    return [(leaf[2], leaf[3], leaf[5]) for leaf in sorted(heap, key=lambda leaf: (*leaf[2:4], leaf[1]))]


@kernel()
def _halved(effects: Doubles, shares: Doubles, members: Longs) -> tuple[Longs, float, Doubles, float, int]:
    """The fields of `_Neighbours`, cut across the principal axis of their (phones, dimensions) `effects`."""
    count, size = len(members), effects.shape[1]
    share, mean, places = 0.0, np.zeros(size), np.zeros(count)
    for member in members:
        share += shares[member]
        for column in range(size):
            mean[column] += shares[member] * effects[member, column]
    for column in range(size):
        mean[column] /= share
    for row in range(count):  # power iteration starts from the member that counts most
        for column in range(size):
            places[row] += shares[members[row]] * (effects[members[row], column] - mean[column]) ** 2
    start = 0
    for row in range(count):
        start = row if places[row] > places[start] else start
    for row in range(count):
        places[row] = row == start
    for _ in range(_POWER_STEPS):
        axis = np.zeros(size)
        for row in range(count):
            for column in range(size):
                axis[column] += (
                    shares[members[row]] * places[row] * (effects[members[row], column] - mean[column])
                )
        for row in range(count):
            places[row] = 0
            for column in range(size):
                places[row] += axis[column] * (effects[members[row], column] - mean[column])
    ordered = np.empty(count, np.int64)
    for row in range(count):
        rank = 0
        for other in range(count):
            rank += places[other] < places[row] or (places[other] == places[row] and other < row)
        ordered[rank] = members[row]
    below, sums, best, cut = 0.0, np.zeros(size), 0.0, 0
    for row in range(count - 1):
        member, length = ordered[row], 0.0
        below += shares[member]
        for column in range(size):
            sums[column] += shares[member] * (effects[member, column] - mean[column])
            length += sums[column] ** 2
        gain = length * share / (below * (share - below))
        if gain > best:
            best, cut = gain, row + 1
    return ordered, share, mean, best, cut
