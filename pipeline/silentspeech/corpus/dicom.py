"""A DICOM cine loop as a stream. Nothing about the patient is read out of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import get_expected_length, iter_pixels, pixel_array

from silentspeech.arrays import Doubles, Pixels
from silentspeech.corpus.frames import (
    Block,
    Stream,
    bit_depth,
    block_length,
    require_short,
    to_eight_bits,
    typical_rate,
)
from silentspeech.errors import InputError


class Cine(Stream):
    """A multi-frame DICOM file, timed by its frame time vector, frame time or cine rate."""

    format = "DICOM cine loop"
    times: Doubles

    def __init__(self, path: Path, rate: float | None = None) -> None:
        with _reading(path):
            self._header = header = pydicom.dcmread(path, stop_before_pixels=True)
            count, shape = int(header.get("NumberOfFrames") or 1), (int(header.Rows), int(header.Columns))
            require_short(path, count, 0)
            syntax, size = header.file_meta.TransferSyntaxUID, path.stat().st_size
            packed = syntax.is_compressed or syntax.is_deflated
            if count < 1 or (count if packed else get_expected_length(header)) > size:
                raise InputError(
                    f"{path} is truncated: its header promises {count} frames, "
                    f"which its {size:,} bytes cannot hold. Export it again."
                )
            self.times = np.arange(count) / rate if rate else _times(path, header, count)
        require_short(path, count, self.times[-1])
        super().__init__(path, shape, typical_rate(self.times))

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        length = block_length(rows, self.shape[1])
        decoded = self._decode()
        for start in range(0, len(self.times), length):
            times = self.times[start : start + length]
            with _reading(self.path):
                frames = [self._grey(frame[rows, columns]) for frame in islice(decoded, len(times))]
            if len(frames) < len(times):
                raise InputError(
                    f"{self.path} is truncated after {start + len(frames)} of its {len(self.times)} frames. "
                    "Export it again."
                )
            yield Block(times, np.stack(frames))

    def _decode(self) -> Iterator[NDArray[Any]]:
        """Frames of (height, width) stored values, or of (height, width, 3) in RGB."""
        syntax = self._header.file_meta.TransferSyntaxUID
        source = pydicom.dcmread(self.path) if syntax.is_deflated else self.path
        if self._header.PhotometricInterpretation == "YBR_FULL_422" and not syntax.is_compressed:
            # pydicom 3.0's iterator loses its place after the first such frame.
            yield from (pixel_array(source, index=index) for index in range(len(self.times)))
        else:
            yield from iter_pixels(source)

    @cached_property
    def _bit_depth(self) -> int:
        """Of the values that `_grey` scales. A header's 16 may be only the size of a word."""
        header = self._header
        bits = int(header.BitsStored)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            colours = apply_color_lut(np.arange(1 << min(bits, 16), dtype=np.uint16), header)
            return 8 if colours.max() < 256 else 16
        return bit_depth(self._decode()) if bits == 16 and not header.PixelRepresentation else bits

    def _grey(self, frame: NDArray[Any]) -> Pixels:
        header = self._header
        if header.PhotometricInterpretation == "PALETTE COLOR":
            frame = apply_color_lut(frame, header)
        elif header.PixelRepresentation:
            frame = frame.astype(np.int64) + (1 << self._bit_depth - 1)
        levels = to_eight_bits(frame, self._bit_depth)
        grey = np.asarray(cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY), np.uint8) if levels.ndim == 3 else levels
        return ~grey if header.PhotometricInterpretation == "MONOCHROME1" else grey


def _times(path: Path, header: pydicom.Dataset, count: int) -> Doubles:
    """(count,) seconds. The frame time vector holds each frame's milliseconds since the one before."""
    vector = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], np.float64)) / 1000
    stated = vector[vector > 0]
    rate = float(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
    usual = float(header.get("FrameTime") or 0) / 1000
    usual = usual or (float(np.median(stated)) if len(stated) else 1 / rate if rate else 0)
    # Some scanners leave out the first frame's 0, and some write 0 for a step that they did not measure.
    steps = vector[len(vector) - count + 1 :] if len(vector) in (count - 1, count) else np.zeros(count - 1)
    steps = np.where(steps > 0, steps, usual)
    if not (steps > 0).all() or not (len(steps) or usual > 0):
        raise InputError(f"{path} states no frame time. Give its rate in a column such as tongue_rate.")
    return np.concatenate([[0.0], np.cumsum(steps)])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pydicom lets almost any built-in error out of a damaged file
        raise InputError(
            f"{path} is truncated, damaged or compressed in an unknown way ({' '.join(str(error).split())}). "
            "Export it again as an uncompressed or JPEG cine loop."
        ) from error
