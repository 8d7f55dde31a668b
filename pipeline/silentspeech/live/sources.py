"""Frames as they come: from a camera, a recording played at its own pace, or a folder being filled."""

import logging
import os
import queue
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from numpy.typing import NDArray

from silentspeech.corpus.bitmaps import read_levels
from silentspeech.corpus.frames import MAX_SECONDS, bit_depth, to_eight_bits
from silentspeech.corpus.series import IMAGE_SUFFIXES
from silentspeech.corpus.streams import open_stream
from silentspeech.errors import InputError

MAX_DELAY = 2.0
"""Seconds behind the source at which the machine counts as too slow."""

_CAMERA_RATE = 60
_BEGAN = time.perf_counter()
"""Where the clock of all cameras starts."""
_POLL = 0.01
_SETTLED = 0.25
"""Seconds after which the newest image of a folder is tried, although none follows it."""
_QUIET = 1.0
"""Seconds without a new image after which the recorder has stopped."""
_NUMBER = re.compile(r"[0-9]+")

_log = logging.getLogger(__name__)


class Frame(NamedTuple):
    """An image, or tracked coordinates, at its time in seconds."""

    time: float
    stream: str
    image: NDArray[Any]


class Pause(NamedTuple):
    """Says that the source has stopped for now."""

    time: float


def recorded(path: Path, stream: str, rate: float | None = None) -> Iterator[Frame]:
    """The frames of a finished recording, as fast as they can be read."""
    for times, images in open_stream(path, rate=rate).blocks():
        yield from (Frame(float(at), stream, image) for at, image in zip(times, images, strict=True))


def paced(frames: Iterable[Frame | Pause]) -> Iterator[Frame | Pause]:
    """Each frame when its time has come. None is left out on a slow machine: a file can wait."""
    origin, warned = None, False
    for frame in frames:
        origin = time.monotonic() - frame.time if origin is None else origin
        early = origin + frame.time - time.monotonic()
        if early < -MAX_DELAY and not warned:
            warned = True
            _log.warning("This computer cannot keep up with the recording, so words come late.")
        time.sleep(max(0, early))
        yield frame


def camera(number: int, stream: str, shape: tuple[int, ...]) -> Iterator[Frame]:
    """A camera's frames, asked for at `shape`. A thread of its own times them, whatever the receiver does."""
    device = cv2.VideoCapture(number)
    if not device.isOpened():
        raise InputError(
            f"Camera {number} cannot be opened. Check its number, and that nothing else uses it."
        )
    device.set(cv2.CAP_PROP_FRAME_WIDTH, shape[-1])
    device.set(cv2.CAP_PROP_FRAME_HEIGHT, shape[0])
    device.set(cv2.CAP_PROP_FPS, _CAMERA_RATE)
    captured: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
    closing = threading.Event()

    def capture() -> None:
        warned = False
        try:
            while not closing.is_set() and (read := device.read())[0]:
                if captured.qsize() < MAX_DELAY * _CAMERA_RATE:
                    captured.put(
                        Frame(time.perf_counter() - _BEGAN, stream, cv2.cvtColor(read[1], cv2.COLOR_BGR2GRAY))
                    )
                elif not warned:
                    warned = True
                    _log.warning(
                        "This computer cannot keep up with camera %d, so frames are left out.", number
                    )
        finally:
            device.release()
            captured.put(None)

    thread = threading.Thread(target=capture, daemon=True)
    thread.start()
    try:
        yield from iter(captured.get, None)
    finally:
        closing.set()
        thread.join(MAX_DELAY)
    raise InputError(f"Camera {number} was lost. Plug it in, and start again.")


def growing(folder: Path, stream: str, rate: float, wait: float | None) -> Iterator[Frame | Pause]:
    """A folder's numbered images from the first on, until nothing new has come for `wait` seconds.

    The last number in a name counts frames. Where an earlier one changes, a new recording starts.
    """
    last: tuple[int, ...] = ()
    recordings, at, bits = 0, 0.0, 8
    for path in _arrivals(folder, wait):
        if path is None:
            yield Pause(at)
            continue
        numbers = _numbers(path)
        recordings += bool(last) and numbers[:-1] != last[:-1]
        last, at = numbers, recordings * MAX_SECONDS + numbers[-1] / rate
        try:
            levels = _whole_image(path)
            bits = max(bits, bit_depth([levels]))  # of all frames so far: a dark one must stay dark
            yield Frame(at, stream, to_eight_bits(levels, bits if levels.itemsize > 1 else 8))
        except (InputError, OSError) as error:
            _log.warning("A frame is left out. %s", error)


def _arrivals(folder: Path, wait: float | None) -> Iterator[Path | None]:
    """Each image once the recorder has moved on from it, and None each time that it stops."""
    held: Path | None = None
    last: Path | None = None
    known: set[str] = set()
    arrived = time.monotonic()
    listed, stopped = arrived - _SETTLED, True
    while True:
        # Listing a folder of an hour's frames takes long, so the likely next name is tried first.
        new = [following] if last and (following := _successor(last)).exists() else []
        if not new and time.monotonic() - listed >= _SETTLED:
            names = set(os.listdir(folder))  # noqa: PTH208 (a Path for each frame costs time)
            new, known = _later(map(folder.joinpath, sorted(names - known)), last), names
            listed = time.monotonic()
        for last in new:
            if held:
                yield held
            held, stopped = last, False
            arrived = listed = time.monotonic()
        if new:
            continue
        quiet = listed - arrived
        if held and quiet >= _SETTLED:
            yield held
            held = None
        if not stopped and quiet >= _QUIET:
            stopped = True
            yield None
        if wait is not None and quiet >= wait and not held:
            return
        time.sleep(_POLL)


def _whole_image(path: Path) -> NDArray[Any]:
    """A recorder may still be writing the file."""
    deadline = time.monotonic() + _QUIET
    while time.monotonic() < deadline:
        with suppress(InputError, OSError):
            return read_levels(path)
        time.sleep(_POLL)
    return read_levels(path)


def _later(paths: Iterable[Path], last: Path | None) -> list[Path]:
    images = (p for p in paths if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith("."))
    floor = _numbers(last) if last else ()
    return sorted((path for path in images if _numbers(path) > floor), key=_numbers)


def _numbers(path: Path) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(path.stem)))


def _successor(path: Path) -> Path:
    return path.with_stem(
        re.sub(r"[0-9]+(?=[^0-9]*$)", lambda found: str(int(found[0]) + 1).zfill(len(found[0])), path.stem)
    )
