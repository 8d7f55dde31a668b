"""Optical flow within a run of crops: how the parts of a mouth move, whatever the light."""

from functools import cache

import cv2
import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.features.crops import resize

FLOW_SIZE = (32, 48)
"""(height, width) at which crops are compared."""
CELLS = (8, 12)
"""(rows, columns) of the flow field."""

_BLACK = 12
"""Grey levels added before the logarithm, which would otherwise magnify the noise of dark pixels."""
_GRAIN, _SHADING, _CELL = 0.9, 6.0, 2.0
"""Standard deviations in pixels: of the blur against noise, of what counts as light, of a cell's window."""
_SMOOTHING_SECONDS = 0.04
_FLAT = 0.03
"""A cell whose squared gradient is below this shows too little texture, and its flow tends to zero."""
_SHIFT_STEPS = 3
_BORDER = 2
_BLOCK = 256
"""Frames at a time, so that memory does not grow with a recording."""


def normalise_light(crops: Pixels) -> Floats:
    """(T, h, w) crops as the logarithm less its blurred self, each at `FLOW_SIZE` with unit variance.

    Light multiplies the picture and varies slowly across it, so brightness, flicker and soft shadows cancel.
    """
    levels = np.log(_blur(resize(crops, FLOW_SIZE).astype(np.float32), _GRAIN) + np.float32(_BLACK))
    levels -= _blur(levels, _SHADING)
    return np.asarray(levels / np.sqrt(np.square(levels).mean(axis=(1, 2), keepdims=True) + 1e-4))


def flow_reach(rate: float) -> int:
    """Frames on each side that a row of `optical_flow` depends on, at `rate` frames a second."""
    return round(2 * _SMOOTHING_SECONDS * rate) + 1


def optical_flow(crops: Pixels, rate: float) -> Floats:
    """(T, h, w) crops -> (T, *CELLS, 2): each cell's speed to the right and down, in crop widths a second.

    It is Lucas and Kanade's flow from the frame before, without what the whole crop does: a nod, a shaking
    camera or a tracker's jitter. Beyond either end, the crops count as still.
    """
    flow, reach = np.empty((len(crops), *CELLS, 2), np.float32), flow_reach(rate)
    for start in range(0, len(crops), _BLOCK):
        first, stop = max(start - reach, 0), start + _BLOCK
        flow[start:stop] = _flow(crops[first : stop + reach], rate)[start - first : stop - first]
    return flow


def fold(flow: Floats) -> Floats:
    """(T, rows, columns, 2) -> (T, rows, columns / 2, 2): the part that both halves of a face share."""
    mirrored = flow[:, :, ::-1] * np.array([-1, 1], np.float32)
    return np.asarray((flow + mirrored)[:, :, : flow.shape[2] // 2] / 2)


def _flow(crops: Pixels, rate: float) -> Floats:
    images = normalise_light(crops)
    before, after = _aligned(np.concatenate([images[:1], images[:-1]]), images)
    # Smoothed before the products are taken, the noise of one frame cancels between its two differences.
    reach = flow_reach(rate) - 1
    weights = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / (_SMOOTHING_SECONDS * rate)))
    weights = (weights / weights.sum()).astype(np.float32)
    padding = (reach, reach), (0, 0), (0, 0)
    image, change = (
        np.lib.stride_tricks.sliding_window_view(padded, len(weights), axis=0) @ weights
        for padded in (np.pad((before + after) / 2, padding, "edge"), np.pad(before - after, padding))
    )
    down, right = np.gradient(image, axis=(1, 2))
    rows, columns = (_windows(side, cells, _CELL) for side, cells in zip(FLOW_SIZE, CELLS, strict=True))
    xx, xy, yy, xt, yt = (
        rows @ (a * b) @ columns.T
        for a, b in ((right, right), (right, down), (down, down), (right, change), (down, change))
    )
    flow = _solve(xx + _FLAT, xy, yy + _FLAT, xt, yt)
    return np.asarray((flow - flow.mean(axis=(1, 2), keepdims=True)) * (rate / FLOW_SIZE[1]), np.float32)


def _aligned(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Each pair of (T, h, w) images, both shifted halfway towards the other."""
    inner = np.s_[:, _BORDER:-_BORDER, _BORDER:-_BORDER]
    down, right = (np.gradient(before, axis=axis)[inner] for axis in (1, 2))
    shifts = np.zeros((len(before), 2), np.float32)
    for step in range(_SHIFT_STEPS):
        change = (before - (_shifted(after, shifts, cv2.INTER_LINEAR) if step else after))[inner]
        # Pixels that still differ much are the lips, and should not drag the face along.
        squares = np.square(change)
        weights = 1 / (1 + squares / (2 * squares.mean(axis=(1, 2), keepdims=True) + 1e-9))
        x, y = right * weights, down * weights
        xx, xy, yy, xt, yt = (
            np.einsum("tij,tij->t", a, b)
            for a, b in ((x, right), (x, down), (y, down), (x, change), (y, change))
        )
        shifts += _solve(xx + 1, xy, yy + 1, xt, yt)
    shifts /= 2
    return _shifted(before, -shifts, cv2.INTER_CUBIC), _shifted(after, shifts, cv2.INTER_CUBIC)


def _solve(xx: Floats, xy: Floats, yy: Floats, xt: Floats, yt: Floats) -> Floats:
    """(..., 2) shifts from the sums of products of the gradients x and y, and of the change t."""
    return np.asarray(np.stack([yy * xt - xy * yt, xx * yt - xy * xt], -1) / (xx * yy - xy * xy)[..., None])


def _shifted(images: Floats, shifts: Floats, interpolation: int) -> Floats:
    """Each image, read (x, y) pixels further on."""
    moved, matrix = np.empty_like(images), np.eye(2, 3)
    for image, shift, out in zip(images, shifts, moved, strict=True):
        matrix[:, 2] = shift
        flags = interpolation | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(image, matrix, FLOW_SIZE[::-1], out, flags, cv2.BORDER_REPLICATE)
    return moved


def _blur(images: Floats, deviation: float) -> Floats:
    rows, columns = (_windows(side, side, deviation) for side in FLOW_SIZE)
    return np.asarray(rows @ images @ columns.T)


@cache
def _windows(pixels: int, count: int, deviation: float) -> Floats:
    """(count, pixels): evenly spaced Gaussian windows, each of sum 1."""
    centres = (np.arange(count) + 0.5) * pixels / count - 0.5
    weights = np.exp(-0.5 * np.square((np.arange(pixels) - centres[:, None]) / deviation))
    weights[weights < 1e-6] = 0  # denormal numbers are slow
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
