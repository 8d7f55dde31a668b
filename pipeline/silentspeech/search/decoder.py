"""The decoder, and its search through one sentence."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.model import SILENCE, AcousticModel
from silentspeech.hmm.scoring import Scorer
from silentspeech.hmm.utterance import Segment
from silentspeech.search.beam import DONE, TRAIL_FULL, WIDEST, advance
from silentspeech.search.fans import WORD_END, build_fans
from silentspeech.search.histories import END_WORD, START, build_histories
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.lattice import Lattice
from silentspeech.search.network import build_network
from silentspeech.search.room import ENDED, STATUS, make_room
from silentspeech.search.settings import SearchSettings
from silentspeech.search.trail import read_back, tidy
from silentspeech.search.tree import NEVER, build_tree

_BEAM = 12.0
"""In units of the language model's log probability, which its factor turns into units of score."""
_FEWEST, _MOST = 150, 800
"""Paths kept at a frame whatever the beam says. These bounds do not depend on the scale of the scores."""
_MARGIN = 10.0
"""How much worse than the best a lattice's paths may be, in the units of `_BEAM`."""
_RETRIES = (1, 4, 16)
_FRAMES_AT_ONCE = 512
_P = [3, 0.8, 0.8, 0.8, 1]
STATS = np.zeros(8)


class Decoder:
    """Finds the best sentence of the form `sil (word sp [sil])* sil`, with any frame scorer.

    It is read-only, so threads can share it. Words of `language_model` that `lexicon` lacks are left out.
    """

    def __init__(
        self, model: AcousticModel, lexicon: Lexicon, language_model: NgramModel, settings: SearchSettings
    ) -> None:
        self.words = language_model.words
        self.states = model.mixtures.states
        self.effort = settings.beam
        self.histories = build_histories(language_model)
        self.tree = build_tree(self.histories, self.words, lexicon, model.phones)
        self.fans = build_fans(model)
        self.network = build_network(self.tree, self.fans)
        unigrams = language_model.orders[0].log_probabilities[END_WORD + 1 :]
        self._is_loop = len(language_model.orders) == 1 and np.ptp(unigrams) < 1e-4

    def start(self, scorer: Scorer, weights: Weights) -> "Search":
        """Begin a sentence whose frames are yet to come."""
        return Search(self, scorer, weights, self.effort)

    def search(self, frames: Floats, scorer: Scorer, weights: Weights) -> "Search":
        """A search that has taken all `frames`, and was widened if no path reached the end."""
        for wider in _RETRIES:
            search = Search(self, scorer, weights, wider * self.effort)
            search.push(frames)
            if search.can_finish():
                break
        return search

    def decode(self, frames: Floats, scorer: Scorer, weights: Weights, alternatives: int = 0) -> Hypothesis:
        """The best sentence for `frames` (frames, values); with `alternatives`, also those, and confidences."""
        return self.search(frames, scorer, weights).finish(alternatives)

    def unit(self, weights: Weights) -> float:
        """The score that `weights` take to be worth one unit of log probability.

        In a word loop the factor and the penalty do the same work, so both count.
        """
        factor = weights.lm_factor
        if self._is_loop:
            factor += weights.insertion_penalty / min(self.histories.log_probability[-1], -1.0)
        return max(float(factor), 1.0)


