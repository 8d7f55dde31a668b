"""What each column of a table of tracked points holds: time, a coordinate, a confidence, or none of these."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from silentspeech.corpus.recording import STREAMS
from silentspeech.corpus.timestamps import names_time, time_column, time_unit
from silentspeech.errors import InputError
from silentspeech.formats.table import Table, parse_number, read_table

MISSING = frozenset(("", "na", "nan", "n/a", "#n/a", "#nv", "<na>", "null", "none", "*", "-", "--", ".", "?"))
"""How trackers and spreadsheets write that there is no value, in lower case."""


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])")


_DEEPLABCUT_LEVELS = ("scorer", "individuals", "bodyparts", "coords")
_AXIS = _word("[xyz]")
_CONFIDENCE = re.compile(rf"likelihood|confidence(?: values)?|{_word('conf|prob|probability').pattern}")
_FRAME = re.compile(r"frames?[ _.]*(?:number|num|no|nr|index|idx|id|#)?\.?")
_COUNTER = re.compile(
    rf"{_FRAME.pattern}|(?:unnamed:? ?|level_|index|idx|row|sample|n|no|nr|#|\.\.\.)?[\d.]*"
)
_LABEL = _word(
    "time|timestamp|date|id|number|trial|repetition|speaker|subject|participant|client|session|track|"
    "prompt|word|label|annotation|remarks?|comments?|notes?|score|quality|visibility|success|valid|error"
)
_AAA_SPLINE = re.compile(r"x[, ] ?y(?: values)?(?: of spline)?(.*)")


class PointColumns(NamedTuple):
    """The roles of a table's columns, by their places."""

    coordinates: list[int]
    confidences: dict[int, int]
    """For a coordinate, the column that says how sure the tracker was of it."""
    untracked: list[int]
    """Named as coordinates, but without any value."""


def holds_points(path: Path) -> bool:
    """Whether a text file is a table of tracked points, sound or not."""
    table = read_table(path, _is_header)
    first = table.rows[: len(_DEEPLABCUT_LEVELS) + 1] if table else []
    return table is not None and (not first or any(_has_number(cells) for _, cells in first))


def read_point_table(path: Path) -> Table:
    """A table of points with one name for each column, a row for each frame, and rows of equal length."""
    table = read_table(path, _is_header)
    if table is None:
        raise InputError(
            f"{path} has no 'time' or 'frame' column. Name the columns of the points, one as 'time'."
        )
    table = _without_units(_flatten_deeplabcut(table) if table.header[0] in _DEEPLABCUT_LEVELS else table)
    header = _spread_splines(table)
    for line, cells in table.rows:
        if len(cells) > len(header):
            raise InputError(table.overflow(line, cells))
        cells += [""] * (len(header) - len(cells))
    if time_column(header) is None:
        header = ["time" + name[1:] if _is_t(name) else name for name in header]
    return replace(table, header=header)


def frame_column(header: Sequence[str]) -> int | None:
    """The place of the column of frame numbers."""
    return next((at for at, name in enumerate(header) if _FRAME.fullmatch(name)), None)


def point_columns(table: Table) -> PointColumns:
    """Find the coordinates: columns named after an axis, and other columns of numbers that are no label."""
    header = table.header
    axes = {at for at, name in enumerate(header) if _names_axis(name, header)}
    points = {point for at in axes for point in _points_of(header[at])}
    confidences = {at: point for at, name in enumerate(header) if (point := _rated(name, points)) is not None}
    coordinates: list[int] = []
    untracked: list[int] = []
    for at, name in enumerate(header):
        if at in confidences:
            continue
        cells = (cells[at] for _, cells in table.rows if cells[at].lower() not in MISSING)
        if at in axes:
            # R writes its row numbers under the name X.
            if not (at == 0 and name == "x" and header.count("x") > header.count("y") and _counts(table, at)):
                (untracked if next(cells, None) is None else coordinates).append(at)
        elif time_column([name]) is None and not (_COUNTER.fullmatch(name) and not name.isdigit()):
            numeric = [parse_number(cell) is not None for cell in cells]
            if (
                2 * sum(numeric) > len(numeric)
                and not _LABEL.search(name)
                and not (axes and _counts(table, at))
            ):
                coordinates.append(at)
    return PointColumns(coordinates, _pair(header, coordinates, confidences), untracked)


def _is_header(cells: Sequence[str]) -> bool:
    if "id" in cells and any(name in cells for name in (*STREAMS, "features")):
        return False  # a corpus table
    if len(cells) > 2 and cells[0] in _DEEPLABCUT_LEVELS:
        return True
    clocked = any(_is_t(name) or _FRAME.fullmatch(name) for name in cells)
    return names_time(cells) or (clocked and any(_names_axis(name, cells) for name in cells))


def _is_t(name: str) -> bool:
    return name[:1] == "t" and time_column(["time" + name[1:]]) is not None


