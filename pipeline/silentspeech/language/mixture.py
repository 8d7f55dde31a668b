"""Mixing a general text's n-grams with the speaker's own sentences and with the vocabulary."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Ints
from silentspeech.formats.arpa import NgramModel, Ngrams
from silentspeech.language.ngram import (
    estimate,
    find_rows,
    log_probabilities_of,
    running_grams,
    to_log10,
    word_loop,
)
from silentspeech.language.text import Words

_FOLDS = 10
_EM_PASSES = 100
_NEWTON_STEPS = 8


class Shares(NamedTuple):
    """The weights of a mixture's parts, which sum to one."""

    text: float
    own: float
    """Of the speaker's training sentences."""
    unspoken: float
    """Spread evenly over the words that the user listed, and that no training sentence has."""
    uniform: float


_PRIOR, _PRIOR_WORDS = Shares(0.55, 0.2, 0.2, 0.05), 20
"""What is used without sentences to hold out, and how many held-out words it counts for."""
_LEAST = Shares(0.25, 0.02, 0.0, 0.01)
"""Prompts may be unlike what their reader goes on to say, so a text that was given always counts."""


def fit_shares(
    text: NgramModel | None,
    own: Sequence[Words],
    vocabulary: Collection[str],
    known: Collection[str],
    listed: Collection[str],
    order: int,
) -> Shares:
    """The shares that best predict each tenth of `own` from the rest.

    Args:
        text: The general model, which has not seen `own`.
        own: The speaker's distinct sentences.
        vocabulary: The words of `text`, and of the mixture.
        known: The words that are in the vocabulary whether or not `own` has them.
        listed: Those of them that the user's lexicon lists.
        order: Of the model of `own`.
    """
    words = word_loop(vocabulary).words
    is_known, is_listed = _among(words, known), _among(words, listed)
    is_known[1] = True
    columns, unspoken_counts = [np.empty((4, 0))], []
    for fold in range(min(_FOLDS, len(own)) if len(own) > 1 else 0):
        rest = [sentence for number, sentence in enumerate(own) if number % _FOLDS != fold]
        spoken = _among(words, set(chain.from_iterable(rest)))
        grams = running_grams(own[fold::_FOLDS], words, order)
        grams = grams[(is_known | spoken)[grams[:, -1]]]
        unspoken = is_listed & ~spoken
        unspoken_counts.append(unspoken.sum())
        general = _probabilities(text, grams) if text else np.zeros(len(grams))
        parts = general, _probabilities(estimate(rest, words, order), grams)
        evenly = unspoken[grams[:, -1]] / max(unspoken.sum(), 1), np.full(len(grams), 1 / (len(words) - 1))
        columns.append(np.array([*parts, *evenly]))
    probabilities = np.hstack(columns)
    left = (is_listed & ~_among(words, set(chain.from_iterable(own)))).sum()
    present = np.array([text is not None, bool(own), True, True])
    shares = prior = _PRIOR_WORDS * present * np.array(_PRIOR)
    for _ in range(_EM_PASSES):
        joint = shares[:, None] * probabilities
        shares = prior + (joint / joint.sum(axis=0)).sum(axis=1)
    # An unspoken word keeps the probability that it had in the folds, where there were more of them.
    shares[2] *= left / max(np.mean(unspoken_counts) if unspoken_counts else left, 1)
    shares = np.maximum(shares / shares.sum(), present * np.array(_LEAST)).round(4)
    return Shares(*(shares / shares.sum()).tolist())


def mix(
    text: NgramModel | None,
    own: Sequence[Words],
    vocabulary: Collection[str],
    listed: Collection[str],
    shares: Shares,
    order: int,
) -> NgramModel:
    """The mixture as one back-off model. `text` is over `vocabulary`; see `fit_shares` for the rest."""
    spoken = estimate(own, vocabulary, order)
    unspoken = _among(spoken.words, set(listed).difference(*own))
    evenly = shares.unspoken * unspoken / max(unspoken.sum(), 1) + shares.uniform / (len(unspoken) - 1)
    parts = [(shares.own, spoken), *([(shares.text, text)] if text else [])]

    def probabilities(grams: Ints) -> Doubles:
        return sum((share * _probabilities(model, grams) for share, model in parts), evenly[grams[:, -1]])

    listed_grams = (
        np.concatenate([model.orders[n].ids for _, model in parts if n < len(model.orders)])
        for n in range(1, order)
    )
    return in_backoff_form(spoken.words, list(listed_grams), probabilities)


