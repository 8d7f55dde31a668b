"""Where a word lies in its recording, and changing its length."""

from functools import lru_cache

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.words.exemplar import Statics

_SMOOTHING_SECONDS = 0.04
"""On each side of a frame."""
_DEPARTURE = 0.1
"""A frame has left the rest posture at this share of the greatest squared distance from it."""
_MARGIN_SECONDS = 0.25


def smooth(values: Floats, rate: float) -> Floats:
    """The moving average of (T, d) values over about 80 ms."""
    reach = round(_SMOOTHING_SECONDS * rate)
    neighbours = np.arange(-reach, reach + 1)[:, None] + np.arange(len(values))
    return np.asarray(values.take(neighbours, axis=0, mode="clip").sum(axis=0) / len(neighbours))


def moving_span(statics: Statics, rate: float) -> slice:
    """The frames from leaving the first posture to reaching the last; all of them if nothing moves."""
    departure = np.zeros((2, len(next(iter(statics.values())))))
    for values in statics.values():
        steady = smooth(values, rate)
        # In units of its own noise, a stream that stays still during this word counts for little.
        noise, moved = values - steady, steady - steady[[0, -1], None]
        departure += np.einsum("etd,etd->et", moved, moved) / (np.vdot(noise, noise) + 1e-12)
    away = departure >= _DEPARTURE * departure.max(axis=1, keepdims=True)
    start, stop = int(away[0].argmax()), away.shape[1] - int(away[1, ::-1].argmax())
    return slice(start, stop) if start < stop else slice(0, away.shape[1])


def trim(statics: Statics, rate: float) -> Statics:
    """Without the rest before and after the word, but for a margin."""
    span, margin = moving_span(statics, rate), round(_MARGIN_SECONDS * rate)
    return {name: x[max(span.start - margin, 0) : span.stop + margin] for name, x in statics.items()}


def stretch(values: Floats, length: int) -> Floats:
    """(T, d) values as (length, d): interpolated, or averaged where frames would be skipped."""
    return np.asarray(_stretching(len(values), length) @ values)


@lru_cache(maxsize=128)
def _stretching(frames: int, length: int) -> Floats:
    apart = np.abs(np.linspace(0, frames - 1, length)[:, None] - np.arange(frames))
    weights = np.maximum(1 - apart / max(1, frames / length / 2), 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
