"""Keeping test and development sentences out of a language model's text."""

import functools
import hashlib
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, chain, groupby, pairwise

from silentspeech.language.non_speech import NON_SPEECH
from silentspeech.language.text import Words, sentence_key

QUOTED_WORDS = 5
"""A held-out sentence of this many words is removed even from inside another. A shorter one is a common
phrase there, and its absence would tell the model about the test."""

_PREFIX = 12
_DIGEST_BYTES = 6
_MOST_WORDS = 60
"""Of a held-out sentence that is looked for by its digest, other than as a line of its own."""


def text_digest(text: str, keep_tags: bool = False) -> str:
    """Stands for a sentence, in any case, punctuation and spacing, and whatever its non-speech tags."""
    letters = sentence_key(text if keep_tags else NON_SPEECH.sub(" ", text))
    return hashlib.sha256(letters.encode()).digest()[:_DIGEST_BYTES].hex()


def find_by_digest(sentences: Sequence[Words], digests: Collection[str]) -> set[Words]:
    """The stretches of words that have one of `digests`, within a sentence or from the start of one."""
    wanted, found = set(map(bytes.fromhex, digests)), set()
    words = list(chain.from_iterable(sentences))
    keys = list(map(functools.cache(lambda word: sentence_key(NON_SPEECH.sub("", word)).encode()), words))
    for first, last in pairwise([0, *accumulate(map(len, sentences))]):
        for start in range(first, max(first + 1, last - QUOTED_WORDS + 1)):
            running, limit = hashlib.sha256(), start + _MOST_WORDS
            for end, key in enumerate(keys[start : limit if start == first else min(last, limit)], start + 1):
                running.update(key)
                if running.digest()[:_DIGEST_BYTES] in wanted:
                    found.add(tuple(words[start:end]))
    return found


def without_held_out(sentences: Sequence[Words], held_out: Iterable[Words]) -> tuple[list[Words], int]:
    """`sentences` but those of `held_out`, and how many of these were found.

    A held-out sentence is found in any case, punctuation and spacing, on a line with others, and across
    several lines.
    """
    held = {sentence_key("".join(words)): len(words) for words in held_out}
    held.pop("", None)
    if not held:
        return list(sentences), 0

    edges = [0, *accumulate(map(len, sentences))]
    found = _occurrences(list(chain.from_iterable(sentences)), set(edges), held)
    removed = {place for start, end in found for place in range(start, end)}
    kept = []
    for sentence, (start, end) in zip(sentences, pairwise(edges), strict=True):
        if removed.isdisjoint(range(start, end)):
            kept.append(sentence)
        else:
            runs = groupby(enumerate(sentence, start), lambda item: item[0] in removed)
            kept += [tuple(word for _, word in run) for gone, run in runs if not gone]
    return kept, len(found)


def _occurrences(words: list[str], edges: set[int], held: dict[str, int]) -> list[tuple[int, int]]:
    """The stretches of `words` whose letters are a key of `held`, which gives its count of words."""
    keys = list(map(functools.cache(sentence_key), words))
    letters, offsets = "".join(keys), [0, *accumulate(map(len, keys))]
    width = min(_PREFIX, *map(len, held))
    lengths: dict[str, set[int]] = {}
    for key in held:
        lengths.setdefault(key[:width], set()).add(len(key))
    edge_offsets = {offsets[edge] for edge in edges}
    found = []
    for start in [place for place, at in enumerate(offsets[:-1]) if letters[at : at + width] in lengths]:
        at = offsets[start]
        for length in sorted(lengths[letters[at : at + width]], reverse=True):
            count = held.get(letters[at : at + length])
            if count and keys[start] and at + length <= len(letters):
                end = bisect_left(offsets, at + length, start)
                whole = at in edge_offsets and at + length in edge_offsets
                if offsets[end] == at + length and (whole or count >= QUOTED_WORDS):
                    found.append((start, end))
                    break
    return found
