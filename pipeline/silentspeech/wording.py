"""Counts and lists in messages."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """`1 sentence`, `1,200 sentences`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Sequence[str], shown: int = 5, separator: str = ", ") -> str:
    """The first `shown` of `names`, and how many more there are."""
    return separator.join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
