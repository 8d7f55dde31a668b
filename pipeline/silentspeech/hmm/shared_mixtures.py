"""A model of many states from few frames: each state has its own mean, and its phone's scatter about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.building import SPLIT_DEVIATIONS, STATES, VARIANCE_FLOOR, flat_start
from silentspeech.hmm.coarticulation import TiedStates, fit_coarticulation, tie_predicted
from silentspeech.hmm.contexts import ContextSums, context_shape, group_sums, sum_contexts
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import PAUSES, SILENCE, AcousticModel
from silentspeech.hmm.segments import path_statistics
from silentspeech.hmm.statistics import Statistics
from silentspeech.hmm.transforms import by_state
from silentspeech.hmm.utterance import Utterance
from silentspeech.runtime.workers import SERIAL, Workers

SAMPLE_FRAMES = 150_000
"""The most frames that the scatter is learnt from, and so held in memory. The means learn from all."""
_FRAMES_PER_GAUSSIAN = 50
_PASSES = 3
"""Of EM, after each doubling of the Gaussians."""
_EFFECT_PRIOR, _OFFSET_PRIOR, _STATE_PRIOR = 0.08, 0.2, 0.4
"""The shares of the smoothing that hold a neighbour's effect, a Gaussian's offset and a state's own mean."""


@dataclass(frozen=True)
class Sizes:
    """How large and how smooth a model is. See `TrainingSettings` for each."""

    split_gain: float
    max_states: int
    gaussians: int
    pause_gaussians: int
    smoothing: float
    variance_floor: float = 0.0


