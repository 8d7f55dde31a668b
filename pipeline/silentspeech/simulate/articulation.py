"""From gestures to movements, by Cohen and Massaro's dominance model of coarticulation."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.simulate.gestures import ARTICULATORS, REST, Gesture

_RANGES = np.array([0.5, 1.0, 1.0, 0.6, 0.8, 0.5, 0.6, 0.3])
"""How far each articulator usually moves; variation is drawn in proportion."""
_BLEND_SECONDS = 0.022
_PAUSE_CHANCE = 0.04


def seeded(seed: int, *names: object) -> np.random.Generator:
    """A generator that depends only on `seed` and `names`, never on what was drawn before or on a thread."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


@dataclass(frozen=True)
class Manner:
    """How one speaker articulates in one mode."""

    slowness: float
    mixing: Doubles
    """(articulators, articulators): takes a textbook departure from rest to the speaker's own."""
    posture: Doubles
    variability: float
    """Of the targets from one take to the next, as a share of each articulator's range."""

    @classmethod
    def draw(cls, seed: int, speaker: str, mode: str, variability: float) -> "Manner":
        """Silent speech is slower, smaller with the tongue, larger with the lips, shifted and less steady."""
        random = seeded(seed, "manner", speaker)
        count = len(ARTICULATORS)

        def coupling(spread: float) -> Doubles:
            departure: Doubles = random.normal(0, spread, (count, count)) * _RANGES / _RANGES[:, None]
            return departure + np.eye(count)

        slowness, mixing = random.uniform(0.9, 1.1), coupling(0.05)
        posture = random.normal(0, 0.08, count) * _RANGES
        if mode == "silent":
            slowness *= random.uniform(1.1, 1.25)
            mixing = mixing @ coupling(0.13) * [0.9, 0.75, 0.75, 0.7, 0.75, 1.15, 1.1, 1.0]
            posture = posture + random.normal(0, 0.2, count) * _RANGES
            variability *= 1.15
        return cls(slowness, mixing, posture, variability)


def articulate(
    words: Sequence[Sequence[Gesture]], manner: Manner, rate: float, random: np.random.Generator
) -> Floats:
    """(frames, articulators): one take of `words`, from rest to rest. A lone word is said with care."""
    care, rest = (1.7, 0.35) if len(words) == 1 else (1.0, 0.2)
    tempo = care * manner.slowness * random.lognormal(0, 0.07)
    timed = [(REST, rest * random.uniform(0.8, 1.4))]
    for index, word in enumerate(words):
        if index and random.random() < _PAUSE_CHANCE:
            timed.append((REST, random.uniform(0.1, 0.25)))
        timed += [(gesture, gesture.seconds * tempo * random.lognormal(0, 0.15)) for gesture in word]
    timed.append((REST, rest * random.uniform(0.8, 1.4)))

    seconds = np.array([length for _, length in timed])
    targets = np.array([gesture.targets for gesture, _ in timed]) - REST.targets
    steadiness = np.array([[0.25 if gesture is REST else 1.0] for gesture, _ in timed])
    targets += random.normal(0, manner.variability, targets.shape) * _RANGES * steadiness
    dominance = np.array([gesture.dominance for gesture, _ in timed])

    times = np.arange(round(seconds.sum() * rate))[:, None] / rate
    outside = np.abs(times - (np.cumsum(seconds) - seconds / 2)) - seconds / 2
    presence = np.exp(-np.logaddexp(0, outside / (_BLEND_SECONDS * care)))
    blend = presence @ (dominance * targets) / (presence @ dominance)
    return np.asarray(blend @ manner.mixing + manner.posture + REST.targets, np.float32)
