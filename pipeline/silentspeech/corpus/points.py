"""Tables with a column of times: tracked points, and the timestamps of a series of images."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.corpus.frames import MAX_RATE, Block, Stream, require_short, typical_rate
from silentspeech.errors import InputError
from silentspeech.formats.table import Row, parse_number, read_table
from silentspeech.wording import counted

_UNITS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
_TIME = re.compile(rf"(?:time|timestamp|temps)[ _(\[]*({'|'.join(_UNITS)})?[)\]]?")
_LARGEST = 1e30
_COUNTERS = ("", "frame", "index")


class Points(Stream):
    """A table with a `time` column and a column for each coordinate."""

    kind = "points"
    format = "tracked points"
    times: Doubles

    def __init__(self, path: Path) -> None:
        table = read_table(path, _names_time)
        if table is None:
            raise InputError(f"{path} has no 'time' column. Name the columns of the points, one as 'time'.")
        time, unit = _time_column(table.header)
        kept = [at for at, name in enumerate(table.header) if at != time and name not in _COUNTERS]
        if not kept or not table.rows:
            raise InputError(f"{path} holds no points. It needs a row a frame and a column a coordinate.")
        for line, cells in table.rows:
            if len(cells) > len(table.header):
                raise InputError(table.overflow(line, cells))
        self.times = _seconds(path, table.rows, time, unit)
        self.names = tuple(table.header[at] for at in kept)
        self._values = _numbers(path, table.rows, kept, self.names).astype(np.float32)
        super().__init__(path, (len(kept),), typical_rate(self.times))

    def _read(self, rows: slice, columns: slice) -> Iterator[Block]:
        yield Block(self.times, self._values.copy())


def has_time_column(path: Path) -> bool:
    """Whether a text file is a table with times, as one of points is."""
    table = read_table(path, _names_time)
    return table is not None and all(parse_number(cells[-1]) is not None for _, cells in table.rows[:1])


def read_timestamps(path: Path, numbers: Sequence[int]) -> Doubles:
    """The seconds of the frames with these increasing numbers.

    A line holds a time, or a frame's number or file name and then its time. Lines without a number
    belong to the frames in order, counting those whose image is missing if there are enough lines.
    """
    table = read_table(path, _names_time, _is_timestamp)
    if table is None or not table.rows:
        raise InputError(f"{path} holds no times. Write a line a frame: its number, then its time.")
    rows = table.rows
    if not table.header and _has_decimal_commas(rows):
        rows = [(line, [".".join(cells)]) for line, cells in rows]
    time, unit = _time_column(table.header) if table.header else (len(rows[0][1]) - 1, None)
    times = _seconds(path, rows, time, unit)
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


def _names_time(cells: Sequence[str]) -> bool:
    # A title such as "tongue points over time" also splits into cells, one of which is "time".
    prose = (
        len(cells) > 2 and all(cell.isalpha() and len(cell) > 2 for cell in cells[:2]) and cells[-1] == "time"
    )
    return any(map(_TIME.fullmatch, cells)) and not (prose and cells[0] not in _COUNTERS)


def _is_timestamp(cells: Sequence[str]) -> bool:
    numbered = 0 < len(cells) <= 2 and re.search(r"\d(\.[a-z]+)?$", cells[0])
    return bool(numbered) and parse_number(cells[-1]) is not None


def _has_decimal_commas(rows: Sequence[Row]) -> bool:
    """Whether `0,017` was split as frame 0 at time 17: frame numbers never repeat, whole seconds do."""
    digits = all(len(cells) <= 2 and all(map(str.isdigit, cells)) for _, cells in rows)
    firsts = [cells[0] for _, cells in rows]
    return digits and len(set(firsts)) < len(firsts)


def _time_column(header: Sequence[str]) -> tuple[int, float | None]:
    for at, name in enumerate(header):
        if found := _TIME.fullmatch(name):
            return at, _UNITS.get(found[1])
    return 0, None


def _frame_number(path: Path, line: int, cell: str) -> int:
    if found := re.findall(r"[0-9]{1,18}", re.sub(r"\.0+$", "", cell)):
        return int(found[-1])
    raise InputError(f"{path}, row {line}: '{cell}' is no frame number. Write the number of the image.")


def _numbers(path: Path, rows: Sequence[Row], columns: Sequence[int], names: Sequence[str]) -> Doubles:
    """(rows, columns) values that single precision can hold."""
    with suppress(ValueError, IndexError):  # plain numbers need no look at each cell
        values = np.array([[float(cells[at]) for at in columns] for _, cells in rows])
        if (np.abs(values) <= _LARGEST).all():
            return values
    values = np.empty((len(rows), len(columns)))
    for frame, (line, cells) in enumerate(rows):
        row = [parse_number(cells[at]) if at < len(cells) else None for at in columns]
        for value, at, name in zip(row, columns, names, strict=True):
            if value is None or abs(value) > _LARGEST:
                raise InputError(
                    f"{path}, row {line} (frame {frame + 1}): {name} is '{''.join(cells[at : at + 1])}', "
                    "not a finite number. Fill it in, or delete the row: frames are placed by their times. "
                    "Delete a column that holds no coordinate."
                )
        values[frame] = row
    return values


def _seconds(path: Path, rows: Sequence[Row], column: int, unit: float | None) -> Doubles:
    times = _numbers(path, rows, [column], ["the time"])[:, 0]
    steps = np.diff(times)
    if (steps <= 0).any():
        line, cells = rows[int(np.argmax(steps <= 0)) + 1]
        raise InputError(
            f"{path}, row {line}: the time {cells[column]} is not after the row above. "
            "Sort the rows by time, and keep one for each."
        )
    step = float(np.median(steps)) if len(steps) else 0.01
    # No recorder is slower than a frame a second, so steps of 2 to 1,000 can only be milliseconds.
    unit = unit or (1e3 if 2 <= step < 1000 else 1)
    if not 1 / MAX_RATE <= step / unit < 1:
        raise InputError(
            f"{path}: its times are {step:g} apart, which is no frame rate. "
            "Give seconds, or name the column time_ms, time_us or time_ns."
        )
    times = times / unit
    require_short(path, len(times), times[-1] - times[0])
    return times
