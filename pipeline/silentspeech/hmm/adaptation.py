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
"""Rounds of aligning and estimating the fMLLR transform."""
MAP_FRAMES = 10.0
"""The weight of a trained mean against new frames: τ of MAP."""
PRIOR_FRAMES = 5.0
"""For each dimension, frames of the model's own that hold the transform near the identity."""
FMLLR_FRAMES = 40_000
"""The most frames for fMLLR. More would hardly change the transform; the means learn from all."""
_TEMPO_PHONES = 100
"""The fewest phones from which the tempo is estimated."""
_SWEEPS = 20
_BATCH = 16
_GAUSSIANS = 128
"""Gaussians whose scatter matrices are held at a time."""
_NEGLIGIBLE = 1e-9
"""A posterior that single precision would lose."""


@dataclass(frozen=True, eq=False)
class Adapted:
    """An adapted model, which expects `frames @ transform[:, :-1].T + transform[:, -1]`."""

    model: AcousticModel
    transform: Doubles
    """(dimensions, dimensions + 1)"""
    skipped: list[str]
    """The ids without a path."""
    tempo: float
    """How many times faster the phones are said than the model expects."""


class _AlignedFrames(NamedTuple):
    """An aligned utterance."""

    frames: Floats
    """The frames before the transform."""
    posteriors: csr_array
    """The `gaussian_posteriors` of the transformed frames."""
    phones: tuple[Segment, ...]


