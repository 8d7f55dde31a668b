"""One image file as grey levels. Uncompressed bitmaps are read in place, and only the needed rows."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import MAX_SIDE
from silentspeech.errors import InputError
from silentspeech.files import read_bytes

_BMP_HEADER = struct.Struct("<2s8xIIiixxHI12xI4x")
_MAX_BMP_HEADER = 1 << 12


@dataclass(frozen=True)
class BitmapLayout:
    """Where the pixels lie in an uncompressed BMP of 8, 24 or 32 bits."""

    header: bytes
    """All that precedes the pixels: files that share it share the layout."""
    shape: tuple[int, int]
    channels: int
    bottom_up: bool
    greys: Pixels | None
    """The grey level of each palette entry; None where a byte is its own level."""

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """The layout of a file; None if it is any other kind of image."""
        with path.open("rb", buffering=0) as file:
            start = file.read(_MAX_BMP_HEADER)
        if len(start) < _BMP_HEADER.size:
            return None
        magic, offset, info, width, height, bits, compression, colours = _BMP_HEADER.unpack_from(start)
        colours = (colours or 256) if bits == 8 else 0
        plain = magic == b"BM" and info >= 40 and bits in (8, 24, 32) and not compression
        if not plain or colours > 256 or not 14 + info + 4 * colours <= offset <= len(start):
            return None
        greys = None
        if bits == 8:
            palette = np.zeros((1, 256, 4), np.uint8)
            palette[0, :colours] = np.frombuffer(start, np.uint8, 4 * colours, 14 + info).reshape(-1, 4)
            levels = np.asarray(cv2.cvtColor(palette, cv2.COLOR_BGRA2GRAY), np.uint8)
            greys = None if levels.tobytes() == bytes(range(256)) else levels
        return cls(start[:offset], (abs(height), width), bits // 8, height > 0, greys)

    @property
    def stride(self) -> int:
        """Bytes from one row to the next."""
        return (self.shape[1] * self.channels + 3) & ~3

    def read(self, files: list[str], rows: slice, columns: slice) -> tuple[Pixels, list[int]]:
        """(files, rows, columns) grey levels, and which files have another layout and were left unread."""
        height, width = rows.stop - rows.start, columns.stop - columns.start
        skipped = self.shape[0] - rows.stop if self.bottom_up else rows.start
        header, start = self.header, len(self.header) + skipped * self.stride
        direct = self.channels == 1 and self.greys is None
        frames = np.empty((len(files), height, self.stride if direct else width), np.uint8)
        stored = np.empty((height, self.stride), np.uint8)
        pixels = stored[:, : self.shape[1] * self.channels].reshape(height, -1, self.channels)[:, columns]
        conversion = cv2.COLOR_BGR2GRAY if self.channels == 3 else cv2.COLOR_BGRA2GRAY
        others = []
        for index, (name, frame) in enumerate(zip(files, frames, strict=True)):
            with open(name, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each frame costs time)
                same = file.read(len(header)) == header
                if skipped:
                    file.seek(start)
                if not same or file.readinto((frame if direct else stored).data) != stored.size:
                    others.append(index)
                elif self.greys is not None:
                    cv2.LUT(pixels, self.greys, frame)
                elif not direct:
                    cv2.cvtColor(pixels, conversion, frame)
        return frames[:, :: -1 if self.bottom_up else 1, columns if direct else slice(None)], others


def read_image(path: Path) -> Pixels:
    """(height, width) grey levels of any common image; of 16 bits, the upper 8."""
    from PIL import Image  # for its headers: OpenCV tells a size only by decoding

    damaged = InputError(f"{path} is truncated, damaged or not an image. Restore it, or remove this frame.")
    too_large = InputError(f"{path} is larger than the limit of {MAX_SIDE} pixels a side. Scale it down.")
    try:
        with Image.open(path, formats=("BMP", "PNG", "JPEG", "TIFF", "PPM", "WEBP")) as header:
            if max(header.size) > MAX_SIDE:
                raise too_large
        image = cv2.imdecode(np.frombuffer(read_bytes(path), np.uint8), cv2.IMREAD_GRAYSCALE)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, cv2.error) as error:
        raise damaged from error
    if image is None:
        raise damaged
    return np.asarray(image, np.uint8)
