"""What the networks are told of a sentence: its phones, and where each frame lies among their states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.hmm.building import STATES

Spelling = tuple[int, ...]
"""A word as places among the voice's phones."""
PAUSE: Spelling = (0,)
POSITIONS = 4
"""Values for a phone: whether it starts a word, whether it ends one, and its nearness to each pause."""
PROGRESS = 6
"""Values for a frame: how far through its state it is, the state's length, and its nearness to each end of
the state, on two scales."""

_PAUSE_EDGE = 10
"""Frames of a pause's first and last state, in which sound dies away or is prepared."""


@dataclass(frozen=True, eq=False)
class PhoneSequence:
    """A sentence that starts and ends with a pause. Each phone has `STATES` states.

    Its timing is an array of `boundaries`: the start of each state and the end of the last, in frames.
    """

    phones: Longs
    """(phones,)"""
    positions: Floats
    """(phones, POSITIONS)"""
    word_starts: Longs
    """(words + 1,) the first state of each word or pause, and then the number of states."""

    @classmethod
    def of(cls, words: Sequence[Spelling]) -> Self:
        """From words and pauses."""
        phones, starts = np.concatenate(words), np.cumsum([0, *map(len, words)])
        places, pauses = np.arange(len(phones)), np.flatnonzero(phones == PAUSE[0])
        since = places - pauses[np.searchsorted(pauses, places, "right") - 1]
        until = pauses[np.searchsorted(pauses, places)] - places
        positions = (
            np.isin(places, starts),
            np.isin(places + 1, starts),
            np.exp(-since / 8),
            np.exp(-until / 8),
        )
        return cls(phones, np.column_stack(positions).astype(np.float32), STATES * starts)

    @property
    def states(self) -> Longs:
        """(states,) places among all states of the voice's phones."""
        return (STATES * self.phones[:, None] + np.arange(STATES)).ravel()

    @property
    def spoken(self) -> NDArray[np.bool_]:
        """(states,) which are not those of a pause."""
        return np.repeat(self.phones != PAUSE[0], STATES)

    def with_even_pauses(self, boundaries: Doubles) -> Doubles:
        """`boundaries` with every pause divided into states in the same way, whatever noise it held."""
        first = STATES * np.flatnonzero(self.phones == PAUSE[0])
        start, end, even = boundaries[first], boundaries[first + STATES], boundaries.copy()
        edge = np.minimum(_PAUSE_EDGE, (end - start) / STATES)
        even[first + 1], even[first + 2] = start + edge, end - edge
        return even


def centres(start: int, stop: int) -> Doubles:
    """The times of these frames, in frames."""
    return np.arange(start + 0.5, stop, dtype=np.float64)


def state_at(boundaries: Doubles, times: Doubles) -> Longs:
    """(times,) places among the sentence's states."""
    return (np.searchsorted(boundaries, times, "right") - 1).clip(0, len(boundaries) - 2)


def progress_at(boundaries: Doubles, times: Doubles) -> Floats:
    """(times, PROGRESS)"""
    states = state_at(boundaries, times)
    length = np.diff(boundaries)[states]
    since = (times - boundaries[states]).clip(0, length)
    nearness = [np.exp(-frames / scale) for scale in (4, 30) for frames in (since, length - since)]
    values = 2 * since / length - 1, np.log(length.clip(1, 30)) - 1, *nearness
    return 2 * np.column_stack(values).astype(np.float32)
