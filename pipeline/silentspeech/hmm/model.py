"""The hidden Markov model of a speaker's phones, as arrays.

Every sentence is `sil (word sp)* sil`. The short pause `sp` can take no frames, and contexts pass
across it; silence is a context like any phone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.mixtures import Mixtures

PAUSES = ("sil", "sp")
SILENCE, SHORT_PAUSE = 0, 1
"""The places of `PAUSES` among a model's phones."""


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """Monophones and triphones alike: a unit is one physical HMM, which many contexts may share."""

    phones: tuple[str, ...]
    """`PAUSES`, then the phones as the user's lexicon spells them."""
    units: Ints
    """(left, centre, right) phone -> unit, or -1 where the model has none. Pauses ignore their contexts."""
    unit_states: Ints
    """(unit, position) -> state of `mixtures`, padded with -1."""
    unit_transitions: Ints
    """(unit,) -> index into `transitions`."""
    transitions: tuple[Doubles, ...]
    """Probabilities as HTK lays them out: (n + 2, n + 2), with the entry first and the exit last."""
    mixtures: Mixtures
    variance_floor: Floats
    """(dimensions,)"""
    cross_word: bool = True
    """False for word-internal triphones: every context beyond a word's edge is then `SILENCE`."""

    def state_phones(self) -> Ints:
        """(states,) the phone that each belongs to. The pauses count as one."""
        phones = np.zeros(self.mixtures.states + 1, np.int32)  # the last place takes the padding
        for phone in range(len(PAUSES), len(self.phones)):
            units = self.units[:, phone]
            phones[self.unit_states[units[units >= 0]]] = phone
        return phones[:-1]

    def can_say(self, phones: Sequence[int]) -> bool:
        """Whether each phone of a word has a unit, when the word is said alone."""
        padded = [SILENCE, *phones, SILENCE]
        return all(self.units[context] >= 0 for context in zip(padded, phones, padded[2:], strict=False))


@dataclass(frozen=True)
class TreeLimits:
    """Where the trees that tie states stop growing."""

    min_gain: float
    """The log likelihood that a split must gain, as in HHEd's `TB`."""
    min_frames: float
    """The least occupancy on each side of a split, as in HHEd's `RO`."""
    max_states: int
    """The most states of the model. If `min_gain` gives more, it is raised."""
