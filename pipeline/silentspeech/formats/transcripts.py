"""What was said or recognised in each recording: `ID<TAB>text` files and MLFs."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path

from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, read_text
from silentspeech.formats.labels import Label, is_mlf, parse_mlf
from silentspeech.formats.names import SENTENCE_MARKS

_TITLE_ROWS = 10
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


def read_transcripts(path: StrPath) -> dict[str, tuple[str, ...]]:
    """The words of each id, in the file's order. An id that stands twice is an error.

    A table whose header names the columns `id` and `text` may have others. In a file without tabs the id
    ends at the first space, comma or semicolon. An MLF gives its words without marks such as `!ENTER`.
    """
    text = read_text(Path(path))
    if is_mlf(text):
        return {name: _words(labels) for name, labels in parse_mlf(text, str(path)).items()}
    if "\0" in text:
        raise InputError(f"{path} is not text. Name a file of ID<TAB>text lines, or an MLF.")
    transcripts: dict[str, tuple[str, ...]] = {}
    problems = []
    for row, name, words in _rows(text, str(path)):
        if not name:
            problems.append(f"{path}, row {row} has no id. Write ID<TAB>text.")
        elif name in transcripts:
            problems.append(f"{path}, row {row}: the id '{name}' stands twice. Keep one of the two.")
        transcripts[name] = tuple(words.split())
    raise_all(problems)
    return transcripts


def _words(labels: Sequence[Label]) -> tuple[str, ...]:
    """Timed phones carry their words above them; without times, a line may hold several words."""
    if any(label.above and label.start is not None for label in labels):
        words = [label.above[-1] for label in labels if label.above]
    else:
        words = [word for label in labels for word in (label.name, *label.above)]
    return tuple(word for word in words if word not in SENTENCE_MARKS)


def _rows(text: str, place: str) -> list[tuple[int, str, str]]:
    """(row, id, text) of each line that is not empty."""
    lines = [(row, line) for row, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;")]
    if "\t" in text:
        separator = "\t"
        # Above the first row, a line of several words without a tab is a title or a comment.
        lines = list(dropwhile(lambda line: "\t" not in line[1] and " " in line[1].strip(), lines))
    else:
        firsts = [found[0] for _, line in lines[:100] if (found := re.search("[ ,;]", line.strip()))]
        separator = max(" ,;", key=firsts.count)
    quoted = separator == "\t" and all(line.startswith('"') and '"\t' in line for _, line in lines)
    if quoted or separator in ",;":
        try:
            rows = [(row, next(csv.reader([line], delimiter=separator))) for row, line in lines]
        except csv.Error as error:
            raise InputError(f"{place} is not a table: {error}. Write ID<TAB>text on each line.") from error
    else:
        rows = [
            (row, line.split("\t") if separator == "\t" else line.split(None, 1) or [""])
            for row, line in lines
        ]
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        header = [cell.strip(' "').lower() for cell in cells]
        if "id" in header and "text" in header:
            name, words = header.index("id"), header.index("text")
            if len(header) > 2 or name:
                padded = [
                    (row, cells + [""] * (len(header) - len(cells))) for row, cells in rows[index + 1 :]
                ]
                return [(row, _cell(cells[name]).strip(), _cell(cells[words])) for row, cells in padded]
            rows = rows[index + 1 :]
            break
    if separator == "\t":
        _require_one_text(rows, place)
    return [(row, cells[0].strip(), " ".join(cells[1:])) for row, cells in rows]


def _require_one_text(rows: Sequence[tuple[int, list[str]]], place: str) -> None:
    """A stray tab is a space, but a column of speakers or of next best sentences must not count as words."""
    filled = [[cell for cell in cells if cell.strip()] for _, cells in rows]
    for width, count in Counter(map(len, filled)).most_common(1):
        spaced = any(" " in cell.strip() for cells in filled for cell in cells[1:])
        if width > 2 and count > max(2, 2 * len(rows) / 3) and spaced:
            raise InputError(
                f"{place} has {width} columns. Keep only ID<TAB>text, or add a header that names "
                "the columns 'id' and 'text'."
            )


def _cell(cell: str) -> str:
    """A spreadsheet wraps a cell that holds quotes in quotes, and doubles those inside."""
    return cell[1:-1].replace('""', '"') if '""' in cell and _WRAPPED.fullmatch(cell) else cell
