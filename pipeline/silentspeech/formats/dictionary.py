"""Pronouncing dictionaries: a word and its phones on a line, plain or as HTK and CMUdict write them."""

import csv
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, read_text
from silentspeech.formats.names import escape, is_quoted, unescape

Lexicon = Mapping[str, Sequence[tuple[str, ...]]]
"""Word -> pronunciations, none of which holds `sil` or `sp`."""

MAX_DICTIONARY_BYTES = 1 << 27
MAX_LINE = 10_000

_log = logging.getLogger(__name__)

_SAMPLED_LINES = 500
_WORD = re.compile(r"[^\W_]{4}")
_PAUSES = frozenset(("sil", "sp"))
_PROBABILITY = re.compile(r"\d*[.,]\d+(?:[eE][-+]?\d+)?|\d+\.|\d[eE]-\d+")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_CMU_COMMENT = re.compile(r"(?<=[A-Z012]) # [a-z].*")
_HEADER = re.compile(r"\W*(words?|mots?|ortho\w*)\W+(phon|pron|transcr)\w*\W*", re.I)
_CELLS = re.compile(r'(?:"[^"]+"(?=[,;]|\t"[^\t]+"$)|[^\s,;]+(?=[,;]))(.)')
_PHONES_CELL = re.compile(r"[^\t]+\t[^\t\[ ]+ [^\t]+(\t.+)?")


class Entry(NamedTuple):
    """A line of a dictionary. `output` is HTK's `[symbol]`, if it has one; `phones` include any pauses."""

    word: str
    output: str | None
    phones: tuple[str, ...]


def read_dictionary(path: StrPath) -> dict[str, list[tuple[str, ...]]]:
    """Each word's distinct pronunciations, in the file's order.

    Probabilities, output symbols and pauses are dropped, and with them entries such as `SENT-START sil`.
    """
    return parse_dictionary(read_text(Path(path), MAX_DICTIONARY_BYTES), str(path))


def parse_dictionary(text: str, place: str) -> dict[str, list[tuple[str, ...]]]:
    """See `read_dictionary`. `place` names the text in errors."""
    lexicon = to_lexicon(parse_entries(text, place))
    if not lexicon:
        raise InputError(f"{place} holds no pronunciation. Write a word and then its phones on each line.")
    return lexicon


def without_title(text: str, place: str) -> str:
    """With empty lines for those above the entries that hold words where the others hold phones.

    Two words directly above the entries may be one, such as `NOISE garbage`, and stay with a warning.
    """
    lines = text.split("\n", _SAMPLED_LINES)
    cells = {row: re.findall(r'[^\s,;"]+', line) for row, line in enumerate(lines[:_SAMPLED_LINES])}
    filled = {row: own[1:] for row, own in cells.items() if own and not _is_comment(lines[row].strip())}
    wordy = [row for row, rest in filled.items() if any(map(_WORD.match, rest))]
    above = list(takewhile(lambda row: row in wordy and cells[row][0][0].isalnum(), filled))
    entries = [rest for row, rest in filled.items() if row not in above]
    if len(entries) < 2 or 10 * (len(wordy) - len(above)) > len(entries):
        return text
    phones = {phone for rest in entries for phone in rest}
    title = list(takewhile(lambda row: 2 * sum(p in phones for p in filled[row]) <= len(filled[row]), above))
    if any(len(filled[row]) > 1 or not cells.get(row + 1) or _HEADER.fullmatch(lines[row]) for row in title):
        return "\n".join("" if row in title else line for row, line in enumerate(lines))
    for row in title:
        _log.warning(
            "%s, row %d is read as the word '%s' with the phone '%s'. If it is a title, remove it.",
            *(place, row + 1, *cells[row]),
        )
    return text


def read_entries(path: StrPath) -> list[Entry]:
    """Every line of a dictionary. All the faulty ones are listed in one error."""
    return parse_entries(read_text(Path(path), MAX_DICTIONARY_BYTES), str(path))


def to_lexicon(entries: Iterable[Entry]) -> dict[str, list[tuple[str, ...]]]:
    """See `read_dictionary`."""
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    seen = set()
    for word, _, phones in entries:
        if not _PAUSES.isdisjoint(phones):
            phones = tuple(phone for phone in phones if phone not in _PAUSES)
        if phones and (word, phones) not in seen:
            seen.add((word, phones))
            lexicon.setdefault(word, []).append(phones)
    return lexicon


