"""Where a word lies in its recording, and changing its length."""

from functools import lru_cache

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.features.projection import splice
from silentspeech.words.example import Statics

_SMOOTHING_SECONDS = 0.04
"""On each side of a frame."""
_DEPARTURE = 0.1
"""A frame has left the rest posture at this share of the greatest squared distance from it."""
_MARGIN_SECONDS = 0.25


def smooth(values: Floats, rate: float) -> Floats:
    """The moving average of (T, d) values over about 80 ms."""
    reach = round(_SMOOTHING_SECONDS * rate)
    return np.asarray(splice(values, reach).reshape(len(values), 2 * reach + 1, -1).mean(axis=1))


def moving_span(statics: Statics, rate: float) -> slice:
    """The frames from leaving the first posture to reaching the last; all of them if nothing moves."""
    departure = np.zeros((2, len(next(iter(statics.values())))))
    for values in statics.values():
        steady = smooth(values, rate)
        # In units of its own noise, a stream that stays still during this word counts for little.
        noise = np.square(values - steady).mean() + 1e-12
        departure += np.square(steady - steady[[0, -1], None]).mean(axis=2) / noise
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
