"""What each IPA letter asks of the tongue, jaw and lips.

Voicing and nasality are hidden from both cameras, so p, b and m share one gesture, as do t, d and n.
"""

import unicodedata
from dataclasses import dataclass

ARTICULATORS = ("jaw", "front", "height", "tip", "root", "aperture", "rounding", "tuck")
"""Jaw opening, tongue body and tip, root retraction, lip opening and rounding, lower lip under the teeth."""


@dataclass(frozen=True)
class Gesture:
    """A target for each of `ARTICULATORS`, and how firmly it is held against the neighbours' targets."""

    targets: tuple[float, ...]
    dominance: tuple[float, ...]
    seconds: float


REST = Gesture((0.2, 0.0, -0.25, 0.0, 0.0, 0.2, 0.15, 0.0), (1.0,) * len(ARTICULATORS), 0.0)
"""Lips slightly open and the tongue flat, as the papers' speakers begin and end."""


def _vowel(front: float, height: float, rounding: float, seconds: float = 0.11) -> Gesture:
    jaw = 0.5 - 0.38 * height
    root = -0.45 * height - 0.35 * front
    aperture = (0.25 + 0.75 * jaw) * (1 - 0.5 * rounding)
    return Gesture(
        (jaw, front, height, 0.0, root, aperture, rounding, 0.0),
        (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1 + rounding, 1.0),
        seconds,
    )


def _consonant(seconds: float, **held: tuple[float, float]) -> Gesture:
    """The articulators that are not `held` (target, dominance) follow the neighbouring vowels."""
    pairs = [held.get(name, (rest, 0.06)) for name, rest in zip(ARTICULATORS, REST.targets, strict=True)]
    return Gesture(tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs), seconds)


_GROUPS = {
    "iɨ": _vowel(1.0, 1.0, 0.0),
    "ɪᵻ": _vowel(0.7, 0.7, 0.0),
    "e": _vowel(0.85, 0.5, 0.0),
    "ɛ": _vowel(0.6, -0.15, 0.0),
    "æ": _vowel(0.5, -0.7, 0.0),
    "aɐ": _vowel(0.1, -1.0, 0.05),
    "ɑɒ": _vowel(-0.6, -0.85, 0.35),
    "ʌ": _vowel(-0.4, -0.4, 0.1),
    "ɔ": _vowel(-0.8, -0.2, 0.7),
    "oɤ": _vowel(-0.9, 0.4, 0.95),
    "ʊ": _vowel(-0.6, 0.65, 0.7),
    "uɯʉ": _vowel(-0.9, 1.0, 1.0),
    "yʏ": _vowel(0.8, 0.95, 1.0),
    "ø": _vowel(0.55, 0.45, 0.85),
    "œɜɝ": _vowel(0.35, -0.15, 0.6),
    "əɚ": _vowel(0.3, 0.1, 0.6, 0.08),
    "j": _vowel(1.0, 1.2, 0.0, 0.06),
    "ɥ": _vowel(0.8, 1.15, 1.0, 0.06),
    "wʍ": _vowel(-0.9, 1.15, 1.0, 0.06),
    "pbmɸβ": _consonant(0.085, jaw=(0.1, 1.5), aperture=(-0.2, 8)),
    "fvɱʋ": _consonant(0.09, jaw=(0.12, 2), aperture=(0.1, 5), tuck=(1, 6), rounding=(0.1, 0.5)),
    "θð": _consonant(0.08, jaw=(0.25, 1), tip=(0.7, 4), front=(0.9, 1.5), aperture=(0.35, 1)),
    "tdnʈɖɳ": _consonant(0.075, jaw=(0.15, 1.5), tip=(1, 6), front=(0.4, 0.6), height=(0.1, 0.5)),
    "sz": _consonant(
        0.1, jaw=(0.02, 4), tip=(0.7, 5), front=(0.4, 1.5), height=(-0.25, 2), aperture=(0.3, 1)
    ),
    "ʃʒʂʐɕʑʧʤ": _consonant(
        0.1,
        jaw=(0.05, 4),
        tip=(0.6, 4),
        front=(0.7, 3),
        height=(0.7, 3),
        rounding=(0.75, 3),
        aperture=(0.4, 2),
    ),
    "lɫɬɾr": _consonant(0.065, jaw=(0.4, 0.6), tip=(1, 5), height=(-0.4, 1), root=(0.3, 0.6)),
    "ɹɻ": _consonant(0.07, tip=(0.6, 3), front=(-0.2, 2), root=(0.7, 2), rounding=(0.6, 1)),
    "ɲʎɟʝc": _consonant(0.09, front=(0.8, 4), height=(1.35, 5), tip=(0.3, 1)),
    "kgɡŋxɣ": _consonant(0.085, jaw=(0.3, 0.5), front=(-0.15, 1.2), height=(1.45, 6)),
    "ʁʀχq": _consonant(0.07, front=(-1.1, 2.5), height=(0.2, 1), root=(0.9, 3)),
    "hɦʔ": _consonant(0.05),
}
_LETTERS = {letter: gesture for letters, gesture in _GROUPS.items() for letter in letters}


def gestures_of(phone: str) -> list[Gesture] | None:
    """The gestures of an IPA phone, two for `tʃ` or `aɪ`; None if it is not IPA. Diacritics are not seen."""
    letters = [c for c in unicodedata.normalize("NFD", phone) if unicodedata.category(c) not in ("Mn", "Lm")]
    if not letters or any(letter not in _LETTERS for letter in letters):
        return None
    return [_LETTERS[letter] for letter in letters]
