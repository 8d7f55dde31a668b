"""Learning a projection of spliced frames that tells states apart (LDA) and suits diagonal Gaussians (MLLT).

MLLT is the single semi-tied covariance transform of Gales (1999), with one Gaussian for each state.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.features.projection import Projection, splice
from silentspeech.hmm.frames import read_frames, summing_batches
from silentspeech.hmm.utterance import Utterance
from silentspeech.runtime.workers import SERIAL, Workers

RIDGE = 1e-3
"""The share of each input's variance that is taken for noise. Interpolated frames would else be singular."""
SCARCE_FRAMES, SCARCE_RIDGE = 20, 0.05
"""With fewer frames than this for each spliced value, a larger ridge keeps LDA from learning their noise."""
MLLT_ROUNDS = 20
_BLOCK_FRAMES = 8_000

Aligned = tuple[Sequence[Utterance], Sequence[Ints]]
"""Utterances, and the state of each of their frames."""


@dataclass(frozen=True)
class Window:
    """The first `width` values of a frame, beside those of `context` frames each side, `step` apart."""

    width: int
    context: int
    step: int

    @property
    def size(self) -> int:
        """The values in a spliced frame."""
        return self.width * (2 * self.context + 1)


def train_lda_mllt(
    utterances: Sequence[Utterance],
    paths: Sequence[Ints],
    window: Window,
    dimensions: int,
    ridge: float | None = None,
    workers: Workers = SERIAL,
) -> Projection:
    """LDA, then MLLT, to at most `dimensions`. `paths` give each frame's state, as `Alignment.states` does.

    The projection takes `window.width` statics, and its output has no mean over these frames.
    """
    states = 1 + max(int(path.max()) for path in paths)
    counts = state_frames(paths, states).astype(float)
    batches = [(utterances[part], paths[part]) for part in summing_batches(utterances)]
    # Measured from a real frame, features with a large mean keep their precision.
    origin = np.tile(read_frames(utterances[0])[0, : window.width], 2 * window.context + 1)
    sums, scatter = np.zeros((states, window.size)), np.zeros((window.size, window.size))
    for part in workers.map(_moments, (window, origin, states), batches):
        sums += part[0]
        scatter += part[1]

    means, centre = sums / np.maximum(counts, 1)[:, None], sums.sum(axis=0) / counts.sum()
    between = ((means - centre).T * counts) @ (means - centre) / counts.sum()
    total = scatter / counts.sum() - np.outer(centre, centre)
    ridge = ridge or usual_ridge(window, int(counts.sum()))
    matrix = lda_matrix(between, total, min(dimensions, int(np.count_nonzero(counts)) - 1), ridge)

    scatters = np.zeros((states, len(matrix), len(matrix)))
    shared = window, origin, matrix.astype(np.float32), (means @ matrix.T).astype(np.float32)
    for own in workers.map(_scatters, shared, batches):
        scatters += own
    # A state with few frames leans on the pooled covariance, which LDA has made the identity.
    prior = len(matrix)
    covariances = (scatters + prior * np.eye(prior)) / (counts + prior)[:, None, None]
    matrix = mllt_matrix(covariances, counts) @ matrix
    offset = -matrix @ (origin + centre)
    return Projection(
        matrix.astype(np.float32),
        offset.astype(np.float32),
        window.context,
        window.step,
        derivatives=False,
        smoothed=True,
    )


def usual_ridge(window: Window, frames: int) -> float:
    """The ridge that suits most corpora of so many frames."""
    return SCARCE_RIDGE if frames < SCARCE_FRAMES * window.size else RIDGE


def lda_matrix(between: Doubles, total: Doubles, dimensions: int, ridge: float) -> Doubles:
    """The rows along which classes lie farthest apart, best first; within a class each has variance 1.

    `between` is the covariance of the classes' means, and `total` that of all frames.
    """
    variances = np.diag(total)
    noise = ridge * np.where(variances > 0, variances, 1)
    whitening = np.linalg.inv(np.linalg.cholesky(total - between + np.diag(noise)))
    directions = np.linalg.eigh(whitening @ between @ whitening.T).eigenvectors
    return np.asarray(directions[:, ::-1][:, : max(dimensions, 1)].T @ whitening)


def mllt_matrix(covariances: Doubles, counts: Doubles) -> Doubles:
    """The (d, d) matrix after which diagonal Gaussians best fit these (classes, d, d) covariances."""
    size, frames = covariances.shape[1], counts.sum()
    matrix, flat = np.eye(size), covariances.reshape(len(covariances), -1)
    for _ in range(MLLT_ROUNDS):
        variances = flat @ (matrix[:, :, None] * matrix[:, None, :]).reshape(size, -1).T
        weighted, inverse = (
            ((counts[:, None] / variances).T @ flat).reshape(-1, size, size),
            np.linalg.inv(matrix),
        )
        for row in range(size):
            cofactors = inverse[:, row]
            direction = np.linalg.solve(weighted[row], cofactors)
            new = direction * np.sqrt(frames / (cofactors @ direction))
            inverse = inverse - cofactors[:, None] * ((new - matrix[row]) @ inverse / (new @ cofactors))
            matrix[row] = new
    return matrix


def _blocks(window: Window, origin: Floats, batch: Aligned) -> Iterator[tuple[Floats, Ints]]:
    """Spliced frames less `origin`, and their states, some thousands at a time."""
    frames, states = [], []
    for place, (utterance, path) in enumerate(zip(*batch, strict=True), 1):
        statics = np.ascontiguousarray(read_frames(utterance)[:, : window.width])
        frames.append(splice(statics, window.context, window.step, smoothed=True) - origin)
        states.append(path)
        if sum(map(len, states)) >= _BLOCK_FRAMES or place == len(batch[0]):
            yield np.concatenate(frames), np.concatenate(states)
            frames, states = [], []


def state_frames(paths: Sequence[Ints], states: int) -> Longs:
    """(states,) how many frames each has."""
    counts = np.zeros(states, np.int64)
    for path in paths:
        np.add.at(counts, path, 1)
    return counts


def by_state(frames: Floats, states: Ints) -> Iterator[tuple[int, Floats]]:
    """Each state that occurs in `states`, (T,), with its rows of `frames`."""
    order = np.argsort(states, kind="stable")
    met, starts = np.unique(states[order], return_index=True)
    return zip(met.tolist(), np.split(frames[order], starts[1:]), strict=True)


def _moments(shared: tuple[Window, Floats, int], batch: Aligned) -> tuple[Doubles, Doubles]:
    """Each state's sum, and the sum of all frames' outer products."""
    window, origin, states = shared
    sums, scatter = np.zeros((states, window.size)), np.zeros((window.size, window.size))
    for frames, path in _blocks(window, origin, batch):
        scatter += frames.T @ frames
        for state, own in by_state(frames, path):
            sums[state] += own.sum(axis=0)
    return sums, scatter


def _scatters(shared: tuple[Window, Floats, Floats, Floats], batch: Aligned) -> Floats:
    """For each state, the sum of the outer products of its projected frames about their mean."""
    window, origin, matrix, means = shared
    projected = [frames @ matrix.T - means[path] for frames, path in _blocks(window, origin, batch)]
    scatters = np.zeros((len(means), len(matrix), len(matrix)), np.float32)
    for state, own in by_state(np.concatenate(projected), np.concatenate(batch[1])):
        scatters[state] = own.T @ own
    return scatters
