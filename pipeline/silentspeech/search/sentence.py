"""The search through one sentence, which takes frames as they come."""

from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.hmm.model import SILENCE
from silentspeech.hmm.scoring import Emissions
from silentspeech.hmm.utterance import Segment
from silentspeech.search.backpointers import backtrace, prune_backpointers
from silentspeech.search.beam import BACKPOINTERS_FULL, DONE, MAX_BEAM, advance
from silentspeech.search.buffers import BACKPOINTER, STATUS, Records, make_buffers
from silentspeech.search.fans import WORD_END
from silentspeech.search.graph import DecodingGraph
from silentspeech.search.histories import START, Histories, follow_word
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.lattice import Lattice
from silentspeech.search.settings import FEW_PATHS
from silentspeech.search.tree import LOG_ZERO

_VOCABULARIES, _BEAMS = (1_000, 15_000), (15.0, 10.5)
"""The beam in log probability, which a tuned factor turns into score. Few words can afford a wide one."""
_ACOUSTIC_LOOKAHEADS = (3.0, 5.0)
"""A state that fits this frame is likely to fit the next, so pruning counts its score this many times.
Where many words compete, looking further ahead loses fewer good paths for the same time."""
_TRANSITIONS = 10.0
"""What the beam allows for transition probabilities, which keep their scale whatever the scores'."""
_MIN_ACTIVE = (80, 30)
"""Paths kept at a frame whatever the beam says. Like `search.paths`, it suits any scale of the scores."""
_ENTRY_BEAMS = (1.15, 0.87)
"""The share of the beam for a phone's first frame. The first loses no path that the beam would keep.
The second of these and of `_MIN_ACTIVE` are for a search with few paths among many words, where they save
two fifths of the time. They would cost half a point where most words are wrong, as on MRI. Tuning
always searches with few paths."""
_TEMPERATURE, _MIN_TEMPERATURE, _MAX_TEMPERATURE = 1 / 6, 1.5, 10.0
"""Posteriors divide scores by this share of the beam's mean width, within two multiples of the factor."""
_LATTICE_BEAM = 8.0
"""How much worse than the best a lattice's paths may be, in temperatures."""
_LATTICE_ROWS, _LATTICE_ROWS_A_FRAME, _NARROWINGS = 2000, 10, (1, 0.7, 0.5, 0.35, 0.25, 0.12, 0.06, 0.01)
"""Where nothing fits, as in a movement that is no speech, all words fit alike and the edges between them run
into millions. The lattice's beam then takes these shares in turn, until it keeps so few backpointers."""
_LEAST_FACTOR = 1e-3
_FRAMES_AT_ONCE, _FIRST_TOKENS, _FIRST_BACKPOINTERS = 512, 1 << 13, 1 << 15


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """All that a search needs to know of a decoder."""

    graph: DecodingGraph
    histories: Histories
    words: tuple[str, ...]
    states: int
    word_cost: float
    """In a word loop, minus the log probability of any word; else 0."""

    def effective_weights(self, weights: Weights) -> Weights:
        """Weights that rank sentences as `weights` do, and whose factor tells the scale of the scores.

        In a word loop the factor and the penalty do the same work. As a factor, a word's cost is spread
        over its phones by the look-ahead, instead of falling on its first frame.
        """
        if not self.word_cost:
            return weights
        cost = weights.lm_factor * self.word_cost - weights.insertion_penalty
        factor = max(cost / self.word_cost, _LEAST_FACTOR)
        return replace(weights, lm_factor=factor, insertion_penalty=factor * self.word_cost - cost)


