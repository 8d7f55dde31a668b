"""The columns `start` and `end`: a row's part of a longer recording."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.formats.table import parse_number

COLUMNS = ("start", "end")
SLACK = 0.25
"""Seconds by which a part may reach past the last frame: an annotation often ends with the sound."""
_ROUNDING = 0.002
_LIKE_START = re.compile(r"start|begin|onset|[tx]_?min|d[eé]but|from$")


class Span(NamedTuple):
    """Seconds on the clock of the long recording. The part's own clock starts at `start`."""

    start: float
    end: float

    def require_within(self, seconds: float, path: Path) -> None:
        """Refuse a part that does not lie in a recording which ends after so many `seconds`."""
        if self.start >= seconds or seconds + SLACK < self.end < math.inf:
            raise InputError(
                f"{path} ends at {seconds:.2f} s, and the part runs from {self.start:g} to {self.end:g} s. "
                "Give 'start' and 'end' in seconds, within the recording."
            )

    def cells(self) -> dict[str, str]:
        """As `Recording.extra` holds it."""
        return {column: f"{seconds:.3f}" for column, seconds in zip(COLUMNS, self, strict=True)}


WHOLE = Span(0.0, math.inf)


def span_of(recording: Recording) -> Span | None:
    """A row's part, or None for a whole recording. An empty cell is the recording's own start or end."""
    start, end = (recording.extra.get(column) for column in COLUMNS)
    if not start and not end:
        return None
    span = Span(_seconds(start, "start") if start else 0.0, _seconds(end, "end") if end else math.inf)
    if span.end <= span.start:
        raise InputError(f"the part ends at {span.end:g} s, and starts at {span.start:g} s. Mend its times.")
    return span


def overlaps(recordings: Sequence[Recording]) -> Iterator[str]:
    """A message for each part that starts before the last one of the same file has ended.

    Also for rows that would each be read as one whole file, as their times stand under other names.
    """
    parts: dict[Path | None, list[tuple[Span, Recording]]] = {}
    whole: dict[Path | None, Recording] = {}
    for row in recordings:
        path = row.features or next(iter(row.streams.values()))
        if span := span_of(row):
            parts.setdefault(path, []).append((span, row))
        elif (
            path.suffix.lower() not in (".ark", ".scp") and (other := whole.setdefault(path, row)) is not row
        ):
            for name in filter(_LIKE_START.match, row.extra):
                if row.extra[name] != other.extra.get(name):
                    yield (
                        f"{row.place} has the file of {other.place}, and another '{name}'. "
                        "Name the columns of a part's times 'start' and 'end', and give seconds."
                    )
                    return
    for own in parts.values():
        for (first, earlier), (second, row) in pairwise(sorted(own, key=lambda part: part[0])):
            if second.start < first.end - _ROUNDING:
                yield (
                    f"{row.place} starts at {second.start:g} s and overlaps {earlier.place}, which ends at "
                    f"{first.end:g} s. Mend their times."
                )


def _seconds(cell: str, column: str) -> float:
    parts = [parse_number(part) for part in cell.split(":")]
    if len(parts) > 3 or not all(part is not None and part >= 0 for part in parts):
        raise InputError(
            f"'{column}' is '{cell}'. Write the seconds into the recording, such as 62.5 or 1:02.5. "
            "If the column means something else, rename it."
        )
    return float(sum((part or 0) * 60**place for place, part in enumerate(reversed(parts))))
