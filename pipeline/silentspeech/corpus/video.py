"""A video as a stream, with the frames and times that are really there."""

import heapq
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import (
    DEFAULT_RATE,
    MAX_FRAMES,
    MAX_SECONDS,
    MAX_SIDE,
    Block,
    Stream,
    block_length,
    changed_size,
    require_short,
)
from silentspeech.errors import InputError

# Playlists and scripts are left out: FFmpeg would follow them to other files and to the network.
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,gif,apng,nut,mxf,dv,ivf,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,wav,w64,aiff,flac,mp3,aac,nistsphere,au,caf",
    "max_pixels": str(MAX_SIDE**2),
    "threads": "1",
}
# PyAV 18 fails on a title or comment that is not UTF-8 unless told otherwise. PyAV 19 has no such argument.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_LIMITED_RANGE = frozenset(("yuv420p", "yuv422p", "yuv444p", "yuv411p", "yuv410p", "yuv440p", "nv12", "nv21"))
_FULL_RANGE = frozenset(("gray", "yuvj420p", "yuvj422p", "yuvj444p", "yuvj411p", "yuvj440p"))
_JPEG_RANGE = 2
_MEASURED_EVERY = 100
_BURST, _SMALL = 8, 1 << 15
_STRETCH = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)

_Timed = tuple[float, av.VideoFrame]


class _Opened(NamedTuple):
    codec: str
    rate: float
    first: av.VideoFrame
    frames: Iterator[_Timed]


class Video(Stream):
    """Any common video, turned upright and as full-range grey levels."""

    def __init__(self, path: Path) -> None:
        # The size and rotation come with the first frame, so the decoder is kept for the first reading.
        opened = _open(path)
        self._unread = [opened.frames]
        self.format = f"{opened.codec} video"
        first = opened.first
        self._turns = round(first.rotation / 90) % 4
        self._stored = (first.height, first.width)
        self._pixels = first.format.name
        self._stretch = self._pixels in _LIMITED_RANGE and first.color_range != _JPEG_RANGE
        super().__init__(path, self._stored[:: -1 if self._turns % 2 else 1], opened.rate)

    def _read(self, rows: slice, columns: slice) -> Iterator[Block]:
        decoded = self._unread.pop() if self._unread else _open(self.path).frames
        height, width = rows.stop - rows.start, columns.stop - columns.start
        length = block_length(rows, width)
        while True:
            frames = np.empty((length, height, width), np.uint8)
            times: list[float] = []
            for time, frame in islice(decoded, length):
                frames[len(times)] = self._grey(frame, time)[rows, columns]
                times.append(time)
            if not times:
                return
            frames = frames[: len(times)]
            if self._stretch:
                levels = frames.reshape(-1, width)
                cv2.LUT(levels, _STRETCH, levels)
            yield Block(np.array(times), frames)

    def _grey(self, frame: av.VideoFrame, time: float) -> Pixels:
        if (frame.height, frame.width) != self._stored:
            raise changed_size(f"{self.path} at {time:.2f} s", (frame.height, frame.width), self._stored)
        if self._pixels not in _LIMITED_RANGE and self._pixels not in _FULL_RANGE:
            frame = frame.reformat(format="gray", dst_color_range=_JPEG_RANGE, threads=1)
        plane = frame.planes[0]
        if plane.line_size > 0:
            grey: Pixels = np.ndarray(self._stored, np.uint8, plane, 0, (plane.line_size, 1))  # type: ignore[arg-type]
        else:  # uncompressed AVI is stored bottom-up
            grey = np.asarray(frame.to_ndarray()[: frame.height], np.uint8)
        return np.rot90(grey, self._turns) if self._turns else grey


def open_container(path: Path) -> InputContainer:
    """A local video or sound file."""
    try:
        return av.open(f"file:{path}", options=_OPTIONS, **_LENIENT)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is truncated, damaged or in no known format ({error.strerror}). Copy or export it again."
        ) from error


