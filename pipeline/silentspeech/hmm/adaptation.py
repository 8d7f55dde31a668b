"""Fitting a model to a little new speech: an affine map of the frames (fMLLR), then MAP means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.blocks import pad
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.trellis import Search
from silentspeech.hmm.utterance import Utterance
from silentspeech.progress import track
from silentspeech.workers import Workers, batches

ROUNDS = 4
"""Of aligning and estimating the map."""
MAP_FRAMES = 10.0
"""What a trained mean weighs against new frames."""
PRIOR_FRAMES = 5.0
"""For each dimension, frames of the model's own that hold the map near the identity."""
MAPPING_FRAMES = 40_000
"""More would hardly change the map; the means learn from all."""
_SWEEPS = 20
_BATCH = 16


@dataclass(frozen=True, eq=False)
class Adapted:
    """The new model expects `frames @ transform[:, :-1].T + transform[:, -1]`."""

    model: AcousticModel
    transform: Doubles
    """(dimensions, dimensions + 1)"""
    skipped: list[str]
    """The ids without a path."""


def adapt_acoustic(
    model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon, workers: Workers
) -> Adapted:
    """Align, estimate the map, and repeat; then move each mean towards the frames that it takes."""
    mixtures, aligner = model.mixtures, Aligner.prepare(model, lexicon)
    transform = np.eye(mixtures.dimensions, mixtures.dimensions + 1)
    sample = batches(utterances[:: -(-sum(one.frames for one in utterances) // MAPPING_FRAMES)], _BATCH)
    for _ in track(range(ROUNDS), "Adapting", ROUNDS):
        found = list(workers.map(_take, (aligner, mixtures, transform), sample))
        if pairs := [pair for batch in found for pair in batch if pair]:
            transform = estimate_transform(mixtures, pairs, transform)

    counts, sums, skipped = np.zeros(len(mixtures.weights)), np.zeros(mixtures.means.shape), []
    found_all = workers.map(_take, (aligner, mixtures, transform), batches(utterances, _BATCH))
    for utterance, pair in zip(utterances, (pair for batch in found_all for pair in batch), strict=True):
        if pair is None:
            skipped.append(utterance.id)
        else:
            met = np.unique(pair[1].indices)
            counts[met] += pair[1][:, met].sum(axis=0)
            sums[met] += pair[1][:, met].T @ _mapped(pair[0], transform)
    means = (MAP_FRAMES * mixtures.means + sums) / (MAP_FRAMES + counts[:, None])
    return Adapted(
        replace(model, mixtures=replace(mixtures, means=means.astype(np.float32))), transform, skipped
    )


def gaussian_shares(mixtures: Mixtures, frames: Floats, states: Ints) -> csr_array:
    """(frames, gaussians): how each frame divides among the Gaussians of its state."""
    sizes = np.diff(mixtures.offsets)[states]
    edges = np.concatenate([[0], np.cumsum(sizes)])
    times = np.repeat(np.arange(len(frames)), sizes)
    own = np.arange(edges[-1]) + (mixtures.offsets[states] - edges[:-1])[times]
    variances = mixtures.variances[own]
    distances = ((frames[times] - mixtures.means[own]) ** 2 / variances + np.log(variances)).sum(axis=1)
    scores = np.log(np.maximum(mixtures.weights[own], 1e-30)) - distances / 2
    shares = np.exp(scores - np.maximum.reduceat(scores, edges[:-1])[times])
    shares /= np.add.reduceat(shares, edges[:-1])[times]
    return csr_array((shares, own, edges), shape=(len(frames), len(mixtures.weights)))


def estimate_transform(
    mixtures: Mixtures, taken: Sequence[tuple[Floats, csr_array]], start: Doubles
) -> Doubles:
    """The likeliest affine map of (frames, their `gaussian_shares`), Jacobian included, a row at a time."""
    size = mixtures.dimensions
    precisions = 1 / mixtures.variances
    counts = sum((shares.sum(axis=0) for _, shares in taken), np.zeros(1))
    met = np.flatnonzero(counts > 1e-3)
    prior = (PRIOR_FRAMES * size * counts[met] / counts[met].sum())[:, None]
    points = np.concatenate([*(frames for frames, _ in taken), mixtures.means[met]]).astype(np.float64)
    points = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    weights, targets = (
        np.concatenate([*(shares @ values for _, shares in taken), prior * values[met]])
        for values in (precisions, precisions * mixtures.means)
    )
    spread = np.pad((prior * precisions[met]).T @ mixtures.variances[met], ((0, 0), (0, 1)))
    linear, total = targets.T @ points, counts.sum() + prior.sum()
    inverses = []
    for row in range(size):
        scaled = points * np.sqrt(weights[:, row, None])
        inverses.append(np.linalg.inv(scaled.T @ scaled + np.diag(spread[row])))

    transform = start.copy()
    for _ in range(_SWEEPS):
        undone = np.linalg.inv(transform[:, :-1])
        for row, inverse in enumerate(inverses):
            cofactors = np.append(undone[:, row], 0)
            a, b = cofactors @ inverse @ cofactors, cofactors @ inverse @ linear[row]
            # The positive root keeps the determinant's sign.
            new = inverse @ ((np.sqrt(b * b + 4 * a * total) - b) / (2 * a) * cofactors + linear[row])
            change = (new - transform[row])[:-1] @ undone
            undone -= np.outer(undone[:, row], change / (1 + change[row]))
            transform[row] = new
    return transform


def _mapped(frames: Floats, transform: Doubles) -> Floats:
    return np.asarray(frames @ transform[:, :-1].T + transform[:, -1], np.float32)


def _take(
    shared: tuple[Aligner, Mixtures, Doubles], utterances: Sequence[Utterance]
) -> list[tuple[Floats, csr_array] | None]:
    """Each utterance's frames as stored, and their shares once they are mapped and aligned."""
    aligner, mixtures, transform = shared
    search = Search.start(aligner.gaussians, best_path=True)
    taken: list[tuple[Floats, csr_array] | None] = []
    for utterance in utterances:
        frames = read_frames(utterance, mixtures.dimensions)
        mapped = _mapped(frames, transform)
        path = aligner.align(search, utterance.words, pad(mapped), len(mapped))
        taken.append((frames, gaussian_shares(mixtures, mapped, path.states)) if path else None)
    return taken
