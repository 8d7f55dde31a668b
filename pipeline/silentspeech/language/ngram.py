"""N-gram language models in back-off form: estimation, restriction to a vocabulary, and perplexity."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Ints, Longs
from silentspeech.errors import InputError
from silentspeech.formats.arpa import MAX_ORDER, NEVER, NgramModel, Ngrams
from silentspeech.formats.names import SENTENCE_END, SENTENCE_START
from silentspeech.language.text import fold, spellings

_MARKS = (SENTENCE_START, SENTENCE_END)
_START, _UNKNOWN = 0, -1
_MERGED_AT_ONCE = 200_000  # n-grams, each of which may have dozens of spellings


def estimate(sentences: Iterable[Sequence[str]], vocabulary: Iterable[str], order: int) -> NgramModel:
    """An interpolated modified Kneser-Ney model, in which any word of `vocabulary` can follow any other.

    N-grams that hold a word outside the vocabulary are not counted.
    """
    words = _with_marks(vocabulary)
    size = len(words)
    tokens = _encode(sentences, words)

    # rows[n][t] is the row, among the n-grams of n + 1 words, of the one that ends at token t, or -1.
    rows, keys = [tokens], [np.arange(size)]
    for _ in range(1, order):
        before = np.roll(rows[-1], 1)
        valid = (before >= 0) & (tokens > _START)
        unique, inverse = np.unique(before[valid] * size + tokens[valid], return_inverse=True)
        row = np.full(len(tokens), -1)
        row[valid] = inverse
        rows.append(row)
        keys.append(unique)
    suffixes = [np.zeros(size, np.int64)]
    for n in range(1, order):
        suffixes.append(np.empty(len(keys[n]), np.int64))
        suffixes[n][rows[n][rows[n] >= 0]] = rows[n - 1][rows[n] >= 0]

    ids: list[Ints] = [np.empty((1, 0), np.int32)]
    probabilities, backoffs = [np.array([1 / (size - 1)])], []
    for n in range(order):
        # Below the top order an n-gram counts once for each word seen before it, and in full where none is.
        counted = (rows[n] >= 0) & (tokens != _START) & (rows[n + 1] < 0 if n + 1 < order else True)
        counts = np.bincount(rows[n][counted], minlength=len(keys[n]))
        if n + 1 < order:
            counts += np.bincount(suffixes[n + 1], minlength=len(counts))
        contexts, last = np.divmod(keys[n], size)
        discounts = _discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(contexts, counts, len(ids[-1]))
        spare = np.where(totals > 0, np.bincount(contexts, discounts, len(totals)) / np.maximum(totals, 1), 1)
        own = (counts - discounts) / np.maximum(totals, 1)[contexts]
        probabilities.append(own + spare[contexts] * probabilities[-1][suffixes[n]])
        ids.append(np.column_stack([ids[-1][contexts], last]).astype(np.int32))
        backoffs.append(spare)
    backoffs.append(np.ones(len(ids[-1])))
    probabilities[1][_START] = 0
    levels = zip(ids[1:], probabilities[1:], backoffs[1:], strict=True)
    return NgramModel(words, tuple(Ngrams(i, to_log10(p), to_log10(b)) for i, p, b in levels))


def word_loop(vocabulary: Iterable[str]) -> NgramModel:
    """The model in which every word, and the end of the sentence, is as likely as any other."""
    return estimate([], vocabulary, 1)


def restrict(model: NgramModel, vocabulary: Iterable[str], order: int = MAX_ORDER) -> NgramModel:
    """A model from elsewhere over exactly `vocabulary`, cut to `order`, with probabilities that sum to one.

    Words are matched as written, else in any case, and the probabilities of `The` and `the` are added if
    both match one word. Those that `model` lacks share the probability of its `<unk>`, but none is likelier
    than its median word; without `<unk>` each is as likely as its rarest.
    """
    words = _with_marks(vocabulary)
    model = _merge_spellings(NgramModel(model.words, model.orders[:order]), words)
    rows, similar = {word: row for row, word in enumerate(model.words)}, spellings(model.words)
    sources = np.array([rows.get(word, rows.get(similar.get(fold(word), ""), -1)) for word in words])
    # Where two spellings match one word of the model, the one written alike takes its n-grams.
    renamed = np.full(len(model.words), -1, np.int32)
    for chosen in (sources >= 0, np.array([word in rows for word in words])):
        renamed[sources[chosen]] = np.flatnonzero(chosen)
    if len(words) > 2 and (sources[2:] < 0).all():
        raise InputError(
            "The language model has none of the lexicon's words. Check that the two go together."
        )

    first = 10 ** model.orders[0].log_probabilities.astype(np.float64)
    possible = first[1:][first[1:] > 1e-30]
    floor = possible.min(initial=1.0)
    if (unknown := rows.get(similar.get("<unk>", ""))) and first[unknown] > 1e-30:
        floor = min(first[unknown] / max((sources < 0).sum(), 1), np.median(possible))
    unigrams = np.where((sources >= 0) & (first[sources] > 1e-30), first[sources], floor)
    unigrams[_START] = 0
    ids = np.arange(len(words), dtype=np.int32)[:, None]
    orders = [Ngrams(ids, to_log10(unigrams / unigrams.sum()), np.zeros(len(words), np.float32))]

    for level in model.orders[1:order]:
        ids = renamed[level.ids]
        kept = np.flatnonzero((ids >= 0).all(axis=1) & (ids[:, -1] != _START))
        kept = kept[np.lexsort(ids[kept].T[::-1])]
        contexts = find_rows(orders[-1], ids[kept, :-1])
        kept, contexts = kept[contexts >= 0], contexts[contexts >= 0]
        ids, own, count = (
            ids[kept],
            10 ** level.log_probabilities[kept].astype(np.float64),
            len(orders[-1].ids),
        )
        taken = np.bincount(contexts, own, count)
        left_below = 1 - np.bincount(contexts, 10 ** log_probabilities_of(orders, ids[:, 1:]), count)
        # A context that lists every word has nothing to back off to, and is scaled instead.
        full = (left_below < 1e-6) | (taken >= 1)
        weights = np.where(full, 1e-6, (1 - taken) / np.maximum(left_below, 1e-6))
        own /= np.where(full, np.maximum(taken, 1e-99), 1)[contexts]
        orders[-1] = Ngrams(orders[-1].ids, orders[-1].log_probabilities, to_log10(weights))
        orders.append(Ngrams(ids, to_log10(own), np.zeros(len(ids), np.float32)))
    return NgramModel(words, tuple(orders))


def _merge_spellings(model: NgramModel, vocabulary: Sequence[str]) -> NgramModel:
    """`model` with one word for all its spellings of a word of `vocabulary`; back-off weights are left out.

    After a merged history, a word's probability is the mean over the history's spellings, each weighted by
    its own probability. N-grams with a word outside the vocabulary are dropped.
    """
    exact, similar = set(vocabulary), spellings(vocabulary[2:])
    names = [word if word in exact else similar.get(fold(word), word) for word in model.words]
    index = {name: number for number, name in enumerate(dict.fromkeys(names))}
    if len(index) == len(names):
        return model
    merged = np.array([index[name] for name in names], np.int32)
    wanted = np.array([name in exact for name in names])
    orders = []
    for n, level in enumerate(model.orders):
        ids = np.unique(merged[level.ids[wanted[level.ids].all(axis=1) | (n == 0)]], axis=0)
        blocks = np.array_split(ids, len(ids) // _MERGED_AT_ONCE + 1)
        probabilities = np.concatenate([_merged_probabilities(model, merged, block) for block in blocks])
        orders.append(Ngrams(ids, to_log10(probabilities), np.zeros(len(ids), np.float32)))
    return NgramModel(tuple(index), tuple(orders))


def _merged_probabilities(model: NgramModel, merged: Ints, grams: Ints) -> Doubles:
    """The probability of each row's last word after the others; `merged` maps the model's ids to theirs."""
    sizes, members = np.bincount(merged), np.argsort(merged, kind="stable").astype(np.int32)
    firsts = np.cumsum(sizes) - sizes
    # Each row of `spelt` is one way to spell the start of the n-gram `owners` names; `joint` is how likely.
    owners, spelt, joint = np.arange(len(grams)), grams[:, :0], np.ones(len(grams))
    for words in grams.T:
        histories = np.bincount(owners, joint, len(grams))
        counts = sizes[words[owners]]
        rows = np.repeat(np.arange(len(owners)), counts)
        choices = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        spelt = np.column_stack([spelt[rows], members[firsts[words[owners[rows]]] + choices]])
        joint = (joint / histories[owners])[rows] * 10 ** np.maximum(
            log_probabilities_of(model.orders, spelt), NEVER
        )
        owners = owners[rows]
    return np.asarray(np.bincount(owners, joint, len(grams)), np.float64)


def perplexity(model: NgramModel, sentences: Iterable[Sequence[str]]) -> float:
    """The perplexity of `model` on `sentences`. An unknown word is not scored, and ends the context."""
    grams = running_grams(sentences, model.words, len(model.orders))
    return float(10 ** -log_probabilities_of(model.orders, grams).mean()) if len(grams) else 1.0


def running_grams(sentences: Iterable[Sequence[str]], words: Sequence[str], order: int) -> Ints:
    """Each known word and sentence end after its history, (tokens, order). -1 pads a shorter history."""
    tokens = _encode(sentences, words)
    grams = np.column_stack([np.roll(tokens, back) for back in reversed(range(order))])
    for column in reversed(range(order - 1)):
        grams[grams[:, column + 1] <= _START, column] = _UNKNOWN
    return grams[tokens > _START].astype(np.int32)


def _with_marks(vocabulary: Iterable[str]) -> tuple[str, ...]:
    return (*_MARKS, *sorted(set(vocabulary).difference(_MARKS)))


def _encode(sentences: Iterable[Sequence[str]], words: Sequence[str]) -> Longs:
    """All sentences in a row, each between its marks."""
    index = {word: number for number, word in enumerate(words)}
    text = chain.from_iterable((_MARKS[0], *sentence, _MARKS[1]) for sentence in sentences)
    return np.fromiter(map(index.get, text, repeat(_UNKNOWN)), np.int64)


def _discounts(counts: Longs) -> Doubles:
    """What is taken from counts of 0, 1, 2 and more: Chen and Goodman's estimate where the text allows it."""
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    sizes = np.arange(1, 4)
    if seen.all():
        estimated = sizes - (sizes + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        if (estimated > 0.05).all():
            return np.array([0, *estimated])
    return np.array([0, *sizes / 2])


def to_log10(values: Doubles) -> NDArray[np.float32]:
    """Probabilities as an ARPA model holds them."""
    return np.asarray(np.log10(np.maximum(values, 10**NEVER)), np.float32)


def find_rows(level: Ngrams, grams: Ints) -> Longs:
    """The row of each of `grams` in `level`, or -1."""
    if grams.shape[1] == 1:
        return grams[:, 0].astype(np.int64)
    if not len(level.ids):
        return np.full(len(grams), -1)
    # Big-endian rows compare as byte strings in the order of their ids, however many columns there are.
    table, wanted = (
        np.ascontiguousarray(ids, ">i4").view(f"S{4 * grams.shape[1]}")[:, 0] for ids in (level.ids, grams)
    )
    rows = np.minimum(np.searchsorted(table, wanted), len(table) - 1)
    return np.where(table[rows] == wanted, rows, -1)


def log_probabilities_of(orders: Sequence[Ngrams], grams: Ints) -> Doubles:
    """log10 of the probability of each row's last word after the others."""
    grams = grams[:, -len(orders) :]
    length = grams.shape[1]
    rows = find_rows(orders[length - 1], grams)
    scores = np.zeros(len(grams))
    scores[rows >= 0] = orders[length - 1].log_probabilities[rows[rows >= 0]]
    if length > 1:
        rest = grams[rows < 0]
        contexts = find_rows(orders[length - 2], rest[:, :-1])
        weights = np.append(orders[length - 2].backoffs, 0)[contexts]
        scores[rows < 0] = weights + log_probabilities_of(orders, rest[:, 1:])
    return scores
