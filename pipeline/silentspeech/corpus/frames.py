"""What every kind of stream offers: timed frames, a block at a time, within the stated limits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Pixels
from silentspeech.errors import InputError
from silentspeech.wording import counted

MAX_SIDE = 8192
"""Pixels, of a frame's width and of its height."""
MAX_FRAMES = 500_000
"""In one stream of one recording."""
MAX_SECONDS = 7200
"""From a stream's first frame to its last."""
MIN_RATE, MAX_RATE = 1, 10_000
"""Frames a second."""
DEFAULT_RATE = 60.0
"""Of files that state no rate: Ultraspeech's."""
LONG_GAP = 0.1
"""Seconds without a frame or a point: about a phone."""

_BLOCK_BYTES = 1 << 21

Region = tuple[int, int, int, int]
"""x, y, width and height in pixels, from the top left corner."""


class Block(NamedTuple):
    """Consecutive frames. The arrays are the receiver's to keep; `frames` may be a strided view."""

    times: Doubles
    """(n,) seconds, strictly increasing through the stream."""
    frames: NDArray[Any]
    """(n, height, width) uint8 grey levels, or (n, coordinates) float32 for points."""


class TrackingLoss(NamedTuple):
    """The longest stretch in which a coordinate is missing or doubtful."""

    coordinate: str
    start: float
    """Seconds after the first frame."""
    seconds: float
    share: float
    """Of all the stream's values, those that are missing or doubtful."""

    @property
    def is_most(self) -> bool:
        """Whether more is lost than tracked."""
        return self.share > 0.5

    def message(self, place: str) -> str:
        """The warning or error about the stream that `place` names."""
        return (
            f"{place} has lost track of {self.coordinate}: the longest gap is {self.seconds:.2f} s, from "
            f"{self.start:.2f} s on, and {self.share:.0%} of its values are missing or doubtful. "
            f"Track it again{'' if self.is_most else ' if that falls in the speech'}."
        )


class Stream(ABC):
    """The frames of one file or folder. Opening reads only headers; any fault is an `InputError`."""

    kind: Literal["images", "points"] = "images"
    format: str
    """In words, such as `h264 video`."""
    names: tuple[str, ...] = ()
    """Of the coordinates, for points."""
    times: Doubles | None = None
    """Of all frames, without `offset`, where they are known without decoding."""
    timed = True
    """False if neither the file nor the caller gave a frame rate, so that `rate` is only a stand-in."""
    tracking_loss: TrackingLoss | None = None
    """Of points, where it is too long for bridging to make good."""
    offset = 0.0
    """Seconds that `blocks` adds to every time."""
    can_spare = False
    """Whether `sparing` leaves frames unread."""

    def __init__(self, path: Path, shape: tuple[int, ...], rate: float) -> None:
        if not all(0 < side <= MAX_SIDE for side in shape):
            raise InputError(
                f"{path} has frames of {size_text(shape)}; a side must be 1 to {MAX_SIDE}. "
                "Export it again, scaled down if it is too large."
            )
        self.path = path
        self.shape = shape
        """Of a frame: (height, width), or (coordinates,)."""
        self.rate = rate
        """Frames a second, nominally: a block's times are the true ones."""

    def blocks(self, region: Region | None = None) -> Iterator[Block]:
        """All frames in order, cut to `region` if they are images. May be called again."""
        if region is None or self.kind == "points":
            region = (0, 0, self.shape[-1], self.shape[0])
        else:
            require_inside(region, self.shape, str(self.path))
        x, y, width, height = region
        count, first = 0, None
        for times, frames in self._read(slice(y, y + height), slice(x, x + width), -math.inf):
            count, first = count + len(times), times[0] if first is None else first
            require_short(self.path, count, times[-1] - first)
            yield Block(times + self.offset, frames)

    def uncopied(self) -> Iterator[tuple[float, Pixels]]:
        """Each image with its time, for reading small parts: maybe a view, and not yet of `full_range`."""
        for times, frames in self.blocks():
            yield from zip(times.tolist(), frames, strict=True)

    def full_range(self, parts: Pixels) -> Pixels:
        """Contiguous parts of `uncopied` images with the grey levels of `blocks`, changed in place."""
        return parts

    @property
    def seconds(self) -> float | None:
        """When its last frame ends, without `offset`, where that is known without decoding."""
        return None if self.times is None else float(self.times[-1]) + 1 / self.rate

    def sparing(self, wanted: NDArray[np.bool_]) -> "Stream":
        """This stream, or one with only the `wanted` frames of `times` where that spares reading the rest."""
        return self

    @abstractmethod
    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        """Blocks that are not empty, cut to these rows and columns. Frames before `since` may be skipped."""


def block_length(rows: slice, width: int) -> int:
    """How many such frames make a block that stays in the processor's cache."""
    return max(1, min(256, _BLOCK_BYTES // int((rows.stop - rows.start) * width)))


def size_text(shape: tuple[int, ...]) -> str:
    """`640×480` for the shape (480, 640), `22 values` for (22,)."""
    return f"{shape[1]}×{shape[0]}" if len(shape) == 2 else counted(shape[0], "value")


def require_inside(region: Region, shape: tuple[int, ...], place: str) -> None:
    """Refuse a region that is empty or reaches outside a frame of this (height, width)."""
    x, y, width, height = region
    if min(x, y) < 0 or min(width, height) < 1 or x + width > shape[1] or y + height > shape[0]:
        raise InputError(
            f"{place}: the region {list(region)}, {width}×{height} at ({x}, {y}), does not lie inside the "
            f"{size_text(shape)} frame. Set a region as [x, y, width, height] that does."
        )


def require_short(path: Path, frames: int, seconds: float) -> None:
    """Refuse a stream past the limits on its length."""
    if frames > MAX_FRAMES or not seconds <= MAX_SECONDS:
        raise InputError(
            f"{path} is longer than the limit of {MAX_FRAMES:,} frames or {MAX_SECONDS:,} seconds. "
            "Cut it into sentences, or mend its times."
        )


def bit_depth(frames: Iterable[NDArray[Any]]) -> int:
    """The bits that 16-bit frames use: 8, 10, 12, 14 or 16. Cameras store fewer than 16 without saying so."""
    bits = 8
    for frame in frames:
        bits = max(bits, (int(frame.max()).bit_length() + 1) // 2 * 2)
        if bits >= 16:
            break
    return bits


def to_eight_bits(levels: NDArray[Any], bits: int) -> Pixels:
    """Levels of this bit depth as levels of 0 to 255."""
    return np.asarray(levels >> max(bits - 8, 0), np.uint8)


def typical_rate(times: Doubles) -> float:
    """Frames a second where none is dropped; rounded or jittering times average out."""
    steps = np.diff(times)
    if not len(steps):
        return DEFAULT_RATE
    middle = np.sort(steps)[(len(steps) - 1) // 2]
    return float(f"{1 / steps[abs(steps - middle) <= middle / 2].mean():.6g}")
