"""MMI training: moving each state's Gaussians so that its own frames prefer it to its competitors.

The criterion is the mutual information of frames and their aligned states, and the update is extended
Baum-Welch. The numerator is a frame's own state. The denominator adds its competitors: the few states of
other phones that are most like it, so that the work grows with the frames and not with the model.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.building import single_gaussians
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.simd.blocks import BLOCK, Gaussians, pack, pad, score_block
from silentspeech.hmm.simd.moments import NEGLIGIBLE, Sums, add_blocks
from silentspeech.hmm.statistics import Statistics, Totals, no_sums
from silentspeech.hmm.transforms import Aligned, state_frames
from silentspeech.hmm.utterance import Utterance
from silentspeech.kernels import kernel
from silentspeech.progress import track
from silentspeech.runtime.workers import SERIAL, Threads, Workers, batches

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
_BATCH_FRAMES, _FEWEST_BATCHES = 250_000, 2
_STATES_AT_ONCE = 256


class _MmiPass(NamedTuple):
    """What a batch needs of the model."""

    gaussians: Gaussians
    denominators: Ints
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
    denominators, priors = _denominators(merged, model.state_phones(), counts, workers.jobs)
    noise = (NOISE * np.sqrt(counts @ merged.variances / counts.sum())).astype(np.float32)
    size = -(-len(paths) // max(int(np.ceil(counts.sum() / _BATCH_FRAMES)), _FEWEST_BATCHES))
    parts = list(enumerate(zip(batches(utterances, size), batches(paths, size), strict=True)))
    for iteration in track(range(passes), "Training: MMI", passes):
        mmi = _MmiPass(pack(model.mixtures), denominators, priors, noise, seed, iteration)
        totals = Totals(mmi.gaussians), Totals(mmi.gaussians)
        for both in workers.map(_accumulate, mmi, parts):
            for total, sums in zip(totals, both, strict=True):
                total.add(sums)
        missed, taken = (total.finish(model.mixtures.dimensions) for total in totals)
        model = replace(model, mixtures=_updated(model.mixtures, missed, taken, model.variance_floor))
    return model


def _merged(mixtures: Mixtures) -> Mixtures:
    """Each state as one Gaussian."""
    weights, starts = mixtures.weights[:, None].astype(float), mixtures.offsets[:-1]
    means = np.add.reduceat(weights * mixtures.means, starts)
    apart = mixtures.means - np.repeat(means, np.diff(mixtures.offsets), axis=0)
    variances = np.add.reduceat(weights * (mixtures.variances + apart**2), starts)
    return single_gaussians(means.astype(np.float32), variances.astype(np.float32))


def _denominators(merged: Mixtures, phones: Ints, counts: Doubles, jobs: int) -> tuple[Ints, Floats]:
    """The denominators and priors of `_MmiPass`. A row is filled up with states that have no prior."""
    means, variances, size = merged.means, merged.variances, min(1 + COMPETITORS, merged.states)
    # A state's expected log likelihood on another's frames is linear in that one's first two moments.
    moments, terms = np.hstack([means, means**2 + variances]), np.hstack([means, np.full_like(means, -0.5)])
    terms *= ACOUSTIC_SCALE / np.tile(variances, 2)
    constants = np.log(counts) - ACOUSTIC_SCALE / 2 * (np.log(variances) + means**2 / variances).sum(axis=1)

    def nearest(_: None, start: int) -> Ints:
        states = np.arange(start, min(start + _STATES_AT_ONCE, merged.states))
        similarity = moments[states] @ terms.T + constants.astype(np.float32)
        similarity[phones[states, None] == phones] = -np.inf
        return np.column_stack([states, np.argpartition(similarity, 1 - size, axis=1)[:, 1 - size :]])

    starts = range(0, merged.states, _STATES_AT_ONCE)
    denominators = np.vstack(list(Threads(jobs).map(nearest, None, starts)), dtype=np.int32)
    priors = counts[denominators] * np.exp(BOOST) * (phones[denominators] != phones[:, None])
    priors[:, 0] = counts
    return denominators, priors.astype(np.float32)


def _accumulate(mmi: _MmiPass, batch: tuple[int, Aligned]) -> tuple[Sums, Sums]:
    """The sums of the frames that each Gaussian missed, and of those that it wrongly took."""
    (number, (utterances, paths)), taken = batch, slice(mmi.iteration % STRIDE, None, STRIDE)
    frames = np.concatenate([read_frames(each)[taken] for each in utterances])
    random = np.random.default_rng([mmi.seed, mmi.iteration, number])
    frames += mmi.noise * random.standard_normal(frames.shape, np.float32)
    states = np.concatenate([path[taken] for path in paths])
    order, sums = np.argsort(states, kind="stable"), (no_sums(mmi.gaussians), no_sums(mmi.gaussians))
    starts = np.searchsorted(states[order], np.arange(len(mmi.priors) + 1))
    _add_errors(mmi.gaussians, mmi.denominators, mmi.priors, pad(frames[order]), starts, *sums)
    return sums[0].trimmed(), sums[1].trimmed()


@kernel()
def _add_errors(
    gaussians: Gaussians,
    denominators: Ints,
    priors: Floats,
    frames: Floats,
    starts: Longs,
    missed: Sums,
    taken: Sums,
) -> None:
    """Accumulate padded `frames`, of which those from `starts[state]` to the next start are that state's."""
    size = denominators.shape[1]
    blocks, weights = np.empty((size, 2), np.int32), np.empty((size, BLOCK), np.float32)
    components = np.empty((size + 1, BLOCK, gaussians.stride), np.float32)
    for state in range(len(denominators)):
        for start in range(starts[state], starts[state + 1], BLOCK):
            for term in range(size):
                rival = np.int64(denominators[state, term])
                blocks[term, 0], blocks[term, 1] = rival, start
                score_block(gaussians, rival, rival, frames, start, components[term], weights[term])
            for frame in range(BLOCK):
                best, total = np.float32(-np.inf), 0.0
                for term in range(size):
                    best = max(best, weights[term, frame]) if priors[state, term] else best
                for term in range(size):
                    gap = np.float32(ACOUSTIC_SCALE) * min(weights[term, frame] - best, np.float32(0))
                    weights[term, frame] = priors[state, term] * np.exp(gap) if gap > -30 else 0
                    total += weights[term, frame]
                weights[0, frame] = total - weights[0, frame]
                scale = (start + frame < starts[state + 1]) / total
                for term in range(size):
                    error = weights[term, frame] * scale
                    weights[term, frame] = error if error >= NEGLIGIBLE else 0
            add_blocks(gaussians, frames, blocks[:1], weights[:1], components[:2], missed)
            add_blocks(gaussians, frames, blocks[1:], weights[1:], components[1:], taken)


def _updated(old: Mixtures, missed: Statistics, taken: Statistics, floor: Floats) -> Mixtures:
    gained, lost = (one.occupancy.astype(np.float32)[:, None] for one in (missed, taken))
    smoothing, towards, away = EBW_E * lost + EBW_TAU, missed.means - old.means, taken.means - old.means
    total = gained - lost + smoothing
    shift = (gained * towards - lost * away) / total
    squares = gained * (missed.variances + towards**2) - lost * (taken.variances + away**2)
    variances = (squares + smoothing * old.variances) / total - shift**2
    return replace(
        old, means=old.means + shift, variances=np.maximum(variances, np.maximum(old.variances / 2, floor))
    )
