"""Verbalisation of numbers, amounts and abbreviations. French and English rules are in lexicon/*.toml."""

import functools
import re
import tomllib
from typing import Any

from silentspeech.language.locales import base_language
from silentspeech.language.numbers import MAX_DIGITS, UNIT_SYMBOLS, digit_words, expand_numbers, number_words
from silentspeech.resources import data_folder

_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_ROMAN = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})"
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10}


@functools.cache
def conventions(language: str) -> dict[str, Any]:
    """The content of lexicon/LANGUAGE.toml; empty for a language that has none."""
    paths = [path for path in data_folder("lexicon").glob("*.toml") if path.stem == language]
    return tomllib.loads(paths[0].read_text("utf-8")) if paths else {}


class Verbaliser:
    """Spells out what is not written in letters: all of it in French and English, elsewhere numbers."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._rules = conventions(base_language(language))
        self._expansions: dict[str, str] = self._rules.get("abbreviations", {}) | self._rules.get(
            "symbols", {}
        )
        # An abbreviation written in lower case stands for any case.
        forms = [
            (_START * form[0].isalpha())
            + (f"(?i:{re.escape(form)})" if form.islower() else re.escape(form))
            + (_END * form[-1].isalpha())
            for form in sorted(self._expansions, key=len, reverse=True)
        ]
        self._abbreviation = "|".join(forms) or f"[{UNIT_SYMBOLS}]"
        self._roman = "(?!)"
        if self._rules:
            ending = "|".join(self._rules["ordinal_endings"])
            self._roman = rf"{_START}(?=[IVX]{{2}}|Ier|[VX]e\b)({_ROMAN})({ending})?{_END}"
        self._non_standard = re.compile(rf"\d|{self._abbreviation}|{self._roman}")

    def applies(self, token: str) -> bool:
        """Whether there is anything to spell out in `token`."""
        if token.isalpha() and token.islower():
            return token in self._expansions
        return self._non_standard.search(token) is not None

    def verbalise(self, text: str) -> str:
        """`Mme Roy, 3,50 €` becomes `madame Roy, trois euros cinquante`, give or take spaces."""
        if not self._rules:
            return expand_numbers(text, self._language)
        text = re.sub(self._roman, lambda found: f"{_roman_value(found[1])}{found[2] or ''}", text)
        text = self._quantities.sub(lambda found: f" {self._quantity(found)} ", text)
        for pattern, words in self._rules["before_names"].items():
            text = re.sub(rf"{_START}{pattern}\s+(?=[A-ZÀ-ÖØ-Þ])", f" {words} ", text)
        text = re.sub(self._abbreviation, self._expanded, text)
        return re.sub(r"\d+", lambda found: f" {self._digits(found[0])} ", text)

    def keeps(self, token: str) -> bool:
        """Whether `token` is a decimal number or a symbol that `verbalise` left for espeak-ng to read."""
        return not self._rules and re.fullmatch(rf"\d+[.,]\d+|[{UNIT_SYMBOLS}]", token) is not None

    def _expanded(self, found: re.Match[str]) -> str:
        return f" {self._expansions.get(found[0]) or self._expansions.get(found[0].casefold(), found[0])} "

    @functools.cached_property
    def _quantities(self) -> re.Pattern[str]:
        rules = self._rules
        units = "|".join(map(re.escape, sorted(rules["units"], key=len, reverse=True)))
        whole = rf"[1-9]\d{{0,2}}(?:[{rules['thousands']}]\d{{3}}(?!\d)){{1,4}}|\d+"
        return re.compile(
            rf"""(?:(?P<label>(?i:{rules["number_label"]}))\s?(?=\d))?(?<!\d)(?:
              (?P<hour>[01]?\d|2[0-4])(?:{rules["clock"]})(?P<minute>[0-5]\d)(?!\d)
            | (?P<day>[0-3]?\d)/(?P<month>[0-3]?\d)/(?P<year>\d{{4}})(?!\d)
            | (?P<fraction>[123][/⁄][234])(?![\d/])
            | (?P<rank>\d{{1,{MAX_DIGITS}}})(?P<ending>(?i:{"|".join(rules["ordinal_endings"])})){_END}
            | (?P<decade>(?:1\d|20)?[1-9]0|(?:1\d|20)00)'?s{_END}(?{"=" if rules["years_in_pairs"] else "!"})
            | (?P<minus>(?<!\S)[-−])?(?P<sign>[€$£]\s?)?(?P<whole>{whole})(?:[{rules["point"]}](?P<part>\d+))?
              (?:\s(?P<scale>(?:m|b)illi(?:on|ard)s?){_END})?
              (?:\s?(?P<unit>{units})(?![^\W\d_]|['’])(?:(?<=€)(?P<cents>\d\d)(?!\d))?)?
            )""",
            re.VERBOSE,
        )

    def _quantity(self, found: re.Match[str]) -> str:
        rules = self._rules
        if found["hour"]:
            words = self._time(int(found["hour"]), int(found["minute"]))
        elif found["day"]:
            words = self._date(int(found["day"]), int(found["month"]), found["year"])
        elif found["fraction"]:
            words = rules["fractions"].get(found["fraction"].replace("⁄", "/"), found["fraction"])
        elif found["rank"]:
            words = self._ordinal(int(found["rank"]), found["ending"].lower())
        elif found["decade"]:
            words = re.sub("y$", "ie", self._number(int(found["decade"]), "year")) + "s"
        else:
            words = self._amount(found)
        return f"{rules['number']} {words}" if found["label"] else words

    def _amount(self, found: re.Match[str]) -> str:
        rules = self._rules
        whole, part = re.sub(r"\D", "", found["whole"]), found["part"] or found["cents"] or ""
        symbol = (found["sign"] or found["unit"] or "").strip()
        if found[0] == whole:
            return self._year(whole)
        words = [rules["minus"]] * bool(found["minus"]) + [self._digits(whole)]
        cents = symbol in ("€", "$", "£") and len(part) == 2 and not found["scale"]
        if part and not cents:
            zeros = len(part) - len(part.lstrip("0"))
            single = len(part) if rules["decimals_by_digit"] or len(part) > 3 else zeros
            words += [rules["point_word"], *map(self._digits, filter(None, [*part[:single], part[single:]]))]
        words.append(found["scale"] or "")
        if symbol:
            value = float(whole if cents else f"{whole}.{part}")
            single = not found["scale"] and (value < 2 if rules["singular_below_two"] else value == 1)
            unit = rules["units"][symbol][0 if single else 1]
            return f"{self._with_unit(' '.join(words), unit)} {part.lstrip('0') if cents else ''}"
        return " ".join(words)

    def _with_unit(self, number: str, unit: str) -> str:
        """A number and its unit as they agree: `une heure`, `deux millions d'euros`."""
        text = f"{number.strip()} {unit}"
        for pattern, words in self._rules.get("agreement", {}).items():
            text = re.sub(pattern, words, text)
        return text

    def _time(self, hour: int, minute: int) -> str:
        form = self._rules["times"][(minute > 0) + (minute > 9)]
        hours = self._with_unit(self._number(hour), self._rules["units"]["h"][hour > 1])
        return str(form.format(hour=hour, hours=hours, minute=minute))

    def _date(self, first: int, second: int, year: str) -> str:
        # Where day and month could be either, the digits are read as they stand.
        day, month = (first, second) if self._rules["day_first"] or first > 12 else (second, first)
        if not 1 <= month <= 12 or not (self._rules["day_first"] or day > 12):
            return f"{first} {second} {self._year(year)}"
        words = self._number(day, "cardinal" if self._rules["day_first"] and day > 1 else "ordinal")
        name = self._rules["months"][month - 1]
        return f"{words} {name} {year}" if self._rules["day_first"] else f"{name} {words} {self._year(year)}"

    def _ordinal(self, rank: int, ending: str) -> str:
        irregular = self._rules.get("irregular_ordinals", {})
        stem = ending if ending == "st" else ending.removesuffix("s")
        words = irregular.get(f"{rank}{stem}") or self._number(rank, "ordinal")
        return f"{words}{ending[len(stem) :]}"

    def _year(self, digits: str) -> str:
        paired = self._rules["years_in_pairs"] and len(digits) == 4 and "1100" <= digits < "2100"
        return self._number(int(digits), "year") if paired else self._digits(digits)

    def _digits(self, digits: str) -> str:
        return self._corrected(digit_words(digits, self._language))

    def _number(self, value: int, form: str = "cardinal") -> str:
        return self._corrected(number_words(value, self._language, form))

    def _corrected(self, words: str) -> str:
        for pattern, right in self._rules.get("corrections", {}).items():
            words = re.sub(pattern, right, words)
        return words


def _roman_value(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(
        -value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)
    )
