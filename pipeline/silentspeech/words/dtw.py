"""Dynamic time warping of one sequence against many.

Frame distances are one matrix product. References are laid side by side in bundles, frame by frame, so
that the recursion advances all of a bundle's references in each vector instruction.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.kernels import kernel

Metric = Literal["cosine", "euclidean"]
"""Of two frames: one less the cosine of their angle, or their squared distance."""

_LANES = 16
_FAR = np.float32(1e30)


class References:
    """Sequences of (frames, d) values, prepared for many comparisons.

    A path joins both first frames to both last ones in steps of one frame in either sequence or in both.
    It costs the sum of its frames' distances, and `penalty` for each step that is not diagonal.
    """

    def __init__(self, sequences: Sequence[Floats], metric: Metric = "cosine", penalty: float = 0.0) -> None:
        self._metric, self._penalty = metric, np.float32(penalty)
        self._lengths = np.array([len(sequence) for sequence in sequences])
        order = np.argsort(self._lengths, kind="stable")
        self._bundles = []
        for start in range(0, len(order), _LANES):
            members = order[start : start + _LANES]
            factors = [_right(sequences[member], metric) for member in members]
            bundle = np.zeros((factors[0].shape[1], len(factors[-1]), _LANES), np.float32)
            for lane, factor in enumerate(factors):
                bundle[:, : len(factor), lane] = factor.T
            ends = self._lengths[members] * _LANES + np.arange(len(members))
            self._bundles.append((members, ends, bundle.reshape(len(bundle), -1)))

    def distances(self, query: Floats, weights: Floats | float = 1.0, knee: float | None = None) -> Floats:
        """(references,): the cost of the cheapest path between (frames, d) `query` and each reference.

        `weights`, (frames,), multiply the distances of each frame of the query. Beyond a `knee`, a distance
        counts as its logarithm, so that a few bad frames cannot decide.
        """
        left, factors = _left(query, self._metric), np.asarray(weights, np.float32).reshape(-1, 1)
        left *= 1 / knee if knee else factors
        found = np.empty(len(self._lengths), np.float32)
        for members, ends, bundle in self._bundles:
            costs = np.log1p(np.abs(left @ bundle)) * (knee * factors) if knee else left @ bundle
            found[members] = _last_row(costs, self._penalty)[ends]
        return np.maximum(found, 0)


def warp(frames: Floats, guide: Floats, metric: Metric = "cosine", penalty: float = 0.0) -> Floats:
    """(guide frames, frames) weights that average, for each frame of `guide`, those on the cheapest path."""
    path = _trace(_left(guide, metric) @ _right(frames, metric).T, np.float32(penalty))
    return np.asarray(path / path.sum(axis=1, keepdims=True))


def _left(frames: Floats, metric: Metric) -> Floats:
    """`_left(a) @ _right(b).T` holds the distances between the frames of a and of b."""
    squares = np.einsum("ij,ij->i", frames, frames)[:, None]
    factor = np.ones((len(frames), frames.shape[1] + 2), np.float32)
    if metric == "cosine":
        np.divide(frames, np.sqrt(np.maximum(2 * squares, 1e-30)), out=factor[:, 2:])
        factor[:, 0] = 0.5
    else:
        factor[:, 2:], factor[:, :1] = frames, squares
    return factor


def _right(frames: Floats, metric: Metric) -> Floats:
    factor = _left(frames, metric)
    factor[:, 2:] *= -2
    factor[:, 1], factor[:, 0] = factor[:, 0], 1
    return factor


@kernel(fastmath=True)
def _last_row(costs: Floats, penalty: np.float32) -> Floats:
    """For (query frames, reference frames × lanes) costs, the last row's totals, after one unused frame."""
    width = costs.shape[1]
    above = np.empty(width + _LANES, np.float32)
    row = np.empty(width + _LANES, np.float32)
    for k in range(width + _LANES):
        row[k] = 0 if k < _LANES else _FAR
    for i in range(len(costs)):
        above, row = row, above
        cost = costs[i]
        for k in range(_LANES):
            row[k] = _FAR
        for k in range(width):
            row[k + _LANES] = cost[k] + min(above[k], min(above[k + _LANES], row[k]) + penalty)
    return row


@kernel()
def _trace(costs: Floats, penalty: np.float32) -> Floats:
    """Ones along the cheapest path through `costs`, zeros elsewhere."""
    rows, columns = costs.shape
    totals = np.empty((rows + 1, columns + 1), np.float32)
    for j in range(columns + 1):
        totals[0, j] = _FAR if j else 0
    for i in range(rows):
        totals[i + 1, 0] = _FAR
        for j in range(columns):
            sideways = min(totals[i, j + 1], totals[i + 1, j]) + penalty
            totals[i + 1, j + 1] = costs[i, j] + min(totals[i, j], sideways)
    path = np.zeros((rows, columns), np.float32)
    i, j = rows - 1, columns - 1
    while i >= 0 and j >= 0:
        path[i, j] = 1
        up, left = totals[i, j + 1], totals[i + 1, j]
        if totals[i, j] <= min(up, left) + penalty:
            i, j = i - 1, j - 1
        elif up <= left:
            i -= 1
        else:
            j -= 1
    return path
