"""Resizing to 64×64 and the cosine transform, as two thin matrix products."""

from functools import lru_cache

import numpy as np

from silentspeech.arrays import Doubles, Floats, Longs, Pixels

SIDE = 64
"""Regions are resized to SIDE × SIDE pixels."""

_CACHED_PIXELS = 1 << 16


@lru_cache(16)
def zigzag(count: int) -> tuple[Longs, Longs]:
    """The rows and columns of the first `count` coefficients in JPEG's order."""
    rows, columns = np.indices((SIDE, SIDE)).reshape(2, -1)
    diagonal = rows + columns
    order = np.lexsort((np.where(diagonal % 2, rows, columns), diagonal))[:count]
    return rows[order], columns[order]


def _resizing(length: int) -> Doubles:
    """(SIDE, length): averages over areas to shrink, interpolates linearly to enlarge."""
    step, pixels = length / SIDE, np.arange(length)
    starts = np.arange(SIDE)[:, None] * step
    if length >= SIDE:
        weights = (np.minimum(starts + step, pixels + 1) - np.maximum(starts, pixels)) / step
    else:
        weights = 1 - np.abs(np.clip(starts + step / 2 - 0.5, 0, length - 1) - pixels)
    return np.asarray(weights.clip(0))


@lru_cache(16)
def _cosines(length: int, orders: int) -> Floats:
    """(orders, length): resizing, then the lowest orders of the orthonormal DCT-II."""
    basis = np.sqrt(2 / SIDE) * np.cos(np.pi / SIDE * np.outer(np.arange(orders), np.arange(SIDE) + 0.5))
    basis[0] /= np.sqrt(2)
    return np.asarray(basis @ _resizing(length), np.float32)


def dct_coefficients(crops: Pixels, count: int) -> Floats:
    """(n, height, width) crops of any size as the (n, count) first coefficients of their 64×64 images."""
    frames, height, width = crops.shape
    rows, columns = zigzag(count)
    down, across = _cosines(height, int(rows.max()) + 1), _cosines(width, int(columns.max()) + 1)
    # A few frames at a time, so that their floating-point copy stays in the processor's cache.
    step = max(1, _CACHED_PIXELS // (height * width))
    reduced = np.empty((frames, len(down), width), np.float32)
    for first in range(0, frames, step):
        np.matmul(down, crops[first : first + step].astype(np.float32), out=reduced[first : first + step])
    return np.ascontiguousarray((reduced @ across.T)[:, rows, columns])
