"""Finding where sentences begin and end in an endless run of features."""

import math

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import REST_QUANTILE, SPAN, Movement, speed
from silentspeech.features.streams import NO_FEATURES, Features

PAUSE = 0.8
"""Seconds of rest that end an enrolled phrase, or a movement without words."""
MAX_SECONDS = 30.0
"""Of a sentence. A longer one is cut there."""

_ONSET, _ONSET_WINDOW = 0.2, 0.4
"""Seconds of movement that begin a sentence, and within how many. A flicker or a jolt lasts 2 `SPAN`."""
_HESITATION = 0.6
"""Seconds of rest inside a sentence that are no part of speech."""
_CLOSING = 0.3
"""Seconds after a sentence's last movement in which no other begins: the mouth is still closing."""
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
        self._closing = 0
        """Rows still to come of `_CLOSING`."""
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
        speeds = _last(speeds, len(rows))
        # A mouth that returns jumps from its last picture, for as long as a speed looks back.
        hidden = ~self.rows.in_view[-len(recent) :]
        speeds[np.convolve(hidden, np.ones(context + 1))[len(recent) - len(rows) : len(recent)] > 0] = 0
        speeds[: self._closing], self._closing = 0, max(self._closing - len(rows), 0)
        self._speeds = np.concatenate([self._speeds, speeds])
        if not self.begun:
            span = self._span()
            self.begun = span is not None
            if len(self._history) >= self._count(_SETTLING):
                self._drop(self._lead_to(span[0] if span else len(self.rows) - self._count(_ONSET_WINDOW)))

    def revise(self, rows: Features) -> None:
        """Replace the sentence's rows by a new reading of the same frames, which may be a few rows off."""
        self.rows, self._speeds = rows, _last(self._speeds, len(rows))

    @property
    def rest(self) -> float:
        """Seconds since the sentence's last movement; infinite where it has turned out to be noise."""
        span = self._span()
        return math.inf if span is None else (len(self.rows) - span[1]) / self._rate

    @property
    def rested(self) -> bool:
        """Whether a `PAUSE` has followed, and the rest that the model is used to."""
        return self.rest >= max(PAUSE, self._movement.tail)

    @property
    def full(self) -> bool:
        """Whether the sentence has reached the greatest length."""
        return len(self.rows) >= self._count(MAX_SECONDS)

    def sentence(self) -> Features:
        """The rows so far, with no more rest than the model is used to; none if nothing moved.

        Hesitations are cut out: they would shift the mean, and a held shape would be taken for words.
        """
        if (span := self._span()) is None:
            return self.rows[:0]
        # What the tracker missed may have been speech, and stays as evidence.
        moves = span[0] + np.flatnonzero((self._moving() | ~self.rows.in_view)[slice(*span)])
        before = np.flatnonzero(np.diff(moves) >= self._count(_HESITATION))
        # The speed at a row tells of the `SPAN`s before it.
        starts = [self._lead_to(span[0]), *(moves[before + 1] - self._count(1.5 * SPAN))]
        ends = [*(moves[before] - self._count(SPAN / 2)), span[1] + self._count(self._movement.tail)]
        return Features.join([self.rows[start:end] for start, end in zip(starts, ends, strict=True)])

    def resumptions(self) -> list[Features]:
        """The `sentence` from each of its hesitations on, the longest first."""
        rows = self.sentence()
        return [rows[cut + 1 :] for cut in np.flatnonzero(np.diff(rows.times) > 1.5 / self._rate)]

    def mean(self, sentence: Features) -> Floats:
        """The mean that the statics of `sentence` would have once all the usual rest had followed."""
        statics, lacking = sentence.coefficients, max(self._movement.tail - self.rest, 0) * self._rate
        resting = statics[: self._count(SPAN)].mean(axis=0)
        return np.asarray((statics.sum(axis=0) + lacking * resting) / (len(statics) + lacking), np.float32)

    def take(self) -> Features:
        """End the `sentence`, and give it."""
        sentence, span, self.begun = self.sentence(), self._span(), False
        if span is not None:
            self._closing = max(self._count(_CLOSING) - (len(self.rows) - span[1]), 0)
            self._drop(span[1])
        return sentence

    def interrupt(self) -> None:
        """Forget the rows: those that come next do not follow on from them."""
        self._drop(len(self.rows))
        self.begun, self._closing = False, 0

    def _span(self) -> tuple[int, int] | None:
        """The row at which lasting movement sets in, and the one after the last that moves."""
        if not len(self._history) or not len(self.rows):
            return None
        moving = self._moving()
        window = self._count(_ONSET_WINDOW)
        ahead = np.convolve(moving, np.ones(window))[window - 1 :]
        onsets = np.flatnonzero(moving & (ahead >= self._count(_ONSET)))
        return (int(onsets[0]), int(np.flatnonzero(moving)[-1]) + 1) if len(onsets) else None

    def _moving(self) -> NDArray[np.bool_]:
        # A camera that is noisier than in training, as in dim light, must not pass for movement.
        rank = int(REST_QUANTILE * len(self._history))
        noise = np.maximum(np.partition(self._history, rank, axis=0)[rank] - self._rests, 0)
        return np.asarray((self._speeds > self._thresholds + 2 * noise).any(axis=1))

    def _lead_to(self, onset: int) -> int:
        return max(0, onset - self._count(self._movement.lead))

    def _drop(self, count: int) -> None:
        self.rows, self._speeds = self.rows[count:], self._speeds[count:]

    def _count(self, seconds: float) -> int:
        return max(1, round(seconds * self._rate))


def _last(speeds: Floats, count: int) -> Floats:
    """The last `count` rows, with zeros in front where there are fewer."""
    return np.concatenate([np.zeros((count, speeds.shape[1]), np.float32), speeds])[len(speeds) :]
