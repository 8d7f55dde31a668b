"""From a camera's frames to frames of the size that a model was fitted on, for files and live input alike."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import DEFAULT_RATE, Block, Stream
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.features.crops import resize
from silentspeech.features.face import MOUTH
from silentspeech.features.face_tracker import FaceTracker
from silentspeech.features.sources import Size, View, require_shape

LOWER_FACE: Size = 88, 120
"""A steadied frame: from below the eyes to below the chin, upright, with the mouth in the middle."""
_FACE_WIDTH = 128
"""Pixels of a steadied frame."""
MOUTH_REGION = 22, 14, 76, 68
"""Of a steadied frame: from the nose's tip to below the chin, whose drop tells of the jaw."""
_GREY = 128
_BLOCK = 64


class Steadier:
    """Cuts the lower face out of frames of any size, at one scale.

    While there is no face, the last picture of it is repeated, so that nothing seems to move. Frames before
    the first face wait for it, for up to `patience` seconds, and are then plain grey.
    """

    def __init__(self, patience: float, tracker: FaceTracker | None = None) -> None:
        self.tracker, self._patience = tracker or FaceTracker(), patience
        self._last: Pixels | None = None
        self._waiting: list[float] = []
        self._found: deque[bool] = deque()

    @property
    def missed(self) -> float:
        """The share without a face of the frames that `take_found` has not yet told of."""
        return self._found.count(False) / max(len(self._found), 1)

    def steady(self, time: float, frame: Pixels) -> Iterator[Block]:
        """The steadied frames that this (H, W) one makes ready."""
        face = self.tracker.follow(time, frame)
        self._found.append(face is not None)
        self._waiting.append(time)
        if face:
            self._last = face.cut(frame, MOUTH, _FACE_WIDTH, LOWER_FACE)
        if self._last is not None or time - self._waiting[0] >= self._patience:
            yield from self.flush()

    def flush(self) -> Iterator[Block]:
        """The frames that still wait."""
        times, self._waiting = np.array(self._waiting), []
        if len(times) and self._last is None:
            self._last = np.full(LOWER_FACE, _GREY, np.uint8)
        for start in range(0, len(times), _BLOCK):
            assert self._last is not None
            some = times[start : start + _BLOCK]
            yield Block(some, self._last[None].repeat(len(some), axis=0))

    def take_found(self, count: int) -> NDArray[np.bool_]:
        """Whether the face was seen in each of the next `count` steadied frames."""
        return np.array([self._found.popleft() for _ in range(count)], np.bool_)


class SteadiedStream(Stream):
    """The lower face in a stream of whole faces."""

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream.path, LOWER_FACE, stream.rate)
        self._stream, self.format = stream, stream.format
        self.steadier = Steadier(math.inf)
        """That of the latest reading."""

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        self.steadier = steadier = Steadier(math.inf)
        ready: list[Block] = []
        for time, frame in self._stream.uncopied():
            ready += steadier.steady(time, frame)
            if len(ready) >= _BLOCK:
                yield self._joined(ready, rows, columns)
                ready = []
        if ready := [*ready, *steadier.flush()]:
            yield self._joined(ready, rows, columns)

    def _joined(self, blocks: list[Block], rows: slice, columns: slice) -> Block:
        frames = np.concatenate([block.frames[:, rows, columns] for block in blocks])
        return Block(np.concatenate([block.times for block in blocks]), self._stream.full_range(frames))


class ScaledStream(Stream):
    """The same view at another resolution."""

    def __init__(self, stream: Stream, shape: tuple[int, ...]) -> None:
        super().__init__(stream.path, shape, stream.rate)
        self._stream, self.format = stream, stream.format

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        for times, frames in self._stream.blocks():
            for start in range(0, len(times), _BLOCK // 8):  # small frames come in long blocks
                some = slice(start, start + _BLOCK // 8)
                yield Block(times[some], scaled(frames[some], self.shape)[:, rows, columns])


def scaled(frames: Pixels, shape: tuple[int, ...]) -> Pixels:
    """(n, h, w) frames at the (height, width) of the training frames."""
    return resize(frames, (shape[0], shape[1]))


def framed(frames: Pixels, view: View) -> Pixels:
    """A few consecutive (n, H, W) frames as `view` has them."""
    if not view.face:
        return scaled(frames, view.shape)
    steadier = Steadier(math.inf)
    blocks = [block for at, frame in enumerate(frames) for block in steadier.steady(at / DEFAULT_RATE, frame)]
    return np.concatenate([block.frames for block in (*blocks, *steadier.flush())])


def open_alike(recording: Recording, name: str, shape: tuple[int, ...], face: bool = False) -> Stream:
    """A recording's stream with frames of this shape: scaled to it, or with `face`, steadied."""
    stream = recording_stream(recording, name)
    require_shape(stream.shape, shape, f"{recording.place}: {stream.path}", face)
    if face:
        return SteadiedStream(stream)
    return stream if stream.shape == shape else ScaledStream(stream, shape)
