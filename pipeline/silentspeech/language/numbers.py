"""Numbers in words, in any language."""

import functools
import re
from typing import Any

from silentspeech.language.locales import base_language, decimal_mark, subtags

MAX_DIGITS = 15
"""A longer number is read digit by digit."""

UNIT_SYMBOLS = "%€$£&+§"
"""Symbols that espeak-ng reads in the voice's language."""

# num2words' names for languages. Its Amharic fails on most numbers, and never ends on some.
_CONVERTERS = {"nb": "no", "kk": "kz", "am": ""}
# The words for a decimal comma and a minus sign, where num2words has none or another.
_COMMA = {"es": "coma", "it": "virgola", "id": "koma", "vi": "phẩy"}
_MINUS = {"it": "meno", "id": "minus", "vi": "âm"}


def number_words(value: int, language: str, form: str = "cardinal") -> str:
    """`value` as a `cardinal`, `ordinal` or `year`. Where num2words cannot say it, digits for espeak-ng."""
    return _number_words(value, _converter_name(language), form)


def digit_words(digits: str, language: str) -> str:
    """A whole number; digit by digit if it is very long or starts with a zero."""
    if len(digits) > MAX_DIGITS or (int(digits[0]) == 0 and len(digits) > 1):
        return " ".join(number_words(int(digit), language) for digit in digits)
    return number_words(int(digits), language)


def expand_numbers(text: str, language: str) -> str:
    """`text` with its signed, grouped and decimal numbers in words, and spaces around `UNIT_SYMBOLS`."""

    def expand(found: re.Match[str]) -> str:
        if found["series"]:
            return f" {' '.join(digit_words(part, language) for part in re.split('[.,]', found[0]))} "
        words = _decimal_words(re.sub(r"\D", "", found["whole"]), found["mark"], found["part"], language)
        if found["minus"]:
            words = f"{_MINUS.get(base_language(language)) or _word('negword', language)} {words}"
        return f" {words} {found['currency'] or ''} "

    return re.sub(f"[{UNIT_SYMBOLS}]", r" \g<0> ", _pattern(decimal_mark(language)).sub(expand, text))


@functools.cache
def _pattern(decimal: str) -> re.Pattern[str]:
    """Any mark but the language's `decimal` one groups thousands, if three digits follow it."""
    group = "[ ',.]".replace(decimal, "")
    indian = r"(?:,\d\d){0,4}" * (decimal != ",")  # 1,00,000
    grouped = rf"[1-9]\d{{0,2}}{indian}(?P<group>{group})\d{{3}}(?:(?P=group)\d{{3}}){{0,4}}(?!\d)"
    return re.compile(
        rf"""(?P<minus>(?<!\S)[-−])?(?P<currency>(?<!\d)[€$£])?
             (?P<whole>{grouped}|\d++)(?:(?P<mark>[.,])(?P<part>\d++))?(?![.,]\d)
           | (?P<series>\d+(?:[.,]\d+)+)  # a date or a version""",
        re.VERBOSE,
    )


def _decimal_words(whole: str, mark: str | None, part: str | None, language: str) -> str:
    if not part:
        return digit_words(whole, language)
    point = (mark == "," and _COMMA.get(base_language(language))) or _word("pointword", language)
    if not point:
        return "".join(str(int(c)) if c.isdigit() else c for c in f"{whole}{decimal_mark(language)}{part}")
    return " ".join([digit_words(whole, language), point, *(digit_words(digit, language) for digit in part)])


def _word(attribute: str, language: str) -> str:
    """num2words' `pointword` or `negword`; empty where it has no single word."""
    word = getattr(_converters().get(_converter_name(language)), attribute, "")
    if base_language(language) == "ja" and attribute == "pointword":
        return "てん"
    return word.strip() if isinstance(word, str) and word[:1].isalpha() else ""


@functools.cache
def _converter_name(language: str) -> str:
    base, *others = subtags(language)
    base = _CONVERTERS.get(base, base)
    names = [*(f"{base}_{region.upper()}" for region in others), base]
    return next((name for name in names if name in _converters()), "")


def _converters() -> dict[str, Any]:
    from num2words import CONVERTER_CLASSES

    return dict(CONVERTER_CLASSES)


@functools.lru_cache(4096)
def _number_words(value: int, converter: str, form: str) -> str:
    from num2words import num2words

    in_kana = {"reading": True} if converter == "ja" else {}
    try:
        return str(num2words(value, lang=converter, to=form, **in_kana))
    except (NotImplementedError, OverflowError):
        return str(value)
