"""Fitting a model to a little new speech: its projection, an affine map (fMLLR), then MAP means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse import csc_array, csr_array, vstack

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.features.projection import Projection
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.contexts import group_sums
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import PAUSES, SILENCE, AcousticModel
from silentspeech.hmm.simd.blocks import pad
from silentspeech.hmm.trellis import TrellisSearch
from silentspeech.hmm.utterance import Alignment, Segment, Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import Workers, batches

ROUNDS = 4
"""Rounds of aligning and estimating the fMLLR transform."""
MAP_FRAMES = 10.0
"""The weight of a trained mean against new frames: τ of MAP."""
PHONE_FRAMES = 30.0
"""The same for the shift that all Gaussians of a phone and position share."""
PROJECTION_FRAMES = 50.0
"""For each spliced value, the weight of the trained projection against new frames."""
PRIOR_FRAMES = 5.0
"""For each dimension, frames of the model's own that hold the transform near the identity."""
FMLLR_FRAMES = 40_000
"""The most frames for fMLLR. More would hardly change the transform; the means learn from all."""
_TEMPO_PHONES = 100
"""The fewest phones from which the tempo is estimated."""
_INPUT_RIDGE = 0.01
_WEAK = 0.03
"""An output that predicts its states' means with a smaller slope is hardly refitted."""
_SWEEPS = 20
_BATCH = 16
_GAUSSIANS = 128
"""Gaussians whose scatter matrices are held at a time."""
_NEGLIGIBLE = 1e-9
"""A posterior that single precision would lose."""


@dataclass(frozen=True, eq=False)
class Adapted:
    """An adapted model, and the projection of the frames that it expects."""

    model: AcousticModel
    projection: Projection
    skipped: list[str]
    """The ids without a path."""
    tempo: float
    """How many times faster the phones are said than the model expects."""


class _AlignedFrames(NamedTuple):
    """An aligned utterance."""

    frames: Floats
    """The frames before the projection."""
    posteriors: csr_array
    """The `gaussian_posteriors` of the projected frames."""
    path: Alignment


