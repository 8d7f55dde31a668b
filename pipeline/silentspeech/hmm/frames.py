"""Streaming utterances from disk in the layout that the kernels read."""

from collections.abc import Iterator, Sequence
from io import FileIO
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.simd.blocks import frame_buffer
from silentspeech.hmm.utterance import Utterance
from silentspeech.kernels import kernel

_Words = NDArray[np.uint32]
_HEADER_WORDS = 3
_EXPONENT = 0x7F800000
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
    longest = max(each.frames for each in utterances)
    padded = frame_buffer(longest, dimensions)
    words, bits = np.empty(_HEADER_WORDS + longest * dimensions + 1, np.uint32), padded.view(np.uint32)
    for utterance in utterances:
        # Every pass reads every file: `read_frames` alone makes paper-scale training 10 to 20% slower.
        try:
            with FileIO(utterance.features) as file:
                size = file.readinto(words.data)
        except OSError:
            size = 0  # `read_frames` names the cause
        if not _unpack_plain(words, size, utterance.frames, dimensions, bits):
            padded[: utterance.frames, :dimensions] = read_frames(utterance, dimensions)
        yield utterance, padded


@kernel(_nrt=False)
def _unpack_plain(words: _Words, size: int, frames: int, width: int, bits: _Words) -> bool:
    """Copy the frames of a file of `size` bytes. False unless it is uncompressed, big-endian and finite."""
    if size != 4 * (_HEADER_WORDS + frames * width):
        return False
    if _swapped(words[0]) != frames or _swapped(words[2]) >> 16 != 4 * width:
        return False
    highest = np.uint32(0)
    for frame in range(frames):
        source, target = words[_HEADER_WORDS + frame * width :], bits[frame]
        for column in range(width):
            value = target[column] = _swapped(source[column])
            highest = max(highest, np.uint32(value & _EXPONENT))
    return bool(highest != _EXPONENT)


@kernel(_nrt=False)
def _swapped(word: np.uint32) -> np.uint32:
    return np.uint32(word << 24 | (word & 0xFF00) << 8 | word >> 8 & 0xFF00 | word >> 24)
