"""Frames or features in a NumPy array: one in memory, or a `.npy` file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Floats
from silentspeech.corpus.frames import DEFAULT_RATE, Block, Stream, block_length, require_short
from silentspeech.errors import InputError
from silentspeech.files import accessing

SUFFIX = ".npy"


def read_array(path: Path) -> NDArray[Any]:
    """A `.npy` file, mapped into memory. One that holds Python objects is refused, as it could run code."""
    try:
        with accessing(path):
            return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is no array of numbers ({error}). Save it again with numpy.save."
        ) from error


def feature_matrix(values: NDArray[Any], place: Path) -> Floats:
    """(frames, values) finite numbers, or an error that says what else they are."""
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiu":
        raise InputError(
            f"{place} holds {values.dtype} of shape {values.shape}. Give (frames, values) numbers."
        )
    with np.errstate(over="ignore"):
        matrix = np.array(values, np.float32, order="C")
    if len(odd := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise InputError(f"{place} has NaN or infinity in frame {odd[0]}. Compute it again.")
    return matrix


class ArrayStream(Stream):
    """(frames, height, width) 8-bit grey levels, or (frames, coordinates)."""

    format = "NumPy array"
    times: Doubles

    def __init__(self, path: Path, values: NDArray[Any], rate: float | None) -> None:
        if values.ndim == 2:
            self.kind, values = "points", feature_matrix(values, path)
            self.names = tuple(str(column + 1) for column in range(values.shape[1]))
        elif values.ndim != 3 or values.dtype != np.uint8 or not len(values):
            raise InputError(
                f"{path} holds {values.dtype} of shape {values.shape}. "
                "Give (frames, height, width) grey levels as uint8, or (frames, coordinates)."
            )
        super().__init__(path, values.shape[1:], rate or DEFAULT_RATE)
        require_short(path, len(values), len(values) / self.rate)
        self._values, self.timed, self.times = values, bool(rate), np.arange(len(values)) / self.rate

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        length = block_length(rows, self.shape[-1])
        for start in range(int(self.times.searchsorted(since)), len(self.times), length):
            frames = self._values[start : start + length]
            cut = frames if self.kind == "points" else frames[:, rows, columns]
            yield Block(self.times[start : start + length], np.array(cut))
