"""Choosing the language model's factor and the insertion penalty on development sentences.

Settings lie on a grid. A step along it multiplies the factor by √2; a step across it adds one factor to
the penalty. So the grid is the same at any scale of the acoustic scores. A word loop has one dimension:
a step multiplies the cost of a word by √2.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.engines.interface import Recogniser
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.hmm.utterance import Utterance
from silentspeech.search.hypothesis import Weights

Point = tuple[float, float]

_FACTOR, _LOOP_COST = 16.0, 100.0
"""Where the search starts, and what is used without development sentences."""
_FARTHEST = 16
"""Steps from the start: a ratio of 256 each way."""
_PENALTY_STEP = 1.5
"""In factors."""


@dataclass(frozen=True)
class Trial:
    """The errors on the development sentences under one setting."""

    weights: Weights
    counts: Counts


@dataclass(frozen=True)
class Tuning:
    """The setting chosen, and all that were tried, in order."""

    best: Weights
    trials: list[Trial]


def tune(
    recogniser: Recogniser,
    utterances: Sequence[Utterance],
    goal: Literal["errors", "balance"],
    loop: bool = False,
) -> Tuning:
    """Find the weights with the fewest errors, or good ones at which insertions and deletions balance.

    It takes about 20 trials, or 8 for a word `loop`, where only the penalty matters.
    """
    if not any(utterance.words for utterance in utterances):
        return Tuning(_weights((0, 0), loop), [])
    decode = recogniser.sweep(utterances)
    tried: dict[Point, Counts] = {}

    def counts(point: Point) -> Counts:
        if point not in tried:
            pairs = zip(utterances, decode(_weights(point, loop)), strict=True)
            tried[point] = sum((count_errors(said.words, heard.words) for said, heard in pairs), Counts())
        return tried[point]

    # Double or halve until the best setting so far has a clearly worse one on each side.
    low, high = -2, 2
    while True:
        errors = {step: counts((step, 0)).errors for step in sorted(range(low, high + 1, 2), key=abs)}
        fewest = min(errors.values())
        if (
            errors[high] <= fewest + (fewest**0.5) / 2
            and high < _FARTHEST
            and high - min(errors, key=errors.__getitem__) < 6
        ):
            high += 2
        elif (
            errors[low] <= fewest + (fewest**0.5) / 2
            and low > -_FARTHEST
            and min(errors, key=errors.__getitem__) - low < 6
        ):
            low -= 2
        else:
            break

    along, across = _smoothest(tried)
    for step, side in product((0, -1, 1), (0,) if loop else (0, -1, 1)):
        counts((along + step, across + side))
    best = _smoothest(tried)
    if best[1] and not loop:
        for step in (0, -1, 1):
            counts((best[0] + step, 2 * best[1]))
        best = _smoothest(tried)

    if goal == "balance":
        # Step the penalty until the surplus of insertions changes its sign, then halve the step.
        line, stride, point = [best], 1.0, best
        for _ in range(7):
            if not (surplus := _surplus(counts(point))) or stride < 0.25:
                break
            point = (
                (point[0] + stride * np.sign(surplus), 0)
                if loop
                else (point[0], point[1] - stride * np.sign(surplus))
            )
            line.append(point)
            if stride < 1 or _surplus(counts(point)) * surplus < 0:
                stride /= 2
        limit = counts(best).errors + 2 * counts(best).errors ** 0.5 + 1
        good = [point for point in line if counts(point).errors <= limit]
        best = min(good, key=lambda point: (abs(_surplus(tried[point])), tried[point].errors))
    return Tuning(
        _weights(best, loop), [Trial(_weights(point, loop), found) for point, found in tried.items()]
    )


def _weights(point: Point, loop: bool) -> Weights:
    scale = 2 ** (point[0] / 2)
    if loop:
        return Weights(1.0, _rounded(-_LOOP_COST * scale))
    return Weights(_rounded(_FACTOR * scale), _rounded(_FACTOR * scale * _PENALTY_STEP * point[1]))


def _rounded(value: float) -> float:
    return float(f"{value:.3g}") + 0.0


def _surplus(counts: Counts) -> int:
    return counts.insertions - counts.deletions


def _smoothest(tried: dict[Point, Counts]) -> Point:
    """The point with the fewest errors once each is averaged with its neighbours; of equals, the most central."""
    points = np.array(list(tried), float)
    errors: Doubles = np.array([counts.errors for counts in tried.values()], float)
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    nearness = np.exp(-distances / 1.5)
    smooth = nearness @ errors / nearness.sum(axis=1)
    return list(tried)[int(np.argmin(smooth + 1e-6 * (points**2).sum(axis=1)))]
