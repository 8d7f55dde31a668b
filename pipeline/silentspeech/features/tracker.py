"""Deciding the pose of a stream's ROI, for files and live input alike."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from silentspeech.arrays import Pixels
from silentspeech.features.crops import mean_image
from silentspeech.features.pose import Pose

_BLANK = 8
"""Grey levels between the darkest and lightest pixel of a camera that has not started yet."""


def is_blank(image: Pixels) -> bool:
    """Whether an (H, W) image shows nothing. Of a large one, a grid of pixels tells."""
    step = max(1, min(image.shape) // 64)
    return bool(np.ptp(image[::step, ::step]) <= _BLANK)


class Location(NamedTuple):
    """A pose, and how well the image then matches the reference, up to 1; 0 if no pose was found."""

    pose: Pose
    likeness: float


class Locator(Protocol):
    """Finds the ROI in a whole frame."""

    def locate(self, image: Pixels, near: Pose | None = None) -> Location:
        """The pose of an (H, W) image, sought from `near` or else over the whole frame."""


class Tracker:
    """The pose of one stream through one recording or sentence."""

    def __init__(self, locator: Locator, pose: Pose | None = None) -> None:
        self._locator = locator
        self.pose = pose
        """None until it is given or found."""
        self.lost = False
        """Whether the ROI was sought in the latest images, and not found."""

    def settle(self, frames: Iterable[Pixels]) -> None:
        """Take the pose of the mean of some frames, over which articulation averages out."""
        image = mean_image(frames)
        if not is_blank(image):
            self.pose, likeness = self._locator.locate(image)
            self.lost = not likeness

    def follow(self, frame: Pixels) -> None:
        """Take the pose of the next frame. The last one stays while the head is hidden."""
        found = self._locator.locate(frame, self.pose)
        if not found.likeness and self.pose is not None:
            found = self._locator.locate(frame)
        self.lost = not found.likeness
        self.pose = self.pose if self.lost else found.pose
