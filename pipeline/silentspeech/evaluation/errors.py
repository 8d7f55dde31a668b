"""Substitutions, deletions and insertions, counted as HResults counts them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from silentspeech.arrays import Ints
from silentspeech.errors import InputError
from silentspeech.language.non_speech import without_non_speech

Symbol = TypeVar("Symbol", bound=Hashable)

SUBSTITUTION, GAP = 10, 7
MAX_SYMBOLS = 20_000
"""The most words or phones in one sentence: the phones of half an hour of speech."""

_BLOCK_CELLS = 1 << 20  # of the cost matrix that are held at once
_CHECKPOINTS = 32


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
        """Substitutions, deletions and insertions together."""
        return self.substitutions + self.deletions + self.insertions

    @property
    def accuracy(self) -> float:
        """Accuracy in per cent; insertions can make it negative."""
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
    reference_ids = np.array([numbers.get(symbol, -1) for symbol in reference], np.int32)
    hypothesis_ids = np.array([numbers[symbol] for symbol in hypothesis], np.int32)
    moves: list[tuple[bool, bool]] = []
    column = _backtrace(np.zeros(len(hypothesis) + 1, np.int32), reference_ids, hypothesis_ids, moves)
    moves += [(False, True)] * column
    references, hypotheses = iter(reference), iter(hypothesis)
    return [
        (next(references) if down else None, next(hypotheses) if across else None)
        for down, across in reversed(moves)
    ]


def _costs(first_row: Ints, reference: Ints, hypothesis: Ints) -> Ints:
    """The cost matrix from `first_row` down: (len(reference) + 1, len(hypothesis) + 1)."""
    # Costs are kept less GAP × (i + j): gaps are then free, and a row is a running minimum.
    cost = np.zeros((len(reference) + 1, len(hypothesis) + 1), np.int32)
    cost[0] = first_row
    steps = np.not_equal(reference[:, None], hypothesis, out=cost[1:, 1:])
    steps *= SUBSTITUTION
    steps -= 2 * GAP
    for row, diagonal, above in zip(steps, cost[:-1, :-1], cost[:-1, 1:], strict=True):
        row += diagonal
        np.minimum.accumulate(np.minimum(row, above), out=row)
    return cost


def _backtrace(first_row: Ints, reference: Ints, hypothesis: Ints, moves: list[tuple[bool, bool]]) -> int:
    """Trace the cheapest path from the last cell up to `first_row`, and return the column that it reaches.

    `moves` gains, last first, whether each step takes a reference symbol and a hypothesis symbol. Of a large
    matrix only some rows are kept, and those between are computed again, so that ties fall the same way.
    """
    i, j = len(reference), len(hypothesis)
    block = _BLOCK_CELLS // (j + 1)
    if i > block:
        parts, checkpoints = np.array_split(reference, min(_CHECKPOINTS, i // block + 1)), [first_row]
        for part in parts[:-1]:
            row = checkpoints[-1]
            for start in range(0, len(part), block):
                row = _costs(row, part[start : start + block], hypothesis)[-1].copy()
            checkpoints.append(row)
        for part, row in zip(reversed(parts), reversed(checkpoints), strict=True):
            j = _backtrace(row[: j + 1], part, hypothesis[:j], moves)
        return j

    cost = _costs(first_row, reference, hypothesis).item
    while i:
        step = SUBSTITUTION * (j > 0 and reference.item(i - 1) != hypothesis.item(j - 1)) - 2 * GAP
        paired = j > 0 and cost(i, j) == cost(i - 1, j - 1) + step
        deleted = not paired and cost(i, j) == cost(i - 1, j)
        down, across = paired or deleted, not deleted
        moves.append((down, across))
        i, j = i - down, j - across
    return j


def count_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> Counts:
    """The word errors of one sentence. Non-speech tags such as `[cough]` count on neither side."""
    return path_errors(edit_path(without_non_speech(reference), without_non_speech(hypothesis)))


def path_errors(path: Sequence[tuple[Symbol | None, Symbol | None]]) -> Counts:
    """The errors in an `edit_path`."""
    wrong = [(reference, hypothesis) for reference, hypothesis in path if reference != hypothesis]
    deletions = sum(hypothesis is None for _, hypothesis in wrong)
    insertions = sum(reference is None for reference, _ in wrong)
    return Counts(len(path) - insertions, len(wrong) - deletions - insertions, deletions, insertions)
