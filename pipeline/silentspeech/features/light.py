"""Crops that look the same in any light."""

from functools import lru_cache

import numpy as np

from silentspeech.arrays import Floats, Pixels

_FLOOR = 0.1
"""The share of a crop's mean that is added before the logarithm, which else magnifies dark pixels' noise."""
_CONTRAST = 80
"""Grey levels for a factor of e."""
_DARKEST = 4
"""A crop with a lower mean level is black, and is not lifted further."""
_CACHED_PIXELS = 1 << 16


def even_light(crops: Pixels) -> Pixels:
    """(n, h, w) crops as their logarithm less the plane that fits it best, around the level 128.

    Light multiplies a picture. So brightness, flicker and light that comes to fall from another side cancel
    here, and a sharper shadow that stays becomes an offset, which goes with the recording's mean.
    """
    count, height, width = crops.shape
    planes, lit = _planes(height, width), np.empty((count, height * width), np.uint8)
    step = max(1, _CACHED_PIXELS // (height * width))
    for first in range(0, count, step):
        levels = crops[first : first + step].astype(np.float32).reshape(-1, height * width)
        levels += _FLOOR * np.maximum(levels.mean(axis=1, keepdims=True), _DARKEST)
        np.log(levels, out=levels)
        levels -= (levels @ planes.T) @ planes
        levels *= _CONTRAST
        levels += 128.5
        lit[first : first + step] = levels.clip(0, 255, out=levels)
    return lit.reshape(crops.shape)


@lru_cache(8)
def _planes(height: int, width: int) -> Floats:
    """(3, height × width) orthonormal images: a constant and the two slopes."""
    rows, columns = np.indices((height, width)).reshape(2, -1)
    planes = np.array([np.ones(len(rows)), rows - rows.mean(), columns - columns.mean()])
    return np.asarray(planes / np.maximum(np.linalg.norm(planes, axis=1, keepdims=True), 1e-9), np.float32)
