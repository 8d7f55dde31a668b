"""The French and English phone sets, the notations they are written in, and their classes."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.files import read_text
from silentspeech.resources import data_folder

LANGUAGES = ("fr", "en")

_STRESS = re.compile(r"(?<=^[aeiou].)[012]$")
_RECOGNISED = 0.9  # the share of a lexicon's phones that a notation must have to be taken for its own
_COMPLETE = 0.8  # a lexicon with this share of a set's phones lacks the others by design, not by chance


@dataclass(frozen=True, eq=False)
class Notation:
    """One way to write a language's phones: a column of lexicon/LANGUAGE.tsv."""

    language: str
    name: str
    names: Mapping[str, tuple[str, ...]]
    """For each phone in IPA, its usual name and then any others."""
    nearest: Mapping[str, tuple[str, ...]]
    """What stands for a phone in a lexicon that does without it."""

    def plain(self, phone: str) -> str:
        """A lexicon's phone as the table spells it: ARPAbet's `AH0` is `ah`."""
        if self.name == "arpabet":
            return _STRESS.sub("", phone.lower())
        return unicodedata.normalize("NFC", phone)

    def sounds(self, phone: str) -> list[str]:
        """The IPA phones that a lexicon's phone stands for; none if it is not of this notation."""
        return [ipa for ipa, names in self.names.items() if self.plain(phone) in names]

    def from_ipa(self, used: Collection[str]) -> dict[str, tuple[str, ...]]:
        """How each IPA phone is written so as to go with a lexicon whose phones are `used`."""
        own = {
            self.plain(phone): phone for phone in sorted(used, key=lambda phone: (phone[-1] == "1", phone))
        }
        found = {ipa: own[name] for ipa, names in self.names.items() for name in names if name in own}
        capitals = self.name == "arpabet" and any(map(str.isupper, used))
        written: dict[str, tuple[str, ...]] = {}
        for ipa, names in self.names.items():
            stand_ins = self.nearest.get(ipa, (ipa,))
            if (
                ipa not in found
                and len(found) >= _COMPLETE * len(self.names)
                and found.keys() >= {*stand_ins}
            ):
                written[ipa] = tuple(found[phone] for phone in stand_ins)
            else:
                written[ipa] = (found.get(ipa) or (names[0].upper() if capitals else names[0]),)
        return written


@functools.cache
def notations(language: str) -> list[Notation]:
    """The notations of `fr` or `en`. The first is that of pronunciations generated from nothing."""
    lines = (data_folder("lexicon") / f"{language}.tsv").read_text("utf-8").splitlines()
    header, *rows = (line.split("\t") for line in lines)
    columns = {name: [tuple(row[place].split()) for row in rows] for place, name in enumerate(header)}
    ipa = [names[0] for names in columns["ipa"]]
    nearest = {phone: others for phone, others in zip(ipa, columns.pop("nearest"), strict=True) if others}
    return [
        Notation(language, name, dict(zip(ipa, names, strict=True)), nearest)
        for name, names in columns.items()
    ]


def identify(phones: Collection[str], language: str = "") -> Notation | None:
    """The notation, of `language` if one is given, that `phones` are written in."""
    known = {
        notation: sum(bool(notation.sounds(phone)) for phone in phones)
        for name in LANGUAGES
        if language in ("", name)
        for notation in notations(name)
    }
    best = max(known, key=known.__getitem__, default=None)
    return best if best and known[best] >= _RECOGNISED * len(phones) else None


def to_ipa(phones: Collection[str]) -> dict[str, str] | None:
    """Each of a lexicon's phones in IPA; None if they are in no known notation."""
    if (notation := identify(phones)) is None:
        return None
    return {phone: sounds[0] for phone in phones if (sounds := notation.sounds(phone))}


def known_classes(phones: Collection[str], language: str = "") -> list[list[str]] | None:
    """The articulatory classes of lexicon/ in the names of `phones`; None for an unknown notation."""
    if (notation := identify(phones, language)) is None:
        return None
    sounds = {phone: set(notation.sounds(phone)) for phone in sorted(phones)}
    listed = _class_lines(
        data_folder("lexicon").joinpath(f"{notation.language}-classes.txt").read_text("utf-8")
    )
    # A phone's several names, such as its three degrees of stress, are a class too.
    alike = [[ipa] for ipa in notation.names if sum(ipa in own for own in sounds.values()) > 1]
    return _distinct([phone for phone in sounds if sounds[phone] & {*members}] for members in listed + alike)


def read_classes(path: Path, phones: Collection[str]) -> list[list[str]]:
    """The classes in a file of a class a line. Names and other fields that are not among `phones` go."""
    lines = _class_lines(read_text(path))
    classes = _distinct([phone for phone in dict.fromkeys(line) if phone in phones] for line in lines)
    if (
        2 * len({phone for members in classes for phone in members})
        < min(len(phones), len({field for line in lines for field in line}))
        or not classes
    ):
        raise InputError(
            f"{path} names few or none of the lexicon's phones ({' '.join(sorted(phones)[:12])} ...). "
            "Write a class a line in those names, or leave out --phone-classes."
        )
    return classes


def _class_lines(text: str) -> list[list[str]]:
    lines = (line.replace(",", " ").replace(";", " ").split() for line in text.split("\n"))
    return [line for line in lines if line and not line[0].startswith("#")]


def _distinct(classes: Iterable[list[str]]) -> list[list[str]]:
    return list({frozenset(members): members for members in classes if members}.values())
