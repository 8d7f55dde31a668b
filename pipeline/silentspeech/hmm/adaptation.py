"""Fitting a model to a little new speech: an affine map of the frames (fMLLR), then MAP means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse import csc_array, csr_array, vstack

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import PAUSES, SILENCE, AcousticModel
from silentspeech.hmm.simd.blocks import pad
from silentspeech.hmm.trellis import TrellisSearch
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import Workers, batches

ROUNDS = 4
"""Of aligning and estimating the map."""
MAP_FRAMES = 10.0
"""What a trained mean weighs against new frames."""
PRIOR_FRAMES = 5.0
"""For each dimension, frames of the model's own that hold the map near the identity."""
MAPPING_FRAMES = 40_000
"""More would hardly change the map; the means learn from all."""
_TEMPO_PHONES = 100
"""Fewer tell nothing sure of the tempo."""
_SWEEPS = 20
_BATCH = 16
_GAUSSIANS = 128
"""Whose scatter matrices are held at a time."""
_NEGLIGIBLE = 1e-9
"""A share of a frame that single precision would lose."""


@dataclass(frozen=True, eq=False)
class Adapted:
    """The new model expects `frames @ transform[:, :-1].T + transform[:, -1]`."""

    model: AcousticModel
    transform: Doubles
    """(dimensions, dimensions + 1)"""
    skipped: list[str]
    """The ids without a path."""
    tempo: float
    """How many times faster the phones are said than the model expects."""


class _Taken(NamedTuple):
    """An aligned utterance."""

    frames: Floats
    """As stored."""
    shares: csr_array
    """Their `gaussian_shares` once they are mapped."""
    phones: tuple[Segment, ...]


