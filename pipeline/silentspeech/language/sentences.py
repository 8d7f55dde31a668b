"""The sentences of a file, as they were typed: a sentence a line, running prose, a table, or XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_text
from silentspeech.formats.table import read_table
from silentspeech.language.locales import base_language
from silentspeech.language.verbaliser import conventions

LONGEST_LINE = 250
"""The most characters of a sentence in a file of one a line; a longer line is a paragraph."""

_STOP = re.compile(r"""[.!?…](?:\s?[»”"’')\]]){0,3}(?=\s)""")
_CLOSED = re.compile(r"""[.!?…][\s»”"’')\]]{0,6}$""")
_OPENING = re.compile(r"""[\s«“"‘'(\[—–-]{0,8}(\w)""")
_HEADER = re.compile(r'(^|[\t;,|])[ "]*text[ "]*([\t;,|]|$)', re.I | re.M)
_NUMBER = re.compile(r"^ *\d+[.)][ \t]+", re.M)
_XML = re.compile(r"\s*<(\?xml|!DOCTYPE|TEI|teiCorpus|Trans)\b")


def read_sentences(path: StrPath, language: str | None = None) -> list[str]:
    """The sentences of a text file, of a table's `text` column, or of a TEI or Transcriber document."""
    return parse_sentences(read_text(Path(path)), Path(path), language)


def parse_sentences(text: str, path: Path, language: str | None) -> list[str]:
    """See `read_sentences`; `text` is the content of `path`."""
    if _XML.match(text) or path.suffix.lower() in (".xml", ".tei", ".trs"):
        from silentspeech.language.markup import read_paragraphs

        paragraphs = read_paragraphs(path)
    elif "\0" in text:
        raise InputError(f"{path} is not text. Save it as plain text in UTF-8.")
    elif (column := _text_column(path, text)) is not None:
        return [" ".join(cell.split()) for cell in column if cell.strip()]
    else:
        if all(_NUMBER.match(line) for line in text.split("\n") if line.strip()):
            text = _NUMBER.sub("", text)
        paragraphs = [line for line in map(str.strip, text.split("\n")) if line]
        if not any(stop in text for stop in ".!?…"):
            return paragraphs
        several = [len(split_sentences(line, language)) > 1 for line in paragraphs]
        if _is_wrapped(paragraphs, several):
            paragraphs = [" ".join(block.split()) for block in re.split(r"\n[ \t]*\n", text)]
        elif 4 * sum(several) <= len(paragraphs):
            return [
                sentence
                for line in paragraphs
                for sentence in (split_sentences(line, language) if len(line) > LONGEST_LINE else [line])
            ]
    return [sentence for paragraph in paragraphs for sentence in split_sentences(paragraph, language)]


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """Cut `text` where a capital or digit follows a sentence's end, which `M.` or an initial is not."""
    cuts = [0, *_ends(text, language), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def _ends(text: str, language: str | None) -> Iterator[int]:
    for stop in _STOP.finditer(text):
        following = _OPENING.match(text, stop.end())
        if not following or following[1].islower():
            continue
        if stop[0] == ".":
            word = re.split(r"[^\w]", text[max(0, stop.start() - 12) : stop.start()])[-1]
            titles = conventions(base_language(language)).get("titles") or [
                *conventions("fr")["titles"],
                *conventions("en")["titles"],
            ]
            numbered = following[1].isdigit() and word.lower() in ("no", "p", "art", "vol", "fig")
            if (len(word) == 1 and word.isupper() and word != "I") or word.lower() in titles or numbered:
                continue
        # A straight quote after a space opens the next sentence.
        yield stop.start() + len(re.split(r"""\s["']""", stop[0])[0])


def _is_wrapped(lines: list[str], several: list[bool]) -> bool:
    """Whether lines end where the page does: sentences then begin on one line and end on another."""
    begun = ended = whole = stops = 0
    for line, following, inner in zip(lines, [*lines[1:], ""], several, strict=True):
        closed = _CLOSED.search(line[-8:]) is not None
        runs_on = not closed and following[:1].islower()
        begun += runs_on and len(line) >= 30 and (inner or not line[0].islower())
        ended += line[0].islower() and (inner or closed)
        whole += not (line[0].islower() or inner or runs_on)
        stops += inner + closed
    return 3 * begun > whole and 2 * ended >= begun and 8 * stops >= len(lines)


def _text_column(path: Path, text: str) -> list[str] | None:
    """The texts of a table that has a `text` column or is all `ID<TAB>text`; None for any other file."""
    if _HEADER.search(text, 0, 10_000) and (table := read_table(path, {"id", "text"}.issubset)):
        return [cells["text"] for _, cells in table.records()]
    lines = text.strip().split("\n")
    if all(re.match(r"\S+\t[^\t]*$", line) for line in lines if line):
        return [line.partition("\t")[2] for line in lines]
    return None


def guess_language(sentences: Sequence[str]) -> str | None:
    """`fr` or `en` where the commonest words of one of them plainly show it."""
    counts = Counter(re.findall(r"\w+", " ".join(sentences[:: len(sentences) // 2000 + 1]).lower()))
    for language, other in (("fr", "en"), ("en", "fr")):
        own, others = ([counts[word] for word in conventions(name)["common"]] for name in (language, other))
        if sum(own) > max(0.06 * counts.total(), 3 * sum(others)) and sum(map(bool, own)) >= 3:
            return language
    return None
