"""A spoken word as the recogniser sees it."""

from collections.abc import Mapping
from dataclasses import dataclass

from silentspeech.arrays import Floats

MAX_FRAMES = 2000
"""Of one word: 33 seconds at 60 a second. DTW's time and memory grow with the square."""

Statics = Mapping[str, Floats]
"""By stream: (T, d) coefficients or coordinates, all on one clock."""


@dataclass(frozen=True, eq=False)
class Exemplar:
    """One take of a known word."""

    word: str
    list_name: str
    """The reading of the word list that it belongs to. Cross-validation leaves out whole lists."""
    statics: Statics
