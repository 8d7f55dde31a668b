"""Choosing the language model's factor and the insertion penalty on development sentences.

Settings lie on a grid. A step along it multiplies the factor by √2, and a step across it changes the
penalty in proportion to the factor, so the grid is the same at any scale of the acoustic scores. A word
loop's grid is a line, on which a step multiplies the penalty by √2.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import copysign, sqrt
from typing import Literal

import numpy as np

from silentspeech.engines.interface import FileDecoder
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.hmm.utterance import Utterance
from silentspeech.search.hypothesis import Weights

Point = tuple[float, float]
"""Steps along and across."""

_FACTOR, _LOOP_PENALTY = 32.0, -100.0
"""Where the grid starts, and what is used without development sentences."""
_PROJECTED_START = -3
"""Steps along, from there to where it starts for frames under a learnt projection."""
_PENALTY_STEP = 1.5
"""In factors."""
_FARTHEST = 20
"""Steps along: a ratio of a thousand each way."""
_FINEST = 0.25
"""The shortest step towards balance."""
_PLATEAU = 6
"""Steps past the best setting after which an even run of errors is given up."""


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
    errors: int = 0
    """Under `best`."""


def tune(
    decoder: FileDecoder,
    utterances: Sequence[Utterance],
    goal: Literal["errors", "balance"],
    loop: bool = False,
    projected: bool = False,
) -> Tuning:
    """Find the weights with the fewest errors, or good ones at which insertions and deletions balance.

    It takes about 15 trials, or 7 for a word `loop`, where only the penalty matters. `projected`
    frames have few values, and so call for lower weights.
    """
    weights = partial(_weights, loop=loop, start=_PROJECTED_START if projected else 0)
    if not any(utterance.words for utterance in utterances):
        return Tuning(weights((0, 0)), [])
    grid = _Grid(decoder, utterances, weights, loop)
    grid.bracket()
    best = grid.refine()
    if goal == "balance":
        best = grid.balance(best)
    trials = [Trial(weights(point), counts) for point, counts in grid.tried.items()]
    return Tuning(weights(best), trials, grid.tried[best].errors)


def confirm(decoder: FileDecoder, utterances: Sequence[Utterance], tuning: Tuning) -> Tuning:
    """Count the errors again by a full search, which is wider than a sweep's."""
    weights = tuning.best
    if not any(utterance.words for utterance in utterances):
        return tuning
    found = decoder.decode(utterances, weights)
    counts = sum((count_errors(a.words, b.words) for a, b in zip(utterances, found, strict=True)), Counts())
    trials = tuning.trials or [Trial(weights, counts)]
    return Tuning(weights, trials, counts.errors)


def best_order(errors: Mapping[int, int]) -> int:
    """The highest order with the fewest `errors`. The loop, order 0, must win by more than chance."""
    return min(errors, key=lambda order: (errors[order] + (order == 0) * sqrt(errors[order]), -order))


class _Grid:
    """The settings tried so far. Counts of errors are noisy: n of them differ by about √n by chance."""

    def __init__(
        self,
        decoder: FileDecoder,
        utterances: Sequence[Utterance],
        weights: Callable[[Point], Weights],
        loop: bool,
    ) -> None:
        self._weights = weights
        self._decode, self._utterances, self._loop = decoder.sweep(utterances), utterances, loop
        self.tried: dict[Point, Counts] = {}

    def counts(self, point: Point) -> Counts:
        if point not in self.tried:
            pairs = zip(self._utterances, self._decode(self._weights(point)), strict=True)
            self.tried[point] = sum(
                (count_errors(said.words, heard.words) for said, heard in pairs), Counts()
            )
        return self.tried[point]

    def bracket(self) -> None:
        """Double and halve until the best setting has a clearly worse one on each side."""
        steps = [0, -2, 2]
        while True:
            best = min(steps, key=lambda step: self.counts((step, 0)).errors)
            fewest = self.counts((best, 0))
            for edge in (max(steps), min(steps)):
                counts = self.counts((edge, 0))
                # Far from the right scale nearly every word is deleted, or words are inserted, at any step.
                lost = 2 * (counts.insertions if edge > 0 else counts.deletions) > counts.n
                close = counts.errors <= fewest.errors + sqrt(fewest.errors) / 2
                swamped = edge > 0 and 2 * counts.deletions > counts.n
                if close and not swamped and abs(edge) < _FARTHEST and (lost or abs(edge - best) < _PLATEAU):
                    steps.append(edge + (2 if edge > 0 else -2))
                    break
            else:
                return

    def refine(self) -> Point:
        """Try the best setting's neighbours, and go on across while that pays."""
        along, across = self._smoothest()
        for _ in range(3):
            for step, side in product((0, -1, 1), (0,) if self._loop else (0, -1, 1)):
                self.counts((along + step, across + side))
            best = self._smoothest()
            if best[1] == across:
                break
            across = best[1]
        return best

    def balance(self, best: Point) -> Point:
        """Move the penalty until insertions and deletions balance: in growing steps, which shrink once past.

        Chasing a difference that chance explains costs accuracy, so a clear one is needed to set out.
        """
        if not self._surplus(best, standard_errors=2):
            return best
        line, stride, passed = [best], _FINEST, False
        while stride >= _FINEST and len(line) < 12 and (surplus := self._surplus(line[-1])):
            (along, across), step = line[-1], copysign(stride, surplus)
            line.append((along + step, 0) if self._loop else (along, across - step))
            passed |= self._surplus(line[-1]) * surplus < 0
            stride *= 0.5 if passed else 2 if len(line) > 4 else 1
        limit = self.counts(best).errors + sqrt(self.counts(best).errors)
        good = [point for point in line if self.counts(point).errors <= limit]
        return min(good, key=lambda point: (abs(self._surplus(point)), self.counts(point).errors))

    def _surplus(self, point: Point, standard_errors: int = 1) -> int:
        """Insertions less deletions, or 0 if they lie within so many standard errors."""
        counts = self.counts(point)
        surplus = counts.insertions - counts.deletions
        return surplus if surplus**2 > standard_errors**2 * (counts.insertions + counts.deletions) else 0

    def _smoothest(self) -> Point:
        """The point with the fewest errors once each is averaged with its neighbours.

        A penalty, or another factor than the first, must gain a share of what chance would. Of equal points
        the nearest to the start wins.
        """
        points = np.array(list(self.tried), float)
        errors = np.array([counts.errors for counts in self.tried.values()], float)
        noise = sqrt(errors.min() + 1)
        nearness = np.exp(-((points[:, None] - points) ** 2 @ [0.5, 1.0]))
        smooth = nearness @ np.minimum(errors, errors.min() + 4 * noise) / nearness.sum(axis=1)
        handicap = points**2 @ [1e-6, 0.3 * noise] + 0.2 * noise * (points[:, 0] != 0)
        handicap += 0.1 * noise * np.maximum(abs(points[:, 0]) - 4, 0)  # one word must not lead far away
        return list(self.tried)[int(np.argmin(smooth + handicap))]


def _weights(point: Point, loop: bool, start: int) -> Weights:
    scale = 2 ** ((start + point[0]) / 2)
    if loop:
        return Weights(1.0, _rounded(_LOOP_PENALTY * scale))
    return Weights(_rounded(_FACTOR * scale), _rounded(_FACTOR * scale * _PENALTY_STEP * point[1]))


def _rounded(value: float) -> float:
    return float(f"{value:.3g}") + 0.0
