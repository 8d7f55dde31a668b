"""A sentence's word lattice: the best path under other weights, the n best, and each word's posterior."""

import heapq
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Ints, Longs
from silentspeech.hmm.model import SILENCE
from silentspeech.hmm.utterance import Segment
from silentspeech.kernels import kernel
from silentspeech.search.histories import START, Histories, follow_word
from silentspeech.search.hypothesis import Candidate, Hypothesis, Weights

END_NODE = 1
_PAUSE = -1
_MIN_POSTERIOR = 0.005
"""A lattice lacks some paths, so no posterior is taken to be nearer than this to 0 or 1."""
_NEGLIGIBLE = 16.0
"""The log of a ratio of probabilities at which the smaller one is not worth adding."""
_MOST_STEPS = 2000
"""Steps of the n-best search for each sentence. Countless paths may differ only in time."""


class Lattice:
    """Every sentence that the words of a backpointer table can be joined into, with real paths' scores.

    A node is a junction with a history. Node 0 is the start and node 1 the end, and edges stand in the
    order of the frames at which they end.
    """

    def __init__(
        self,
        backpointers: NDArray[Any],
        histories: Histories,
        words: Sequence[str],
        weights: Weights,
        temperature: float,
    ) -> None:
        """`weights` are those of the search. Posteriors come from scores divided by `temperature`."""
        self._words, self._temperature = words, temperature
        self._leaving: dict[int, list[tuple[int, float, float, Segment | None]]] = {}
        keys = (
            (backpointers["end"].astype(np.int64) << 32)
            | (backpointers["last"].astype(np.int64) << 16)
            | backpointers["next"]
        )
        ends = np.unique(keys, return_inverse=True)[1] + 1
        starts = np.append(ends, 0)[backpointers["back"]]
        word = np.where(backpointers["last"] == SILENCE, _PAUSE, histories.word[backpointers["history"]])
        before = np.append(backpointers["history"], START)[backpointers["back"]].astype(np.int64)
        acoustic = backpointers["score"] - np.append(backpointers["score"], 0)[backpointers["back"]]
        acoustic -= weights.lm_factor * _log_probabilities(histories, before, word)
        acoustic -= weights.insertion_penalty * (word != _PAUSE)

        # A word between two junctions stands once, with its best score.
        rows = np.lexsort((-acoustic, word, starts, ends))
        rows = rows[np.append(True, np.diff(np.stack([word, starts, ends])[:, rows]).any(axis=0))]
        closes = (backpointers["last"] == SILENCE) & (backpointers["next"] == SILENCE)
        arcs = np.column_stack([starts, np.where(closes, -1, ends), word])[rows]
        size = 8 * len(rows)
        while True:
            edges, self._lm_scores = np.empty((size, 3), np.int64), np.empty(size)
            latest = np.zeros(ends.max() + 1, np.int64)
            count, self._nodes = _expand(
                histories, arcs, latest, np.empty((size + 2, 2), np.int64), edges, self._lm_scores
            )
            if count >= 0:
                break
            size *= 4
        self._sources, self._targets = edges[:count, 0].copy(), edges[:count, 1].copy()
        rows, self._lm_scores = rows[edges[:count, 2]], self._lm_scores[:count]
        self._word, self._acoustic, self._end = word[rows], acoustic[rows], backpointers["speech_end"][rows]
        self._start = np.append(backpointers["end"], 0)[backpointers["back"][rows]].astype(np.int32)
        self._numbers = {words[word]: word for word in set(self._word.tolist()) - {_PAUSE}}

    def best(self, weights: Weights) -> Hypothesis:
        """The best sentence under `weights`, which need not be those of the search."""
        totals, best_edges = self._walk(self._scores(weights), summing=False)
        segments, node = [], 1
        while node:
            edge = best_edges[node]
            if self._word[edge] != _PAUSE:
                segments.append(
                    Segment(self._words[self._word[edge]], int(self._start[edge]), int(self._end[edge]))
                )
            node = self._sources[edge]
        segments.reverse()
        return Hypothesis(tuple(segments), float(totals[1]))

    def sentences(self, weights: Weights, count: int) -> Iterator[Candidate]:
        """At most `count` distinct sentences, best first."""
        scores = self._scores(weights)
        totals = self._walk(scores, summing=False)[0]
        losses = (totals[self._targets] - totals[self._sources] - scores).round(6)
        arriving = np.argsort(self._targets, kind="stable")
        first = np.searchsorted(self._targets[arriving], np.arange(self._nodes + 1))
        # From the end backwards. A sentence's tail is a number, the same however it is cut in time.
        tails: dict[tuple[int, int], int] = {}
        links, seen, waiting = [(0, 0)], set(), [(0.0, 0, 1, 0.0, 0.0)]
        for _ in range(count * (_MOST_STEPS + int(self._end.max()))):
            if not waiting or not count:
                return
            loss, tail, node, acoustic, lm = heapq.heappop(waiting)
            if (tail, node) in seen:
                continue
            seen.add((tail, node))
            if node == 0:
                sentence = []
                while tail:
                    word, tail = links[-tail]
                    sentence.append(self._words[word])
                yield Candidate(tuple(sentence), acoustic, lm)
                count -= 1
                continue
            edges = arriving[first[node] : first[node + 1]]
            columns = self._word, self._sources, losses, self._acoustic, self._lm_scores
            for word, source, more, *added in zip(*(a[edges].tolist() for a in columns), strict=True):
                longer = tail
                if word != _PAUSE and (longer := tails.setdefault((word, tail), -len(links))) == -len(links):
                    links.append((word, tail))
                heapq.heappush(waiting, (loss + more, longer, source, acoustic + added[0], lm + added[1]))

    def onward(self, weights: Weights) -> list[float]:
        """For each node, the score of the best way from it to the end."""
        return list(self._walk(self._scores(weights), summing=False, back=True)[0].tolist())

    def leaving(self, node: int) -> list[tuple[int, float, float, Segment | None]]:
        """The edges from `node`: target, acoustic score, ln P, and the word, or None for a pause."""
        if node not in self._leaving:
            edges = self._by_source[0][self._by_source[1][node] : self._by_source[1][node + 1]]
            columns = self._targets, self._acoustic, self._lm_scores, self._word, self._start, self._end
            self._leaving[node] = [
                (target, acoustic, lm, None if word == _PAUSE else Segment(self._words[word], start, end))
                for target, acoustic, lm, word, start, end in zip(
                    *(a[edges].tolist() for a in columns), strict=True
                )
            ]
        return self._leaving[node]

    @cached_property
    def _by_source(self) -> tuple[Longs, Longs]:
        """The edges in the order of their sources, and where each node's begin."""
        edges = np.argsort(self._sources, kind="stable")
        return edges, np.searchsorted(self._sources[edges], np.arange(self._nodes + 1))

    def confidences(self, segments: Sequence[Segment], weights: Weights) -> tuple[float, ...]:
        """For each segment, the highest posterior that its word has at any of its frames."""
        scores = self._scores(weights) / self._temperature
        forward, backward = (self._walk(scores, summing=True, back=back)[0] for back in (False, True))
        posteriors = np.exp(forward[self._sources] + scores + backward[self._targets] - forward[1])
        hypothesis = np.full(self._end.max() + 1, _PAUSE)
        for segment in segments:
            hypothesis[segment.start : segment.end] = self._numbers[segment.label]
        agreeing = np.zeros(len(hypothesis))
        _add_agreeing(self._word, self._start, self._end, posteriors, hypothesis, agreeing)
        peaks = np.clip(
            [agreeing[s.start : s.end].max() for s in segments], _MIN_POSTERIOR, 1 - _MIN_POSTERIOR
        )
        return tuple(peaks.tolist())

    def _scores(self, weights: Weights) -> Doubles:
        is_word = self._word != _PAUSE
        return np.asarray(
            self._acoustic + weights.lm_factor * self._lm_scores + weights.insertion_penalty * is_word
        )

    def _walk(self, scores: Doubles, summing: bool, back: bool = False) -> tuple[Doubles, Longs]:
        """Each node's best or summed score from the start (or to the end), and the best edge into it."""
        totals, best_edges = np.full(self._nodes, -1e300), np.zeros(self._nodes, np.int64)
        totals[int(back)] = 0
        _accumulate(self._sources, self._targets, scores, summing, back, totals, best_edges)
        return totals, best_edges