def adapt_acoustic(
    model: AcousticModel,
    projection: Projection,
    utterances: Sequence[Utterance],
    lexicon: Lexicon,
    workers: Workers,
) -> Adapted:
    """Align, fit the projection and an fMLLR transform after it, and repeat; then adapt the means by MAP.

    The frames of `utterances` are the inputs of the model's `projection`.
    """
    mixtures, aligner, trained = model.mixtures, Aligner.prepare(model, lexicon), projection
    transform = np.eye(mixtures.dimensions, mixtures.dimensions + 1)
    centres = np.add.reduceat(mixtures.weights[:, None] * mixtures.means, mixtures.offsets[:-1])
    sample = batches(utterances[:: -(-sum(one.frames for one in utterances) // FMLLR_FRAMES)], _BATCH)
    for _ in track(range(ROUNDS), "Adapting", ROUNDS):
        found = workers.map(_align_batch, (aligner, mixtures, projection), sample)
        if aligned := [one for batch in found for one in batch if one]:
            turned = refit_projection(trained, [(one.frames, centres[one.path.states]) for one in aligned])
            pairs = [(_projected(one.frames, turned), one.posteriors) for one in aligned]
            transform = estimate_fmllr(mixtures, pairs, transform)
            projection = turned.then(transform[:, :-1], transform[:, -1])

    counts, sums, skipped = np.zeros(len(mixtures.weights)), np.zeros(mixtures.means.shape), []
    found_all = workers.map(_align_batch, (aligner, mixtures, projection), batches(utterances, _BATCH))
    segments: list[Segment] = []
    for utterance, one in zip(utterances, chain.from_iterable(found_all), strict=True):
        if one is None:
            skipped.append(utterance.id)
        else:
            met = np.unique(one.posteriors.indices)
            counts[met] += one.posteriors[:, met].sum(axis=0)
            sums[met] += one.posteriors[:, met].T @ _projected(one.frames, projection)
            segments += (phone for phone in one.path.phones if phone.label not in PAUSES)
    adapted = replace(model, mixtures=replace(mixtures, means=map_means(model, counts, sums)))
    return Adapted(adapted, projection, skipped, tempo(model, segments))


def refit_projection(projection: Projection, taken: Sequence[tuple[Floats, Floats]]) -> Projection:
    """Turn a projection towards the spliced values that tell most in a new sitting.

    `taken` are pairs of its input frames, and the means of their states. A transform after the projection
    cannot bring back what this has dropped, as when a sensor has moved. The least-squares map from spliced
    frames to means can, so the projection goes a part of the way there: further with more frames.
    """
    outputs, size = projection.matrix.shape
    if size <= outputs:
        return projection
    origin, moments = projection.spliced(taken[0][0])[0], np.zeros((size + outputs + 1,) * 2)
    for batch in batches(taken, _BATCH):
        spliced = np.concatenate([projection.spliced(frames) for frames, _ in batch]) - origin
        rows = np.hstack(
            [spliced, np.concatenate([means for _, means in batch]), np.ones_like(spliced[:, :1])]
        )
        moments += rows.T @ rows
    frames, mean = moments[-1, -1], moments[-1] / moments[-1, -1]
    covariances = moments / frames - np.outer(mean, mean)
    inputs, cross, old = (
        covariances[:size, :size],
        covariances[size:-1, :size],
        projection.matrix.astype(float),
    )
    regression = cross @ old.T @ np.linalg.pinv(old @ inputs @ old.T, hermitian=True)
    ridge = np.diag(_INPUT_RIDGE * np.where(np.diag(inputs) > 0, np.diag(inputs), 1))
    missed = np.linalg.solve(inputs + ridge, (cross - regression @ old @ inputs).T).T
    change = np.linalg.solve(regression.T @ regression + _WEAK**2 * np.eye(outputs), regression.T @ missed)
    change *= frames / (frames + PROJECTION_FRAMES * size)
    offset = projection.offset - change @ (origin + mean[:size])
    return replace(projection, matrix=(old + change).astype(np.float32), offset=offset.astype(np.float32))


def map_means(model: AcousticModel, counts: Doubles, sums: Doubles) -> Floats:
    """The means for Gaussians that took `counts` frames with these `sums`.

    Most take none, so those of each phone and position first move together, and then each alone.
    """
    mixtures, positions = model.mixtures, model.unit_states.shape[1]
    roots = np.zeros(mixtures.states + 1, np.int64)  # the last place takes the padding
    for phone in reversed(range(len(model.phones))):
        units = np.unique(model.units[:, phone])
        roots[model.unit_states[units[units >= 0]]] = phone * positions + np.arange(positions)
    own = np.repeat(roots[:-1], np.diff(mixtures.offsets))
    frames = np.bincount(own, counts)[:, None]
    shifts = group_sums(own, sums - counts[:, None] * mixtures.means, len(frames)) / (frames + PHONE_FRAMES)
    means = (MAP_FRAMES * (mixtures.means + shifts[own]) + sums) / (MAP_FRAMES + counts[:, None])
    return np.asarray(means, np.float32)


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


def _projected(frames: Floats, projection: Projection) -> Floats:
    return projection.spliced(frames) @ projection.matrix.T + projection.offset


def _align_batch(
    shared: tuple[Aligner, Mixtures, Projection], utterances: Sequence[Utterance]
) -> list[_AlignedFrames | None]:
    aligner, mixtures, projection = shared
    search = TrellisSearch.start(aligner.gaussians, viterbi=True)
    taken: list[_AlignedFrames | None] = []
    for utterance in utterances:
        frames = read_frames(utterance)
        projected = _projected(frames, projection)
        path = aligner.align(search, utterance.words, pad(projected), len(projected))
        taken.append(
            _AlignedFrames(frames, gaussian_posteriors(mixtures, projected, path.states), path)
            if path
            else None
        )
    return taken