def boost(model: NgramModel, shares: Mapping[tuple[str, ...], float]) -> NgramModel:
    """Give single words, and pairs of words, these shares of their context's probability on top of their own.

    Together they take at most half of a context's. The words must be the model's, which is sorted as
    `estimate` and `restrict` leave it.
    """
    index, size = {word: number for number, word in enumerate(model.words)}, len(model.words)
    alone, pairs = np.zeros(size), {}
    for gram, share in shares.items():
        if len(gram) == 1:
            alone[index[gram[0]]] = share
        else:
            pairs[index[gram[0]], index[gram[1]]] = share
    ids = np.array(sorted(pairs), np.int32).reshape(-1, 2)
    values = np.array([*map(pairs.__getitem__, sorted(pairs)), 0.0])
    table = Ngrams(ids, *np.zeros((2, len(ids)), np.float32))
    totals = alone.sum() + np.bincount(ids[:, 0], values[:-1], size)

    def probabilities(grams: Ints) -> Doubles:
        added, total = alone[grams[:, -1]], np.full(len(grams), alone.sum())
        if grams.shape[1] > 1:
            added, total = added + values[find_rows(table, grams[:, -2:])], totals[grams[:, -2]]
        scale = 0.5 / np.maximum(total, 0.5)
        return np.asarray((1 - total * scale) * _probabilities(model, grams) + added * scale)

    # A pair is listed after every history that ends in its first word, or those would leave it nothing.
    listed, edges = [], np.searchsorted(ids[:, 0], np.arange(size + 1))
    for histories, level in pairwise(model.orders):
        last = histories.ids[:, -1]
        counts = np.diff(edges)[last]
        rows = np.arange(counts.sum()) + np.repeat(edges[last] - (np.cumsum(counts) - counts), counts)
        listed.append(
            np.vstack([level.ids, np.column_stack([histories.ids.repeat(counts, 0), ids[rows, 1]])])
        )
    return in_backoff_form(model.words, listed, probabilities)


def in_backoff_form(
    words: tuple[str, ...], grams: Sequence[Ints], probabilities: Callable[[Ints], Doubles]
) -> NgramModel:
    """The model that lists `grams`, from bigrams up, with their `probabilities`, and backs off for the rest.

    No listed n-gram is less likely than it would be by backing off. A search that takes the likelier of the
    two ways, as HTK's does, therefore finds the model's own probability.
    """
    ids = np.arange(len(words), dtype=np.int32)[:, None]
    unigrams = np.append(0, probabilities(ids[1:]))
    orders = [Ngrams(ids, to_log10(unigrams / unigrams.sum()), np.zeros(len(ids), np.float32))]
    for level in grams:
        ids, below = _distinct(level), orders[-1]
        contexts, count = find_rows(below, ids[:, :-1]), len(below.ids)
        own, lower = probabilities(ids), 10 ** log_probabilities_of(orders, ids[:, 1:])
        # Newton's method, for the weight at which max(own, weight × lower) sums to one in each context.
        weights = np.ones(count)
        for _ in range(_NEWTON_STEPS):
            above = own > weights[contexts] * lower
            spare, below_spare = (1 - np.bincount(contexts, part * above, count) for part in (own, lower))
            weights = np.where(
                below_spare > 1e-6, np.clip(spare / np.maximum(below_spare, 1e-6), 1e-6, 1), weights
            )
        orders[-1] = Ngrams(below.ids, below.log_probabilities, to_log10(weights))
        listed = to_log10(np.maximum(own, weights[contexts] * lower))
        orders.append(Ngrams(ids, listed, np.zeros(len(ids), np.float32)))
    return NgramModel(words, tuple(orders))


def _distinct(grams: Ints) -> Ints:
    grams = grams[np.lexsort(grams.T[::-1])]
    return grams[np.diff(grams, axis=0, prepend=-1).any(axis=1)]


def _probabilities(model: NgramModel, grams: Ints) -> Doubles:
    return 10 ** log_probabilities_of(model.orders, grams)


def _among(words: Sequence[str], chosen: Collection[str]) -> NDArray[np.bool_]:
    return np.fromiter(map(chosen.__contains__, words), bool, len(words))
