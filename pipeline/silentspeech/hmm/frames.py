"""Streaming utterances from disk in the layout that the kernels read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.simd.blocks import frame_buffer
from silentspeech.hmm.utterance import Utterance

_BATCHES = 12
_BATCH_FRAMES = (4_000, 80_000)


def summing_batches(utterances: Sequence[Utterance]) -> list[slice]:
    """Runs of about equal frames. They depend on the data alone, so sums are the same for any workers.

    Each has sums as large as the model, so there are only as many as it takes to keep the workers busy.
    """
    ends = np.cumsum([0, *(utterance.frames for utterance in utterances)])
    size = np.clip(-(-ends[-1] // _BATCHES), *_BATCH_FRAMES)
    starts = np.flatnonzero(np.diff(ends[:-1] // size, prepend=-1)).tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(utterances)])]


def read_frames(utterance: Utterance, dimensions: int | None = None) -> Floats:
    """(frames, dimensions) of an utterance, from a parameter file of any form."""
    values = read_parameters(utterance.features).values
    expected = (utterance.frames, dimensions or values.shape[1])
    if values.shape != expected:
        raise InputError(
            f"{utterance.features} ({utterance.id}) holds {len(values)} frames of {values.shape[1]} values, "
            f"where {expected[0]} of {expected[1]} are expected. Compute all features with the same settings."
        )
    return values


def padded_frames(utterances: Sequence[Utterance], dimensions: int) -> Iterator[tuple[Utterance, Floats]]:
    """Each utterance with its padded frames. All share one buffer, whose later rows mean nothing."""
    padded = frame_buffer(max(each.frames for each in utterances), dimensions)
    for utterance in utterances:
        padded[: utterance.frames, :dimensions] = read_frames(utterance, dimensions)
        yield utterance, padded
