"""Finding where sentences begin and end in an endless run of features."""

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import REST_QUANTILE, SPAN, Movement, speed
from silentspeech.features.streams import NO_FEATURES, Features

PAUSE = 0.8
"""Seconds of rest that end a sentence."""
MAX_SECONDS = 30.0
"""Of a sentence. A longer one is cut there."""

_ONSET, _ONSET_WINDOW = 0.2, 0.4
"""Seconds of movement that begin a sentence, and within how many. A flicker or a jolt lasts 2 `SPAN`."""
_NOISE_SECONDS = 20.0
"""Over which the camera's noise is measured."""
_SETTLING = 3.0
"""Seconds from the start in which no row is dropped: until a rest is seen, speech can pass for noise."""


class Endpointer:
    """Holds the sentence under way, from its leading rest on, and at rest only what may come to lead one."""

    def __init__(self, movement: Movement, frontend: Frontend) -> None:
        self._movement, self._rate = movement, frontend.rate
        self._columns = [frontend.columns[stream] for stream in movement.thresholds]
        self._thresholds = np.array(list(movement.thresholds.values()))
        self._rests = np.array([movement.rests[stream] for stream in movement.thresholds])
        self._history = self._speeds = np.zeros((0, len(self._columns)), np.float32)
        self.rows = NO_FEATURES
        self.begun = False
        """Whether a sentence is under way. Until it is taken, `rows` then only grows."""

    def push(self, rows: Features) -> None:
        """Add the next rows."""
        context = 2 * self._count(SPAN)
        self.rows = Features.join([self.rows, rows])
        recent = self.rows.coefficients[-len(rows) - context :]
        # The first rows have too little before them to show a speed.
        speeds = np.stack([speed(recent[:, part], self._rate) for part in self._columns], axis=1)[context:]
        self._history = np.concatenate([self._history, speeds])[-self._count(_NOISE_SECONDS) :]
        self._speeds = np.concatenate([self._speeds, _last(speeds, len(rows))])
        if not self.begun:
            span = self._span()
            self.begun = span is not None
            if len(self._history) >= self._count(_SETTLING):
                self._drop(self._lead_to(span[0] if span else len(self.rows) - self._count(_ONSET_WINDOW)))

    def revise(self, rows: Features) -> None:
        """Replace the sentence's rows by a new reading of the same frames, which may be a few rows off."""
        self.rows, self._speeds = rows, _last(self._speeds, len(rows))

    @property
    def rested(self) -> bool:
        """Whether the sentence has been followed by a pause, or has turned out to be noise."""
        span = self._span()
        return span is None or len(self.rows) - span[1] >= self._count(max(PAUSE, self._movement.tail))

    @property
    def full(self) -> bool:
        """Whether the sentence has reached the greatest length."""
        return len(self.rows) >= self._count(MAX_SECONDS)

    def take(self) -> Features:
        """End the sentence: its rows, with the rest that the model is used to; none if nothing moved."""
        span, self.begun = self._span(), False
        if span is None:
            return self.rows[:0]
        sentence = self.rows[self._lead_to(span[0]) : span[1] + self._count(self._movement.tail)]
        self._drop(span[1])
        return sentence

    def interrupt(self) -> None:
        """Forget the rows: those that come next do not follow on from them."""
        self._drop(len(self.rows))
        self.begun = False

    def _span(self) -> tuple[int, int] | None:
        """The row at which lasting movement sets in, and the one after the last that moves."""
        if not len(self._history) or not len(self.rows):
            return None
        # A camera that is noisier than in training, as in dim light, must not pass for movement.
        rank = int(REST_QUANTILE * len(self._history))
        noise = np.maximum(np.partition(self._history, rank, axis=0)[rank] - self._rests, 0)
        moving = (self._speeds > self._thresholds + 2 * noise).any(axis=1)
        window = self._count(_ONSET_WINDOW)
        ahead = np.convolve(moving, np.ones(window))[window - 1 :]
        onsets = np.flatnonzero(moving & (ahead >= self._count(_ONSET)))
        return (int(onsets[0]), int(np.flatnonzero(moving)[-1]) + 1) if len(onsets) else None

    def _lead_to(self, onset: int) -> int:
        return max(0, onset - self._count(self._movement.lead))

    def _drop(self, count: int) -> None:
        self.rows, self._speeds = self.rows[count:], self._speeds[count:]

    def _count(self, seconds: float) -> int:
        return max(1, round(seconds * self._rate))


def _last(speeds: Floats, count: int) -> Floats:
    """The last `count` rows, with zeros in front where there are fewer."""
    return np.concatenate([np.zeros((count, speeds.shape[1]), np.float32), speeds])[len(speeds) :]
