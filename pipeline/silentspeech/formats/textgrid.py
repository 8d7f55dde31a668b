"""Praat's TextGrid in its text forms: long, short and chronological.

To Praat each is a series of strings and free-standing numbers, and all else is comment. praatio's reader
goes by the comments, and refuses negative times and exponents, and takes a file that is cut short for whole.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from silentspeech.errors import InputError

Interval = tuple[float, float, str]
"""Start and end in seconds, and the label."""

_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|!.*|\[[^\]\n]{0,20}\]|([-+.\d][^\s"!]*)|[^\s"!=\[]+')


class TextGrid(NamedTuple):
    """Its span in seconds, and each tier's name and labelled intervals. A point takes no time."""

    start: float
    end: float
    tiers: list[tuple[str, list[Interval]]]


def parse_textgrid(text: str, place: str) -> TextGrid:
    """`place` names the text in errors."""
    tokens = (found for found in _TOKEN.finditer(text) if found.lastindex)
    try:
        return _parse(tokens, absent="<absent>" in text.partition('Tier"')[0])
    except (StopIteration, ValueError, TypeError, AttributeError, LookupError) as error:
        raise InputError(
            f"{place} is a TextGrid whose tiers cannot be read: it is cut short, damaged or binary. "
            "Save it again in Praat, as a text file."
        ) from error


def _parse(tokens: Iterator[re.Match[str]], absent: bool) -> TextGrid:
    def string() -> str:
        return next(tokens)[1].replace('""', '"')

    def number() -> float:
        if not math.isfinite(value := float(next(tokens)[2])):
            raise ValueError(value)
        return value

    def read_label(kind: str, intervals: list[Interval]) -> None:
        start = number()
        end = start if kind == "TextTier" else number()
        if (label := string().strip()) and start <= end:
            intervals.append((start, end, label))

    chronological = "chronological" in string()
    if not chronological and string() != "TextGrid":
        raise ValueError("another of Praat's objects")
    grid, kinds = TextGrid(number(), number(), []), []
    for _ in range(0 if absent else int(number())):
        kinds.append(string())
        grid.tiers.append((string(), []))
        number(), number()  # the tier's own span
        for _ in range(0 if chronological else int(number())):
            read_label(kinds[-1], grid.tiers[-1][1])
    for token in tokens:  # in the chronological form, each label follows its tier's number
        if not chronological:
            raise ValueError("more than was announced")
        read_label(kinds[int(token[2]) - 1], grid.tiers[int(token[2]) - 1][1])
    return grid
