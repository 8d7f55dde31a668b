"""Finding where sentences begin and end in an endless run of statics."""

from typing import TYPE_CHECKING

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.experiment.movement import REST_QUANTILE, SPAN, Movement, speed

if TYPE_CHECKING:
    from silentspeech.features.frontend import Frontend

PAUSE = 0.8
"""Seconds of rest that end a sentence."""
MAX_SECONDS = 30.0
"""Of a sentence. A longer one is cut there."""

_ONSET, _ONSET_WINDOW = 0.2, 0.4
"""A sentence begins with this many seconds of movement within that many. A flicker or a jolt lasts 2 `SPAN`."""
_NOISE_SECONDS = 20.0


class Segmenter:
    """Holds the sentence under way, from its leading rest on, and at rest only what may come to lead one."""

    def __init__(self, movement: Movement, frontend: "Frontend") -> None:
        self._movement, self._rate = movement, frontend.rate
        self._columns = [frontend.columns[stream] for stream in movement.thresholds]
        self._thresholds = np.array(list(movement.thresholds.values()))
        self._rests = np.array([movement.rests[stream] for stream in movement.thresholds])
        self._speeds = np.zeros((0, len(self._columns)), np.float32)
        self._moving = np.zeros(0, bool)
        self.rows: Floats = np.zeros((0, max(part.stop for part in frontend.columns.values())), np.float32)
        self.begun = False
        """Whether a sentence is under way. Until it is taken, `rows` then only grows."""

    def push(self, rows: Floats) -> None:
        """Add (n, d) statics."""
        context = 2 * self._count(SPAN)
        self.rows = np.concatenate([self.rows, rows])
        recent = self.rows[-len(rows) - context :]
        # The first rows have too little before them to show a speed.
        speeds = np.stack([speed(recent[:, part], self._rate) for part in self._columns], axis=1)[context:]
        self._speeds = np.concatenate([self._speeds, speeds])[-self._count(_NOISE_SECONDS) :]
        moving = np.zeros(len(rows), bool)
        if len(speeds):
            # A camera that is noisier than in training, as in dim light, must not pass for movement.
            rank = int(REST_QUANTILE * len(self._speeds))
            noise = np.maximum(np.partition(self._speeds, rank, axis=0)[rank] - self._rests, 0)
            moving[-len(speeds) :] = (speeds > self._thresholds + 2 * noise).any(axis=1)
        self._moving = np.concatenate([self._moving, moving])
        if not self.begun:
            self._await_onset()

    def revise(self, rows: Floats) -> None:
        """Replace the sentence's rows by a new reading of the same frames, which may be a few rows off."""
        moving = self._moving[-len(rows) :]
        self.rows, self._moving = rows, np.pad(moving, (len(rows) - len(moving), 0))

    @property
    def rested(self) -> bool:
        """Whether the sentence has been followed by a pause."""
        return self.begun and self._rest() >= self._count(max(PAUSE, self._movement.tail))

    @property
    def full(self) -> bool:
        """Whether the sentence has reached the greatest length."""
        return len(self.rows) >= self._count(MAX_SECONDS)

    def take(self) -> Floats:
        """End the sentence, and return it with as much rest as the model is used to; no rows if none began."""
        if not self.begun:
            return self.rows[:0]
        end = len(self.rows) - self._rest()
        sentence = self.rows[: end + self._count(self._movement.tail)]
        self._drop(end)
        self.begun = False
        return sentence

    def interrupt(self) -> None:
        """Forget the rows: those that come next do not follow on from them."""
        self._drop(len(self.rows))
        self.begun = False

    def _await_onset(self) -> None:
        window = self._count(_ONSET_WINDOW)
        ahead = np.convolve(self._moving, np.ones(window, int))[window - 1 :]
        onsets = np.flatnonzero(self._moving & (ahead >= self._count(_ONSET)))
        self.begun = len(onsets) > 0
        earliest = int(onsets[0]) if self.begun else len(self.rows) - window
        self._drop(max(0, earliest - self._count(self._movement.lead)))

    def _rest(self) -> int:
        return int(self._moving[::-1].argmax())

    def _drop(self, count: int) -> None:
        self.rows, self._moving = self.rows[count:], self._moving[count:]

    def _count(self, seconds: float) -> int:
        return max(1, round(seconds * self._rate))
