"""Adding a name or a phrase to a trained model's language model."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import numpy as np

from silentspeech.arrays import Doubles, Longs
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.names import SENTENCE_END, SENTENCE_START
from silentspeech.language.mixture import boost
from silentspeech.language.ngram import log_probabilities_of, restrict
from silentspeech.language.text import Words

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
