"""Cutting a moved region out of frames, and resizing it."""

from collections.abc import Iterable

import cv2
import numpy as np

from silentspeech.arrays import Doubles, Pixels
from silentspeech.features.pose import Pose, affine

# Recordings are already spread over the workers; OpenCV's own threads would only compete with them.
cv2.setNumThreads(1)

_COARSEST = 1.25
"""Halving may leave pixels this many times as large as those that are asked for."""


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


def sample(image: Pixels, factor: complex, corner: complex, shape: tuple[int, int]) -> Pixels:
    """A (height, width) image whose pixel z = x + iy lies at `corner` + `factor` z in `image`. Edges repeat.

    Only the part that is needed is read, and that is first halved until little is left to alias.
    """
    step = 1 << max(0, int(min(_COARSEST * abs(factor), *image.shape)).bit_length() - 1)
    corners = [corner + factor * complex(x, y) for x in (-1, shape[1]) for y in (-1, shape[0])]

    def span(values: list[float], length: int) -> slice:
        """On one grid, so that the squares that are averaged do not flicker as the place moves."""
        first = min(max(int(min(values)) // step - 1, 0), length // step - 1)
        return slice(first * step, min(max(int(max(values)) // step + 2, first + 1), length // step) * step)

    rows = span([z.imag for z in corners], image.shape[0])
    columns = span([z.real for z in corners], image.shape[1])
    origin = complex(columns.start, rows.start) + (step - 1) * (0.5 + 0.5j)
    small = _shrink_as_stored(image[rows, columns], step)
    return np.asarray(warp(small[None], affine(factor / step, (corner - origin) / step), shape[::-1])[0])


def _shrink_as_stored(image: Pixels, factor: int) -> Pixels:
    """Shrink a phone's turned or mirrored frame in the order of its memory: OpenCV would copy it."""
    if abs(image.strides[0]) < abs(image.strides[1]):
        return _shrink_as_stored(image.T, factor).T
    order = -1 if image.strides[1] < 0 else 1
    return shrink(image[None, :, ::order], factor)[0, :, ::order]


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
