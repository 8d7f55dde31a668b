"""A back-off n-gram model as an automaton over histories.

N-grams are numbered from the shortest up. Number 0 is the empty one, and word `w` is number `w + 1`.
Those below the model's order, and always the single words, are also the histories.
"""

from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Longs
from silentspeech.formats.arpa import NgramModel, Ngrams
from silentspeech.kernels import kernel

START = 1
"""The history `<s>`."""
END_WORD = 1


class Histories(NamedTuple):
    """A row for each n-gram, sorted by `context` and then `word`. Logarithms are natural."""

    context: Longs  # the n-gram without its last word
    word: Longs
    shorter: Longs  # the n-gram without its first word
    following: Longs  # the history once it has been said
    log_probability: Doubles
    backoff: Doubles  # (histories,)
    first: Longs  # (histories + 1,), history h is the context of the rows first[h]:first[h + 1]
    final: Doubles  # (histories,), the log probability that the sentence ends


def build_histories(model: NgramModel) -> Histories:
    """The automaton of `model`. N-grams that pruning took from under longer ones are put back."""
    size, orders = len(model.words), list(model.orders)
    keys = np.append(-1, np.arange(size))

    def find(ids: Longs) -> Longs:
        rows = ids[:, 0].astype(np.int64) + 1
        for words in ids.T[1:]:
            wanted = rows * size + words
            rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            rows[keys[rows] != wanted] = -1
        return rows

    shorter, ends, order = np.zeros(size + 1, np.int64), [size + 1], 1
    while order < len(orders):
        ids = orders[order].ids.astype(np.int64)
        contexts, suffixes = find(ids[:, :-1]), find(ids[:, 1:])
        if len(missing := np.concatenate([ids[contexts < 0, :-1], ids[suffixes < 0, 1:]])):
            order -= 1
            orders[order] = _with_placeholders(orders[order], missing)
            del ends[-1]
            keys, shorter = keys[: ends[-1]], shorter[: ends[-1]]
        else:
            keys, shorter = np.append(keys, contexts * size + ids[:, -1]), np.append(shorter, suffixes)
            ends.append(len(keys))
            order += 1

    context, word = np.divmod(keys, size)
    count = ends[max(len(ends) - 2, 0)]
    log_probability = np.log(10) * np.concatenate([[0.0], *(level.log_probabilities for level in orders)])
    backoff = np.log(10) * np.concatenate([[0.0], *(level.backoffs for level in orders)])[:count]
    backoff *= len(orders) > 1
    final = np.full(count, np.nan)
    final[context[word == END_WORD]] = log_probability[word == END_WORD]
    for _ in orders:
        absent = np.flatnonzero(np.isnan(log_probability))
        log_probability[absent] = backoff[context[absent]] + log_probability[shorter[absent]]
        final = np.where(np.isnan(final), backoff + final[shorter[:count]], final)
    rows = np.arange(len(keys))
    first = np.searchsorted(context, np.arange(count + 1))
    following = np.where(rows < count, rows, shorter)
    return Histories(context, word, shorter, following, log_probability, backoff, first, final)


def _with_placeholders(level: Ngrams, missing: Longs) -> Ngrams:
    ids, rows = np.unique(np.concatenate([level.ids, missing]), axis=0, return_index=True)
    rows = np.minimum(rows, len(level.ids))
    return Ngrams(ids, np.append(level.log_probabilities, np.nan)[rows], np.append(level.backoffs, 0)[rows])


@kernel(_nrt=False)
def follow_word(histories: Histories, history: int, word: int) -> tuple[int, float]:
    """The history after `word`, and the word's log probability."""
    total = 0.0
    row = word + 1
    while history:
        low, high = histories.first[history], histories.first[history + 1]
        while low < high:
            middle = (low + high) // 2
            if histories.word[middle] < word:
                low = middle + 1
            else:
                high = middle
        if low < histories.first[history + 1] and histories.word[low] == word:
            row = low
            break
        total += histories.backoff[history]
        history = histories.shorter[history]
    return histories.following[row], total + histories.log_probability[row]