def _open(path: Path) -> _Opened:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if (promised := _promised_size(file, size)) > size:
            raise InputError(
                f"{path} is truncated: it has {size:,} bytes, and its header promises {promised:,}. "
                "Copy or export it again."
            )
    container = open_container(path)
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        container.close()
        raise InputError(f"{path} holds no video that can be decoded. Name a video, or convert it to H.264.")
    stream.codec_context.thread_count = 1  # recordings are decoded side by side instead
    codec, rate = stream.codec_context.name, float(stream.average_rate or stream.guessed_rate or DEFAULT_RATE)
    if stream.frames > MAX_FRAMES or (container.duration or 0) / av.time_base > min(
        MAX_SECONDS, MAX_FRAMES / rate
    ):
        _measure(path, stream.index)
    decoded = _decode(path, container, stream, rate)
    # Small frames are decoded a few at a time, which keeps the decoder in the processor's cache.
    burst = _BURST if stream.codec_context.width * stream.codec_context.height <= _SMALL else 1
    frames = chain.from_iterable(iter(lambda: list(islice(decoded, burst)), []))
    first = next(frames, None)
    if first is None:
        raise InputError(f"{path} holds no frame. Copy or export it again.")
    return _Opened(codec, rate, first[1], chain([first], frames))


def _measure(path: Path, index: int) -> None:
    """A header past the limits may overstate. Counting packets settles it far sooner than decoding does."""
    with open_container(path) as container, suppress(av.FFmpegError):  # decoding will tell of damage
        stream = container.streams[index]
        packets = (packet for packet in container.demux(stream) if packet.size)
        for count, packet in enumerate(packets, 1):
            ticks = packet.pts - (stream.start_time or 0) if packet.pts is not None else 0
            if count % _MEASURED_EVERY == 0:
                require_short(path, count, float(ticks * (stream.time_base or 0)))


def _decode(
    path: Path, container: InputContainer, stream: av.VideoStream, rate: float
) -> Generator[_Timed, None, None]:
    # MPEG streams start their clock anywhere. AVI times its packets, which come out of the decoder reordered.
    origin = (container.start_time or 0) / av.time_base if container.format.name in ("mpeg", "mpegts") else 0
    by_packet, tick = container.format.name == "avi", float(stream.time_base or 1)
    waiting: list[int] = []
    last = None
    try:
        with container:
            for packet in container.demux(stream):
                if by_packet and packet.dts is not None:
                    heapq.heappush(waiting, packet.dts)
                for frame in packet.decode():
                    ticks = heapq.heappop(waiting) if waiting else frame.pts
                    time = (
                        ticks * tick - origin if ticks is not None else 0 if last is None else last + 1 / rate
                    )
                    if last is not None and time < last:
                        raise InputError(
                            f"{path}: its clock runs backwards at {last:.2f} s. Export it again."
                        )
                    if time != last and isinstance(frame, av.VideoFrame):
                        yield time, frame
                    last = time
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is truncated or damaged after {last or 0:.2f} s ({error.strerror}). "
            "Copy or export it again."
        ) from error


def _promised_size(file: BinaryIO, size: int) -> int:
    """The bytes that an AVI, Matroska or MP4 file says it has. FFmpeg takes an early end for the true one."""
    start = file.read(64)
    if start[:4] == b"RIFF":
        length = int.from_bytes(start[4:8], "little")
        return 0 if length == 0xFFFFFFFF else length + 8
    if start[:4] == b"\x1a\x45\xdf\xa3" and 0 < (at := start.find(b"\x18\x53\x80\x67") + 4) - 4 < 52:
        width = 9 - start[at : at + 1].ljust(1, b"\0")[0].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(start[at : at + width], "big") & unknown
        return 0 if length == unknown else at + width + length
    end = 0
    if start[4:8] == b"ftyp":
        while end + 8 <= size:
            file.seek(end)
            box = file.read(16)
            length = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4], "big")
            if length < 8 or not box[4:8].isalnum():
                break
            end += length
    return end
