"""Pronunciations: the user's, and those that espeak-ng generates in the same phones."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_text
from silentspeech.formats.dictionary import MAX_DICTIONARY_BYTES, Lexicon, parse_dictionary, without_title
from silentspeech.formats.lia_phon import is_lia_phon, parse_lia_phon
from silentspeech.language import french
from silentspeech.language.locales import base_language, native_scripts, script_of
from silentspeech.language.phones import LANGUAGES, identify, known_classes, notations
from silentspeech.language.verbaliser import conventions

Phones = tuple[str, ...]

MAX_LETTERS = 64
"""A longer word is given no pronunciation."""

_MARKS = re.compile(r"\([\w-]+\)|[ˈˌ-]")
_ANY_VOICE = ("LATIN", "MODIFIER")
_CODE_PAUSES = 3  # espeak-ng pauses between the digits of a character's code
_LIAISON_LETTERS = tuple("dfgnprstxz")


def read_lexicon(path: StrPath) -> dict[str, list[Phones]]:
    """A plain, HTK or CMU dictionary, or the output of LIA_PHON."""
    text = read_text(Path(path), MAX_DICTIONARY_BYTES)
    if is_lia_phon(text) and (lexicon := parse_lia_phon(text, str(path))):
        return lexicon
    return parse_dictionary(without_title(text, Path(path).name), str(path))


def phones_of(lexicon: Lexicon) -> set[str]:
    """Every phone that `lexicon` uses."""
    return set(chain.from_iterable(chain.from_iterable(lexicon.values())))


def without_stress(lexicon: Lexicon) -> Lexicon:
    """CMUdict's `AH0`, `AH1` and `AH2` as one phone; any other lexicon as it is."""
    phones = phones_of(lexicon)
    notation = identify(phones, "en")
    if not notation or notation.name != "arpabet" or not any(phone[-1].isdigit() for phone in phones):
        return lexicon
    plain = {phone: phone[: len(notation.plain(phone))] for phone in phones}
    return {
        word: list(dict.fromkeys(tuple(map(plain.__getitem__, variant)) for variant in variants))
        for word, variants in lexicon.items()
    }


def pronounce(words: Iterable[str], language: str, beside: Lexicon | None = None) -> dict[str, list[Phones]]:
    """The pronunciations of `words`, the citation form first, in the phones of the lexicon `beside`.

    A word that cannot be read in `language`, such as one in another alphabet, is left out.

    Raises:
        InputError: `beside` is in a phone set that the pronunciations cannot be put into.
    """
    base, used = base_language(language), phones_of(beside or {})
    readable = [word for word in dict.fromkeys(words) if _is_readable(word, language)]
    if not readable:
        return {}
    if base not in LANGUAGES:
        sample = set(chain.from_iterable(_espeak(list(islice(beside or (), 2000)), language)))
        if 5 * len(unknown_phones := used - sample) > len(used):
            raise _mixed_phone_sets(unknown_phones, language, "espeak-ng's IPA")
        return {
            word: [variant]
            for word, variant in zip(readable, _espeak(readable, language), strict=True)
            if variant
        }

    ipa = _in_phone_set(readable, language)
    notation = identify(used, base)
    written = notation.from_ipa(used) if notation else {}
    generated = {
        word: list(dict.fromkeys(tuple(chain.from_iterable(map(written.__getitem__, v))) for v in variants))
        for word, variants in (ipa.items() if notation else ())
    }
    # A phone that we do not know may be the lexicon's name for one that we would add under another.
    unknown_phones = {phone for phone in used if not (notation or notations(base)[0]).sounds(phone)}
    if not notation or (unknown_phones and not phones_of(generated) <= used):
        raise _mixed_phone_sets(unknown_phones, language, f"lexicon/{base}.tsv")
    return generated


def map_to_phone_set(generated: Lexicon, phones: Collection[str], language: str | None) -> Lexicon:
    """The `generated` pronunciations, with each phone that `phones` lacks mapped to its nearest by class."""
    used = phones_of(generated)
    if not (lacking := used - {*phones}):
        return generated
    speech_phones = sorted({*phones} - {"sil", "sp"})
    classes = known_classes({*speech_phones, *used}, base_language(language)) or []
    nearest = {
        phone: max(
            speech_phones, key=lambda other: sum(1 / len(own) for own in classes if {phone, other} <= {*own})
        )
        for phone in lacking
        if classes
    }
    return {
        word: list(
            dict.fromkeys(tuple(nearest.get(phone, phone) for phone in variant) for variant in variants)
        )
        for word, variants in generated.items()
    }


