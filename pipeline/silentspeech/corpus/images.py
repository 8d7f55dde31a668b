"""A series of numbered images as a stream."""

from collections.abc import Iterator
from copy import copy
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles
from silentspeech.corpus.bitmaps import BitmapLayout, read_levels
from silentspeech.corpus.frames import (
    DEFAULT_RATE,
    Block,
    Stream,
    bit_depth,
    block_length,
    require_short,
    size_text,
    to_eight_bits,
    typical_rate,
)
from silentspeech.corpus.series import list_series
from silentspeech.corpus.timestamps import read_timestamps
from silentspeech.errors import InputError

_MAX_NUMBER_STEP = 5


class Images(Stream):
    """Frames placed by their timestamps, or else by their numbers, so a missing file leaves a gap."""

    format = "numbered images"
    times: Doubles
    can_spare = True

    def __init__(self, path: Path, rate: float | None = None, timestamps: Path | None = None) -> None:
        self.series = series = list_series(path)
        self.timestamps = timestamps or series.timestamps
        if self.timestamps:
            self.times = read_timestamps(self.timestamps, series.numbers)
            rate = typical_rate(self.times)
        else:
            rate = rate or DEFAULT_RATE
            counts = np.array([number - series.numbers[0] for number in series.numbers], np.float64)
            if len(counts) > 2 and (step := np.median(np.diff(counts))) > _MAX_NUMBER_STEP:
                raise InputError(
                    f"{path}: the numbers of its images are {step:g} apart, so they do not count frames. "
                    "Add a timestamps.txt with each frame's number and time."
                )
            self.times = counts / rate
            require_short(path, len(counts), self.times[-1])
        # Of the whole series, also in a copy with fewer frames: a dark frame must stay dark.
        self._bit_depth = cache(lambda: bit_depth(read_levels(Path(file)) for file in series.files()))
        first = series.folder / series.names[0]
        try:
            self._layout = BitmapLayout.of(first)
        except OSError as error:
            raise _unreadable(error) from error
        super().__init__(path, self._layout.shape if self._layout else read_levels(first).shape, rate)

    def sparing(self, wanted: NDArray[np.bool_]) -> Stream:
        """See `Stream.sparing`."""
        few = copy(self)
        names, numbers = (
            list(compress(self.series.names, wanted)),
            list(compress(self.series.numbers, wanted)),
        )
        few.series, few.times = self.series._replace(names=names, numbers=numbers), self.times[wanted]
        return few

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        names, length = self.series.files(), block_length(rows, self.shape[1])
        for start in range(int(self.times.searchsorted(since)), len(names), length):
            files = names[start : start + length]
            if self._layout:
                try:
                    frames, others = self._layout.read(files, rows, columns)
                except OSError as error:
                    raise _unreadable(error) from error
            else:
                size = (len(files), rows.stop - rows.start, columns.stop - columns.start)
                frames, others = np.empty(size, np.uint8), list(range(len(files)))
            for index in others:
                image = read_levels(Path(files[index]))
                if image.shape != self.shape:
                    raise InputError(
                        f"{files[index]} is {size_text(image.shape)}, but the first frame is "
                        f"{size_text(self.shape)}. Export the recording again at one size."
                    )
                crop = image[rows, columns]
                frames[index] = crop if crop.dtype == np.uint8 else to_eight_bits(crop, self._bit_depth())
            yield Block(self.times[start : start + length], frames)


def _unreadable(error: OSError) -> InputError:
    return InputError(f"{error.filename}: {error.strerror}. Restore the file, or remove this frame.")