@kernel()
def _log_probabilities(histories: Histories, before: Longs, words: Longs) -> Doubles:
    found = np.zeros(len(words))
    for row in range(len(words)):
        if words[row] != _PAUSE:
            found[row] = follow_word(histories, before[row], words[row])[1]
    return found


@kernel(_nrt=False)
def _expand(
    histories: Histories, arcs: Longs, latest: Longs, nodes: Longs, edges: Longs, lm_scores: Doubles
) -> tuple[int, int]:
    """Turn `arcs` (start, end, word) into `edges` (source, target, arc).

    Gives the number of edges, or -1 if they do not fit, and the number of nodes.
    A junction's `nodes` (history, previous node) are a list that starts at `latest[junction]`.
    """
    nodes[0, 0], nodes[0, 1], count, size = START, -1, 0, 2
    for junction in range(1, len(latest)):
        latest[junction] = -1
    for arc in range(len(arcs)):
        end, word, source = arcs[arc, 1], arcs[arc, 2], latest[arcs[arc, 0]]
        while source >= 0:
            if count == len(edges):
                return -1, size
            history, log_probability, target = nodes[source, 0], 0.0, 1
            if end < 0:
                log_probability = histories.final[history]
            else:
                if word != _PAUSE:
                    history, log_probability = follow_word(histories, history, word)
                target = latest[end]
                while target >= 0 and nodes[target, 0] != history:
                    target = nodes[target, 1]
                if target < 0:
                    nodes[size, 0], nodes[size, 1] = history, latest[end]
                    target = latest[end] = size
                    size += 1
            edges[count, 0], edges[count, 1], edges[count, 2] = source, target, arc
            lm_scores[count] = log_probability
            count += 1
            source = nodes[source, 1]
    return count, size


@kernel(_nrt=False)
def _accumulate(
    sources: Longs,
    targets: Longs,
    scores: Doubles,
    summing: bool,
    back: bool,
    totals: Doubles,
    best_edges: Longs,
) -> None:
    for step in range(len(scores)):
        edge = len(scores) - 1 - step if back else step
        source, target = (targets[edge], sources[edge]) if back else (sources[edge], targets[edge])
        new, old = totals[source] + scores[edge], totals[target]
        if new > old:
            totals[target], best_edges[target] = new, edge
        if summing and abs(new - old) < _NEGLIGIBLE:
            totals[target] += np.log1p(np.exp(-abs(new - old)))


@kernel(_nrt=False)
def _add_agreeing(
    words: Longs, starts: Ints, ends: Ints, posteriors: Doubles, hypothesis: Longs, totals: Doubles
) -> None:
    for edge in range(len(words)):
        if words[edge] != _PAUSE:
            for frame in range(starts[edge], ends[edge]):
                totals[frame] += posteriors[edge] * (hypothesis[frame] == words[edge])
