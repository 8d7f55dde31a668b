"""A corpus's texts as words, how they are pronounced, and the language models over them."""

import difflib
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError, UsageError
from silentspeech.files import read_packed_text
from silentspeech.formats.arpa import DATA_MARK, NgramModel, parse_arpa
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.held_out import find_by_digest, text_digest, without_held_out
from silentspeech.language.lexicon import phones_of, pronounce, read_lexicon, without_stress
from silentspeech.language.locales import base_language
from silentspeech.language.phones import known_classes, read_classes
from silentspeech.language.sentences import parse_sentences
from silentspeech.language.text import Normaliser, Words, sentence_key
from silentspeech.model.estimation import LanguageModels, Text, estimate_models, model_words
from silentspeech.model.recipe import Recipe
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)
_PAUSE_MARKS = ("sil", "sp", "silence")
_HINTS = 30  # missing words that get a close match; each is a search of the whole lexicon


@dataclass(frozen=True)
class Transcripts:
    """A corpus's texts as words, and how they are pronounced."""

    words: Mapping[str, Words]
    """By recording id."""
    keys: Mapping[str, str]
    """By id: equal for the same sentence however it was typed, and empty without text."""
    lexicon: Lexicon
    """The user's and `generated`. To stand here does not put a word in the vocabulary."""
    generated: Lexicon
    """Of the words of the corpus and of the language model's text that the user's lexicon lacks."""
    recipe: Recipe
    source: Text | None
    """What `recipe.lm_text` holds."""
    _made: dict[tuple[frozenset[Words], ...], LanguageModels] = field(default_factory=dict, repr=False)

    def missing_words(self, recordings: Iterable[Recording]) -> list[str]:
        """A message for each word of `recordings` that has no pronunciation."""
        users: dict[str, dict[str, None]] = {}
        for recording in recordings:
            for word in self.words[recording.id]:
                if word not in self.lexicon:
                    users.setdefault(word, {})[recording.place] = None
        if self.recipe.language:
            cause = f"cannot be read in '{self.recipe.language}'"
            remedy = "Correct it, or add it to a lexicon."
        else:
            cause = f"is not in {Path(self.recipe.lexicon or 'the lexicon').name}"
            remedy = "Add it, or pass --language (such as fr or en) to generate its pronunciation."
        messages = []
        for number, (word, (first, *others)) in enumerate(users.items()):
            close = difflib.get_close_matches(word, self.lexicon, 1, 0.75) if number < _HINTS else []
            hint = f'Did you mean "{close[0]}"? ' if close else ""
            if word.lower() in _PAUSE_MARKS:
                hint = "If it marks a pause, take it out of the text: pauses are found without it. "
            also = f" It is also in {some(others, 5, '; ')}." if others else ""
            messages.append(f"{first}: '{word}' {cause}. {hint}{remedy}{also}")
        return messages

    def phone_classes(self) -> list[list[str]] | None:
        """The recipe's file, else the classes of a known phone set, else None."""
        phones = phones_of(self.lexicon)
        if self.recipe.phone_classes:
            return read_classes(self.recipe.phone_classes, phones)
        return known_classes(phones, base_language(self.recipe.language))

    def language_models(self, train: Iterable[Recording], held_out: Iterable[Recording]) -> LanguageModels:
        """Models that know nothing of the `held_out` sentences. Speakers of the same prompts share them."""
        key = tuple(frozenset(self.words[row.id] for row in rows) - {()} for rows in (train, held_out))
        if key not in self._made:
            self._made[key] = self.estimate(*key)
        return self._made[key]

    def estimate(self, train: Collection[Words], held_out: Collection[Words]) -> LanguageModels:
        """As `language_models`, from sentences."""
        listed = self.lexicon.keys() - self.generated.keys()
        return estimate_models(self.recipe, self.source, train, held_out, self.lexicon, listed)


def transcribe(
    recordings: Sequence[Recording],
    recipe: Recipe,
    lexicon: Lexicon | None = None,
    digests: Collection[str] = (),
) -> Transcripts:
    """Read the recipe's lexicon and language-model text, and pronounce the words that the lexicon lacks.

    `lexicon`, such as a trained model's, stands in for the recipe's. Sentences with these `digests` are
    removed from the text.
    """
    if not lexicon and not recipe.lexicon and not recipe.language:
        raise UsageError(
            "Words need pronunciations. Give a dictionary with --lexicon FILE, or have them generated with "
            "--language fr or --language en."
        )
    own = lexicon or users_lexicon(recipe, [recording.text for recording in recordings])
    normaliser = Normaliser(recipe.language, own)
    words = {recording.id: normaliser.words(recording.text) for recording in recordings}
    keys = {said: sentence_key("".join(said)) or " ".join(said) for said in set(words.values())}
    source = _read_source(recipe.lm_text, normaliser, digests) if recipe.lm_text else None

    generated: Lexicon = {}
    if recipe.language:
        spoken = set(chain.from_iterable(keys)) - own.keys()
        text = [model_words(source, normaliser)] if isinstance(source, NgramModel) else source or []
        try:
            generated = pronounce(sorted(spoken.union(*text) - own.keys()), recipe.language, own)
        except InputError as error:
            if isinstance(error, UsageError):
                raise
            if spoken:
                raise InputError(f"{recipe.lexicon} lacks {some(sorted(spoken), 50)}. {error}") from error
            _log.warning("%s: %s", recipe.lexicon, error)
    by_id = {name: keys[said] for name, said in words.items()}
    return Transcripts(words, by_id, {**own, **generated}, generated, recipe, source)


def users_lexicon(recipe: Recipe, texts: Iterable[str]) -> Lexicon:
    """The recipe's lexicon, empty if it has none, as it is used for `texts`.

    One in capitals, as CMUdict is, is put in lower case unless the texts are in capitals too. ARPAbet's
    stress goes, unless the user's classes or labels may name it.
    """
    if not recipe.lexicon:
        return {}
    lexicon: Lexicon = read_lexicon(recipe.lexicon)
    if all(word == word.upper() for word in lexicon) and any(text != text.upper() for text in texts):
        lexicon = {word.lower(): variants for word, variants in lexicon.items()}
    return lexicon if recipe.phone_classes or recipe.phone_labels else without_stress(lexicon)


def _read_source(path: Path, normaliser: Normaliser, digests: Collection[str]) -> Text:
    text = read_packed_text(path)
    if "\\data\\" in text and DATA_MARK.search(text):
        return parse_arpa(text, str(path))
    typed = parse_sentences(text, path, normaliser.language)
    sentences = normaliser.sentences(typed)
    if digests:
        held_out = {normaliser.words(line) for line in typed if text_digest(line) in digests}
        sentences, removed = without_held_out(sentences, held_out | find_by_digest(sentences, digests))
        if removed:
            _log.warning(
                "Removed from %s: %s that the model was tested or tuned on.",
                path.name,
                counted(removed, "sentence"),
            )
    return sentences