def adapt_acoustic(
    model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon, workers: Workers
) -> Adapted:
    """Align, estimate the map, and repeat; then move each mean towards the frames that it takes."""
    mixtures, aligner = model.mixtures, Aligner.prepare(model, lexicon)
    transform = np.eye(mixtures.dimensions, mixtures.dimensions + 1)
    sample = batches(utterances[:: -(-sum(one.frames for one in utterances) // MAPPING_FRAMES)], _BATCH)
    for _ in track(range(ROUNDS), "Adapting", ROUNDS):
        found = list(workers.map(_take, (aligner, mixtures, transform), sample))
        if pairs := [(one.frames, one.shares) for batch in found for one in batch if one]:
            transform = estimate_transform(mixtures, pairs, transform)

    counts, sums, skipped = np.zeros(len(mixtures.weights)), np.zeros(mixtures.means.shape), []
    found_all = workers.map(_take, (aligner, mixtures, transform), batches(utterances, _BATCH))
    spoken: list[Segment] = []
    for utterance, one in zip(utterances, chain.from_iterable(found_all), strict=True):
        if one is None:
            skipped.append(utterance.id)
        else:
            met = np.unique(one.shares.indices)
            counts[met] += one.shares[:, met].sum(axis=0)
            sums[met] += one.shares[:, met].T @ _mapped(one.frames, transform)
            spoken += (phone for phone in one.phones if phone.label not in PAUSES)
    means = (MAP_FRAMES * mixtures.means + sums) / (MAP_FRAMES + counts[:, None])
    adapted = replace(model, mixtures=replace(mixtures, means=means.astype(np.float32)))
    return Adapted(adapted, transform, skipped, tempo(model, spoken))


def tempo(model: AcousticModel, spoken: Sequence[Segment]) -> float:
    """The frames that the model's transitions expect of these phones, over those that they took."""
    expected = {}
    for phone, unit in zip(model.phones, model.units[SILENCE, :, SILENCE], strict=True):
        matrix = model.transitions[model.unit_transitions[unit]]
        inner = matrix[1:-1, 1:-1]
        expected[phone] = float(matrix[0, 1:-1] @ np.linalg.inv(np.eye(len(inner)) - inner).sum(axis=1))
    taken = sum(phone.end - phone.start for phone in spoken)
    return sum(expected[phone.label] for phone in spoken) / taken if len(spoken) >= _TEMPO_PHONES else 1.0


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
    precisions = 1 / mixtures.variances.astype(np.float64)
    shares = vstack([shares for _, shares in taken], format="csc")
    counts = shares.sum(axis=0, dtype=np.float64)
    met = np.flatnonzero(counts > 1e-3)
    prior = PRIOR_FRAMES * size * counts[met] / counts[met].sum()
    # The prior's frames lie at the means, with the model's own spread.
    at_means = csc_array((prior, (np.arange(len(met)), met)), shape=(len(met), len(counts)))
    shares = vstack([shares, at_means], format="csc")
    points = np.concatenate([*(frames for frames, _ in taken), mixtures.means[met]]).astype(np.float64)
    points = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    spread = np.pad((prior[:, None] * precisions[met]).T @ mixtures.variances[met], ((0, 0), (0, 1)))
    linear, total = (precisions * mixtures.means).T @ (shares.T @ points), counts.sum() + prior.sum()

    # Symmetric matrices are kept as one triangle, as BLAS packs them, which halves the work on them.
    inverses = _scatters(points, shares, precisions)
    inverses[:, np.cumsum(np.arange(1, size + 2)) - 1] += spread
    for inverse in inverses:
        factor, _ = lapack.dpotrf(lapack.dtpttr(size + 1, inverse)[0], overwrite_a=True)
        inverse[:], _ = lapack.dtrttp(lapack.dpotri(factor, overwrite_c=True)[0])
    rests = [blas.dspmv(size + 1, 1, inverse, row) for inverse, row in zip(inverses, linear, strict=True)]

    transform = start.copy()
    for _ in range(_SWEEPS):
        undone = np.asfortranarray(np.linalg.inv(transform[:, :-1]))
        for row, inverse in enumerate(inverses):
            cofactors = np.append(undone[:, row], 0)
            direction = blas.dspmv(size + 1, 1, inverse, cofactors)
            a, b = cofactors @ direction, cofactors @ rests[row]
            # The positive root keeps the determinant's sign.
            new = (np.sqrt(b * b + 4 * a * total) - b) / (2 * a) * direction + rests[row]
            change = (new - transform[row])[:-1] @ undone
            undone = blas.dger(-1 / (1 + change[row]), cofactors[:-1], change, a=undone, overwrite_a=True)
            transform[row] = new
    return transform


def _scatters(points: Doubles, shares: csc_array, precisions: Doubles) -> Doubles:
    """For each dimension, the packed Σ share × precision × point pointᵀ over points and Gaussians.

    Each Gaussian's points are summed once, and then serve every dimension.
    """
    lower = np.flatnonzero(np.tri(points.shape[1]))
    sums = np.zeros((precisions.shape[1], len(lower)))
    shares = shares * (shares > _NEGLIGIBLE)
    for gaussians in batches(np.flatnonzero(np.diff(shares.indptr)).tolist(), _GAUSSIANS):
        own = np.empty((len(gaussians), len(lower)))
        for scatter, gaussian in zip(own, gaussians, strict=True):
            span = slice(*shares.indptr[gaussian : gaussian + 2])
            scaled = points[shares.indices[span]] * np.sqrt(shares.data[span, None])
            scatter[:] = (scaled.T @ scaled).ravel()[lower]
        sums += precisions[gaussians].T @ own
    return sums


def _mapped(frames: Floats, transform: Doubles) -> Floats:
    return np.asarray(frames @ transform[:, :-1].T + transform[:, -1], np.float32)


def _take(shared: tuple[Aligner, Mixtures, Doubles], utterances: Sequence[Utterance]) -> list[_Taken | None]:
    aligner, mixtures, transform = shared
    search = TrellisSearch.start(aligner.gaussians, best_path=True)
    taken: list[_Taken | None] = []
    for utterance in utterances:
        frames = read_frames(utterance, mixtures.dimensions)
        mapped = _mapped(frames, transform)
        path = aligner.align(search, utterance.words, pad(mapped), len(mapped))
        taken.append(
            _Taken(frames, gaussian_shares(mixtures, mapped, path.states), path.phones) if path else None
        )
    return taken
