"""Each frame's place among the phones: its phone, both neighbours, and its position in the phone.

These outlive the model that aligned them, so one model can teach another, also on other features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.hmm.building import STATES
from silentspeech.hmm.frames import read_frames, summing_batches
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.hmm.transforms import Aligned
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.runtime.workers import Workers


def context_shape(phones: int) -> tuple[int, int, int, int]:
    """A context is a flat index into (left, centre, right, position). Pauses are silence between silences."""
    return phones, phones, phones, STATES


def frame_contexts(model: AcousticModel, alignment: Alignment) -> Ints:
    """(frames,) the context of each frame of an alignment by `model`."""
    places = {phone: place for place, phone in enumerate(model.phones)}
    centres = np.array([places[phone.label] for phone in alignment.phones])
    starts, lengths = np.array([(one.start, one.end - one.start) for one in alignment.phones]).T
    triphones, counted = np.full((3, len(centres)), SILENCE), np.flatnonzero(centres != SHORT_PAUSE)
    triphones[0, counted[1:]], triphones[2, counted[:-1]] = centres[counted[:-1]], centres[counted[1:]]
    triphones[1] = centres
    triphones[:, centres < len(PAUSES)] = SILENCE
    left, centre, right = np.repeat(triphones, lengths, axis=1)
    steps = np.cumsum(np.diff(alignment.states, prepend=-1) != 0)
    silent = alignment.states[:, None] == model.unit_states[model.units[SILENCE, SILENCE, SILENCE]]
    position = np.where(centre == SILENCE, silent.argmax(axis=1), steps - np.repeat(steps[starts], lengths))
    return np.asarray(
        np.ravel_multi_index((left, centre, right, position), context_shape(len(places))), np.int32
    )


class ContextSums(NamedTuple):
    """The frames of each context that occurs.

    A run of n frames weighs √n: neighbouring frames say much the same, however high the frame rate is.
    """

    contexts: Longs
    """(n,) in rising order."""
    weights: Doubles
    """(n,)"""
    sums: Doubles
    """(n, dimensions) weighted."""


def sum_contexts(utterances: Sequence[Utterance], contexts: Sequence[Ints], workers: Workers) -> ContextSums:
    """The sums of `utterances`, whose frames have these `frame_contexts`."""
    parts = [(utterances[part], contexts[part]) for part in summing_batches(utterances)]
    found = workers.map(_sum_batch, None, parts)
    total = next(found)
    for more in found:
        total = _merged(*(np.concatenate(pair) for pair in zip(total, more, strict=True)))
    return total


def group_sums(groups: Longs | Ints, values: Doubles | Floats, count: int) -> Doubles:
    """(count, columns): the sum of the rows of `values` that each group has."""
    members = csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (len(groups), count))
    return np.asarray(members.T @ values)


def _sum_batch(_: None, batch: Aligned) -> ContextSums:
    frames, contexts = np.concatenate([read_frames(each) for each in batch[0]]), np.concatenate(batch[1])
    runs = np.cumsum(np.diff(contexts, prepend=-1) != 0)
    weights = np.bincount(runs)[runs] ** -0.5
    return _merged(contexts.astype(np.int64), weights, frames * weights[:, None])


def _merged(contexts: Longs, weights: Doubles, sums: Doubles) -> ContextSums:
    met, groups = np.unique(contexts, return_inverse=True)
    return ContextSums(met, np.bincount(groups, weights).astype(float), group_sums(groups, sums, len(met)))