class Search:
    """One sentence's search. How its frames are cut into pushes makes no difference to the result."""

    def __init__(
        self, space: SearchSpace, emissions: Emissions, weights: Weights, effort: float, paths: int
    ) -> None:
        self._space, self._emissions, self._weights = space, emissions, space.effective_weights(weights)
        factor, penalty = self._weights.lm_factor, self._weights.insertion_penalty
        self._score_offset = (factor - weights.lm_factor) * space.histories.final[0]
        effort = min(effort, 1e4)
        self._widening = effort**0.5
        self._state = np.zeros(1, STATUS)
        self._status = status = self._state[0]
        status["factor"], status["penalty"] = factor, penalty
        large = float(np.interp(np.log(len(space.words)), np.log(_VOCABULARIES), (0, 1)))
        thrifty = large * (paths <= FEW_PATHS)
        beam, status["acoustic_lookahead"] = (a + large * (b - a) for a, b in (_BEAMS, _ACOUSTIC_LOOKAHEADS))
        status["entry_beam"], fewest = (a + thrifty * (b - a) for a, b in (_ENTRY_BEAMS, _MIN_ACTIVE))
        status["beam"] = (beam * factor + max(-penalty, 0) + _TRANSITIONS) * self._widening
        status["min_active"], status["max_active"] = (
            max(count * effort**1.5, 4) for count in (fewest, paths)
        )
        status["tokens"], status["width"], status["full"] = 1, MAX_BEAM, True
        self._buffers, self._backpointers = (
            make_buffers(_FIRST_TOKENS, space.states),
            np.empty(_FIRST_BACKPOINTERS, BACKPOINTER),
        )
        self._fans = fans = space.graph.fans
        self._silence = fans.lookup[WORD_END, SILENCE, SILENCE]
        self._buffers.tokens[0] = (fans.fans["entry"][self._silence], START, 0, 0, 0.0, -1, 0)

    def push(self, frames: Floats) -> None:
        """Take the next frames, (frames, values)."""
        graph, states = self._space.graph, self._space.states
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            scores = self._emissions.prepare(frames[start : start + _FRAMES_AT_ONCE], states)
            first = int(self._status["frame"])
            while (
                outcome := advance(graph, scores, first, self._buffers, self._backpointers, self._state)
            ) != DONE:
                if outcome == BACKPOINTERS_FULL:
                    self._prune_backpointers()
                else:
                    tokens = self._tokens
                    self._buffers = make_buffers(2 * len(self._buffers.tokens), states)
                    self._buffers.tokens[: len(tokens)] = tokens

    def partial(self) -> tuple[str, ...]:
        """The words that the best path so far has said. Later frames may change them."""
        tokens = self._tokens
        if not self._status["frame"] or not len(tokens):
            return ()
        best = tokens[np.argmax(tokens["score"] + self._buffers.slots["lookahead"][tokens["slot"]])]
        words = [segment.label for segment in self._segments(int(best["back"]))]
        fan = self._fans.fans[self._fans.nodes["fan"][best["node"]]]
        if fan["kind"] == WORD_END and fan["phone"] != SILENCE:
            words.append(self._space.words[self._space.histories.word[best["prefix"]]])
        return tuple(words)

    def can_finish(self) -> bool:
        """Whether a path is in a silence that could end the sentence now."""
        return len(self._closing()) > 0

    def completeness(self) -> float:
        """The probability of an end here: the best score with one, against the best with a mere pause."""
        if not len(closing := self._closing()):
            return 0.0
        loss = closing["score"].max() - (closing["score"] + closing["lookahead"]).max()
        return float(np.exp(-loss / max(self._weights.lm_factor, _LEAST_FACTOR)))

    def finish(self, alternatives: int = 0) -> Hypothesis:
        """The best sentence that ends here; see `Decoder.decode`. More frames may still be pushed."""
        if not len(closing := self._closing()):
            return Hypothesis(found=False)
        totals = closing["score"] + closing["lookahead"]
        leaf = int(closing["back"][totals.argmax()])
        segments, score = self._segments(leaf), float(totals.max() - self._score_offset)
        best = Hypothesis(segments, score, lm_scores=self._lm_scores(leaf), completeness=self.completeness())
        if not alternatives or (lattice := self.lattice()) is None:
            return best
        n_best = sorted(
            lattice.sentences(self._weights, alternatives + 1), key=lambda one: one.words != best.words
        )
        confidences = lattice.confidences(segments, self._weights)
        return replace(best, confidences=confidences, n_best=tuple(n_best))

    def lattice(self) -> Lattice | None:
        """The sentences near the best one that ends here, or None if none does."""
        if not len(closing := self._closing()):
            return None
        length = self._status["backpointers"]
        backpointers = np.empty(length + len(closing), BACKPOINTER)
        backpointers[:length], backpointers[length:] = self._backpointers[:length], closing
        best = length + np.argmax(closing["score"] + closing["lookahead"], keepdims=True)
        most = _LATTICE_ROWS + _LATTICE_ROWS_A_FRAME * self._status["frame"]
        for share in _NARROWINGS:
            backpointers, best = self._pruned(backpointers, best, share)
            if len(backpointers) <= most:
                break
        return Lattice(
            backpointers, self._space.histories, self._space.words, self._weights, self._temperature
        )

    @property
    def _tokens(self) -> Records:
        return self._buffers.tokens[: self._status["tokens"]]

    @property
    def _temperature(self) -> float:
        """The divisor of scores for posteriors. It follows the beam, which widens where scores are peaked."""
        width = self._status["frame"] / max(self._status["inverse_widths"], 1e-30) / self._widening
        factor = max(self._weights.lm_factor, _LEAST_FACTOR)
        return float(min(max(_TEMPERATURE * width, _MIN_TEMPERATURE * factor), _MAX_TEMPERATURE * factor))

    def _closing(self) -> Records:
        """The silences that could end the sentence now, as backpointers."""
        nodes = self._fans.nodes.take(self._tokens["node"])
        chosen = (nodes["fan"] == self._silence) & (nodes["exit"] > LOG_ZERO)
        tokens = self._tokens.compress(chosen)
        closing = np.zeros(len(tokens), BACKPOINTER)
        closing["score"] = tokens["score"] + nodes["exit"][chosen]
        closing["score"] += self._status["offset"]
        closing["back"], closing["history"] = tokens["back"], tokens["prefix"]
        closing["end"], closing["last"], closing["next"] = self._status["frame"], SILENCE, SILENCE
        closing["lookahead"] = self._weights.lm_factor * self._space.histories.final[tokens["prefix"]]
        return closing

    def _segments(self, leaf: int) -> tuple[Segment, ...]:
        path = self._backpointers.take(backtrace(self._backpointers, leaf))
        columns = (
            path["last"],
            self._space.histories.word[path["history"]],
            np.roll(path["end"], 1),
            path["speech_end"],
        )
        return tuple(
            Segment(self._space.words[word], start, end)
            for last, word, start, end in zip(*(column.tolist() for column in columns), strict=True)
            if last != SILENCE
        )

    def _lm_scores(self, leaf: int) -> tuple[float, ...]:
        path, histories = self._backpointers.take(backtrace(self._backpointers, leaf)), self._space.histories
        history, scores = START, []
        for word in histories.word[path["history"][path["last"] != SILENCE]].tolist():
            history, log_probability = follow_word(histories, history, word)
            scores.append(float(log_probability))
        return *scores, float(histories.final[history])

    def _pruned(self, backpointers: Records, leaves: Records, share: float = 1.0) -> tuple[Records, Records]:
        margin = share * _LATTICE_BEAM * self._temperature * max(self._widening, 1)
        return prune_backpointers(backpointers, leaves, self._fans.lookup.shape[1], margin)

    def _prune_backpointers(self) -> None:
        tokens = self._tokens
        kept, tokens["back"] = self._pruned(
            self._backpointers[: self._status["backpointers"]], tokens["back"]
        )
        if 2 * len(kept) > len(self._backpointers) or len(kept) == self._status["backpointers"]:
            self._backpointers = np.empty(2 * len(self._backpointers), BACKPOINTER)
        self._backpointers[: len(kept)], self._status["backpointers"] = kept, len(kept)
