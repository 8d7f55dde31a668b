"""Language tags, and what Unicode's CLDR knows of how each language is written."""

import functools
import re
import unicodedata
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

_KANA = frozenset(("HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA"))


def subtags(language: str | None) -> list[str]:
    """`pt` and `br` for `pt-BR` or `pt_BR`."""
    return re.split("[-_]", (language or "").strip().lower())


def base_language(language: str | None) -> str:
    """`fr` for `FR` or `fr-CH`, and an empty string for no language."""
    return subtags(language)[0]


@functools.cache
def decimal_mark(language: str) -> str:
    """A comma in `de` and `es`, a full stop in `de-CH` and `es-MX`."""
    locale = _locale(language)
    return str(locale.number_symbols["latn"]["decimal"]) if locale else "."


def script_of(letter: str) -> str:
    """Such as `LATIN`, `CYRILLIC` or `CJK`: the first word of the letter's Unicode name."""
    return unicodedata.name(letter, "").partition(" ")[0]


@functools.cache
def native_scripts(language: str) -> frozenset[str] | None:
    """The scripts, as `script_of` names them, of the words that espeak-ng reads; None if that is unknown."""
    if base_language(language) in ("fr", "en"):
        return frozenset(("LATIN",))
    if base_language(language) == "ja":
        return _KANA  # it has no readings for kanji
    if (locale := _locale(language)) is None:
        return None
    return frozenset(map(script_of, filter(str.isalpha, "".join(locale.days["format"]["wide"].values()))))


def _locale(language: str) -> "Locale | None":
    """The locale of the longest start of the tag that has one."""
    from babel import Locale, UnknownLocaleError

    tags = subtags(language)[:3]
    for count in range(len(tags), 0, -1):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse("_".join(tags[:count]))
    return None
