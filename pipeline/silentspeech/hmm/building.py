"""The steps that change a model's shape: the flat start, cloning into triphones, and splitting mixtures."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel

STATES = 3
"""Emitting states in a phone."""

VARIANCE_FLOOR = 0.01
"""The least variance, as a share of that of all frames."""

PHONE_TRANSITIONS = np.array(
    [[0, 1, 0, 0, 0], [0, 0.6, 0.4, 0, 0], [0, 0, 0.6, 0.4, 0], [0, 0, 0, 0.6, 0.4], [0, 0, 0, 0, 0]]
)
SILENCE_TRANSITIONS = np.array(
    [[0, 1, 0, 0, 0], [0, 0.7, 0.25, 0.05, 0], [0, 0, 0.8, 0.2, 0], [0, 0.05, 0, 0.75, 0.2], [0, 0, 0, 0, 0]]
)
"""Silence may leave its middle state out, and may start again."""
SHORT_PAUSE_TRANSITIONS = np.array([[0, 0.1, 0.9], [0, 0.6, 0.4], [0, 0, 0]])

SPLIT_DEVIATIONS = 0.2
"""How far the halves of a split Gaussian move apart, each way, in standard deviations."""


def single_gaussians(means: Floats, variances: Floats) -> Mixtures:
    """One state for each row of the (states, dimensions) arrays."""
    count = len(means)
    return Mixtures(np.arange(count + 1, dtype=np.int32), np.ones(count, np.float32), means, variances)


def flat_start(phones: Sequence[str], mean: Doubles, variance: Doubles, floor_share: float) -> AcousticModel:
    """Monophones for the pauses and `phones`, all with the (dimensions,) `mean` and `variance`.

    The short pause shares the middle state of silence. The variance floor is `floor_share` of `variance`.
    """
    # A feature that never varies has only rounding error for a variance. A wide one keeps it harmless.
    constant = variance <= np.maximum(1e-10 * mean**2, 1e-20 * variance.max())
    variance = np.where(constant, np.maximum(1.0, mean**2) / floor_share, variance)
    names = (*PAUSES, *phones)
    count, states = len(names), STATES * (len(names) - 1)
    unit_states = np.insert(np.arange(states, dtype=np.int32).reshape(-1, STATES), SHORT_PAUSE, -1, axis=0)
    unit_states[SHORT_PAUSE, 0] = unit_states[SILENCE, 1]
    own = np.arange(count, dtype=np.int32)
    matrices = (SILENCE_TRANSITIONS, SHORT_PAUSE_TRANSITIONS, *[PHONE_TRANSITIONS] * len(phones))
    return AcousticModel(
        phones=names,
        units=np.tile(own[None, :, None], (count, 1, count)),
        unit_states=unit_states,
        unit_transitions=own,
        transitions=tuple(matrix.copy() for matrix in matrices),
        mixtures=single_gaussians(
            *(np.tile(row.astype(np.float32), (states, 1)) for row in (mean, variance))
        ),
        variance_floor=(floor_share * variance).astype(np.float32),
    )


def clone_triphones(model: AcousticModel, contexts: Iterable[Ints]) -> AcousticModel:
    """Give each (left, centre, right) row of the `contexts` arrays a unit of its own.

    A phone's clones share its states and transitions. Pauses, and all other contexts, keep the monophone.
    """
    seen = np.zeros(model.units.shape, bool)
    for rows in contexts:
        seen[rows[:, 0], rows[:, 1], rows[:, 2]] = True
    seen[:, : len(PAUSES)] = False
    parents, units = model.units[seen], model.units.copy()
    units[seen] = len(model.unit_states) + np.arange(len(parents))
    return replace(
        model,
        units=units,
        unit_states=np.concatenate([model.unit_states, model.unit_states[parents]]),
        unit_transitions=np.concatenate([model.unit_transitions, model.unit_transitions[parents]]),
    )


def raise_floor(model: AcousticModel, occupancy: Doubles, share: float) -> AcousticModel:
    """Floor the variances of single Gaussians at `share` of their average, as HHEd's `FA` does.

    `occupancy`, (states,), weighs the average. A Gaussian of a mixture has few frames for its many
    variances, and those that come out narrow by chance cost most on new sentences.
    """
    old = model.mixtures
    average = np.average(old.variances, axis=0, weights=occupancy)
    floor = np.maximum(model.variance_floor, share * average).astype(np.float32)
    mixtures = replace(old, variances=np.maximum(old.variances, floor))
    return replace(model, mixtures=mixtures, variance_floor=floor)


def split_mixtures(mixtures: Mixtures, gaussians: Sequence[int]) -> Mixtures:
    """Split until each state has at least its number in `gaussians`, as HHEd's `MU` does.

    The heaviest of the Gaussians that were split least often is split next.
    """
    sizes = np.diff(mixtures.offsets)
    wanted = np.maximum(sizes, gaussians)
    offsets = np.concatenate([[0], np.cumsum(wanted)]).astype(np.int32)
    kept = np.repeat(offsets[:-1] - mixtures.offsets[:-1], sizes) + np.arange(len(mixtures.weights))
    weights, splits = np.zeros(offsets[-1], np.float32), np.zeros(offsets[-1])
    means, variances = np.empty((2, offsets[-1], mixtures.dimensions), np.float32)
    weights[kept], means[kept], variances[kept] = mixtures.weights, mixtures.means, mixtures.variances
    while len(growing := np.flatnonzero(sizes < wanted)):
        places = (
            np.minimum(np.arange(sizes[growing].max()), sizes[growing, None] - 1) + offsets[growing, None]
        )
        old = offsets[growing] + (weights[places] - splits[places]).argmax(axis=1)
        new = offsets[growing] + sizes[growing]
        step = np.float32(SPLIT_DEVIATIONS) * np.sqrt(variances[old])
        means[new], variances[new] = means[old] - step, variances[old]
        means[old] += step
        weights[old] = weights[new] = weights[old] / 2
        splits[old] = splits[new] = splits[old] + 1
        sizes[growing] += 1
    return Mixtures(offsets, weights, means, variances)