def adapt_acoustic(
    model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon, workers: Workers
) -> Adapted:
    """Align, estimate the fMLLR transform, and repeat; then adapt the means by MAP."""
    mixtures, aligner = model.mixtures, Aligner.prepare(model, lexicon)
    transform = np.eye(mixtures.dimensions, mixtures.dimensions + 1)
    sample = batches(utterances[:: -(-sum(one.frames for one in utterances) // FMLLR_FRAMES)], _BATCH)
    for _ in track(range(ROUNDS), "Adapting", ROUNDS):
        found = list(workers.map(_align_batch, (aligner, mixtures, transform), sample))
        if pairs := [(one.frames, one.posteriors) for batch in found for one in batch if one]:
            transform = estimate_fmllr(mixtures, pairs, transform)

    counts, sums, skipped = np.zeros(len(mixtures.weights)), np.zeros(mixtures.means.shape), []
    found_all = workers.map(_align_batch, (aligner, mixtures, transform), batches(utterances, _BATCH))
    segments: list[Segment] = []
    for utterance, one in zip(utterances, chain.from_iterable(found_all), strict=True):
        if one is None:
            skipped.append(utterance.id)
        else:
            met = np.unique(one.posteriors.indices)
            counts[met] += one.posteriors[:, met].sum(axis=0)
            sums[met] += one.posteriors[:, met].T @ _transformed(one.frames, transform)
            segments += (phone for phone in one.phones if phone.label not in PAUSES)
    means = (MAP_FRAMES * mixtures.means + sums) / (MAP_FRAMES + counts[:, None])
    adapted = replace(model, mixtures=replace(mixtures, means=means.astype(np.float32)))
    return Adapted(adapted, transform, skipped, tempo(model, segments))


def tempo(model: AcousticModel, segments: Sequence[Segment]) -> float:
    """The frames that the model's transitions expect of these phones, over those that they took."""
    expected = {}
    for phone, unit in zip(model.phones, model.units[SILENCE, :, SILENCE], strict=True):
        matrix = model.transitions[model.unit_transitions[unit]]
        inner = matrix[1:-1, 1:-1]
        expected[phone] = float(matrix[0, 1:-1] @ np.linalg.inv(np.eye(len(inner)) - inner).sum(axis=1))
    taken = sum(phone.end - phone.start for phone in segments)
    return sum(expected[phone.label] for phone in segments) / taken if len(segments) >= _TEMPO_PHONES else 1.0


def gaussian_posteriors(mixtures: Mixtures, frames: Floats, states: Ints) -> csr_array:
    """(frames, gaussians): the posterior of each Gaussian within the frame's state."""
    sizes = np.diff(mixtures.offsets)[states]
    edges = np.concatenate([[0], np.cumsum(sizes)])
    times = np.repeat(np.arange(len(frames)), sizes)
    own = np.arange(edges[-1]) + (mixtures.offsets[states] - edges[:-1])[times]
    variances = mixtures.variances[own]
    distances = ((frames[times] - mixtures.means[own]) ** 2 / variances + np.log(variances)).sum(axis=1)
    scores = np.log(np.maximum(mixtures.weights[own], 1e-30)) - distances / 2
    posteriors = np.exp(scores - np.maximum.reduceat(scores, edges[:-1])[times])
    posteriors /= np.add.reduceat(posteriors, edges[:-1])[times]
    return csr_array((posteriors, own, edges), shape=(len(frames), len(mixtures.weights)))


def estimate_fmllr(mixtures: Mixtures, taken: Sequence[tuple[Floats, csr_array]], start: Doubles) -> Doubles:
    """The fMLLR transform for pairs of frames and `gaussian_posteriors`, estimated a row at a time."""
    size = mixtures.dimensions
    precisions = 1 / mixtures.variances.astype(np.float64)
    posteriors = vstack([posteriors for _, posteriors in taken], format="csc")
    counts = posteriors.sum(axis=0, dtype=np.float64)
    met = np.flatnonzero(counts > 1e-3)
    prior = PRIOR_FRAMES * size * counts[met] / counts[met].sum()
    # The prior's frames lie at the means, with the model's own spread.
    at_means = csc_array((prior, (np.arange(len(met)), met)), shape=(len(met), len(counts)))
    posteriors = vstack([posteriors, at_means], format="csc")
    points = np.concatenate([*(frames for frames, _ in taken), mixtures.means[met]]).astype(np.float64)
    points = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    spread = np.pad((prior[:, None] * precisions[met]).T @ mixtures.variances[met], ((0, 0), (0, 1)))
    linear, total = (precisions * mixtures.means).T @ (posteriors.T @ points), counts.sum() + prior.sum()

    # Symmetric matrices are kept as one triangle, as BLAS packs them, which halves the work on them.
    inverses = _scatters(points, posteriors, precisions)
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


def _scatters(points: Doubles, posteriors: csc_array, precisions: Doubles) -> Doubles:
    """For each dimension, the packed Σ posterior × precision × point pointᵀ over points and Gaussians.

    Each Gaussian's points are summed once, and then serve every dimension.
    """
    lower = np.flatnonzero(np.tri(points.shape[1]))
    sums = np.zeros((precisions.shape[1], len(lower)))
    posteriors = posteriors * (posteriors > _NEGLIGIBLE)
    for gaussians in batches(np.flatnonzero(np.diff(posteriors.indptr)).tolist(), _GAUSSIANS):
        own = np.empty((len(gaussians), len(lower)))
        for scatter, gaussian in zip(own, gaussians, strict=True):
            span = slice(*posteriors.indptr[gaussian : gaussian + 2])
            scaled = points[posteriors.indices[span]] * np.sqrt(posteriors.data[span, None])
            scatter[:] = (scaled.T @ scaled).ravel()[lower]
        sums += precisions[gaussians].T @ own
    return sums


def _transformed(frames: Floats, transform: Doubles) -> Floats:
    return np.asarray(frames @ transform[:, :-1].T + transform[:, -1], np.float32)


def _align_batch(
    shared: tuple[Aligner, Mixtures, Doubles], utterances: Sequence[Utterance]
) -> list[_AlignedFrames | None]:
    aligner, mixtures, transform = shared
    search = TrellisSearch.start(aligner.gaussians, viterbi=True)
    taken: list[_AlignedFrames | None] = []
    for utterance in utterances:
        frames = read_frames(utterance, mixtures.dimensions)
        transformed = _transformed(frames, transform)
        path = aligner.align(search, utterance.words, pad(transformed), len(transformed))
        taken.append(
            _AlignedFrames(frames, gaussian_posteriors(mixtures, transformed, path.states), path.phones)
            if path
            else None
        )
    return taken
