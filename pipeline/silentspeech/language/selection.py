"""Choosing the sentences that cover most cross-word triphones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from silentspeech.arrays import Doubles, Longs
from silentspeech.formats.dictionary import Lexicon

PHONES_PER_SECOND = 11
SECONDS_PER_TAKE = 3
"""Beyond the speech: reading the prompt, starting, and coming to rest."""

_EXCHANGE_PASSES = 2


@dataclass(frozen=True)
class Curve:
    """After each sentence of a choice: the minutes spent and the share (0 to 1) of the triphones covered."""

    minutes: Doubles
    coverage: Doubles

    def minutes_for(self, coverage: float) -> float:
        """The minutes of recording after which the curve reaches `coverage`, as it must."""
        return float(self.minutes[np.searchsorted(self.coverage, coverage)])


class Candidates:
    """Sentences, given as their phones, with their distinct triphones. A sentence's edge is a context."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        lengths = np.array(list(map(len, sentences)))
        numbers = {phone: n for n, phone in enumerate(["", *sorted(set(chain.from_iterable(sentences)))])}
        row = np.fromiter(
            map(numbers.__getitem__, chain.from_iterable(("", *s) for s in sentences)), np.int64
        )
        codes = ((np.roll(row, 1) * len(numbers) + row) * len(numbers) + np.roll(row, -1))[row > 0]
        pairs = np.sort(codes * len(lengths) + np.repeat(np.arange(len(lengths)), lengths))
        codes, owners = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(lengths))
        first = np.diff(codes, prepend=-1) > 0
        triphones = np.sort(owners * len(codes) + np.cumsum(first) - 1) % len(codes)

        self.seconds: Doubles = lengths / PHONES_PER_SECOND + SECONDS_PER_TAKE
        """The estimated time that each sentence takes to record."""
        self.sizes: Longs = np.bincount(owners, minlength=len(lengths))
        self.triphones: list[Longs] = np.split(triphones, np.cumsum(self.sizes)[:-1])
        """The distinct triphones of each sentence."""
        self.sentences_with: list[Longs] = np.split(owners, np.flatnonzero(first)[1:])
        """The sentences that have each triphone."""

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]], lexicon: Lexicon) -> Self:
        """Sentences of words, each word in its first pronunciation."""
        return cls([[phone for word in words for phone in lexicon[word][0]] for words in sentences])

    def curve(self, order: Sequence[int]) -> Curve:
        """How coverage grows as these sentences are recorded in turn."""
        steps = np.repeat(np.arange(len(order)), self.sizes[order])
        first = np.full(len(self.sentences_with), len(order))
        np.minimum.at(first, np.concatenate([self.triphones[sentence] for sentence in order]), steps)
        covered = np.cumsum(np.bincount(first, minlength=len(order))[: len(order)])
        return Curve(np.cumsum(self.seconds[order]) / 60, covered / len(self.sentences_with))


def most_triphones(
    candidates: Candidates, count: int, seconds: float = np.inf, coverage: float = np.inf
) -> list[int]:
    """The paper's greedy: each time the sentence that adds most triphones, the first of equals.

    It stops at `count` sentences, when none fits into `seconds`, or once `coverage` is reached. When no
    triphone is left to add, it goes on to collect a second example of each, and so on.
    """
    choice = _Choice(candidates, count, seconds, np.ones(len(candidates.seconds)))
    choice.extend(coverage)
    if coverage > 1:
        choice.fill()
    return list(choice.chosen)


def least_time(candidates: Candidates, count: int, seconds: float = np.inf) -> list[int]:
    """As `most_triphones`, but by gain for each second; then sentences give way to ones that add more."""
    choice = _Choice(candidates, count, seconds, candidates.seconds)
    worth = choice.extend()
    for _ in range(_EXCHANGE_PASSES):
        choice.exchange(worth)
        choice.extend()
    choice.fill()
    return list(choice.chosen)


class _Choice:
    """Sentences chosen so far. The gain of every other is kept up to date, so a step costs one argmax."""

    def __init__(self, candidates: Candidates, count: int, seconds: float, costs: Doubles) -> None:
        self.chosen: dict[int, None] = {}
        self._candidates, self._count, self._seconds_left, self._costs = candidates, count, seconds, costs
        self._longest = candidates.seconds.max()
        self._lacking = np.ones(len(candidates.sentences_with), np.int64)  # examples of each triphone
        self._gains = candidates.sizes.astype(np.float64)

    def extend(self, coverage: float = np.inf) -> float:
        """Add sentences while there is room and gain; returns the last one's gain for its cost."""
        worth, covered = 0.0, 0.0
        while len(self.chosen) < self._count and covered / len(self._lacking) < coverage:
            values = self._affordable(self._gains / self._costs)
            best = int(values.argmax())
            if values[best] <= 0:
                break
            worth, covered = values[best], covered + self._gains[best]
            self._add(best)
        return worth

    def fill(self) -> None:
        """Use what room is left for further examples of the triphones that have fewest."""
        while len(self.chosen) < self._count and self._affordable(self._gains.copy()).max() >= 0:
            self._lacking += 1
            self._change(np.flatnonzero(self._lacking == 1), 1)
            self.extend()

    def exchange(self, worth: float) -> None:
        """Let each sentence give way to the best, at `worth` triphones a second. A redundant one goes."""
        prices = worth * self._costs
        for sentence in reversed(list(self.chosen)):
            triphones = self._candidates.triphones[sentence]
            alone = triphones[self._lacking[triphones] == 0]
            # One that is worth far more than its time is hardly ever beaten, and is costly to try.
            if len(alone) > 2 * prices[sentence]:
                continue
            self._seconds_left += self._candidates.seconds[sentence]
            self._lacking[triphones] += 1
            self._gains[sentence] = 0
            self._change(alone, 1)
            best = int(self._affordable(self._gains - prices).argmax()) if len(alone) else None
            if best != sentence:
                del self.chosen[sentence]
            if best is not None:
                self._add(best)

    def _affordable(self, values: Doubles) -> Doubles:
        if self._seconds_left < self._longest:
            values[self._candidates.seconds > self._seconds_left + 1e-6] = -np.inf
        return values

    def _add(self, sentence: int) -> None:
        triphones = self._candidates.triphones[sentence]
        self._lacking[triphones] -= 1
        self._change(triphones[self._lacking[triphones] == 0], -1)
        self._gains[sentence] = -np.inf
        self._seconds_left -= self._candidates.seconds[sentence]
        self.chosen[sentence] = None

    def _change(self, triphones: Longs, step: int) -> None:
        for triphone in triphones.tolist():
            self._gains[self._candidates.sentences_with[triphone]] += step