class Search:
    """One sentence's search. How its frames are cut into pushes makes no difference to the result."""

    def __init__(self, decoder: Decoder, scorer: Scorer, weights: Weights, effort: float) -> None:
        self._decoder, self._scorer, self._weights = decoder, scorer, weights
        self._unit = decoder.unit(weights)
        self._margin = _MARGIN * self._unit * max(effort, 1)
        self._state = np.zeros(1, STATUS)
        self._status = status = self._state[0]
        status["factor"], status["penalty"] = weights.lm_factor, weights.insertion_penalty
        status["beam"] = min(_BEAM * self._unit * effort**0.5, 1e20)
        status["fewest"], status["most"] = (
            min(max(count * effort**1.5, 8), 1e9) for count in (_FEWEST, _MOST)
        )
        status["tokens"], status["width"], status["full"] = 1, WIDEST, True
        status["p"][: len(_P)] = _P
        self._room = make_room(1 << 13, decoder.states)
        self._trail = np.empty(1 << 15, ENDED)
        entry = decoder.fans.fans["entry"][decoder.fans.index[WORD_END, SILENCE, SILENCE]]
        self._room.tokens[0] = (entry, START, 0, 0, 0.0, -1, 0)

    def push(self, frames: Floats) -> None:
        """Take the next frames, (frames, values)."""
        decoder, status = self._decoder, self._status
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            scores = self._scorer.prepare(frames[start : start + _FRAMES_AT_ONCE], decoder.states)
            first = int(status["frame"])
            while (
                outcome := advance(decoder.network, scores, first, self._room, self._trail, self._state)
            ) != DONE:
                if outcome == TRAIL_FULL:
                    self._tidy_trail()
                else:
                    tokens = self._tokens
                    self._room = make_room(2 * len(self._room.tokens), decoder.states)
                    self._room.tokens[: len(tokens)] = tokens
        STATS[:] += status["n"]

    def partial(self) -> tuple[str, ...]:
        """The words that the best path so far has said. Later frames may change them."""
        tokens, decoder = self._tokens, self._decoder
        if not self._status["frame"] or not len(tokens):
            return ()
        best = tokens[np.argmax(tokens["score"] + self._room.slots["ahead"][tokens["slot"]])]
        words = [segment.label for segment in self._segments(self._trail, int(best["back"]))]
        fan = decoder.fans.fans[decoder.fans.nodes["fan"][best["node"]]]
        if fan["kind"] == WORD_END and fan["phone"] != SILENCE:
            words.append(decoder.words[decoder.histories.word[best["place"]]])
        return tuple(words)

    def can_finish(self) -> bool:
        """Whether a path is in a silence that could end the sentence now."""
        return len(self._closing()) > 0

    def finish(self, alternatives: int = 0) -> Hypothesis:
        """The best sentence that ends here; see `Decoder.decode`. More frames may still be pushed."""
        if not len(closing := self._closing()):
            return Hypothesis(found=False)
        totals = closing["score"] + closing["ahead"]
        last = int(closing["back"][totals.argmax()])
        best = Hypothesis(self._segments(self._trail, last), float(totals.max()))
        if not alternatives or (lattice := self.lattice()) is None:
            return best
        others = [
            words for words in lattice.sentences(self._weights, alternatives + 1) if words != best.words
        ]
        confidences = lattice.posteriors(best.segments, self._weights, self._unit)
        return replace(
            best, confidences=tuple(confidences.tolist()), alternatives=tuple(others[:alternatives])
        )

    def lattice(self) -> Lattice | None:
        """The sentences near the best one that ends here, or None if none does."""
        if not len(closing := self._closing()):
            return None
        length = self._status["trail"]
        trail = np.empty(length + len(closing), ENDED)
        trail[:length], trail[length:] = self._trail[:length], closing
        tip = length + np.argmax(closing["score"] + closing["ahead"], keepdims=True)
        trail, _ = tidy(trail, tip, self._decoder.fans.branch.shape[1], self._margin)
        return Lattice(trail, self._decoder.histories, self._decoder.words, self._weights)

    @property
    def _tokens(self) -> NDArray[Any]:
        return self._room.tokens[: self._status["tokens"]]

    def _closing(self) -> NDArray[Any]:
        """The silences that could end the sentence now, as rows of a trail."""
        fans, tokens = self._decoder.fans, self._tokens
        nodes = fans.nodes.take(tokens["node"])
        chosen = (nodes["fan"] == fans.index[WORD_END, SILENCE, SILENCE]) & (nodes["exit"] > NEVER)
        tokens, exits = tokens.compress(chosen), nodes["exit"][chosen]
        closing = np.zeros(len(tokens), ENDED)
        closing["score"] = (tokens["score"] + exits).astype(np.float64) + self._status["offset"]
        closing["back"], closing["history"] = tokens["back"], tokens["place"]
        closing["end"], closing["last"], closing["next"] = self._status["frame"], SILENCE, SILENCE
        closing["ahead"] = self._weights.lm_factor * self._decoder.tree.final[tokens["place"]]
        return closing

    def _segments(self, trail: NDArray[Any], tip: int) -> tuple[Segment, ...]:
        path = trail.take(read_back(trail, tip))
        words = self._decoder.histories.word[path["history"]]
        columns = (path["last"], words, np.roll(path["end"], 1), path["spoken"])
        return tuple(
            Segment(self._decoder.words[word], start, end)
            for last, word, start, end in zip(*(column.tolist() for column in columns), strict=True)
            if last != SILENCE
        )

    def _tidy_trail(self) -> None:
        tokens, phones = self._tokens, self._decoder.fans.branch.shape[1]
        kept, tokens["back"] = tidy(
            self._trail[: self._status["trail"]], tokens["back"], phones, self._margin
        )
        if 2 * len(kept) > len(self._trail) or len(kept) == self._status["trail"]:
            self._trail = np.empty(2 * len(self._trail), ENDED)
        self._trail[: len(kept)], self._status["trail"] = kept, len(kept)
