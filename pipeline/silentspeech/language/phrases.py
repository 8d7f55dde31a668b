"""Adding a name or a phrase to a trained model's lexicon and language model."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from silentspeech.arrays import Doubles, Longs
from silentspeech.errors import InputError, raise_all
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.names import SENTENCE_END, SENTENCE_START
from silentspeech.language.lexicon import pronounce
from silentspeech.language.mixture import boost
from silentspeech.language.ngram import log_probabilities_of, restrict, word_loop
from silentspeech.language.text import Normaliser, Words

# Someone who adds a word means to say it: it becomes as likely as a common noun, and within its phrase
# much more so. What follows a word that the model already has keeps nearly all its probability.
_NEW_WORD = 1e-3
_AFTER_NEW_WORD = 0.25
_AFTER_KNOWN_WORD = 0.02
_PEERS, _NEIGHBOURS = 8, 50
"""A taught word goes where so many others like it go: beside so many words on each side, at most."""


def add_words(model: NgramModel, words: Iterable[str], sentences: Sequence[Words] = ()) -> NgramModel:
    """`model` with `words`, and with the pairs of words in `sentences`, made easy to recognise.

    Many words share what a hundred would get.
    """
    new = set(words)
    shares: dict[Words, float] = {(word,): _NEW_WORD * min(1, 100 / len(new)) for word in new}
    for sentence in sentences:
        for pair in pairwise((SENTENCE_START, *sentence, SENTENCE_END)):
            shares[pair] = _AFTER_NEW_WORD if pair[0] in new else _AFTER_KNOWN_WORD
    return boost(restrict(model, [*model.words, *new]), shares) if shares else model


def add_uses(model: NgramModel, word: str, sentences: Collection[Words]) -> NgramModel:
    """`model`, in which `word` goes wherever the words go that could have had its places in `sentences`."""
    if len(model.orders) < 2:
        return model
    index, every = {one: n for n, one in enumerate(model.words)}, np.arange(len(model.words))

    def pair(first: int | Longs, second: int | Longs) -> Doubles:
        grams = np.column_stack(np.broadcast_arrays(first, second)).astype(np.int32)
        return 10 ** log_probabilities_of(model.orders, grams)

    fits = np.zeros(len(every))
    for sentence in sentences:
        marked = (SENTENCE_START, *sentence, SENTENCE_END)
        before, after = (index.get(marked[marked.index(word) + side], index[word]) for side in (-1, 1))
        fit = pair(before, every) * pair(every, after)
        fit[[0, 1, index[word]]] = 0
        fits += fit / max(fit.sum(), 1e-300)
    peers = np.argsort(-fits, kind="stable")[:_PEERS]
    weights = fits[peers] / max(fits[peers].sum(), 1e-300)
    # Its peers may be "it" and "the", and a name is not as common as they are.
    usual = weights @ 10.0 ** model.orders[0].log_probabilities[peers]
    rate = min(1, max(_NEW_WORD, 1 / len(every)) / max(usual, 1e-300))
    into = rate * weights @ [pair(every, peer) for peer in peers]
    onward = weights @ [pair(peer, every) for peer in peers]
    into[[1, index[word]]] = onward[0] = 0
    shares: dict[Words, float] = {
        (model.words[n], word): into[n] for n in np.argsort(-into)[:_NEIGHBOURS] if into[n] > _NEW_WORD
    }
    shares |= {
        (word, model.words[n]): onward[n] for n in np.argsort(-onward)[:_NEIGHBOURS] if onward[n] > _NEW_WORD
    }
    return boost(model, shares)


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
    return lexicon, add_words(model, new, list(sentences.values()))
