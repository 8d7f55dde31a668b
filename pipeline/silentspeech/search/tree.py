"""The prefix tree of the pronunciations, with the language model spread over it.

A prefix is a history and the phones of a word so far. Each history has prefixes only for the words that
the model lists after it. A path that leaves them backs off to the same phones under a shorter history,
where it meets others. Nothing below that point tells the two histories apart, so back-off is exact.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Longs
from silentspeech.errors import InputError, raise_all
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.model import PAUSES
from silentspeech.search.histories import Histories

LOG_ZERO = np.float32(-1e30)

PREFIX = np.dtype(
    [
        ("children", "u4"),  # its children are the prefixes from here to the next prefix's `children`
        ("endings", "u4"),  # likewise, the words that end here
        ("shorter", "u4"),  # where it backs off to; 0 under the empty history
        ("phone", "u4"),
        ("backoff", "f4"),
        ("lookahead", "f4"),  # the log probability of all words through it
        ("onward", "f4"),  # the best `lookahead` among its children, also after backing off
    ],
    align=True,
)
ENDING = np.dtype([("word", "u4"), ("history", "u4"), ("log_probability", "f4")], align=True)


class PrefixTree(NamedTuple):
    """The lexicon's tree. Prefix `h` starts a word after history `h`; a last one only closes the ranges."""

    prefixes: NDArray[Any]
    endings: NDArray[Any]
    final: Floats  # (histories,), as in `Histories`


def build_prefix_tree(
    histories: Histories, words: Sequence[str], lexicon: Lexicon, phones: Sequence[str]
) -> PrefixTree:
    """The tree of those of a language model's `words` that `lexicon` has."""
    phone_ids, lengths, owners = _pronunciations(words, lexicon, phones)
    rows, pronunciation, lower = _items(histories, owners)
    context, roots = histories.context[rows], len(histories.backoff)
    backoffs = np.exp(histories.backoff)
    probability = np.exp(histories.log_probability[rows])
    beyond_backoff = np.maximum(
        probability - np.where(context > 0, backoffs[context] * probability[lower], 0), 0
    )

    # An item is an n-gram with one pronunciation. All walk down the tree together, a phone at a time.
    at, walking, count = context.copy(), np.arange(len(rows)), roots
    levels = []
    for depth, column in enumerate(phone_ids.T):
        walking = walking[lengths[pronunciation[walking]] > depth]
        parent, phone = at[walking], column[pronunciation[walking]]
        new = np.append(True, (parent[1:] != parent[:-1]) | (phone[1:] != phone[:-1]))
        starts = np.flatnonzero(new)
        at[walking] = np.cumsum(new) + (count - 1)
        count += len(starts)
        leaders, mass = walking[starts], np.add.reduceat(beyond_backoff[walking], starts)
        levels.append((parent[starts], phone[starts], at[lower[leaders]], context[leaders], mass))
    parent, phone, shorter, history, own = map(np.concatenate, zip(*levels, strict=True))
    shorter, history = np.append(histories.shorter[:roots], shorter), np.append(np.arange(roots), history)

    prefixes = np.zeros(count + 1, PREFIX)
    prefixes["children"] = roots + _offsets(parent, count)
    prefixes["endings"] = _offsets(at, count)
    prefixes["shorter"][:-1], prefixes["phone"][roots:-1] = shorter, phone
    prefixes["backoff"][:-1] = histories.backoff[history]
    own = np.append(np.zeros(roots), own)
    mass, weights = own, np.where(history > 0, backoffs[history], 0)
    for _ in range(order := _longest_history(histories)):
        mass = own + weights * mass[shorter]
    prefixes["shorter"][:-1][history == 0] = 0
    prefixes["lookahead"][:-1] = np.log(np.maximum(mass, 1e-300))
    onward = np.full(count, LOG_ZERO)
    np.maximum.at(onward, parent, np.ascontiguousarray(prefixes["lookahead"][roots:-1]))
    for _ in range(order):
        onward = np.maximum(onward, prefixes["backoff"][:-1] + onward[shorter])
    prefixes["onward"][:-1] = onward

    rows = rows[np.argsort(at, kind="stable")]
    endings = np.empty(len(rows), ENDING)
    endings["word"], endings["history"] = histories.word[rows], histories.following[rows]
    endings["log_probability"] = histories.log_probability[rows]
    return PrefixTree(prefixes, endings, histories.final.astype(np.float32))


def _offsets(owners: Longs, count: int) -> Longs:
    return np.append(0, np.cumsum(np.bincount(owners, minlength=count)))


def _longest_history(histories: Histories) -> int:
    history, length = len(histories.backoff) - 1, 0
    while history:
        history, length = histories.shorter[history], length + 1
    return length


def _pronunciations(
    words: Sequence[str], lexicon: Lexicon, phones: Sequence[str]
) -> tuple[Longs, Longs, Longs]:
    """Sorted pronunciations: phones (pronunciations, longest) padded with zeros, lengths, and words."""
    by_word = [lexicon.get(word, ()) for word in words[2:]]
    every = list(chain.from_iterable(by_word))
    if not every:
        raise InputError("No word of the language model is in the lexicon. Check that the two go together.")
    owners = np.repeat(np.arange(2, len(words)), list(map(len, by_word)))
    lengths = np.fromiter(map(len, every), np.int64, len(every))
    numbers = {phone: number for number, phone in enumerate(phones) if number >= len(PAUSES)}
    if unknown := set(chain.from_iterable(every)).difference(numbers):
        users = {
            phone: words[owner]
            for owner, pronunciation in zip(owners.tolist(), every, strict=True)
            for phone in pronunciation
        }
        raise_all(
            [
                f"The model has no phone '{phone}', which the lexicon uses in '{users[phone]}'. "
                "Respell the word, or train again with this lexicon."
                for phone in sorted(unknown)
            ]
        )
    phone_ids = np.zeros((len(every), lengths.max()), np.int16)
    indices = map(numbers.__getitem__, chain.from_iterable(every))
    phone_ids[np.arange(phone_ids.shape[1]) < lengths[:, None]] = np.fromiter(indices, np.int16)
    ranks = np.lexsort(phone_ids.T[::-1])
    return phone_ids[ranks], lengths[ranks], owners[ranks]


def _items(histories: Histories, owners: Longs) -> tuple[Longs, Longs, Longs]:
    """Every n-gram with each pronunciation of its word, sorted by context and then pronunciation.

    Gives the n-gram, the pronunciation, and the item that is the same but for the first word.
    """
    by_word = _offsets(owners, int(histories.word.max()) + 1)
    counts = np.diff(by_word)[histories.word]
    counts[0] = 0
    starts = np.cumsum(counts) - counts
    rows = np.repeat(np.arange(len(counts)), counts)
    variant = np.arange(len(rows)) - starts[rows]
    pronunciation = np.argsort(owners, kind="stable")[by_word[histories.word[rows]] + variant]
    lower = starts[np.where(histories.context[rows] > 0, histories.shorter[rows], rows)] + variant
    ranks = np.argsort(histories.context[rows] * len(owners) + pronunciation)
    moved = np.empty_like(ranks)
    moved[ranks] = np.arange(len(ranks))
    return rows[ranks], pronunciation[ranks], moved[lower[ranks]]
