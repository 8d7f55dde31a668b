"""MMI training: moving each state's Gaussians so that its own frames prefer it to its competitors.

The criterion is the mutual information of frames and their aligned states, and the update is extended
Baum-Welch. The numerator is a frame's own state. The denominator adds its competitors: the few states of
other phones that are most like it, so that the work grows with the frames and not with the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.building import single_gaussians
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.transforms import Aligned, by_state, state_frames
from silentspeech.hmm.utterance import Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import SERIAL, Workers, batches

COMPETITORS = 32
ACOUSTIC_SCALE = 0.5
"""Scale of the log likelihoods. Unscaled, nearly every frame would be right already and teach nothing."""
BOOST = 1.5
"""The margin by which a frame's own state should win, added to each competitor's scaled score."""
EBW_E, EBW_TAU = 2.0, 25.0
"""A Gaussian's old values weigh D = `EBW_E` × the frames that it wrongly took + `EBW_TAU`."""
NOISE = 0.75
"""Noise added afresh in each pass, in standard deviations within a state. It curbs overfitting."""
STRIDE = 2
"""Neighbouring frames say much the same, so passes take turns at them."""
_BATCH_FRAMES = 250_000
_LOG_FLOOR = -70.0
"""Log likelihoods are cut this far below a frame's best, which keeps their products within float32."""


@dataclass(frozen=True, eq=False)
class _MmiPass:
    """What a batch needs of the model."""

    offsets: Ints
    terms: Floats
    """(gaussians, 1 + 2 dimensions): times a frame's `_powers`, the weighted log likelihood."""
    denominators: Longs
    """(states, 1 + competitors): each state, then its competitors."""
    priors: Floats
    """(states, 1 + competitors) the boosted prior of each term of the denominator."""
    noise: Floats
    """(dimensions,) standard deviations."""
    seed: int
    iteration: int


def smooth_variances(model: AcousticModel, paths: Sequence[Ints], frames: float) -> AcousticModel:
    """Widen narrow variances, as if each Gaussian had seen `frames` more frames of the average spread."""
    old = model.mixtures
    seen = (np.repeat(state_frames(paths, old.states), np.diff(old.offsets)) * old.weights)[:, None]
    pooled = (seen * old.variances).sum(axis=0) / seen.sum()
    variances = np.maximum(old.variances, (seen * old.variances + frames * pooled) / (seen + frames))
    return replace(model, mixtures=replace(old, variances=variances.astype(np.float32)))


def train_mmi(
    model: AcousticModel,
    utterances: Sequence[Utterance],
    paths: Sequence[Ints],
    passes: int,
    seed: int = 0,
    workers: Workers = SERIAL,
) -> AcousticModel:
    """Passes of MMI over the means and variances. `paths` give each frame's state, as `Alignment.states`."""
    counts = state_frames(paths, model.mixtures.states).astype(np.float64) + 1
    merged = _merged(model.mixtures)
    denominators, priors = _denominators(merged, model.state_phones(), counts)
    noise = (NOISE * np.sqrt(counts @ merged.variances / counts.sum())).astype(np.float32)
    size = -(-len(paths) // int(np.ceil(counts.sum() / _BATCH_FRAMES)))
    parts = list(enumerate(zip(batches(utterances, size), batches(paths, size), strict=True)))
    for iteration in track(range(passes), "Training: MMI", passes):
        old = model.mixtures
        mmi = _MmiPass(old.offsets, _terms(old), denominators, priors, noise, seed, iteration)
        sums = sum(workers.map(_accumulate, mmi, parts), np.zeros(1))
        model = replace(model, mixtures=_updated(old, sums, model.variance_floor))
    return model


def _merged(mixtures: Mixtures) -> Mixtures:
    """Each state as one Gaussian."""
    weights, starts = mixtures.weights[:, None].astype(float), mixtures.offsets[:-1]
    means = np.add.reduceat(weights * mixtures.means, starts)
    apart = mixtures.means - np.repeat(means, np.diff(mixtures.offsets), axis=0)
    variances = np.add.reduceat(weights * (mixtures.variances + apart**2), starts)
    return single_gaussians(means.astype(np.float32), variances.astype(np.float32))


def _denominators(merged: Mixtures, phones: Ints, counts: Doubles) -> tuple[Longs, Floats]:
    """The denominators and priors of `_MmiPass`. A row is filled up with states that have no prior."""
    terms, expected, log_counts = _terms(merged), _powers(merged.means), np.log(counts)
    expected[:, -merged.dimensions :] += merged.variances
    rows = []
    for state, powers in enumerate(expected):
        similarity = np.where(
            phones == phones[state], -np.inf, ACOUSTIC_SCALE * (terms @ powers) + log_counts
        )
        similarity[state] = np.inf
        rows.append(np.argsort(-similarity)[: 1 + COMPETITORS].copy())
    denominators = np.array(rows)
    priors = counts[denominators] * np.exp(BOOST) * (phones[denominators] != phones[:, None])
    priors[:, 0] = counts
    return denominators, priors.astype(np.float32)


def _terms(mixtures: Mixtures) -> Floats:
    means, variances = mixtures.means, mixtures.variances
    constants = np.log(mixtures.weights) - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
    return np.hstack([constants[:, None], means / variances, -0.5 / variances], dtype=np.float32)


def _powers(frames: Floats) -> Floats:
    return np.hstack([np.ones((len(frames), 1), np.float32), frames, frames * frames])


def _accumulate(mmi: _MmiPass, batch: tuple[int, Aligned]) -> Doubles:
    """Each Gaussian's numerator less denominator sums of `_powers`, then the frames wrongly taken."""
    (number, (utterances, paths)), taken = batch, slice(mmi.iteration % STRIDE, None, STRIDE)
    frames = np.concatenate([read_frames(each)[taken] for each in utterances])
    random = np.random.default_rng([mmi.seed, mmi.iteration, number])
    frames += mmi.noise * random.standard_normal(frames.shape, np.float32)
    sizes = np.diff(mmi.offsets)
    sums = np.zeros((len(mmi.terms), mmi.terms.shape[1] + 1))
    for state, own in by_state(frames, np.concatenate([path[taken] for path in paths])):
        denominator, powers = mmi.denominators[state], _powers(own)
        widths = sizes[denominator]
        starts = np.cumsum(widths) - widths
        rows = np.arange(widths.sum()) + np.repeat(mmi.offsets[denominator] - starts, widths)
        scores = powers @ mmi.terms[rows].T
        posteriors = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _LOG_FLOOR))
        likelihoods = np.add.reduceat(posteriors, starts, axis=1)
        errors = likelihoods**ACOUSTIC_SCALE * mmi.priors[state]
        errors /= -errors.sum(axis=1, keepdims=True)
        errors[:, 0] += 1
        posteriors *= np.repeat(errors / likelihoods, widths, axis=1)
        found = posteriors.T @ powers
        sums[rows, :-1] += found
        sums[rows, -1] -= np.minimum(found[:, 0], 0)
    return sums


def _updated(old: Mixtures, sums: Doubles, floor: Floats) -> Mixtures:
    counts, (linear, square) = sums[:, :1], np.hsplit(sums[:, 1:-1], 2)
    smoothing, before = EBW_E * sums[:, -1:] + EBW_TAU, old.means.astype(float)
    means = (linear + smoothing * before) / (counts + smoothing)
    variances = (square + smoothing * (old.variances + before**2)) / (counts + smoothing) - means**2
    variances = np.maximum(variances, np.maximum(old.variances / 2, floor))
    return replace(old, means=means.astype(np.float32), variances=variances.astype(np.float32))
