"""Crops that look the same in any light."""

import cv2
import numpy as np

from silentspeech.arrays import Pixels

_FLOOR = 0.5
"""The share of a crop's mean that is added before the logarithm, which else magnifies dark pixels' noise."""
_CONTRAST = 110
"""Grey levels for a factor of e. Black to four times the mean then just fits into a byte."""
_DARKEST = 4
"""A crop with a lower mean level is black, and is not lifted further."""


def even_light(crops: Pixels) -> Pixels:
    """(n, h, w) crops as the logarithm of each level against its crop's mean, which becomes 128.

    Light multiplies a picture. So brightness and flicker cancel here, and a shadow that stays becomes an
    offset, which goes with the recording's mean.
    """
    means = np.maximum([cv2.mean(crop)[0] for crop in crops], _DARKEST, dtype=np.float32)
    ratios = (np.arange(256, dtype=np.float32) / means[:, None] + _FLOOR) / (1 + _FLOOR)
    tables = np.rint(128 + _CONTRAST * np.log(ratios)).clip(0, 255).astype(np.uint8)
    lit = np.empty(crops.shape, np.uint8)
    for crop, table, out in zip(crops, tables, lit, strict=True):
        cv2.LUT(crop, table, out)
    return lit
