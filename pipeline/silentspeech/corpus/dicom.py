"""A DICOM cine loop as a stream. Nothing about the patient is read out of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import get_expected_length, iter_pixels

from silentspeech.arrays import Doubles, Pixels
from silentspeech.corpus.frames import Block, Stream, block_length, require_short, typical_rate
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
            if count < 1 or (count if syntax.is_compressed else get_expected_length(header)) > size:
                raise InputError(
                    f"{path} is truncated: its header promises {count} frames, "
                    f"which its {size:,} bytes cannot hold. Export it again."
                )
            self.times = np.arange(count) / rate if rate else _times(path, header, count)
        require_short(path, count, self.times[-1])
        super().__init__(path, shape, typical_rate(self.times))

    def _read(self, rows: slice, columns: slice) -> Iterator[Block]:
        length = block_length(rows, self.shape[1])
        decoded = iter_pixels(self.path)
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

    def _grey(self, frame: NDArray[Any]) -> Pixels:
        header = self._header
        bits = int(header.BitsStored)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            frame = apply_color_lut(frame, header)
            bits = 8 * frame.itemsize
        elif header.PixelRepresentation:
            frame = frame.astype(np.int64) + (1 << bits - 1)
        levels = (frame >> max(bits - 8, 0)).astype(np.uint8)
        grey = np.asarray(cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY), np.uint8) if levels.ndim == 3 else levels
        return ~grey if header.PhotometricInterpretation == "MONOCHROME1" else grey


def _times(path: Path, header: pydicom.Dataset, count: int) -> Doubles:
    """The vector holds each frame's milliseconds since the one before, and 0 for the first."""
    steps = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], np.float64))[1:] / 1000
    if len(steps) != count - 1 or not (steps > 0).all():
        rate = float(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
        step = float(header.get("FrameTime") or 0) / 1000 or (1 / rate if rate else 0)
        if not step > 0:
            raise InputError(f"{path} states no frame time. Give its rate in a column such as tongue_rate.")
        steps = np.full(count - 1, step)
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
