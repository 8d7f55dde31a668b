"""Adding a name or a phrase to a trained model's lexicon and language model."""

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

from silentspeech.errors import InputError, raise_all
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.names import SENTENCE_END, SENTENCE_START
from silentspeech.language.lexicon import pronounce
from silentspeech.language.ngram import boost, restrict, word_loop
from silentspeech.language.text import Normaliser

# Someone who adds a word means to say it: it becomes as likely as a common noun, and within its phrase
# much more so. What follows a word that the model already has keeps nearly all its probability.
_NEW_WORD = 1e-3
_AFTER_NEW_WORD = 0.25
_AFTER_KNOWN_WORD = 0.02


def add_words(model: NgramModel, words: Iterable[str]) -> NgramModel:
    """`model` with those of `words` that it lacks. Many share what a hundred would get."""
    new = sorted(set(words).difference(model.words))
    if not new:
        return model
    share = _NEW_WORD * min(1, 100 / len(new))
    return boost(restrict(model, [*model.words, *new]), {(word,): share for word in new})


def add_phrases(
    lexicon: Lexicon, model: NgramModel, phrases: Iterable[str], language: str | None
) -> tuple[Lexicon, NgramModel]:
    """`lexicon` and `model` with `phrases`, as typed, made easy to recognise. A word loop stays one.

    Raises:
        InputError: A phrase has no word, or one that cannot be pronounced in the lexicon's phones.
    """
    normaliser = Normaliser(language, lexicon)
    sentences = {phrase: normaliser.words(phrase) for phrase in phrases}
    raise_all(
        [f"'{phrase}' holds no word. Write it in letters." for phrase in sentences if not sentences[phrase]]
    )
    words = set(chain.from_iterable(sentences.values()))
    if language:
        lexicon = {**lexicon, **pronounce(sorted(words - lexicon.keys()), language, lexicon)}
    if missing := ", ".join(sorted(words - lexicon.keys())):
        remedy = "Spell it as it is said" if language else "Train the model with --language to add new words"
        raise InputError(f"There is no pronunciation for {missing}. {remedy}.")

    new, vocabulary = words - set(model.words), words.union(model.words)
    if len(model.orders) == 1 and np.ptp(model.orders[0].log_probabilities[1:]) == 0:
        return lexicon, word_loop(vocabulary)
    shares: dict[tuple[str, ...], float] = {(word,): _NEW_WORD for word in sorted(new)}
    for sentence in sentences.values():
        for pair in pairwise((SENTENCE_START, *sentence, SENTENCE_END)):
            shares[pair] = _AFTER_NEW_WORD if pair[0] in new else _AFTER_KNOWN_WORD
    return lexicon, boost(restrict(model, vocabulary, len(model.orders)), shares)
