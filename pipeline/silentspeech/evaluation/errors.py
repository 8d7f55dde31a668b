"""Substitutions, deletions and insertions, counted as HResults counts them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from silentspeech.errors import InputError

Symbol = TypeVar("Symbol", bound=Hashable)

SUBSTITUTION, GAP = 10, 7
MAX_SYMBOLS = 20_000
"""In one sentence: the phones of half an hour of speech."""


@dataclass(frozen=True)
class Counts:
    """Errors against `n` reference symbols. They add up, so accuracy is pooled, never averaged."""

    n: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.n + other.n,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    @property
    def errors(self) -> int:
        """Of all three kinds."""
        return self.substitutions + self.deletions + self.insertions

    @property
    def accuracy(self) -> float:
        """In per cent; insertions can make it negative."""
        return 100 * (1 - self.errors / max(self.n, 1))


def edit_path(
    reference: Sequence[Symbol], hypothesis: Sequence[Symbol]
) -> list[tuple[Symbol | None, Symbol | None]]:
    """The cheapest pairing, in order. None stands opposite a deleted or inserted symbol."""
    if tuple(reference) == tuple(hypothesis):
        return [(symbol, symbol) for symbol in reference]
    if max(len(reference), len(hypothesis)) > MAX_SYMBOLS:
        raise InputError(f"A sentence is longer than the limit of {MAX_SYMBOLS} words or phones. Split it.")
    numbers = {symbol: number for number, symbol in enumerate(hypothesis)}
    heard = np.array([numbers[symbol] for symbol in hypothesis], np.int32)
    said = np.array([numbers.get(symbol, -1) for symbol in reference], np.int32)
    # Costs are kept less GAP × (i + j): gaps are then free, and a row is a running minimum.
    cost = np.zeros((len(reference) + 1, len(hypothesis) + 1), np.int32)
    steps = np.not_equal(said[:, None], heard, out=cost[1:, 1:])
    steps *= SUBSTITUTION
    steps -= 2 * GAP
    for row, diagonal, above in zip(steps, cost[:-1, :-1], cost[:-1, 1:], strict=True):
        row += diagonal
        np.minimum.accumulate(np.minimum(row, above), out=row)

    path: list[tuple[Symbol | None, Symbol | None]] = []
    i, j = len(reference), len(hypothesis)
    while i or j:
        step = SUBSTITUTION * (i > 0 and j > 0 and reference[i - 1] != hypothesis[j - 1]) - 2 * GAP
        if i and j and cost.item(i, j) == cost.item(i - 1, j - 1) + step:
            i, j = i - 1, j - 1
            path.append((reference[i], hypothesis[j]))
        elif i and cost.item(i, j) == cost.item(i - 1, j):
            i -= 1
            path.append((reference[i], None))
        else:
            j -= 1
            path.append((None, hypothesis[j]))
    return path[::-1]


def count_errors(reference: Sequence[Symbol], hypothesis: Sequence[Symbol]) -> Counts:
    """The errors of one sentence."""
    return path_errors(edit_path(reference, hypothesis))


def path_errors(path: Sequence[tuple[Symbol | None, Symbol | None]]) -> Counts:
    """The errors in an `edit_path`."""
    wrong = [(said, heard) for said, heard in path if said != heard]
    deletions = sum(heard is None for _, heard in wrong)
    insertions = sum(said is None for said, _ in wrong)
    return Counts(len(path) - insertions, len(wrong) - deletions - insertions, deletions, insertions)
