"""Columns of times: those of tracked points, and the timestamps of a series of images."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.corpus.frames import MAX_RATE, require_short
from silentspeech.errors import InputError
from silentspeech.formats.table import Row, parse_number, read_table
from silentspeech.wording import counted

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e9),
}
"""How many make a second."""
_TIME = re.compile(
    r"(?:time(?: of sample in (?:recording|annot|annotation))?|timestamp|temps)"
    rf"[ _./(\[]*({'|'.join(_UNITS)})?[)\].]?"
)
_LONGEST_STEP = 0.2
"""Seconds. Speech is not recorded at under 5 frames a second, so a longer step is in another unit."""
_SHORTEST_MILLISECONDS = 2


def read_timestamps(path: Path, numbers: Sequence[int]) -> Doubles:
    """The seconds of the frames with these increasing numbers.

    A line holds a time, or a frame's number or file name and then its time. Lines without a number
    belong to the frames in order, counting those whose image is missing if there are enough lines.
    """
    table = read_table(path, names_time, _is_timestamp)
    if table is None or not table.rows:
        raise InputError(f"{path} holds no times. Write a line a frame: its number, then its time.")
    rows = table.rows
    if not table.header and _has_decimal_commas(rows):
        rows = [(line, [".".join(cells)]) for line, cells in rows]
    time = (time_column(table.header) or 0) if table.header else len(rows[0][1]) - 1
    times = read_seconds(path, rows, time, time_unit(table.header[time]) if table.header else None)
    named = [at for at, name in enumerate(table.header) if name.startswith(("frame", "image", "file"))]
    if named or time:
        column = named[0] if named else 0
        listed = [_frame_number(path, line, "".join(cells[column : column + 1])) for line, cells in rows]
    elif len(rows) == len(numbers):
        listed = list(numbers)
    elif len(rows) == numbers[-1] - min(numbers[0], 1) + 1:
        listed = list(range(min(numbers[0], 1), numbers[-1] + 1))
    else:
        raise InputError(
            f"{path} has {counted(len(rows), 'time')} for {counted(len(numbers), 'image')}. "
            "Write each frame's number before its time."
        )
    by_number = dict(zip(listed, times.tolist(), strict=True))
    if missing := [number for number in numbers if number not in by_number]:
        raise InputError(f"{path} has no time for frame {missing[0]}. Add it, or remove that image.")
    times = np.array([by_number[number] for number in numbers])
    if (np.diff(times) <= 0).any():
        raise InputError(f"{path}: its frame numbers are not in the order of its times. Export it again.")
    return times


def names_time(cells: Sequence[str]) -> bool:
    """Whether these lower-case cells are a header with a column of times."""
    # A title such as "tongue points over time" also splits into cells, one of which is "time".
    prose = (
        len(cells) > 2 and all(cell.isalpha() and len(cell) > 2 for cell in cells[:2]) and cells[-1] == "time"
    )
    return any(map(_TIME.fullmatch, cells)) and not (prose and cells[0] not in ("frame", "index"))


def _is_timestamp(cells: Sequence[str]) -> bool:
    numbered = 0 < len(cells) <= 2 and re.search(r"\d(\.[a-z]+)?$", cells[0])
    return bool(numbered) and parse_number(cells[-1]) is not None


def _has_decimal_commas(rows: Sequence[Row]) -> bool:
    """Whether `0,017` was split as frame 0 at time 17: frame numbers never repeat, whole seconds do."""
    digits = all(len(cells) <= 2 and all(map(str.isdigit, cells)) for _, cells in rows)
    firsts = [cells[0] for _, cells in rows]
    return digits and len(set(firsts)) < len(firsts)


def time_column(header: Sequence[str]) -> int | None:
    """The place of the column of times. AAA's time within an annotation serves only if there is no other."""
    places = [at for at, name in enumerate(header) if _TIME.fullmatch(name)]
    return min(places, key=lambda at: "annot" in header[at], default=None)


def time_unit(name: str) -> float | None:
    """How many of a column's units make a second, if its name says so, as `time (ms)` does."""
    found = _TIME.fullmatch(name)
    return _UNITS.get(found[1]) if found else None


def _frame_number(path: Path, line: int, cell: str) -> int:
    if found := re.findall(r"[0-9]{1,18}", re.sub(r"\.0+$", "", cell)):
        return int(found[-1])
    raise InputError(f"{path}, row {line}: '{cell}' is no frame number. Write the number of the image.")


def read_rising(path: Path, rows: Sequence[Row], column: int, what: str) -> Doubles:
    """(rows,) strictly increasing numbers of a column, which messages call `what`."""
    numbers: list[float] = []
    for line, cells in rows:
        cell = cells[column] if column < len(cells) else ""
        if (number := parse_number(cell)) is None:
            raise InputError(
                f"{path}, row {line}: the {what} is '{cell}', not a finite number. "
                "Fill it in, or delete the row."
            )
        if numbers and number <= numbers[-1]:
            raise InputError(
                f"{path}, row {line}: the {what} {cell} is not after the row above. "
                "Keep one recording to a file, sorted by time, with one row for each frame."
            )
        numbers.append(number)
    return np.array(numbers)


def read_seconds(path: Path, rows: Sequence[Row], column: int, unit: float | None) -> Doubles:
    """(rows,) seconds of a column of times. Without a `unit`, its steps tell seconds from milliseconds."""
    times = read_rising(path, rows, column, "time")
    step = float(f"{np.median(np.diff(times)):.4g}") if len(times) > 1 else 0.01 * (unit or 1)
    longest = 1 if unit else _LONGEST_STEP
    unit = unit or (1e3 if step >= _SHORTEST_MILLISECONDS else 1)
    if not 1 / MAX_RATE <= step / unit <= longest:
        raise InputError(
            f"{path}: its times are {step:g} apart, which leaves their unit in doubt. "
            "Name the column time_s, time_ms, time_us or time_ns."
        )
    times = times / unit
    require_short(path, len(times), times[-1] - times[0])
    return times
