"""Finding the region in a stream's frames as they come, from a file or a camera."""

from collections.abc import Iterable, Iterator

import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Block, Region
from silentspeech.features.crops import resize, warp
from silentspeech.features.dct import SIDE, dct_coefficients
from silentspeech.features.pose import UNMOVED, Pose
from silentspeech.features.sources import View

OPENING_SECONDS = 3.0
"""A recording is located by the mean image of its start, over which articulation averages out."""
NEGLIGIBLE = 0.01
"""A pose that moves the region by less than this share of its size is within the estimate's noise."""

_GLIMPSES = 8
"""Frames a second that stand for a recording: about two for each syllable."""
_HELD_BYTES = 1 << 26
_BLANK = 8
"""Grey levels between the darkest and lightest pixel of a camera that has not started yet."""


def glimpse(blocks: Iterable[Block], seconds: float = OPENING_SECONDS) -> Pixels:
    """Evenly spaced frames from the first `seconds` of a stream, of which no more is read."""
    kept: list[Pixels] = []
    start, last = None, -1
    for times, frames in blocks:
        start = times[0] if start is None else start
        slots = ((times - start) * _GLIMPSES).astype(int)
        kept.append(frames[(np.diff(slots, prepend=last) > 0) & (times - start < seconds)])
        last = slots[-1]
        if times[-1] - start >= seconds or sum(part.nbytes for part in kept) >= _HELD_BYTES:
            break
    return np.concatenate(kept)


def mean_image(frames: Pixels) -> Pixels:
    """The rounded mean of (n, H, W) frames."""
    return np.asarray((frames.sum(axis=0, dtype=np.uint32) + len(frames) // 2) // len(frames), np.uint8)


class Cutter:
    """Turns blocks of frames into blocks of the region's pixels, with the pose undone.

    Without a `pose`, the first `seconds` are held back and located. With `follow`, every frame is.
    """

    def __init__(self, view: View, pose: Pose | None, follow: bool, seconds: float = OPENING_SECONDS) -> None:
        self._view, self._follow, self._seconds = view, follow, seconds
        self._held: list[Block] = []
        self.pose = None if pose is None or follow else self._significant(pose)
        """The pose in use; None until it is found."""
        self.window: Region = (0, 0, view.shape[1], view.shape[0])
        """The part of the frame that `cut` takes."""

    def narrow(self) -> Region:
        """Before the first block: make `window` no larger than is needed, so that less is read."""
        view = self._view
        if self.pose == UNMOVED:
            self.window = view.region
        elif self.pose is not None:
            width, height = view.region[2:]
            corners = [[0, width - 1] * 2, [0, 0, height - 1, height - 1], [1] * 4]
            points, last = self.pose.matrix(view.region, view.shape) @ corners, np.array(view.shape[::-1]) - 1
            low, high = np.floor(points.min(axis=1)).clip(0, last), np.ceil(points.max(axis=1)).clip(0, last)
            self.window = int(low[0]), int(low[1]), int(high[0] - low[0]) + 1, int(high[1] - low[1]) + 1
        return self.window

    def cut(self, block: Block) -> Iterator[Block]:
        """The crops that this block makes ready."""
        if self._follow:
            yield Block(block.times, np.concatenate([self._followed(frame) for frame in block.frames]))
        elif self.pose is not None:
            yield Block(block.times, self._crops(block.frames, self.pose))
        else:
            self._held.append(block)
            full = sum(frames.nbytes for _, frames in self._held) >= _HELD_BYTES
            if full or block.times[-1] - self._held[0].times[0] >= self._seconds:
                yield from self.flush()

    def flush(self) -> Iterator[Block]:
        """The crops that are still held back."""
        held, self._held = self._held, []
        if held:
            image = mean_image(glimpse(held, self._seconds))
            if np.ptp(image) > _BLANK:
                self.pose = self._significant(self._view.template.locate(image).pose)
            for times, frames in held:
                yield Block(times, self._crops(frames, self.pose or UNMOVED))

    def _significant(self, pose: Pose) -> Pose:
        return pose if pose.distance(UNMOVED, self._view.region, self._view.shape) > NEGLIGIBLE else UNMOVED

    def _followed(self, frame: Pixels) -> Pixels:
        self.pose = self._view.template.track(frame, self.pose)
        return self._crops(frame[None], self.pose or UNMOVED)

    def _crops(self, frames: Pixels, pose: Pose) -> Pixels:
        x, y, width, height = region = self._view.region
        left, top = self.window[:2]
        if pose == UNMOVED:
            return frames[:, y - top : y - top + height, x - left : x - left + width]
        matrix = pose.matrix(region, self._view.shape)
        matrix[:, 2] -= left, top
        return warp(frames, matrix, (width, height))


def coefficients(view: View, crops: Pixels, count: int) -> Floats:
    """(n, height, width) crops as (n, count) values."""
    return view.eigen.project(resize(crops, (SIDE, SIDE))) if view.eigen else dct_coefficients(crops, count)