def parse_entries(text: str, place: str) -> list[Entry]:
    """See `read_entries`. `place` names the text in errors."""
    lines = _entry_lines(text, place)
    tabbed = 2 * sum("\t" in line for _, line in lines) > len(lines)
    # `1` is a probability only in a column of them: SAMPA has phones called 1, 2 and 9.
    weighted = all(re.match(r"\S+\s+(\[\S*\]\s+)?(1|0?[.,]\d+|1[.,]0*)\s+\S", line) for _, line in lines)
    # Where the phones fill one cell, a further cell is a remark or a count.
    celled = [(row, found[1]) for row, line in lines if tabbed and (found := _PHONES_CELL.fullmatch(line))]
    if 2 * len(celled) > len(lines) and (further := next((one for one in celled if one[1]), None)):
        raise InputError(
            f"{place}, row {further[0]}: '{further[1].strip()}' stands in a column after the phones. "
            "Remove that column."
        )
    entries, problems = [], []
    for row, line in lines:
        word, *phones = line.split()
        output = None
        if phones and phones[0][0] == "[" and phones[0][-1] == "]":
            output = unescape(phones.pop(0)[1:-1])
        elif tabbed and " " in (head := line.partition("\t")[0].rstrip()) and "\t" in line:
            problems.append(f"{place}, row {row}: '{head}' has a space. Give each word a row, or use '_'.")
        if weighted and len(lines) > 1:
            del phones[0]
        while phones and not phones[0].isalpha() and _PROBABILITY.fullmatch(phones[0]):
            del phones[0]
        if "\\" in line:
            phones = [unescape(phone) for phone in phones]
        if word[-1] == ")":
            word = _VARIANT.sub("", word)
        if not phones and output != "":
            problems.append(f"{place}, row {row}: '{word}' has no phones. Add them, or remove the row.")
        entries.append(Entry(word, output, tuple(phones)))
    raise_all(problems)
    return _with_plain_words(entries)


def format_dictionary(lexicon: Lexicon) -> str:
    """A sorted line for each pronunciation. Only a leading quote and a backslash are escaped."""
    return "".join(
        f"{escape(word)} {' '.join(map(escape, phones))}\n"
        for word in sorted(lexicon)
        for phones in lexicon[word]
    )


def _entry_lines(text: str, place: str) -> list[tuple[int, str]]:
    """(row, line) without comments, a header, or the separators of a spreadsheet."""
    lines = []
    for row, line in enumerate(_CMU_COMMENT.sub("", text).split("\n"), 1):
        line = line.strip()
        if len(line) > MAX_LINE or "\0" in line:
            raise InputError(f"{place}, row {row} is not a word and its phones. Name a dictionary file.")
        if line.strip(",;") and not _is_comment(line):
            lines.append((row, line))
    if lines and _HEADER.fullmatch(lines[0][1]):
        del lines[0]
    found = [cells[1] for _, line in lines[:99] if (cells := _CELLS.match(line))]
    if 2 * len(found) > len(lines[:99]):
        return [
            (row, "\t".join(next(csv.reader([line], delimiter=found[0]))).strip() or line)
            for row, line in lines
        ]
    return lines


def _is_comment(line: str) -> bool:
    return line == "#" or line.startswith((";;;", "##")) or (line.startswith("# ") and "[" not in line)


def _with_plain_words(entries: list[Entry]) -> list[Entry]:
    """Quotes round a word are part of it, unless the file is plainly HTK's and HTK could read it."""
    marked = [entry.word for entry in entries if entry.word[0] in "'\"" or "\\" in entry.word]
    if not marked:
        return entries
    words = {entry.word for entry in entries}
    quotes_are_syntax = any(
        entry.output is not None or not _PAUSES.isdisjoint(entry.phones) for entry in entries
    ) and all(is_quoted(word) and word[1:-1] not in words for word in marked if word[0] in "'\"")
    plain = {word: unescape(word[1:-1] if quotes_are_syntax and is_quoted(word) else word) for word in marked}
    return [entry._replace(word=plain[entry.word]) if entry.word in plain else entry for entry in entries]