def estimate_model(
    teacher: AcousticModel,
    utterances: Sequence[Utterance],
    contexts: Sequence[Ints],
    sizes: Sizes,
    workers: Workers = SERIAL,
) -> tuple[AcousticModel, Ints]:
    """A model with the phones and transitions of `teacher`, from frames with these `frame_contexts`.

    With it comes the state of every context.
    """
    phones, found = len(teacher.phones), sum_contexts(utterances, contexts, workers)
    sample = slice(None, None, -(-sum(one.frames for one in utterances) // SAMPLE_FRAMES))
    frames, labels = (
        np.concatenate([read_frames(one) for one in utterances[sample]]),
        np.hstack(contexts[sample]),
    )
    flat = flat_start([], frames.mean(axis=0, dtype=float), frames.var(axis=0, dtype=float), VARIANCE_FLOOR)
    overall, floor = flat.mixtures.variances[0].astype(float), flat.variance_floor
    smoothing, speech = max(sizes.smoothing, 1e-2), labels >= STATES
    speech |= not speech.any()

    # A rarer phone is left as speech in general.
    known = (phone_examples(contexts, phones) >= MIN_EXAMPLES) | (np.arange(phones) == SILENCE)
    rows = known[np.unravel_index(found.contexts, context_shape(phones))[1]]
    found = ContextSums._make(part[rows] for part in found)

    predicted = fit_coarticulation(found, phones, np.sqrt(overall), _EFFECT_PRIOR * smoothing)
    pooled = np.maximum(
        ((frames[speech][::3] - predicted.means(labels[speech][::3])) ** 2).mean(axis=0), floor
    )
    tied = tie_predicted(predicted, found, np.sqrt(pooled), sizes.split_gain * len(pooled), sizes.max_states)
    states = tied.states.ravel()
    own, prior = states[found.contexts], _STATE_PRIOR * smoothing
    weights = np.bincount(own, found.weights, len(tied.means))[:, None]
    means = (group_sums(own, found.sums, len(weights)) + prior * tied.means) / (weights + prior)

    floor = np.maximum(floor, sizes.variance_floor * pooled).astype(np.float32)
    residuals = frames - means.astype(np.float32)[states[labels]]
    scatters = [(np.ones(1), np.zeros((1, len(overall))), overall[None])] * (STATES * phones)
    for root, part in by_state(residuals, tied.roots[states[labels]].astype(np.int32)):
        if known[root // STATES]:
            most = sizes.pause_gaussians if root < STATES else sizes.gaussians
            scatters[root] = _scatter(
                part, min(most, len(part) // _FRAMES_PER_GAUSSIAN), pooled, smoothing, floor
            )
    offsets = np.cumsum([0, *(len(one[0]) for one in scatters)], dtype=np.int32)
    shares, shifts, variances = (
        np.concatenate(part, dtype=np.float32) for part in zip(*scatters, strict=True)
    )
    mixtures = Mixtures(offsets, shares, shifts, variances).select(tied.roots)
    centres = np.repeat(means.astype(np.float32), np.diff(mixtures.offsets), axis=0)
    model = replace(teacher, mixtures=replace(mixtures, means=mixtures.means + centres), variance_floor=floor)
    if sizes.gaussians > 1:
        learnt = np.where(known[tied.roots // STATES], np.arange(len(means)), -1).astype(np.int32)
        own_frames = path_statistics(model, utterances, [learnt[states[one]] for one in contexts], workers)
        model = replace(model, mixtures=_specialised(model.mixtures, own_frames, smoothing, floor))
    return _with_units(model, tied), states


def _specialised(shared: Mixtures, own: Statistics, smoothing: float, floor: Floats) -> Mixtures:
    """Each state's Gaussians moved towards its own frames by MAP, which tells where it has many."""
    frames, prior = own.occupancy.astype(np.float32)[:, None], _STATE_PRIOR * smoothing
    means = (frames * own.means + prior * shared.means) / (frames + prior)
    squares = frames * (own.variances + (own.means - means) ** 2) + smoothing * shared.variances
    weights = frames[:, 0] + smoothing * shared.weights
    weights /= np.repeat(np.add.reduceat(weights, shared.offsets[:-1]), np.diff(shared.offsets))
    arrays = weights, means, np.maximum(squares / (frames + smoothing), floor)
    return Mixtures(shared.offsets, *(np.asarray(array, np.float32) for array in arrays))


def phone_examples(contexts: Sequence[Ints], phones: int) -> Ints:
    """(phones,) how often each is said."""
    runs = np.concatenate([one[np.diff(one, prepend=-1) != 0] for one in contexts])
    _, centre, _, position = np.unravel_index(runs, context_shape(phones))
    return np.bincount(centre[position == 0], minlength=phones).astype(np.int32)


def _scatter(
    residuals: Floats, most: int, pooled: Doubles, smoothing: float, floor: Floats
) -> tuple[Doubles, Doubles, Doubles]:
    """The weights, means and variances of up to `most` Gaussians, by EM from one that is doubled.

    Their variances lean on that of the one, and that on `pooled`, by `smoothing` frames.
    """
    size, powers = residuals.shape[1], np.hstack([residuals, residuals * residuals])
    whole = np.maximum((powers[:, size:].sum(axis=0) + smoothing * pooled) / (len(powers) + smoothing), floor)
    weights, means, variances = np.ones(1), np.zeros((1, size)), whole[None]
    signs = np.random.RandomState(0)
    while 2 * len(weights) <= most:
        step = SPLIT_DEVIATIONS * np.sqrt(variances) * signs.choice([-1, 1], variances.shape)
        # One half starts wider, as the scatter has long tails.
        variances = np.vstack([variances * 1.2, variances / 1.2])
        weights, means = np.tile(weights / 2, 2), np.vstack([means + step, means - step])
        for _ in range(_PASSES):
            scores = np.hstack([means / variances, -0.5 / variances], dtype=np.float32) @ powers.T
            scores += (np.log(weights) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2)[:, None]
            posteriors = np.exp(np.maximum(scores - scores.max(axis=0), -30))
            posteriors /= posteriors.sum(axis=0)
            taken, sums = posteriors.sum(axis=1, dtype=float)[:, None], posteriors @ powers
            means = sums[:, :size] / (taken + _OFFSET_PRIOR * smoothing)
            squares = sums[:, size:] - 2 * means * sums[:, :size] + taken * means**2
            variances = np.maximum((squares + smoothing * whole) / (taken + smoothing), floor)
            weights = (taken[:, 0] + 1) / (taken + 1).sum()
    return weights, means, variances


def _with_units(model: AcousticModel, tied: TiedStates) -> AcousticModel:
    """`model` with a unit for each three states that some triphone has. Its phones keep their transitions."""
    phones, rows = len(model.phones), tied.states[:, len(PAUSES) :].reshape(-1, STATES)
    keys = np.ravel_multi_index(tuple(rows.T), (len(tied.means),) * STATES)
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    units = np.tile(np.arange(phones, dtype=np.int32)[None, :, None], (phones, 1, phones))
    units[:, len(PAUSES) :] = len(PAUSES) + which.reshape(phones, -1, phones)
    owners = np.append(np.arange(len(PAUSES)), tied.roots[rows[firsts, 0]] // STATES)
    return replace(
        model,
        units=units,
        unit_states=np.vstack([[0, 1, 2], [1, -1, -1], rows[firsts]], dtype=np.int32, casting="same_kind"),
        unit_transitions=model.unit_transitions[model.units[SILENCE, owners, SILENCE]],
    )
