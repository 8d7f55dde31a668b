"""Opening a video or sound file with FFmpeg, and decoding a video's frames with their true times."""

import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer

from silentspeech.corpus.frames import DEFAULT_RATE, MAX_FRAMES, MAX_SECONDS, MAX_SIDE, require_short
from silentspeech.corpus.spans import WHOLE, Span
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
_ELEMENTARY = frozenset(("h264", "hevc", "m4v", "mpegvideo", "mjpeg"))
"""Bare streams: no container times their frames, and FFmpeg's average rate for them is always 25."""
_INDEXED = frozenset(("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm", "avi"))
"""Containers whose header does not understate their length."""
_MEASURED_EVERY = 100
_SEEK_MARGIN = 0.3
"""Seconds around a part, for the frames that B-frames and deinterlacing refer to."""
_BURST, _SMALL = 8, 1 << 15

TimedFrame = tuple[float, av.VideoFrame]
"""Seconds, and the frame shown then."""


class Decoding(NamedTuple):
    """A video whose first frame has been decoded."""

    codec: str
    rate: float
    """Frames a second."""
    timed: bool
    """Whether that rate is the file's or the caller's, and no stand-in."""
    field_order: int
    """FFmpeg's `AVFieldOrder`, as the container states it."""
    seconds: float | None
    """How long the header says that it is."""
    first: av.VideoFrame
    frames: Iterator[TimedFrame]
    """From the first on."""


def open_container(path: Path) -> InputContainer:
    """A local video or sound file."""
    try:
        container: InputContainer = av.open(f"file:{path}", "r", options=_OPTIONS, **_LENIENT)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is truncated, damaged or in no known format ({error.strerror}). Copy or export it again."
        ) from error
    return container


def decode_video(path: Path, rate: float | None = None, span: Span = WHOLE) -> Decoding:
    """Start decoding a file's video around `span`. `rate` times a bare stream, which cannot seek."""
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
    decoder = stream.codec_context
    decoder.thread_count = 1  # recordings are decoded side by side instead
    if container.format.name in _ELEMENTARY:
        stated = rate or (decoder.name != "mjpeg" and decoder.framerate)
    else:
        stated = stream.average_rate or stream.guessed_rate or DEFAULT_RATE
    codec, field_order, rate = decoder.name, decoder.field_order, float(stated or DEFAULT_RATE)
    if stream.frames > MAX_FRAMES or (container.duration or 0) / av.time_base > min(
        MAX_SECONDS, MAX_FRAMES / rate
    ):
        _measure(path, stream.index)
    seconds = (
        container.duration / av.time_base
        if container.duration and container.format.name in _INDEXED
        else None
    )
    decoded = _decode(path, container, stream, rate, span)
    # Small frames are decoded a few at a time, which keeps the decoder in the processor's cache.
    burst = _BURST if decoder.width * decoder.height <= _SMALL else 1
    frames = chain.from_iterable(iter(lambda: list(islice(decoded, burst)), []))
    first = next(frames, None)
    if first is None:
        raise InputError(f"{path} holds no frame. Copy or export it again.")
    return Decoding(codec, rate, bool(stated), field_order, seconds, first[1], chain([first], frames))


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
    path: Path, container: InputContainer, stream: av.VideoStream, rate: float, span: Span
) -> Generator[TimedFrame, None, None]:
    tick, last = float(stream.time_base or 1), None
    try:
        with container:
            for ticks, frame in _stamped(container, stream, span.start):
                time = ticks * tick if ticks is not None else 0 if last is None else last + 1 / rate
                if last is not None and time < last:
                    raise InputError(f"{path}: its clock runs backwards at {last:.2f} s. Export it again.")
                if time != last:
                    yield time, frame
                if time > span.end + _SEEK_MARGIN:
                    return
                last = time
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is truncated or damaged after {last or 0:.2f} s ({error.strerror}). "
            "Copy or export it again."
        ) from error


def _stamped(
    container: InputContainer, stream: av.VideoStream, start: float
) -> Iterator[tuple[float | None, av.VideoFrame]]:
    """Each frame with its ticks of the time base since the recording began, or None if it has no time."""
    name, packets = container.format.name, container.demux(stream)
    if name in _ELEMENTARY:
        return ((None, frame) for packet in packets for frame in stream.decode(packet))
    if name in ("avi", "mpeg", "mpegts"):
        # These get cut anywhere. Before a key frame, some decoders fail and others invent pictures.
        packets = dropwhile(lambda packet: packet.size and not packet.is_keyframe, packets)
    first, origin, tick = next(packets), 0.0, float(stream.time_base or 1)
    if name in ("mpeg", "mpegts"):  # their clock starts anywhere
        origin = (container.start_time or 0) / av.time_base / tick
    elif first.dts == 0 and name not in ("avi", "asf"):
        origin = (
            first.pts or 0
        )  # without an edit list, as in a fragmented MP4, B-frames delay every timestamp
    rest = _sought(container, stream, origin + start / tick, origin) if start > 0 else chain([first], packets)
    if name in ("avi", "asf"):
        return _stamped_by_packet(rest, stream)
    frames = (frame for packet in rest for frame in stream.decode(packet))
    return ((None if frame.pts is None else frame.pts - origin, frame) for frame in frames)


def _sought(container: InputContainer, stream: av.VideoStream, ticks: float, origin: float) -> Iterator[Any]:
    """The packets from a key frame before `ticks`. Without an index FFmpeg may land after it."""
    margin = _SEEK_MARGIN / float(stream.time_base or 1)
    while True:
        container.seek(int(max(ticks - margin, 0)), stream=stream)
        packets = dropwhile(lambda packet: packet.size and not packet.is_keyframe, container.demux(stream))
        first = next(packets)
        time = first.dts if first.pts is None else first.pts
        if ticks - margin < min(origin, 0) or (
            first.size and time is not None and time <= ticks - margin / 2
        ):
            return chain([first], packets)
        margin *= 4


def _stamped_by_packet(
    packets: Iterator[Any], stream: av.VideoStream
) -> Iterator[tuple[float | None, av.VideoFrame]]:
    """AVI and ASF time their packets, in decoding order: the reordered frames take those times in turn."""
    waiting: deque[int] = deque()
    for packet in packets:
        if packet.dts is not None:
            waiting.append(packet.dts)
        frames = stream.decode(packet)
        # More than the decoder holds back gave no frame, as when it refers to what was cut off.
        held = stream.codec_context.reorder_depth if packet.size else 0
        while frames and len(waiting) > len(frames) + held:
            waiting.popleft()
        for frame in frames:
            yield waiting.popleft() if waiting else None, frame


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
