"""References or hypotheses by recording: `ID<TAB>text` files, sclite's `text (ID)` lines, and MLFs."""

import csv
import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import Path

from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, read_text
from silentspeech.formats.columns import usual_name
from silentspeech.formats.labels import Label, is_mlf, parse_mlf
from silentspeech.formats.names import SENTENCE_MARKS
from silentspeech.formats.table import Row

_TITLE_ROWS = 10
_TEXTS = ("sentence", "reference", "ref", "hypothesis", "hyp", "prediction")
_BLANK = re.compile(r"(?:```\w*+)?[ \t,;]*")
"""An empty line, or the fence of a block that was copied from Markdown."""
_TRN = re.compile(r"(?:^| )\([^\s()]+(?: -?[\d.]+)?\) *$")
_SCORE = re.compile(r"[-+]?\d+\.\d+(?:[eE][-+]?\d+)?|-\d+")
_NAME = re.compile(r"[^\s\d]*+\d\S*")
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


def read_transcripts(path: StrPath) -> dict[str, tuple[str, ...]]:
    """The words of each id, in the file's order. An id that stands twice is an error.

    A table whose header names the columns `id` and `text` may have others. In a file without tabs the id
    ends at the first space, comma, semicolon or bar. An MLF's marks, such as `!ENTER`, are dropped.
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
            problems.append(
                f"{path}, row {row}: the id '{name}' stands twice. Keep one row: of an n-best list, the best."
            )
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
    text = text.replace(" ||| ", "\t")  # the columns of an n-best list
    lines = [(row, line) for row, line in enumerate(text.split("\n"), 1) if not _BLANK.fullmatch(line)]
    if "\t" not in text and all(_TRN.search(line) for _, line in lines):
        found = [(row, *line.rpartition("(")) for row, line in lines]
        return [(row, name.split()[0].rstrip(")"), words) for row, words, _, name in found]
    separator, rows = _split(lines, place)
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        header = " ".join(cells).split() if separator == " " else cells
        if (columns := _id_and_text(header)) is None or (
            separator == " " and columns != (0, len(header) - 1)
        ):
            continue
        rows = rows[index + 1 :]
        if separator == " ":
            rows = [(row, " ".join(cells).split(None, len(header) - 1)) for row, cells in rows]
        if len(header) == 2 and columns == (0, 1):
            break
        if longer := next((row for row, cells in rows if "".join(cells[len(header) :]).strip()), None):
            raise InputError(f"{place}, row {longer} has more cells than the header. Name every column.")
        padded = [(row, cells + [""] * len(header)) for row, cells in rows]
        return [(row, _cell(cells[columns[0]]).strip(), _cell(cells[columns[1]])) for row, cells in padded]
    else:
        _refuse_scores(rows, place)
        _refuse_swapped(rows, place)
    _refuse_further_columns(rows, separator, place)
    return [(row, cells[0].strip(), " ".join(cells[1:])) for row, cells in rows]


def _split(lines: list[tuple[int, str]], place: str) -> tuple[str, list[Row]]:
    """The separator, and the cells of each line. A space separates only the id from the rest."""
    if any("\t" in line for _, line in lines):
        separator = "\t"
        lines = _without_title(lines)
    else:
        firsts = [
            found[0][-1] for _, line in lines[:100] if (found := re.search(r" *\||[ ,;]", line.strip()))
        ]
        separator = max(" ,;|", key=firsts.count)
    quoted = separator == "\t" and all(line.startswith('"') and '"\t' in line for _, line in lines)
    if separator == " ":
        return separator, [(row, line.split(None, 1) or [""]) for row, line in lines]
    if not quoted and separator not in ",;":
        return separator, [(row, line.split(separator)) for row, line in lines]
    try:
        return separator, [(row, next(csv.reader([line], delimiter=separator))) for row, line in lines]
    except csv.Error as error:
        raise InputError(f"{place} is not a table: {error}. Write ID<TAB>text on each line.") from error


def _without_title(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Above the first row, several words without a tab are a title, or with one if no id has a space."""
    ids = [line.partition("\t")[0].strip() for _, line in lines if "\t" in line.rstrip()]
    padding = "\t " if ids and not any(" " in name for name in ids) else ""
    return list(dropwhile(lambda line: "\t" not in line[1].rstrip(padding) and " " in line[1].strip(), lines))


def _id_and_text(header: Sequence[str]) -> tuple[int, int] | None:
    """The places of these two columns; None if the cells are no header, or leave a choice."""
    names = [cell.strip(' "').lower() for cell in header]
    meant = ["text" if name in _TEXTS else usual_name(name) for name in names]
    places = [
        names.index(column) if column in names else meant.index(column)
        for column in ("id", "text")
        if column in names or meant.count(column) == 1
    ]
    return (places[0], places[1]) if len(places) == 2 else None


def _refuse_further_columns(rows: Sequence[Row], separator: str, place: str) -> None:
    """A column of speakers, times or next best sentences must not count as words."""
    filled = [(row, [cell for cell in cells[1:] if cell.strip()]) for row, cells in rows]
    wide = [(row, cells) for row, cells in filled if len(cells) > 1]
    for row, cells in wide:
        # In a few rows, a comma with a space after it is the sentence's own.
        if separator not in ",;" or 2 * len(wide) > len(rows) or any(cell[0] != " " for cell in cells[1:]):
            raise InputError(
                f"{place}, row {row} has {len(cells) + 1} columns, and only one can be the text. Keep only "
                "ID<TAB>text, or add a header that names the columns 'id' and 'text'."
            )


def _refuse_scores(rows: Sequence[Row], place: str) -> None:
    """Nor must a column of scores or times that only a space separates from the words."""
    texts = [(row, words) for row, cells in rows if len(cells) == 2 and (words := cells[1].split())]
    for places in (slice(2), slice(-1, None)):
        if texts and all(any(map(_SCORE.fullmatch, words[places])) for _, words in texts):
            row, words = texts[0]
            number = next(filter(_SCORE.fullmatch, words[places]))
            raise InputError(
                f"{place}, row {row}: '{number}' seems to be a score or a time, as every row has one. "
                "Remove them; if they are words, add the header id<TAB>text."
            )


def _refuse_swapped(rows: Sequence[Row], place: str) -> None:
    """Sentences in the first column, and in the second a name with a digit, which no other row has."""
    names = {cells[-1].strip() for _, cells in rows if len(cells) == 2}
    sentences = sum(len(cells[0].split()) > 2 for _, cells in rows)
    if len(names) == len(rows) < 2 * sentences and all(map(_NAME.fullmatch, names)):
        raise InputError(
            f"{place} seems to have the text before the id. Swap the columns, or add a header that names "
            "them 'text' and 'id'."
        )


def _cell(cell: str) -> str:
    """A spreadsheet wraps a cell that holds quotes in quotes, and doubles those inside."""
    return cell[1:-1].replace('""', '"') if '""' in cell and _WRAPPED.fullmatch(cell) else cell


def format_transcripts(texts: Mapping[str, str]) -> str:
    """A line `ID<TAB>text` for each."""
    return "".join(f"{key}\t{text}\n" for key, text in texts.items())
