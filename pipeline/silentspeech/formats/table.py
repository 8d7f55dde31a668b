"""Delimited tables as people and spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.files import read_text, write_text

MAX_TABLE_BYTES = 1 << 27
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_TITLE_LINES = 50
"""The most lines above the header."""

Row = tuple[int, list[str]]
"""The number of a row's first line, from 1, and its cells."""

_SEPARATORS = ("\t", ";", ",", "|", " ")
_FORMULA = re.compile(r"'*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_TAB_CELL = re.compile(r'(?:"((?:[^"\t]|"")*+)"|[^\t\n]*)(\t|\n|\Z)')


@dataclass(frozen=True)
class Table:
    """The cells of a table, without surrounding spaces. Empty rows and `#` comments are left out."""

    path: Path
    header: list[str]
    """The column names in lower case; empty for a table without one."""
    rows: list[Row]
    """The rows without trailing empty cells, so one may be shorter or longer than the header."""

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row by column name; a row that is longer than the header is an error."""
        for line, cells in self.rows:
            if len(cells) > len(self.header):
                raise InputError(self.overflow(line, cells))
            yield line, dict.fromkeys(self.header, "") | dict(zip(self.header, cells, strict=False))

    def overflow(self, line: int, cells: Sequence[str]) -> str:
        """The message for a row with more cells than there are columns."""
        return (
            f"{self.path}, row {line}: {len(cells)} cells under {len(self.header)} column names. "
            "Put quotes around a cell that holds the separator, or name the column."
        )


def read_table(
    path: Path,
    is_header: Callable[[Sequence[str]], bool],
    is_row: Callable[[Sequence[str]], bool] | None = None,
) -> Table | None:
    """Read a table whose separator is a tab, semicolon, comma, bar or spaces; None if no line starts one.

    It starts at the first line whose lower-case cells satisfy `is_header`, or, for a table that may lack
    a header, `is_row`. Lines above that are a title.
    """
    text = read_text(path, MAX_TABLE_BYTES)
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    start = 0
    for number, line in enumerate(text.split("\n", MAX_TITLE_LINES + 1)[: MAX_TITLE_LINES + 1], 1):
        # A separator that the line holds explains it better than one that leaves it whole.
        for separator in sorted(_SEPARATORS, key=lambda mark: mark not in line):
            cells = [cell.strip().strip('"').lower() for cell in islice(_split(line, separator), MAX_COLUMNS)]
            named = is_header(cells)
            if named or (is_row and is_row(cells)):
                quoted = named and line.startswith('"')
                rows = _tidy(path, _parse(path, text[start:], number, separator, quoted))
                if not named or not rows:
                    return Table(path, [], rows)
                header = [name.lower() for name in rows[0][1]]
                return Table(path, header, [row for row in rows[1:] if row[1] != rows[0][1]])
        start += len(line) + 1
    return None


def _split(line: str, separator: str) -> list[str]:
    return line.split(None if separator == " " else separator, MAX_COLUMNS)


def _parse(path: Path, text: str, first: int, separator: str, all_quoted: bool) -> Iterator[Row]:
    if '"' not in text or separator == " ":
        yield from enumerate((_split(line, separator) for line in text.split("\n")), first)
    elif separator == "\t" and not all_quoted:
        yield from _parse_tabs(text, first)
    else:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        line = first
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{path}, row {line}: a cell that starts with a quote must end with one ({error}). "
                "Put quotes around the whole cell, and double those inside it."
            ) from error


def _parse_tabs(text: str, line: int) -> Iterator[Row]:
    """Quotes stay as typed, but for those that a spreadsheet adds around quotes and line breaks."""
    cells: list[str] = []
    breaks = 0
    for found in _TAB_CELL.finditer(text):
        inner = found[1] or ""
        breaks += inner.count("\n")
        cells.append(inner.replace('""', '"') if '""' in inner or "\n" in inner else found[0])
        if found[2] != "\t" or len(cells) > MAX_COLUMNS:
            yield line, cells
            cells, line, breaks = [], line + breaks + 1, 0


def _tidy(path: Path, rows: Iterable[Row]) -> list[Row]:
    kept = []
    for line, raw in rows:
        if len(raw) > MAX_COLUMNS:
            raise InputError(f"{path}, row {line}: more than the limit of {MAX_COLUMNS:,} columns.")
        cells = [
            cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in map(str.strip, raw)
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and cells[0].startswith("#")):
            kept.append((line, cells))
    return kept


def parse_number(cell: str) -> float | None:
    """The value of `1.5` or `1,5`; None for anything that is not a finite number."""
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if abs(value) < float("inf") else None


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = "\t") -> str:
    """A table that `read_table` reads back unchanged, but that tabs and line breaks in a cell become spaces.

    A cell that a spreadsheet would take for a formula gets an apostrophe in front.
    """

    def cell(value: object) -> str:
        text = re.sub(r"[\t\r\n]+", " ", str(value)).strip()
        if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
            text = f"'{text}"
        quote = text.startswith('"') or (separator != "\t" and ('"' in text or separator in text))
        return '"' + text.replace('"', '""') + '"' if quote else text

    return "".join(separator.join(map(cell, row)) + "\n" for row in (header, *rows))


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table atomically: with commas if its name ends in `.csv`, with tabs otherwise."""
    write_text(path, format_table(header, rows, "," if path.suffix.lower() == ".csv" else "\t"))
