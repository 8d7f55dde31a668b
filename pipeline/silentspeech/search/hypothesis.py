"""What a search is steered by, and what it finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from silentspeech.hmm.utterance import Segment

Verdict = Literal["sure", "unsure", "nothing"]
"""What to do with an utterance: speak it at once, ask first, or ignore it because it was no speech."""


@dataclass(frozen=True)
class Weights:
    """A path scores its log-likelihood + `lm_factor` × ln P(words) + `insertion_penalty` for each word.

    They are HVite's `-s` and `-p`: a negative penalty discourages words.
    """

    lm_factor: float
    insertion_penalty: float


class Candidate(NamedTuple):
    """A sentence of an n-best list, with the two scores of its best path, before any weight."""

    words: tuple[str, ...]
    acoustic_score: float
    lm_score: float
    """ln P(words)."""


@dataclass(frozen=True)
class Hypothesis:
    """A recognised sentence. It is empty, with `found` false, where no path reached the end."""

    segments: tuple[Segment, ...] = ()
    """The words and their frames, without the pauses."""
    score: float = 0.0
    found: bool = True
    confidences: tuple[float, ...] = ()
    """For each word, the probability that it is right. A bare search gives its posterior instead."""
    n_best: tuple[Candidate, ...] = ()
    """This sentence and the next best ones, in order; empty unless alternatives were asked for."""
    is_phrase: bool = False
    """Whether it is an enrolled phrase. Its one segment then says nothing about timing."""
    verdict: Verdict = "unsure"
    confidence: float | None = None
    """The probability that the whole sentence is right; None where the model cannot tell."""
    lm_scores: tuple[float, ...] = ()
    """The log probability of each word and of the sentence's end, by the n-gram that was searched."""
    completeness: float = 1.0
    """The probability, by the language model, that the sentence ends here and does not merely pause."""

    @property
    def alternatives(self) -> tuple[tuple[str, ...], ...]:
        """The words of the next best sentences, best first."""
        return tuple(candidate.words for candidate in self.n_best[1:])

    @property
    def words(self) -> tuple[str, ...]:
        """The words alone."""
        return tuple(segment.label for segment in self.segments)
