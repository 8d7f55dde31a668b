"""Proposing a region from where the images move."""

import cv2
import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Region
from silentspeech.features.crops import resize
from silentspeech.features.pose import box_around

CROP_WIDTH = 128
"""Pixels. A frame no wider, in which no face is found, has been cut to the mouth already."""

_MAP_SIDE = 96
_ACTIVE = 0.1
"""Rest at either end, with less than this share of the strong changes, is left out."""
_SUSTAINED = 0.7
"""The quantile over time that counts: lips keep moving, while a blink or a flashing marker is brief."""
_MOVING = {"tongue": 0.1, "lips": 0.2}
"""A pixel moves if its change stands this share of the way from the background's to the greatest."""
_MINOR = {"tongue": 0.02, "lips": 0.25}
"""A patch with less than this share of the main one's movement is left out: eyes, but not a tongue's tip."""
_FLATTEST = 0.6
"""The least height of a region, as a share of its width: an upper lip moves little."""
_SPAN = {"tongue": 1.4, "lips": 2.25}
"""The region's size over the moving part's. Cheeks and chin help, and a tight box suffers from any shift."""
_NEAR = 0.12
"""The share of the frame within which movement belongs to a given point."""
_BLUR = 2.0
_SPREAD = 3.8 * _BLUR
"""Pixels of the map by which blurring widens a patch."""


def at_map_size(frames: Pixels) -> Pixels:
    """(n, H, W) frames as small as `motion_map` takes them."""
    height, width = frames.shape[1:]
    return resize(frames, (min(height, _MAP_SIDE), min(width, _MAP_SIDE)))


def motion_map(frames: Pixels) -> Floats:
    """How much (n, H, W) frames change from one to the next, in squared grey levels, at a small size."""
    small = at_map_size(frames).astype(np.float32)
    small = np.array([cv2.GaussianBlur(frame, (0, 0), 1) for frame in small])  # against speckle
    if len(small) < 2:
        return np.zeros(small.shape[1:], np.float32)
    changes = np.diff(small, axis=0) ** 2
    totals = changes.sum(axis=(1, 2))
    active = np.flatnonzero(totals >= _ACTIVE * np.quantile(totals, 0.9))
    change = np.quantile(changes[active[0] : active[-1] + 1], _SUSTAINED, axis=0)
    # A sharp edge, such as the hairline, changes much when the head sways a little.
    mean = small.mean(axis=0)
    edges = cv2.GaussianBlur(cv2.Sobel(mean, -1, 1, 0) ** 2 + cv2.Sobel(mean, -1, 0, 1) ** 2, (0, 0), 1)
    return np.asarray(change / (1 + edges / (edges.mean() + 1e-6)), np.float32)


def region_around(point: tuple[int, int], shape: tuple[int, ...]) -> Region:
    """A box around a point (x, y) on the mouth, where no movement tells its size: that of a near face's."""
    width = 0.4 * min(shape)
    return box_around(complex(*point), width, 0.75 * width, shape)


def propose_region(
    motion: Floats, shape: tuple[int, ...], stream: str, point: tuple[int, int] | None = None
) -> Region:
    """The box around what moves, in a frame of `shape` (height, width); all of it if nothing stands out.

    With a `point` (x, y), only what moves near that counts.
    """
    excess = cv2.GaussianBlur(motion, (0, 0), _BLUR)
    background = float(np.quantile(excess, 0.25))
    excess = excess - background
    if point:
        rows, columns = np.ogrid[: motion.shape[0], : motion.shape[1]]
        x, y = np.multiply(point, motion.shape[::-1]) / shape[::-1]
        away = ((columns - x) / motion.shape[1]) ** 2 + ((rows - y) / motion.shape[0]) ** 2
        excess = excess * np.exp(-away / (2 * _NEAR**2))
    if excess.max() < max(0.25, 2 * background):
        return region_around(point, shape) if point else (0, 0, shape[1], shape[0])
    moving = excess > _MOVING[stream] * excess.max()
    patches = cv2.connectedComponents(moving.astype(np.uint8))[1]
    amounts = np.bincount(patches.ravel(), (excess * moving).ravel())
    found = np.argwhere((amounts >= _MINOR[stream] * amounts.max())[patches])
    low, high, zoom = found.min(axis=0), found.max(axis=0) + 1, np.divide(shape, motion.shape)
    middle = zoom * (low + high) / 2
    half = zoom * _SPAN[stream] * np.maximum(high - low - _SPREAD, _SPREAD) / 2
    half[0] = max(half[0], _FLATTEST * half[1])
    top, left = np.floor(middle - half).clip(0).astype(int).tolist()
    bottom, right = np.minimum(np.ceil(middle + half), shape).astype(int).tolist()
    on_middle = left <= shape[1] / 2 <= right and top <= shape[0] / 2 <= bottom
    if stream == "lips" and shape[1] <= CROP_WIDTH and not (point or on_middle):
        return 0, 0, shape[1], shape[0]  # what moves most is an edge in a crop that jitters
    return left, top, right - left, bottom - top
