"""Searching a word lattice again, with a language model that sees the whole sentence so far."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from silentspeech.hmm.utterance import Segment
from silentspeech.search.hypothesis import Candidate, Hypothesis, Weights
from silentspeech.search.lattice import END_NODE, Lattice

_SHARE = 0.7
"""The second model's share of ln P; the n-gram has the rest."""
_WIDTH, _BEAM = 40, 8.0
"""The most sentences that are kept at each length, and how much less likely than the best, in nats."""
MOST_WORDS = 100
"""Each word attends to all that were tried before it, so a longer sentence is not searched again."""


class Prefixes(Protocol):
    """The beginnings of one sentence, by number. Number 0 is the empty one. Logarithms are natural."""

    def estimate(self, prefix: int, word: str) -> float:
        """A cheap upper bound on the log probability of `word` after `prefix`."""

    def extend(self, steps: Sequence[tuple[int, str]]) -> list[tuple[int, float]]:
        """For each prefix and word, the longer prefix and the word's log probability."""

    def end(self, prefix: int) -> float:
        """The log probability that the sentence ends after `prefix`."""


class SentenceModel(Protocol):
    """A language model without a bound on its history. It is read-only, and can be pickled."""

    def start(self) -> Prefixes:
        """Begin a sentence."""


class _Path(NamedTuple):
    """The best way through the lattice to one node, for given words."""

    acoustic: float
    ngram: float
    segments: tuple[Segment, ...]
    lm_scores: tuple[float, ...] = ()
    """The parts of `ngram`: each word's, and at last the end's."""


class _Sentence(NamedTuple):
    prefix: int
    log_probability: float
    paths: dict[int, _Path]
    """By the node at which they end."""


def rescore(
    lattice: Lattice, first: Hypothesis, model: SentenceModel, weights: Weights, alternatives: int
) -> Hypothesis:
    """The best sentence of `lattice` under both language models; `first` is that under the n-gram alone.

    Sentences grow a word at a time, and are ranked with the n-gram's best way from there to the end.
    """
    factor, prefixes, onward = weights.lm_factor, model.start(), lattice.onward(weights)

    def total(path: _Path, log_probability: float) -> float:
        language = (1 - _SHARE) * path.ngram + _SHARE * log_probability
        return path.acoustic + factor * language + weights.insertion_penalty * len(path.segments)

    growing, complete = [_Sentence(0, 0.0, {0: _Path(0.0, 0.0, ())})], list[tuple[float, _Path]]()
    while growing:
        steps = []
        for sentence in growing:
            ending, words = _onward(lattice, sentence.paths)
            if ending and ending.segments:
                complete.append(
                    (total(ending, sentence.log_probability + prefixes.end(sentence.prefix)), ending)
                )
            for word, paths in words.items():
                estimate = sentence.log_probability + prefixes.estimate(sentence.prefix, word)
                promise = max(total(path, estimate) + onward[node] for node, path in paths.items())
                steps.append((promise, word, sentence, paths))
        floor = (
            max([step[0] for step in steps] + [score for score, _ in complete], default=0.0) - _BEAM * factor
        )
        steps = sorted((step for step in steps if step[0] > floor), key=lambda step: -step[0])[:_WIDTH]
        longer = prefixes.extend([(sentence.prefix, word) for _, word, sentence, _ in steps]) if steps else []
        growing = [
            _Sentence(prefix, sentence.log_probability + log_probability, paths)
            for (_, _, sentence, paths), (prefix, log_probability) in zip(steps, longer, strict=True)
        ]
    if not complete:
        return first
    complete.sort(key=lambda entry: -entry[0])
    score, best = complete[0]
    found = replace(first, segments=best.segments, score=score, lm_scores=best.lm_scores)
    if not alternatives:
        return found
    n_best = tuple(
        Candidate(tuple(segment.label for segment in path.segments), path.acoustic, path.ngram)
        for _, path in complete[: alternatives + 1]
    )
    return replace(found, confidences=lattice.confidences(best.segments, weights), n_best=n_best)


def _onward(lattice: Lattice, paths: dict[int, _Path]) -> tuple[_Path | None, dict[str, dict[int, _Path]]]:
    """Past any pauses, the best path that ends the sentence, and by word those that say one more."""
    reached, waiting, words = dict(paths), list(paths), dict[str, dict[int, _Path]]()
    while waiting:
        path = reached[node := waiting.pop()]
        for target, acoustic, ngram, segment in lattice.leaving(node):
            own = words.setdefault(segment.label, {}) if segment else reached
            if target not in own or path.acoustic + acoustic > own[target].acoustic:
                segments = (*path.segments, segment) if segment else path.segments
                parts = (*path.lm_scores, ngram) if segment or target == END_NODE else path.lm_scores
                own[target] = _Path(path.acoustic + acoustic, path.ngram + ngram, segments, parts)
                if not segment:
                    waiting.append(target)
    return reached.get(END_NODE), words
