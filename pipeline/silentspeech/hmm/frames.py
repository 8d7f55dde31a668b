"""Streaming utterances from disk in the layout that the kernels read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from silentspeech.arrays import Floats, Longs
from silentspeech.errors import InputError
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.blocks import room_for
from silentspeech.hmm.stdio import read_file
from silentspeech.hmm.utterance import Utterance
from silentspeech.kernels import kernel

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


class FrameFiles(NamedTuple):
    """A batch's files, and the memory that one after another is read into. It so stays in the cache."""

    paths: NDArray[np.uint8]  # each ends with a zero
    starts: Longs  # (utterances,) in `paths`
    lengths: Longs  # (utterances,) frames
    width: int
    words: NDArray[np.uint32]  # a file as it is
    frames: Floats  # padded; rows past the utterance's end mean nothing
    bits: NDArray[np.uint32]  # the same memory

    @classmethod
    def of(cls, utterances: Sequence[Utterance], dimensions: int) -> "FrameFiles":
        """Nothing is read yet."""
        paths, starts = joined([np.frombuffer(bytes(each.features) + b"\0", np.uint8) for each in utterances])
        lengths = np.array([each.frames for each in utterances], np.int64)
        words = np.empty(_HEADER_WORDS + lengths.max() * dimensions + 1, np.uint32)
        frames = room_for(lengths.max(), dimensions)
        return cls(paths, starts, lengths, dimensions, words, frames, frames.view(np.uint32))

    def fill(self, utterance: Utterance) -> None:
        """Read a file that `read_plain` refused, or say what is wrong with it."""
        self.frames[: utterance.frames, : self.width] = read_frames(utterance, self.width)


def padded_frames(utterances: Sequence[Utterance], dimensions: int) -> Iterator[tuple[Utterance, Floats]]:
    """Each utterance with `FrameFiles.frames`, which hold it until the next step."""
    files = FrameFiles.of(utterances, dimensions)
    for place, utterance in enumerate(utterances):
        if not read_plain(files, place):
            files.fill(utterance)
        yield utterance, files.frames


def joined(parts: Sequence[NDArray[Any]], kind: DTypeLike | None = None) -> tuple[NDArray[Any], Longs]:
    """For a kernel: the parts in one array, and where each starts, followed by the end."""
    return np.concatenate(parts, dtype=kind), np.cumsum([0, *map(len, parts)], dtype=np.int64)


@kernel(_nrt=False)
def read_plain(files: FrameFiles, place: int) -> bool:
    """Fill `files.frames`. False for any file but an uncompressed, big-endian and sound one."""
    frames, width, words = files.lengths[place], files.width, files.words
    size = read_file(files.paths[files.starts[place] :], words)
    if size != 4 * (_HEADER_WORDS + frames * width):
        return False
    if _swapped(words[0]) != frames or _swapped(words[2]) >> 16 != 4 * width:
        return False
    highest = np.uint32(0)
    for frame in range(frames):
        source, target = words[_HEADER_WORDS + frame * width :], files.bits[frame]
        for column in range(width):
            value = target[column] = _swapped(source[column])
            highest = max(highest, np.uint32(value & _EXPONENT))
    return bool(highest != _EXPONENT)


@kernel(_nrt=False)
def _swapped(word: np.uint32) -> np.uint32:
    return np.uint32(word << 24 | (word & 0xFF00) << 8 | word >> 8 & 0xFF00 | word >> 24)
