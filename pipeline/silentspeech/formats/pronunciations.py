"""What follows the word on a dictionary's line: probabilities, and one or more pronunciations."""

import re
from collections.abc import Sequence
from itertools import takewhile

MAX_PROBABILITIES = 4
"""Kaldi and the Montreal Forced Aligner write a pronunciation's probability, and three about silence."""

DELIMITED = re.compile(r"(?:(?:/[^/]++/|\[[^\[\]]++\])(?:[\s,;|~]|or\b)*)+")
"""One or more pronunciations between slashes or brackets."""

_INSIDE = re.compile(r"/([^/]+)/|\[([^\[\]]+)\]")
_BETWEEN = re.compile(r"[,;]| / ")
_FRACTION = re.compile(r"-?(?:\d*[.,]\d+(?:[eE][-+]?\d+)?|\d+\.|\d[eE][-+]\d+)")
_PROSODY = re.compile(r"[ˈˌ.‿()]")
_DIACRITICS = r"[\u0300-\u035b\u02b0-\u02c1ːˑ˞ˠˤⁿ˥-˩~:`\\]*"
_PHONE = re.compile(rf"(?:[aeɔ]ɪ|[aoə]ʊ|tʃ|dʒ|[^'\"]){_DIACRITICS}(?:[\u035c\u0361].{_DIACRITICS})?")


def count_probabilities(lines: Sequence[Sequence[str]]) -> list[int]:
    """How many of each line's first fields are numbers rather than phones.

    A fraction is never a phone, but SAMPA has phones called 1, 2 and 9. So a whole number is judged by
    its column in the other lines, and by whether it is a phone elsewhere.
    """
    runs = [
        [] if fields[:1] and fields[0].isalpha() else list(takewhile(_is_number, fields[:MAX_PROBABILITIES]))
        for fields in lines
    ]
    if not any(runs):
        return [0] * len(lines)
    fractions = [max((n for n, field in enumerate(run, 1) if not field.isdigit()), default=0) for run in runs]
    runs = [run[: len(fields) - 1] for run, fields in zip(runs, lines, strict=True)]  # the last is a phone
    phones = {field for run, fields in zip(runs, lines, strict=True) for field in fields[len(run) :]}
    if any(phone.isdigit() and len(phone) > 1 for phone in phones):  # the phones are numbered
        return fractions

    weighted = [run for run, count in zip(runs, fractions, strict=True) if count]
    if not weighted and len(lines) > 1:
        weighted = runs if all(runs) else [run for run in runs if len(run) == MAX_PROBABILITIES]
    columns = [set(column) for column in zip(*weighted, strict=False)]
    width = max((n for n, column in enumerate(columns, 1) if not column <= {*"23456789"}), default=0)
    counts = []
    for run, count in zip(runs, fractions, strict=True):
        if count > width and len(run) == MAX_PROBABILITIES:
            count = MAX_PROBABILITIES
        elif len(run) >= width and (count or weighted is runs or run[:1] in (["0"], ["1"])):
            count = max(count, width)
        while width and count < len(run) and run[count] in ("0", "1") and run[count] not in phones:
            count += 1
        counts.append(count)
    return counts


def split_pronunciations(texts: Sequence[str]) -> list[list[list[str]]]:
    """The phones of each pronunciation in each of a file's `texts`, such as `/t u/, /t ə/` or `t u, t ə`."""
    delimited = [DELIMITED.fullmatch(text) is not None for text in texts]
    variants = [
        [_PROSODY.sub("", variant) for a, b in _INSIDE.findall(text) for variant in _BETWEEN.split(a or b)]
        if inside
        else _BETWEEN.split(text)
        for text, inside in zip(texts, delimited, strict=True)
    ]
    # Where no pronunciation has a space, the phones are run together, or the commas stand between them.
    spaced = {
        inside
        for own, inside in zip(variants, delimited, strict=True)
        if any(" " in variant.strip() for variant in own)
    }
    found = []
    for text, own, inside in zip(texts, variants, delimited, strict=True):
        if inside:
            phones = [
                variant.split() if True in spaced else _PHONE.findall(variant.strip()) for variant in own
            ]
        elif len(own) == 1:
            phones = [text.split()]
        elif spaced:
            phones = [
                [field for field in variant.split() if not _FRACTION.fullmatch(field)] for variant in own
            ]
        else:
            phones = [" ".join(own).split()]
        found.append([variant for variant in phones if variant] or [[] if inside else text.split()])
    return found


def is_misplaced(phones: Sequence[str]) -> bool:
    """Whether a remark or a stray cell has left delimiters or a probability among `phones`."""
    text = " ".join(phones)
    return bool(DELIMITED.match(text) or re.search(r"\d[.,]\d", text))


def _is_number(field: str) -> bool:
    return field.isdigit() or _FRACTION.fullmatch(field) is not None
