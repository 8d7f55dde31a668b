"""Finding the region in a stream's frames as they come, from a file or a camera."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Pixels
from silentspeech.corpus.frames import Block, Region, Stream
from silentspeech.features.crops import mean_image, shrink, warp
from silentspeech.features.pose import UNMOVED, Pose
from silentspeech.features.sources import View
from silentspeech.features.tracker import Tracker

OPENING_SECONDS = 3.0
"""A recording is located by the mean image of its start, over which articulation averages out."""
NEGLIGIBLE = 0.01
"""A pose that moves the region by less than this share of its size is within the estimate's noise."""

_GLIMPSES = 8
"""Frames a second that stand for a recording: about two for each syllable."""
_NEARLY = 0.9
"""So that 240 or 480 rows become 60, where 120 would cost four times as much."""
_HELD_BYTES = 1 << 26


def glimpse(stream: Stream, seconds: float = OPENING_SECONDS, factor: int = 1) -> Iterator[Pixels]:
    """Evenly spaced frames from a stream's first `seconds`, shrunk by `factor`. It reads as few as it can."""
    if stream.times is not None:
        stream = stream.sparing(_spaced(stream.times - stream.times[0], -1, seconds))
    return thinned((Block(times, shrink(frames, factor)) for times, frames in stream.blocks()), seconds)


def thinned(blocks: Iterable[Block], seconds: float) -> Iterator[Pixels]:
    """Evenly spaced frames from the first `seconds` of `blocks`."""
    start, last, size = None, -1.0, 0
    for times, frames in blocks:
        start = times[0] if start is None else start
        for index in np.flatnonzero(_spaced(times - start, last, seconds)):
            yield frames[index]
            size += frames[index].nbytes
        last = times[-1] - start
        if last >= seconds or size >= _HELD_BYTES:
            break


def _spaced(times: Doubles, before: float, seconds: float) -> NDArray[np.bool_]:
    """Which frames, after one at the time `before`, are the first of a glimpse's period."""
    periods = np.floor(np.append(before, times) * _GLIMPSES)
    return np.asarray((periods[1:] > periods[:-1]) & (times < seconds))


class Cutter:
    """Turns blocks of frames into blocks of the region's pixels, with the pose undone.

    If the `tracker` has no pose, the first `seconds` are held back and located. With `follow`, all are.
    A large region is first halved as often as leaves it about `side` pixels a side, so the rest is cheap.
    Crops wait until they amount to `gather` bytes, because small blocks cost time.
    """

    def __init__(
        self, view: View, tracker: Tracker, follow: bool, seconds: float, side: int, gather: int
    ) -> None:
        self._view, self._follow, self._seconds, self._gather = view, follow, seconds, gather
        self._held: list[Block] = []
        self._held_bytes = 0
        self._factor = 1 << max(0, int(min(view.region[2:]) / (_NEARLY * side)).bit_length() - 1)
        self._size = view.region[2] // self._factor, view.region[3] // self._factor
        self.tracker = tracker
        self.window = self._needed()
        """The part of the frame that `cut` takes."""

    @property
    def pose(self) -> Pose | None:
        """The pose that is undone: the tracker's, unless it lies within the estimate's noise."""
        pose, view = self.tracker.pose, self._view
        if pose is None or self._follow or pose.distance(UNMOVED, view.region, view.shape) > NEGLIGIBLE:
            return pose
        return UNMOVED

    def settle(self, stream: Stream) -> None:
        """Find the pose before the first `cut`, where that is cheap, so that only the region is read."""
        if self.pose is None and not self._follow and stream.can_spare:
            self._locate(self._shrunk(frame[None])[0] for frame in glimpse(stream, self._seconds))
            self.window = self._needed()

    def cut(self, block: Block) -> Iterator[Block]:
        """The crops that this block of `window` makes ready."""
        times, small = block.times, self._shrunk(block.frames)
        if self._follow:
            yield Block(times, np.concatenate(list(map(self._followed, block.frames, small))))
            return
        self._held.append(Block(times, small))
        self._held_bytes += small.nbytes
        if self.pose is None:
            ready = self._held_bytes >= _HELD_BYTES or times[-1] - self._held[0].times[0] >= self._seconds
        else:
            ready = self._held_bytes >= self._gather
        if ready:
            yield from self.flush()

    def flush(self) -> Iterator[Block]:
        """The crops that are still held back."""
        held, self._held, self._held_bytes = self._held, [], 0
        if held:
            if self.pose is None:
                self._locate(thinned(held, self._seconds))
            times, small = join(held)
            yield Block(times, self._crops(small))

    @property
    def _skipped(self) -> tuple[int, int]:
        """The squares that are averaged line up with the region, whatever the window."""
        region, window = self._view.region, self.window
        return (region[0] - window[0]) % self._factor, (region[1] - window[1]) % self._factor

    def _shrunk(self, frames: Pixels) -> Pixels:
        left, top = self._skipped
        return shrink(frames[:, top:, left:], self._factor)

    def _locate(self, small: Iterable[Pixels]) -> None:
        self.tracker.settle([self._enlarged(mean_image(small))])

    def _needed(self) -> Region:
        view = self._view
        if self.pose is None or self._follow:
            return 0, 0, view.shape[1], view.shape[0]
        if self.pose == UNMOVED:
            return view.region
        width, height = view.region[2:]
        corners = np.array([[0, width] * 2, [0, 0, height, height], [1] * 4])
        points = self.pose.matrix(view.region, view.shape) @ corners
        frame, margin = np.array(view.shape[::-1]), 2 * self._factor
        low = np.minimum(points.min(axis=1) - margin, frame - margin).clip(0).astype(int)
        high = np.minimum(np.maximum(points.max(axis=1), 0) + margin + 1, frame).astype(int)
        return int(low[0]), int(low[1]), int(high[0] - low[0]), int(high[1] - low[1])

    def _to_small(self, matrix: Doubles) -> Doubles:
        """A map to the frame's pixels, as one to those of the shrunk window."""
        matrix[:, 2] -= np.add(self._skipped, self.window[:2]) + (self._factor - 1) / 2
        return matrix / self._factor

    def _enlarged(self, small: Pixels) -> Pixels:
        height, width = self._view.shape
        return (
            small
            if self._factor == 1
            else warp(small[None], self._to_small(np.eye(2, 3)), (width, height))[0]
        )

    def _followed(self, frame: Pixels, small: Pixels) -> Pixels:
        self.tracker.follow(frame)
        return self._crops(small[None])

    def _crops(self, small: Pixels) -> Pixels:
        view, factor = self._view, self._factor
        if self.pose is None or self.pose == UNMOVED:
            left, top = np.subtract(view.region[:2], self.window[:2]) // factor
            return small[:, top : top + self._size[1], left : left + self._size[0]]
        from_crop = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
        return warp(small, self._to_small(self.pose.matrix(view.region, view.shape) @ from_crop), self._size)


def join(blocks: Sequence[Block]) -> Block:
    """Consecutive blocks as one."""
    return blocks[0] if len(blocks) == 1 else Block(*map(np.concatenate, zip(*blocks, strict=True)))
