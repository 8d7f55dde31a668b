"""A video as a stream of grey frames: upright, of one size, and deinterlaced."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import av
import av.filter
import cv2
import numpy as np

from silentspeech.arrays import Pixels
from silentspeech.corpus.container import Decoding, TimedFrame, decode_video
from silentspeech.corpus.frames import (
    Block,
    Stream,
    bit_depth,
    block_length,
    require_short,
    size_text,
    to_eight_bits,
)
from silentspeech.corpus.spans import WHOLE, Span
from silentspeech.errors import InputError

_LIMITED_RANGE = frozenset(("yuv420p", "yuv422p", "yuv444p", "yuv411p", "yuv410p", "yuv440p", "nv12", "nv21"))
_FULL_RANGE = frozenset(("gray", "yuvj420p", "yuvj422p", "yuvj444p", "yuvj411p", "yuvj440p"))
_SIXTEEN_BITS = frozenset(("gray16le", "gray16be"))
_JPEG_RANGE = 2
_STRETCH = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)
_PARITIES = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
"""Whether the top or the bottom field is first, by FFmpeg's `AVFieldOrder`."""


class Video(Stream):
    """Any common video, as a player would show it, in full-range grey levels."""

    def __init__(self, path: Path, rate: float | None = None, span: Span = WHOLE) -> None:
        """Only the frames of `span` and a few around it are decoded, where the format can seek."""
        # The size and orientation come with the first frame, so the decoder is kept for the first reading.
        decoding = decode_video(path, rate, span)
        self._unread, self._given, self._seconds = [decoding], (rate, span), decoding.seconds
        first = decoding.first
        self._stored, self._pixels = (first.height, first.width), first.format.name
        self._stretch = self._pixels in _LIMITED_RANGE and first.color_range != _JPEG_RANGE
        self._transposed, self._mirror = _orientation(first)
        self._parity = "auto" if first.interlaced_frame else _PARITIES.get(decoding.field_order)
        self.format = f"{'interlaced ' if self._parity else ''}{decoding.codec} video"
        self.timed = decoding.timed
        shape = self._stored[:: -1 if self._transposed else 1]
        super().__init__(path, shape, decoding.rate * (2 if self._parity else 1))

    @property
    def seconds(self) -> float | None:
        """See `Stream.seconds`. A header may overstate it."""
        return self._seconds

    def _decoding(self) -> Decoding:
        return self._unread.pop() if self._unread else decode_video(self.path, *self._given)

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        frames = self._frames()
        height, width = rows.stop - rows.start, columns.stop - columns.start
        length = block_length(rows, width)
        while True:
            block = np.empty((length, height, width), np.uint8)
            times: list[float] = []
            for time, frame in islice(frames, length):
                block[len(times)] = self._grey(frame)[rows, columns]
                times.append(time)
            if not times:
                return
            yield Block(np.array(times), self.full_range(block[: len(times)]))

    def uncopied(self) -> Iterator[tuple[float, Pixels]]:
        """See `Stream.uncopied`. Copying a large frame would add half to the cost of decoding it."""
        first = None
        for count, (time, frame) in enumerate(self._frames(), 1):
            first = time if first is None else first
            require_short(self.path, count, time - first)
            yield time + self.offset, self._grey(frame)

    def full_range(self, parts: Pixels) -> Pixels:
        """See `Stream.full_range`."""
        if self._stretch:
            levels = parts.reshape(-1, parts.shape[-1])
            cv2.LUT(levels, _STRETCH, levels)
        return parts

    def _frames(self) -> Iterator[TimedFrame]:
        decoded = map(self._like_first, self._decoding().frames)
        return self._fields(decoded, self._parity) if self._parity else decoded

    def _fields(self, frames: Iterator[TimedFrame], parity: str) -> Iterator[TimedFrame]:
        try:
            yield from _deinterlace(frames, parity, self.rate)
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} cannot be deinterlaced ({error.strerror}). Export it as progressive video."
            ) from error

    def _like_first(self, timed: TimedFrame) -> TimedFrame:
        """A frame at the first one's size. Browsers change it while they record."""
        time, frame = timed
        if (frame.height, frame.width) == self._stored:
            return timed
        height, width = self._stored
        if (frame.height - frame.width) * (height - width) < 0:
            raise InputError(
                f"{self.path} turns from {size_text(self._stored)} to {frame.width}×{frame.height} "
                f"at {time:.2f} s. Record it again without turning the camera."
            )
        return time, frame.reformat(width, height, self._pixels, interpolation="AREA", threads=1)

    @cached_property
    def _bit_depth(self) -> int:
        return bit_depth(frame.to_ndarray() for _, frame in self._decoding().frames)

    def _grey(self, frame: av.VideoFrame) -> Pixels:
        """(height, width) levels, upright; still of limited range if `_stretch`."""
        if self._pixels in _SIXTEEN_BITS:
            grey = to_eight_bits(frame.to_ndarray(), self._bit_depth)
        else:
            if self._pixels not in _LIMITED_RANGE and self._pixels not in _FULL_RANGE:
                frame = frame.reformat(format="gray", dst_color_range=_JPEG_RANGE, threads=1)
            plane = frame.planes[0]
            if plane.line_size > 0:
                grey = np.ndarray(self._stored, np.uint8, plane, 0, (plane.line_size, 1))  # type: ignore[arg-type]
            else:  # uncompressed AVI is stored bottom-up
                grey = np.asarray(frame.to_ndarray()[: frame.height], np.uint8)
        grey = grey.T if self._transposed else grey
        return grey[self._mirror] if self._mirror else grey


def _orientation(frame: av.VideoFrame) -> tuple[bool, tuple[slice, slice] | None]:
    """Whether the display matrix swaps rows and columns, and the slices that then reverse either."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    # It shows the pixel (x, y) at (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32, 5).tolist()
    transposed = abs(b) > abs(a)
    down, across = (slice(None, None, -1 if step < 0 else 1) for step in ((b, c) if transposed else (d, a)))
    return transposed, (down, across)


def _deinterlace(frames: Iterator[TimedFrame], parity: str, field_rate: float) -> Iterator[TimedFrame]:
    """Each field as a frame of full height, at its own time."""
    first = next(frames)
    graph, tick = av.filter.Graph(), Fraction(1)
    graph.threads = 1
    source = graph.add_buffer(None, first[1].width, first[1].height, first[1].format, time_base=tick)
    bwdif = graph.add("bwdif", f"mode=send_field:parity={parity}:deint=all")
    graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
    times: deque[float] = deque()

    def fields() -> Iterator[TimedFrame]:
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                field = graph.vpull()
                yield times.popleft(), field

    for number, (time, frame) in enumerate(chain([first], frames)):
        # The filter runs a frame behind, so a second field can still be put before a frame that came early.
        if times:
            times[-1] = min(times[-1], (times[-2] + time) / 2)
        times += (time, time + 1 / field_rate)
        frame.pts, frame.time_base = number, tick
        graph.vpush(frame)
        yield from fields()
    graph.vpush(None)
    yield from fields()
