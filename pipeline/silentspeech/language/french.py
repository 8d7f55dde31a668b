"""Phonological rules for espeak-ng's French: glides, liaison, and the schwas that a speaker may drop."""

import re

Phones = tuple[str, ...]

_VOWEL = "(?:[aeiouyɛɔøœəɑ]\u0303?)"
_CONSONANT = "[ptkbdɡfsʃvzʒmnɲŋlʁ]"
_CLUSTER = "[ptkbdɡfv] [lʁ]"
_VOWEL_LETTER = "[aàâeéèêëiîïoôuùûy]"
_LETTERS = {
    **{letter: letter for letter in "bdfklmnptvz"},
    "ch": "ʃ",
    "ph": "f",
    "gn": "ɲ",
    "gu": "ɡ",
    "qu": "k",
    "ill": "[jl]",
    "y": "j",
    "x": "[sz]",
    "c": "[sk]",
    "ç": "s",
    "g": "[ʒɡ]",
    "j": "ʒ",
    "r": "ʁ",
    "s": "[sz]",
}
"""The phones that a consonant can be beside a mute e."""

_LETTER = "|".join(sorted(_LETTERS, key=len, reverse=True))
_MUTE_E = re.compile(rf"({_LETTER})e(?=({_LETTER})(?:(?<=[bcdfgptv])[lr])?{_VOWEL_LETTER})")

# (what the spelling must hold, phones as espeak-ng has them, phones as a dictionary does)
_RULES = [
    (re.compile(spelling), re.compile(pattern), replacement)
    for spelling, pattern, replacement in (
        ("gn", "n j", "ɲ"),
        ("u", "y(?= i)", "ɥ"),
        ("u", rf"(?<!{_CLUSTER} )y(?= {_VOWEL})", "ɥ"),
        ("ou", rf"(?<!{_CLUSTER} )u(?= {_VOWEL})", "w"),
        ("[lr]ou", rf"(?<={_CLUSTER} )w", "u"),
        ("[lr]i", rf"(?<={_CLUSTER} )i(?= {_VOWEL})", "i j"),
        ("b[st]", "b(?= [st])", "p"),
        # Loanwords come with a British accent, which drops the r that French speakers say.
        ("ar[^aeiouyéèêr]", r"^([^ʁ]*?a)(?= [^ʁ]+$)", r"\1 ʁ"),
        ("or[^aeiouyéèêr]", r"^([^ʁ]*?ɔ)(?= [^ʁ]+$)", r"\1 ʁ"),
        ("[eo]rs?$", "ə(?: z)?$", "œ ʁ"),
    )
]
# A schwa can go where that leaves no more than two consonants before the next one.
_WEAK_SCHWA = re.compile(rf"(^{_CONSONANT}|{_VOWEL} (?:ʁ )?(?:{_CONSONANT}|j)) ə(?= {_CONSONANT} (?!j))")
_FINAL_CLUSTER = re.compile(rf"{_CLUSTER}$")


def variants(word: str, isolated: Phones, linked: Phones) -> list[Phones]:
    """The pronunciations of `word`, given espeak-ng's for it `isolated` and `linked` to a following vowel.

    The citation form is first. The others drop its weak schwas, add a final one, or end in a liaison.
    """
    citation = _citation_form(word, isolated)
    found = [citation, _WEAK_SCHWA.sub(r"\1", citation)]
    if _FINAL_CLUSTER.search(citation) and word.endswith(("e", "es", "ent")):
        found.append(f"{citation} ə")
    if linked != isolated:
        found.append(_citation_form(word, linked))
    return [tuple(phones.split()) for phones in dict.fromkeys(found)]


def _citation_form(word: str, phones: Phones) -> str:
    text = " ".join(phones)
    for spelling, pattern, replacement in _RULES:
        if spelling.search(word):
            text = pattern.sub(replacement, text)
    # espeak-ng leaves out most schwas: where the spelling has a mute e, part the two consonants again.
    position = 0
    for before, after in _MUTE_E.findall(word):
        if pair := re.compile(f"({_LETTERS[before]})( {_VOWEL})? {_LETTERS[after]}").search(text, position):
            position = pair.end(1)
            if not pair[2]:
                text = f"{text[:position]} ə{text[position:]}"
    return text
