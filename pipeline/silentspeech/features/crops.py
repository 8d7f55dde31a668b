"""Cutting a moved region out of frames, and resizing it."""

from collections.abc import Iterable

import cv2
import numpy as np

from silentspeech.arrays import Doubles, Pixels
from silentspeech.features.pose import Pose

# Recordings are already spread over the workers; OpenCV's own threads would only compete with them.
cv2.setNumThreads(1)


def warp(frames: Pixels, matrix: Doubles, size: tuple[int, int]) -> Pixels:
    """Crops of `size` (width, height), whose pixels `matrix` maps into the (n, H, W) frames. Edges repeat."""
    if frames.strides[1] < 0:  # OpenCV would copy each bottom-up bitmap
        frames, matrix = frames[:, ::-1], np.array([matrix[0], [0, 0, frames.shape[1] - 1] - matrix[1]])
    crops = np.empty((len(frames), size[1], size[0]), np.uint8)
    for frame, crop in zip(frames, crops, strict=True):
        cv2.warpAffine(
            frame, matrix, size, crop, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        )
    return crops


def shrink(frames: Pixels, factor: int) -> Pixels:
    """Means over squares of `factor`, a power of two; the remainder at the right and bottom is dropped."""
    if factor == 1:
        return frames
    height, width = frames.shape[1] // factor, frames.shape[2] // factor
    frames = frames[:, : height * factor, : width * factor]
    order = -1 if frames.strides[1] < 0 else 1  # OpenCV would copy each bottom-up bitmap
    # OpenCV halves an image several times faster than it shrinks it by any other factor.
    steps = [factor >> halvings for halvings in range(1, factor.bit_length() - 1)]
    stages = [np.empty((height * step, width * step), np.uint8) for step in steps]
    small = np.empty((len(frames), height, width), np.uint8)
    for frame, last in zip(frames[:, ::order], small, strict=True):
        for stage in (*stages, last):
            frame = cv2.resize(frame, stage.shape[::-1], stage, interpolation=cv2.INTER_AREA)
    return small[:, ::order]


def mean_image(frames: Iterable[Pixels]) -> Pixels:
    """The rounded mean of one or more (H, W) frames."""
    rest = iter(frames)
    total, count = next(rest).astype(np.float32), 1
    for frame in rest:
        cv2.accumulate(frame, total)
        count += 1
    total += count // 2
    total /= count
    return total.astype(np.uint8)


def undo(frames: Pixels, pose: Pose) -> Pixels:
    """(n, H, W) whole frames as they would be had they not moved by `pose`."""
    height, width = frames.shape[1:]
    return warp(frames, pose.matrix((0, 0, width, height), (height, width)), (width, height))


def resize(crops: Pixels, size: tuple[int, int]) -> Pixels:
    """(n, h, w) crops at `size` (height, width): averaged over areas to shrink, interpolated to enlarge."""
    if crops.shape[1:] == size:
        return crops
    while all(side % 2 == 0 and side >= 2 * new for side, new in zip(crops.shape[1:], size, strict=True)):
        crops = shrink(crops, 2)
    shrunk = min(size[1], crops.shape[2]), min(size[0], crops.shape[1])
    images = np.empty((len(crops), *size), np.uint8)
    for crop, image in zip(crops, images, strict=True):
        cv2.resize(cv2.resize(crop, shrunk, interpolation=cv2.INTER_AREA), size[::-1], image)
    return images
