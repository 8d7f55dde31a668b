"""How articulation differs between modes: the duration, extent and speed of each word's movement."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.words.exemplar import Statics
from silentspeech.words.jackknife import VOCALIZED, Sitting
from silentspeech.words.takes import Encoder
from silentspeech.words.timing import moving_span, smooth

Z_95 = 1.96


@dataclass(frozen=True)
class WordMovement:
    """The mean over one speaker's takes of a word in one mode."""

    speaker: str
    system: str
    word: str
    mode: str
    measures: dict[str, float]
    """See `measure`."""


@dataclass(frozen=True)
class Ratio:
    """A measure in `mode` over the same in vocalized speech: the geometric mean over words."""

    speaker: str
    system: str
    mode: str
    measure: str
    words: int
    ratio: float
    ci95: tuple[float, float] | None


def measure(statics: Statics, rate: float) -> dict[str, float]:
    """`duration` in seconds, then `STREAM extent` and `STREAM speed`, in the statics' unit and that a second.

    The extent is the greatest distance from the first posture; the speed is the path's length over time.
    """
    span = moving_span(statics, rate)
    duration = (span.stop - span.start) / rate
    found = {"duration": duration}
    for stream, values in statics.items():
        steady = smooth(values, rate)
        found[f"{stream} extent"] = float(np.linalg.norm(steady - steady[0], axis=1).max())
        found[f"{stream} speed"] = float(
            np.linalg.norm(np.diff(steady[span], axis=0), axis=1).sum() / duration
        )
    return found


def word_movements(sitting: Sitting) -> list[WordMovement]:
    """For each word and mode; none for a single mode. The eigenimages are of all modes, to favour none."""
    if len({take.mode for take in sitting.takes}) < 2:
        return []
    encode = Encoder(sitting.takes, sitting.features, sitting.seed)
    measured: defaultdict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
    for take in sitting.takes:
        measured[take.word, take.mode].append(
            measure(encode(take, flows=False).statics, sitting.features.rate)
        )
    return [
        WordMovement(
            sitting.speaker, sitting.system, *key, {n: float(np.mean([m[n] for m in own])) for n in own[0]}
        )
        for key, own in measured.items()
    ]


def paired(movements: Sequence[WordMovement]) -> list[tuple[WordMovement, WordMovement]]:
    """Each word in another mode, after the same speaker's vocalized one."""
    aloud = {(m.speaker, m.system, m.word): m for m in movements if m.mode == VOCALIZED}
    others = [m for m in movements if m.mode != VOCALIZED]
    return [(aloud[key], m) for m in others if (key := (m.speaker, m.system, m.word)) in aloud]


def ratios(movements: Sequence[WordMovement]) -> list[Ratio]:
    """For each speaker, system, mode and measure."""
    logarithms: defaultdict[tuple[str, str, str, str], list[float]] = defaultdict(list)
    for aloud, other in paired(movements):
        for name, value in other.measures.items():
            if value and aloud.measures[name]:
                key = other.speaker, other.system, other.mode, name
                logarithms[key].append(np.log(value / aloud.measures[name]))
    found = []
    for key, values in logarithms.items():
        mean, margin = float(np.mean(values)), margin_of(values)
        interval = None if margin is None else (float(np.exp(mean - margin)), float(np.exp(mean + margin)))
        found.append(Ratio(*key, len(values), float(np.exp(mean)), interval))
    return found


def margin_of(values: Sequence[float]) -> float | None:
    """Half the width of the 95% interval of the mean, 1.96 σ / √n; None for a single value."""
    return float(Z_95 * np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
