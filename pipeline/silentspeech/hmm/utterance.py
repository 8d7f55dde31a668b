"""A sentence as the engines see it, and where its words and phones lie."""

from dataclasses import dataclass
from pathlib import Path

from silentspeech.arrays import Ints


@dataclass(frozen=True, slots=True)
class Utterance:
    """Words, and an HTK parameter file of the frames exactly as the model is to see them."""

    id: str
    words: tuple[str, ...]
    features: Path
    frames: int


@dataclass(frozen=True, slots=True)
class Segment:
    """A word or phone over the frames `start:end`."""

    label: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Alignment:
    """The best path through a known sentence."""

    words: tuple[Segment, ...]
    """A segment for each word of the sentence, without the pauses."""
    phones: tuple[Segment, ...]
    """The phones, which cover every frame: pauses that take frames are among them."""
    states: Ints
    """(frames,) -> state of the model's mixtures."""
    log_likelihood: float
