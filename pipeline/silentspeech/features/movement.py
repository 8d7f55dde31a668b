"""Telling movement from rest, by the levels of the speaker's own training recordings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.features.frontend import Frontend
from silentspeech.kernels import kernel

SPAN = 0.08
"""Seconds. Averaging over half a syllable keeps articulation, and removes most speckle and sensor noise."""
REST_QUANTILE = 0.1
MARGINS = (0.3, 1.5)
"""The least and the most rest, in seconds, that is decoded on each side of a sentence."""


def speed(statics: Floats, rate: float) -> Floats:
    """(T, d) -> (T,): how far the mean of the last `SPAN` lies from that of the one before. Causal."""
    return _speed(np.require(statics, np.float32, ["C", "W"]), max(1, round(SPAN * rate)))


@kernel(fastmath={"reassoc"})
def _speed(statics: Floats, span: int) -> Floats:
    speeds, change = np.empty(len(statics), np.float32), np.zeros(statics.shape[1])
    for frame in range(len(statics)):
        new, middle, old = statics[frame], statics[max(frame - span, 0)], statics[max(frame - 2 * span, 0)]
        squares = 0.0
        for column in range(len(change)):
            change[column] += np.float64(new[column]) - 2.0 * middle[column] + old[column]
            squares += change[column] ** 2
        speeds[frame] = np.sqrt(squares) / span
    return speeds


@dataclass(frozen=True)
class Movement:
    """How a speaker moves, and how much rest the model is used to around a sentence."""

    thresholds: dict[str, float]
    """For each stream, the speed that parts rest from speech."""
    rests: dict[str, float]
    """For each stream, the speed at rest: mostly the sensor's noise."""
    lead: float
    tail: float
    """Seconds. A recording's mean depends on its share of rest, so live sentences are cut alike."""

    @classmethod
    def measure(cls, statics: Iterable[Floats], frontend: Frontend) -> Self:
        """From the `Frontend.statics` of some training recordings."""
        recordings = list(statics)
        thresholds, rests = {}, {}
        for stream, columns in frontend.columns.items():
            speeds = np.concatenate([speed(frames[:, columns], frontend.rate) for frames in recordings])
            rest, speech = np.quantile(speeds, [REST_QUANTILE, 0.8])
            thresholds[stream], rests[stream] = float(rest + 0.4 * (speech - rest)), float(rest)
        levels = cls(thresholds, rests, 0.0, 0.0)
        moving = [levels.moving(frames, frontend) for frames in recordings]
        margins = [(frames.argmax(), frames[::-1].argmax()) for frames in moving]
        lead, tail = np.clip(np.quantile(margins, 0.75, axis=0) / frontend.rate, *MARGINS)
        return cls(thresholds, rests, float(lead), float(tail))

    def speech_mean(self, statics: Floats, frontend: Frontend) -> Floats:
        """For CMN: the mean of (T, d) statics, with only the usual rest around each movement."""
        reach = np.ones(round((self.lead + self.tail) * frontend.rate) | 1)
        near = np.convolve(self.moving(statics, frontend), reach)[len(reach) // 2 :][: len(statics)] > 0
        return np.asarray((statics[near] if near.any() else statics).mean(axis=0), np.float32)

    def moving(self, statics: Floats, frontend: Frontend) -> NDArray[np.bool_]:
        """(T, d) -> (T,): whether any stream moves."""
        above = [
            speed(statics[:, frontend.columns[stream]], frontend.rate) > threshold
            for stream, threshold in self.thresholds.items()
        ]
        return np.asarray(np.any(above, axis=0))
