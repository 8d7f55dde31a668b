"""Derivatives in time, as HTK computes them."""

import numpy as np

from silentspeech.arrays import Floats

WINDOW = 2
"""Frames on each side that a derivative reads: HTK's DELTAWINDOW and ACCWINDOW."""


def derivative(values: Floats) -> Floats:
    """The slope of (T, d) `values` by regression over five frames; the first and last frames repeat."""
    padded = np.concatenate([values[:1], values[:1], values, values[-1:], values[-1:]])
    slope: Floats = padded[4:] - padded[:-4]
    slope += slope
    slope += padded[3:-1]
    slope -= padded[1:-3]
    slope *= np.float32(0.1)
    return slope


def add_derivatives(statics: Floats, order: int = 2) -> Floats:
    """(T, d) statics as (T, (1 + order) d): all statics, then deltas, then accelerations."""
    parts = [np.asarray(statics, np.float32)]
    for _ in range(order):
        parts.append(derivative(parts[-1]))
    return np.concatenate(parts, axis=1)