def _has_number(cells: Sequence[str]) -> bool:
    return any(parse_number(cell) is not None for cell in cells)


def _flatten_deeplabcut(table: Table) -> Table:
    """Join DeepLabCut's header rows into names such as `tip_x`, or `individual1_tip_x`."""
    below = [cells for _, cells in takewhile(lambda row: row[1][0].lower() in _DEEPLABCUT_LEVELS, table.rows)]
    *levels, axes = [[cell.lower() for cell in cells] for cells in (table.header, *below)]
    if axes[0] != "coords":
        raise InputError(f"{table.path} lacks DeepLabCut's header row 'coords'. Export it again.")
    levels = [level for level in levels if level[0] != "scorer"]
    header, point = ["frame"], ""
    for at in range(1, max(map(len, (axes, *levels)))):
        axis = "".join(axes[at : at + 1])
        own = "_".join(level[at] for level in levels if at < len(level) and level[at])
        point = own if axis in ("x", "") else point or own  # a spreadsheet may merge a point's cells
        kept = axis in ("x", "y", "z", "likelihood")
        header.append(f"{point}_{axis}" if kept else next(filter(lambda n: names_time([n]), (own, axis)), ""))
    return Table(table.path, header, table.rows[len(below) :])


def _without_units(table: Table) -> Table:
    """Drop a row of units below the header, and keep the unit of time in its column's name."""
    if not table.rows or any(re.search(r"\d", cell) for cell in table.rows[0][1]):
        return table
    header = list(table.header)
    for at, (name, unit) in enumerate(zip(table.header, table.rows[0][1], strict=False)):
        if (_is_t(name) or names_time([name])) and time_unit(f"time {unit.lower()}"):
            header[at] = f"time {unit.lower()}"
    return Table(table.path, header, table.rows[1:])


def _spread_splines(table: Table) -> list[str]:
    """A name for each cell, where AAA writes one above all of a spline's x, y pairs or confidences."""
    splines = [found for name in table.header if (found := _AAA_SPLINE.fullmatch(name))]
    rated = [name for name in table.header if name.startswith("confidence")]
    width = max((len(cells) for _, cells in table.rows), default=0)
    if not splines or width <= len(table.header):
        return table.header
    spread = width - len(table.header) + len(splines) + len(rated)
    knots, rest = divmod(spread, 2 * len(splines) + len(rated))
    if rest:
        raise InputError(f"{table.path}: its splines differ in length. Export one spline to a file.")
    header, spline = [], ""
    for name in table.header:
        if found := _AAA_SPLINE.fullmatch(name):
            spline = _spline_name(found[1])
            header += [f"{axis}{knot} {spline}".strip() for knot in range(knots) for axis in "xy"]
        elif name in rated:
            header += [f"confidence{knot} {_spline_name(name) or spline}".strip() for knot in range(knots)]
        else:
            header.append(name)
    return header


def _spline_name(title: str) -> str:
    return "".join(title.split('"')[1:2])


def _names_axis(name: str, header: Sequence[str]) -> bool:
    """Whether a name is like `x1` or `tip_y`, or like `tipx` beside `tipy`."""
    return bool(_AXIS.search(name)) or (
        name.endswith(("x", "y")) and {name[:-1] + a for a in "xy"} <= {*header}
    )


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"[(\[].*", "", name))


def _points_of(name: str) -> set[str]:
    """What a coordinate's name may be without its axis: `tip` for `tip_x`."""
    bare = _bare(name)
    return {bare[:at] + bare[at + 1 :] for at, letter in enumerate(bare) if letter in "xyz"}


def _rated(name: str, points: set[str]) -> str | None:
    """The point whose confidence a column holds; empty if it names none, None for any other column."""
    if _CONFIDENCE.search(name):
        return _bare(_CONFIDENCE.sub("", name))
    short = _word("c").sub("", name)  # as in x1, y1, c1
    return _bare(short) if short != name and not _AXIS.search(name) and _bare(short) in points else None


def _pair(header: Sequence[str], coordinates: Sequence[int], confidences: dict[int, str]) -> dict[int, int]:
    """A confidence that names no point rates the coordinates before it, or all if it is the only one."""
    named = {point: at for at, point in confidences.items() if point}
    unnamed = [at for at, point in confidences.items() if not point]
    pairs = {}
    for at in coordinates:
        own = [named[point] for point in sorted(_points_of(header[at])) if point in named]
        if found := own or [other for other in unnamed if other > at or len(unnamed) == 1]:
            pairs[at] = found[0]
    return pairs


def _counts(table: Table, at: int) -> bool:
    """Whether a column numbers the rows."""
    first = table.rows[0][1][at]
    if len(table.rows) < 3 or not (first.isdecimal() and len(first) < 19):
        return False
    return all(cells[at] == str(number) for number, (_, cells) in enumerate(table.rows, int(first)))
