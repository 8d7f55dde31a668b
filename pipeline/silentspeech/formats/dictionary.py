"""Pronouncing dictionaries: a word and its phones on a line, plain or as HTK and CMUdict write them."""

import csv
import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, read_text
from silentspeech.formats.names import escape, is_quoted, unescape
from silentspeech.formats.pronunciations import (
    DELIMITED,
    count_probabilities,
    is_misplaced,
    split_pronunciations,
)

Lexicon = Mapping[str, Sequence[tuple[str, ...]]]
"""Word -> pronunciations, none of which holds `sil` or `sp`."""

MAX_DICTIONARY_BYTES = 1 << 27
MAX_LINE = 10_000

_log = logging.getLogger(__name__)

_SAMPLED_LINES = 500
_WORD = re.compile(r"[^\W_]{4}")
_PAUSES = frozenset(("sil", "sp"))
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_CMU_COMMENT = re.compile(r"(?<=[A-Z012]) # [a-z].*")
_HEADER = re.compile(r"\W*(words?|mots?|ortho\w*)\W+(phon|pron|transcr)\w*\W*", re.I)
_CELLS = re.compile(r'(?:"[^"]+"(?=[,;]|(?:\t"[^\t]+")+$)|[^\s,;]+(?=[,;]))(.)')
_PHONES_CELL = re.compile(r"[^\t]+\t(?![\d., ]+\t)[^\t\[/ ]+ [^\t]+(\t.+)?")


class Entry(NamedTuple):
    """One pronunciation. `output` is HTK's `[symbol]`, if the line has one; `phones` include any pauses."""

    word: str
    output: str | None
    phones: tuple[str, ...]


def read_dictionary(path: StrPath, known: Collection[str] = ()) -> dict[str, list[tuple[str, ...]]]:
    """Each word's distinct pronunciations, in the file's order.

    Probabilities, output symbols and pauses are dropped, and with them entries such as `SENT-START sil`.
    A line that holds only `known` phones, such as a model's, is read to the letter, whatever their names.
    """
    return parse_dictionary(read_text(Path(path), MAX_DICTIONARY_BYTES), str(path), known)


def parse_dictionary(text: str, place: str, known: Collection[str] = ()) -> dict[str, list[tuple[str, ...]]]:
    """See `read_dictionary`. `place` names the text in errors."""
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    if known:
        lexicon, text = _take_known(text, known)
    for word, spellings in to_lexicon(parse_entries(text, place)).items():
        lexicon[word] = list(dict.fromkeys(lexicon[word] + spellings)) if word in lexicon else spellings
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
    # Where the phones fill one cell, a further cell is a remark or a count.
    celled = [(row, found[1]) for row, line in lines if tabbed and (found := _PHONES_CELL.fullmatch(line))]
    if 2 * len(celled) > len(lines) and (further := next((one for one in celled if one[1]), None)):
        raise InputError(
            f"{place}, row {further[0]}: '{further[1].strip()}' stands in a column after the phones. "
            "Remove that column."
        )
    fields = [line.split() for _, line in lines]
    words = [own.pop(0) for own in fields]
    outputs = _take_output_symbols(fields)
    texts = [" ".join(own[count:]) for own, count in zip(fields, count_probabilities(fields), strict=True)]
    numbered = 2 * sum(own[-1].isdigit() for own in fields if own) > len(fields)
    entries, problems = [], []
    for (row, line), word, output, own, variants in zip(
        lines, words, outputs, fields, split_pronunciations(texts), strict=True
    ):
        if tabbed and output is None and "\t" in line and " " in (head := line.partition("\t")[0].rstrip()):
            problems.append(f"{place}, row {row}: '{head}' has a space. Give each word a row, or use '_'.")
        word = _without_variant(word)
        if is_misplaced(variants[0]):
            problems.append(f"{place}, row {row}: '{' '.join(own)}' holds more than phones. Remove the rest.")
        elif not numbered and len(own) == 1 and own[0].isdigit() and len(own[0]) > 1:
            problems.append(
                f"{place}, row {row}: '{word}' has a number, {own[0]}, for phones. Remove the row."
            )
        for phones in variants:
            if not phones and output != "":
                problems.append(f"{place}, row {row}: '{word}' has no phones. Add them, or remove the row.")
            entries.append(Entry(word, output, tuple(map(unescape, phones) if "\\" in line else phones)))
    raise_all(problems)
    return _with_plain_words(entries)


def format_dictionary(lexicon: Lexicon) -> str:
    """A sorted line for each pronunciation. Only a leading quote and a backslash are escaped."""
    return "".join(
        f"{escape(word)} {' '.join(map(escape, phones))}\n"
        for word in sorted(lexicon)
        for phones in lexicon[word]
    )


def _take_known(text: str, known: Collection[str]) -> tuple[dict[str, list[tuple[str, ...]]], str]:
    """The lexicon of the lines that hold a word and `known` phones, and the text with these left empty."""
    phone_of = {escape(phone): phone for phone in known if phone not in _PAUSES}.__getitem__
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    lines = text.split("\n")
    for row, line in enumerate(lines):
        try:
            word, *fields = line.split()
            phones = tuple(map(phone_of, fields))
        except (KeyError, ValueError):
            continue
        if phones and not (word[0] in "#;" and _is_comment(line.strip())):
            spellings, lines[row] = lexicon.setdefault(unescape(_without_variant(word)), []), ""
            if phones not in spellings:
                spellings.append(phones)
    return lexicon, "\n".join(lines).rstrip()


def _without_variant(word: str) -> str:
    return _VARIANT.sub("", word) if word[-1] == ")" else word


def _take_output_symbols(lines: list[list[str]]) -> list[str | None]:
    """Remove HTK's `[symbol]` from each line's fields. Where no phones follow any, brackets hold phones."""
    marked = [bool(own) and own[0][0] == "[" and own[0][-1] == "]" for own in lines]
    symbols = any(
        mark and own[0] != "[]" and not DELIMITED.fullmatch(" ".join(own))
        for mark, own in zip(marked, lines, strict=True)
    )
    return [
        unescape(own.pop(0)[1:-1]) if mark and (symbols or own[0] == "[]") else None
        for mark, own in zip(marked, lines, strict=True)
    ]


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
