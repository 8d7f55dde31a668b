"""From any text to the phones that a voice has heard."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.lexicon import Phones, map_to_phone_set, phones_of, pronounce
from silentspeech.language.locales import base_language
from silentspeech.language.phones import identify
from silentspeech.language.text import Normaliser, Words
from silentspeech.synthesis.labels import Spelling
from silentspeech.wording import some

_PHRASE_END = re.compile(r"(?<=[,;:])\s+|\n")
_BRACKETS = re.compile(r"[\[\]<>{}]")
"""In a transcript they mark what is no speech, but all that is typed is meant to be said."""
_LONGEST_PHRASE = 40
"""Words. Nobody says more on one breath."""


class Unpronounceable(InputError):
    """A word is in neither the voice's lexicon nor its language."""


@dataclass(frozen=True, eq=False)
class VoiceLexicon:
    """The words that a voice was made with, and the rules of its language for all others."""

    phones: tuple[str, ...]
    """The pause, and then those that the speaker said."""
    lexicon: Lexicon
    language: str

    def phrases(self, text: str) -> list[Words]:
        """The words of `text`, parted where its punctuation asks for a pause."""
        sentences = self._normaliser.sentences(_PHRASE_END.split(_BRACKETS.sub(" ", text)))
        if not sentences and any(unicodedata.category(sign).startswith("S") for sign in text):
            raise Unpronounceable("This voice cannot pronounce symbols alone.")
        return [
            words[start : start + _LONGEST_PHRASE]
            for words in sentences
            for start in range(0, len(words), _LONGEST_PHRASE)
        ]

    def spell(self, words: Sequence[str]) -> list[Spelling]:
        """Each word of a phrase. A phone that the speaker never said gives way to its nearest."""
        new = sorted({*words} - self.lexicon.keys())
        known = {word: self.lexicon[word] for word in words if word in self.lexicon} | self._by_rule(new)
        chosen = {
            str(place): [self._variant(known[word], word, following)]
            for place, (word, following) in enumerate(zip_longest(words, words[1:]))
            if word in known
        }
        heard = map_to_phone_set(chosen, self.phones, self.language)
        lost = [w for n, w in enumerate(words) if w not in known or not {*heard[str(n)][0]} <= {*self.phones}]
        if lost:
            raise Unpronounceable(
                f"This voice cannot pronounce {some(list(dict.fromkeys(lost)))} in '{self.language}'."
            )
        return [tuple(map(self.phones.index, variants[0])) for variants in heard.values()]

    def sayable_word(self) -> str | None:
        """A word of the lexicon whose phones the speaker has all said."""
        return next((word for word, ways in self.lexicon.items() if {*ways[0]} <= {*self.phones}), None)

    def prepare(self) -> None:
        """Load now the rules that the first unknown word would wait for."""
        self._by_rule([word for words in self.phrases("a 2") for word in words])

    def unheard(self) -> list[str]:
        """The phones of the language, or else of the lexicon, that the speaker never said."""
        used = phones_of(self.lexicon)
        if notation := identify(used, base_language(self.language)):
            used |= set(chain.from_iterable(notation.from_ipa(used).values()))
        return sorted(used - {*self.phones})

    def _variant(self, variants: Sequence[Phones], word: str, following: str | None) -> Phones:
        """The one that the rules give before the next word, as with a French liaison; else the first."""
        if len(variants) == 1 or not following:
            return variants[0]
        pair = f"{word} {following}"
        ruled = self._by_rule([pair, following])
        if len(ruled) < 2:
            return variants[0]
        linked = ruled[pair][0][: -len(ruled[following][0])]
        return linked if linked in variants else variants[0]

    def _by_rule(self, texts: Sequence[str]) -> dict[str, list[Phones]]:
        try:
            return pronounce(texts, self.language, self._phone_sample) if texts else {}
        except InputError:  # the lexicon has a phone set of its own
            return {}

    @cached_property
    def _phone_sample(self) -> Lexicon:
        """A word for each phone: the rules need only the phone set, and would read a whole lexicon for it."""
        words = {phone: word for word, variants in self.lexicon.items() for phone in chain(*variants)}
        return {word: self.lexicon[word] for word in words.values()}

    @cached_property
    def _normaliser(self) -> Normaliser:
        return Normaliser(self.language, self.lexicon)
