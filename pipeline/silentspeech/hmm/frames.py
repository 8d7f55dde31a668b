"""Streaming utterances from disk in the layout that the kernels read."""

import struct
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.blocks import room_for
from silentspeech.hmm.utterance import Utterance
from silentspeech.kernels import kernel

_HEADER = struct.Struct(">i4xh2x")
_HEADER_WORDS = _HEADER.size // 4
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


class FrameReader:
    """Reads one utterance after another into the same memory, which so stays in the processor's cache."""

    def __init__(self, utterances: Sequence[Utterance], dimensions: int) -> None:
        longest = max(utterance.frames for utterance in utterances)
        self._dimensions = dimensions
        self._words = np.empty(_HEADER_WORDS + longest * dimensions + 1, np.uint32)
        self._frames = room_for(longest, dimensions)
        self._bits = self._frames.view(np.uint32)

    def read(self, utterance: Utterance) -> Floats:
        """The padded frames, valid until the next call. Rows past the utterance's end mean nothing."""
        if not self._read_plain(utterance):
            self._frames[: utterance.frames, : self._dimensions] = read_frames(utterance, self._dimensions)
        return self._frames

    def _read_plain(self, utterance: Utterance) -> bool:
        """False for any file but an uncompressed, big-endian and sound one."""
        frames, width = utterance.frames, self._dimensions
        try:
            with utterance.features.open("rb", buffering=0) as file:
                size = file.readinto(self._words.data)
        except OSError:
            return False
        return (
            size == _HEADER.size + 4 * frames * width
            and _HEADER.unpack_from(self._words.data) == (frames, 4 * width)
            and _swap_bytes(self._words, frames, width, self._bits)
        )


@kernel(_nrt=False)
def _swap_bytes(words: NDArray[np.uint32], frames: int, width: int, bits: NDArray[np.uint32]) -> bool:
    """Copy the big-endian frames into rows of `bits`, and tell whether all values are finite."""
    highest = np.uint32(0)
    for frame in range(frames):
        source, target = words[_HEADER_WORDS + frame * width :], bits[frame]
        for column in range(width):
            word = source[column]
            value = np.uint32(word << 24 | (word & 0xFF00) << 8 | word >> 8 & 0xFF00 | word >> 24)
            target[column] = value
            highest = max(highest, np.uint32(value & _EXPONENT))
    return bool(highest != _EXPONENT)
