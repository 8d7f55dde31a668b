"""One image file as grey levels. Uncompressed bitmaps are read in place, and only the needed rows."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import MAX_SIDE, to_eight_bits
from silentspeech.errors import InputError
from silentspeech.files import read_bytes

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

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


def read_levels(path: Path) -> NDArray[Any]:
    """(height, width) grey levels of any common image: uint8, or uint16 that may use fewer bits."""
    from PIL import Image  # for its headers: OpenCV tells a size only by decoding

    damaged = InputError(f"{path} is truncated, damaged or not an image. Restore it, or remove this frame.")
    too_large = InputError(f"{path} is larger than the limit of {MAX_SIDE} pixels a side. Scale it down.")
    try:
        with Image.open(path, formats=("BMP", "PNG", "JPEG", "TIFF", "PPM", "WEBP")) as header:
            if max(header.size) > MAX_SIDE:
                raise too_large
            white = _stated_white(header)
        content = np.frombuffer(read_bytes(path), np.uint8)
        image = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, cv2.error) as error:
        raise damaged from error
    if image is None:
        raise damaged
    if image.dtype.kind == "f" or image.itemsize > 2:
        raise InputError(f"{path} has {image.dtype} pixels. Export it with 8 or 16 bits.")
    if white:
        return to_eight_bits(np.minimum(image, white).astype(np.uint32) * 0xFFFF // white, 16)
    return image if image.dtype.kind == "u" else image.clip(0).astype(np.uint16)


def _stated_white(header: "ImageFile") -> int | None:
    """The `maxval` of a PGM or PPM whose levels OpenCV leaves unscaled. Pillow scales them, but in Python."""
    if header.format != "PPM" or not isinstance(arguments := header.tile[0].args, tuple):
        return None
    codec, white = header.tile[0].codec_name, int(arguments[-1])
    return white if codec == "ppm" or (codec == "ppm_plain" and white > 255) else None