def _mixed_phone_sets(unknown: set[str], language: str, known: str) -> InputError:
    return InputError(
        f"The lexicon has phones ({' '.join(sorted(unknown)[:12])}) that are not those of '{language}' in "
        f"{known}, so generated pronunciations would not go with it. Add the missing words to it, rewrite "
        "its phones, or leave it out."
    )


def _is_readable(word: str, language: str) -> bool:
    """Whether the voice can read `word`. Of a character that it cannot, it says the name or the code."""
    if not 0 < len(word) <= MAX_LETTERS:
        return False
    plain = unicodedata.normalize("NFKC", word)  # espeak-ng reads ² and ₂ as digits
    foreign = {c for c in plain if c.isalnum() and not c.isascii() and script_of(c) not in _ANY_VOICE}
    if not foreign:
        return True
    scripts = native_scripts(language)
    if not all(c.isalpha() and (scripts is None or script_of(c) in scripts) for c in foreign):
        return False
    from silentspeech.language.espeak import transcribe

    # A vowel sign has no name of its own, so a letter's code counts only if it is also said in the word.
    whole, *letters = (text.count("__") >= _CODE_PAUSES for text in transcribe([word, *foreign], language))
    return not (whole and any(letters))


def _in_phone_set(words: Sequence[str], language: str) -> dict[str, list[Phones]]:
    """The pronunciations of French or English `words`, in the IPA of lexicon/fr.tsv or en.tsv."""
    base = base_language(language)
    listed = conventions(base)["pronunciations"]
    links = [word for word in words if base == "fr" and word.endswith(_LIAISON_LETTERS)]
    linked = dict(zip(links, _espeak([f"{word} a" for word in links], language), strict=True))
    lexicon = {}
    for word, sounds in zip(words, _espeak(words, language), strict=True):
        isolated = _as_phones(sounds, base)
        if word in listed:
            lexicon[word] = [tuple(variant.split()) for variant in listed[word]]
        elif isolated and base == "fr":
            lexicon[word] = list(
                french.variants(word, isolated, _as_phones(linked.get(word, ())[:-1], base) or isolated)
            )
        elif isolated:
            lexicon[word] = [isolated]
    return lexicon


def _espeak(texts: Sequence[str], language: str) -> list[Phones]:
    """espeak-ng's symbols for each text.

    It spells out a word with a Latin letter that the voice does not know, as in `Nguyễn`. Such a word, told
    by its many phones, is read without its diacritics.
    """
    from anyascii import anyascii

    from silentspeech.language.espeak import transcribe

    def symbols(some: Sequence[str]) -> list[Phones]:
        return [tuple(_MARKS.sub("", text).replace("_", " ").split()) for text in transcribe(some, language)]

    found = symbols(texts)
    for place, text in enumerate(texts):
        if text.isascii():
            continue
        # English has rules for the accents of French and Spanish loanwords, and for no others.
        unknown = base_language(language) == "en" and max(text) > "ÿ"
        if len(text) > 1 and (unknown or len(found[place]) > len(text) + 1):
            plain = "".join(anyascii(c) if script_of(c) in (*_ANY_VOICE, "COMBINING") else c for c in text)
            if plain != text and (other := symbols([plain])[0]):
                found[place] = other if unknown or len(found[place]) > len(other) + 3 else found[place]
    return found


def _as_phones(sounds: Phones, language: str) -> Phones:
    return tuple(chain.from_iterable(_phones_of_sound(sound, language) for sound in sounds))


@functools.cache
def _phones_of_sound(sound: str, language: str) -> Phones:
    """One of espeak-ng's symbols may be several phones, as `ɔːɹ` is, or none, as `h` is in French."""
    ipa = next(notation for notation in notations(language) if notation.name == "ipa")
    table = {name: phone for phone, names in ipa.names.items() for name in names} | conventions(language)[
        "sounds"
    ]
    pieces = re.findall("|".join(sorted(table, key=len, reverse=True)), sound)
    return tuple(phone for piece in pieces for phone in table[piece].split())
