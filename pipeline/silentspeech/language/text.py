"""Text normalisation and tokenisation, the same for transcripts and language-model text."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from silentspeech.language.locales import base_language
from silentspeech.language.non_speech import NON_SPEECH
from silentspeech.language.sentences import split_sentences
from silentspeech.language.verbaliser import Verbaliser, conventions

Words = tuple[str, ...]

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("’‘ʼ`´′", "'")
    | dict.fromkeys("‐‑", "-")
    | dict.fromkeys("\xad\u200b\u2060\ufeff", "")
    | {"œ": "oe", "Œ": "Oe", "º": "°", "ᵉ": "e", "ʳ": "r", "ˢ": "s", "½": " 1/2", "¼": " 1/4", "¾": " 3/4"}
    | {"℃": "°C", "℉": "°F", "㎡": "m²", "№": "n°"}
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆĳĲ"}
)
_SENTENCE_MARKS = ("<s>", "</s>")
_MAX_PUNCTUATION = 4  # marks on one side of a word that may be part of it, as the quotes of `"oui"` are
_MAX_PARTS = 8  # of a compound that is looked for in the lexicon


def fold(word: str) -> str:
    """`word` without what typing varies: letter case, the shape of apostrophes, ligatures."""
    return word.lower() if word.isascii() and "`" not in word else _plain(word.lower()).replace("æ", "ae")


def spellings(words: Iterable[str]) -> dict[str, str]:
    """For each folded form, the one of `words` that stands for it: in lower case if there is a choice."""
    return {fold(word): word for word in sorted(words)}


def sentence_key(text: str) -> str:
    """The letters and digits of `text`: equal for a sentence in other case, punctuation or spacing."""
    text = fold(text).casefold().replace("'", "").replace(" ", "")
    return text if text.isalnum() else "".join(filter(_in_word, text))


class Normaliser:
    """Turns text into words. Normalising its own output changes nothing.

    A token that is in `known` (the words of the user's lexicon) stays as it is, and one that differs from
    such a word only by `fold` or by punctuation around it becomes that word. Any other token is put in
    lower case and split at punctuation and elisions. With a `language`, numbers and abbreviations are
    spelt out. Non-speech tags such as `[cough]` go, unless they are in `known`.
    """

    def __init__(self, language: str | None, known: Collection[str] = ()) -> None:
        self.language = base_language(language)
        self._variety = language or ""
        self._known = known if isinstance(known, dict | set | frozenset) else frozenset(known)
        self._tokens: dict[str, Words] = {}

    def words(self, text: str) -> Words:
        """The words of `text`."""
        tokens, seen = NON_SPEECH.sub(self._lexicon_tag, text).split(), self._tokens
        for token in tokens:
            if token not in seen:
                if self._is_non_standard(token):
                    return self._verbalised(tokens)
                seen[token] = self._split(token)
        return tuple(chain.from_iterable(map(seen.__getitem__, tokens)))

    def sentences(self, texts: Iterable[str]) -> list[Words]:
        """The words of each sentence in `texts`, of which one may hold several."""
        pieces = (
            [text] if text.islower() and "." not in text else split_sentences(text, self.language)
            for text in texts
        )
        return [words for words in map(self.words, chain.from_iterable(pieces)) if words]

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        return spellings(self._known)

    @functools.cached_property
    def _verbaliser(self) -> Verbaliser:
        return Verbaliser(self._variety)

    def _lexicon_tag(self, tag: re.Match[str]) -> str:
        """What stands in a non-speech tag's place: the lexicon's entry for it, else a space."""
        start, end = tag.span()
        touching = tag.string[start - 1 : start] + tag.string[end : end + 1]
        if tag[0][0] == "[" and len(tag[0]) == 3 and tag[0][1].isalpha() and any(map(str.isalpha, touching)):
            return tag[0][1]  # an editor's letter, as in `[T]he`
        return f" {self._lexicon_spelling(tag[0]) or ''} "

    def _is_non_standard(self, token: str) -> bool:
        return bool(self.language) and token not in self._known and self._verbaliser.applies(_plain(token))

    def _verbalised(self, tokens: list[str]) -> Words:
        """Spelling out looks across tokens, as in `1 000 €`, but leaves alone a `3e` that the lexicon has."""
        done: list[str] = []
        run: list[str] = []
        for token in tokens:
            word = self._lexicon_word(token)
            if word and (self._verbaliser.applies(_plain(word)) or _plain(word) != word):
                done += [*self._verbaliser.verbalise(_plain(" ".join(run))).split(), word]
                run = []
            else:
                run.append(token)
        done += self._verbaliser.verbalise(_plain(" ".join(run))).split()
        return tuple(chain.from_iterable(self._tokens.get(token) or self._split(token) for token in done))

    def _lexicon_word(self, token: str) -> str | None:
        """The known word that `token` is, after as little punctuation as possible is taken off its ends."""
        if token in self._known:
            return token
        if not self._known:
            return None
        token = unicodedata.normalize("NFC", token)
        inside = [place for place, character in enumerate(token) if _in_word(character)] or [
            0,
            len(token) - 1,
        ]
        first, last = inside[0], inside[-1] + 1
        for start in range(max(0, first - _MAX_PUNCTUATION), first + 1):
            for end in range(min(len(token), last + _MAX_PUNCTUATION), last - 1, -1):
                part = token[start:end]
                if word := part if part in self._known else self._spellings.get(fold(part)):
                    return word
        return None

    def _split(self, token: str) -> Words:
        if token in _SENTENCE_MARKS:
            return ()
        if word := self._lexicon_word(token):
            return (word,)
        text = _plain(token.lower())
        if self.language in ("fr", "en"):
            text = text.replace("æ", "ae")
        if text.isalpha():
            return (text,)
        if self.language and self._verbaliser.keeps(text):
            return (text,)
        compounds = "".join(c if _in_word(c) or c in "'-" else " " for c in text).split()
        return tuple(chain.from_iterable(map(self._parts, compounds)))

    def _parts(self, compound: str) -> Iterator[str]:
        """Split at hyphens and elisions, but for the longest stretches that the lexicon has in one piece."""
        pieces = [piece for part in compound.split("-") for piece in (*self._elided(part), "-")]
        start = 0
        while start < len(pieces):
            for end in range(min(len(pieces), start + 2 * _MAX_PARTS), start, -1):
                stretch = pieces[start:end]
                if "-" not in (stretch[0], stretch[-1]) and (
                    word := self._lexicon_spelling("".join(stretch))
                ):
                    yield word
                    break
            else:
                if pieces[start] != "-":
                    yield pieces[start]
            start = end

    def _lexicon_spelling(self, piece: str) -> str | None:
        return piece if piece in self._known else self._spellings.get(fold(piece))

    def _elided(self, part: str) -> Iterator[str]:
        """`qu'aujourd'hui` gives `qu'` and `aujourd'hui`; apostrophes that are quotation marks go."""
        french, english = conventions("fr")["elisions"], conventions("en")["elisions"]
        if self.language != "fr" and part.rstrip("'") in english:
            yield part.rstrip("'")
            return
        pieces = re.findall("[^']+'?", part)
        for place, piece in enumerate(pieces):
            last = place == len(pieces) - 1
            elision = piece in french and (self.language == "fr" or (last and self.language != "en"))
            if not (
                elision or (piece.endswith("'") and self.language != "en" and self._lexicon_spelling(piece))
            ):
                yield "".join(pieces[place:]).rstrip("'")
                return
            yield piece


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY))


def _in_word(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character)[0] == "M"
