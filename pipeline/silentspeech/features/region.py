"""Proposing a region from where the images move."""

import cv2
import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Region
from silentspeech.features.crops import resize

_MAP_SIDE = 96
_MOVING = 0.15
"""A pixel moves if its variance stands this share of the way from the background's to the greatest."""
_MINOR = 0.25
"""A patch with less than this share of the main one's movement, such as a blinking eye, is left out."""
_MARGIN = 0.12
"""Added on each side, as a share of the moving part's size."""


def motion_map(frames: Pixels) -> Floats:
    """The variance in time of (n, H, W) frames, at a small size and blurred so that speckle counts little."""
    height, width = frames.shape[1:]
    small = resize(frames, (min(height, _MAP_SIDE), min(width, _MAP_SIDE))).astype(np.float32)
    return np.asarray(np.var([cv2.GaussianBlur(frame, (0, 0), 1) for frame in small], axis=0), np.float32)


def propose_region(motion: Floats, shape: tuple[int, ...]) -> Region:
    """The box around what moves, in a frame of `shape` (height, width); all of it if nothing stands out."""
    excess = cv2.GaussianBlur(motion, (0, 0), 2)
    excess = excess - np.quantile(excess, 0.25)
    if excess.max() < 0.25:
        return 0, 0, shape[1], shape[0]
    moving = excess > _MOVING * excess.max()
    patches = cv2.connectedComponents(moving.astype(np.uint8))[1]
    amounts = np.bincount(patches.ravel(), (excess * moving).ravel())
    spans = []
    for axis, found in enumerate(np.nonzero((amounts >= _MINOR * amounts.max())[patches])):
        low, high = np.array([found.min(), found.max() + 1]) * shape[axis] / motion.shape[axis]
        margin = _MARGIN * (high - low)
        spans.append((max(0, int(low - margin)), min(shape[axis], int(np.ceil(high + margin)))))
    (top, bottom), (left, right) = spans
    return left, top, right - left, bottom - top
