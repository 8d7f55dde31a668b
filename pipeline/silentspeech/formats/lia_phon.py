"""The output of the French phonetiser LIA_PHON, `word phones [TAG]` on each line, as a dictionary."""

import re
import unicodedata

from silentspeech.errors import raise_all

_TAGGED = re.compile(r"\S+[ \t]+[^\s\d\[/]\S*[ \t]+\[[^\s\]]*\]\s*$")
_NOT_PHONES = ("##", "????")
_LIAISONS = ("zz", "tt", "nn", "rr", "pp", "vv")


def is_lia_phon(text: str) -> bool:
    """Whether most of the first lines have three fields and end in a tag."""
    lines = [line.strip() for line in text[:4000].split("\n") if line.strip()]
    return 2 * sum(_TAGGED.match(line) is not None for line in lines) > len(lines)


def parse_lia_phon(text: str, place: str) -> dict[str, list[tuple[str, ...]]]:
    """Each word's distinct pronunciations. `place` names the text in errors.

    LIA_PHON puts a liaison consonant at the start of the next word. Here it ends the word it belongs to,
    as a variant.
    """
    found: dict[str, dict[tuple[str, ...], None]] = {}
    problems = []
    previous: tuple[str, tuple[str, ...]] | None = None
    for row, line in enumerate(text.split("\n"), 1):
        word, run, *_ = [*line.split(), "", ""]
        if not word or run in _NOT_PHONES:
            previous = None
        elif len(run) % 2 or not run.isalpha():
            problems.append(f"{place}, row {row}: '{word}' needs phones of two letters each. Mend the row.")
        else:
            phones = tuple(re.findall("..", run))
            opens_on_vowel = unicodedata.normalize("NFD", word.lower())[0] in "aeiouyhœ"
            if previous and opens_on_vowel and phones[0] in _LIAISONS and len(phones) > 1:
                found[previous[0]][(*previous[1], phones[0])] = None
                phones = phones[1:]
            found.setdefault(word, {})[phones] = None
            previous = word, phones
    raise_all(problems)
    return {word: list(variants) for word, variants in found.items()}
