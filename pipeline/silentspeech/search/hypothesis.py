"""What a search is steered by, and what it finds."""

from dataclasses import dataclass

from silentspeech.hmm.utterance import Segment


@dataclass(frozen=True)
class Weights:
    """A path scores its log-likelihood + `lm_factor` × ln P(words) + `insertion_penalty` for each word.

    They are HVite's `-s` and `-p`: a negative penalty discourages words.
    """

    lm_factor: float
    insertion_penalty: float
    confidence_slope: float = 1.0
    confidence_bias: float = 0.0
    """A word's confidence has the log odds of its posterior, times the slope, plus the bias."""


@dataclass(frozen=True)
class Hypothesis:
    """A recognised sentence. It is empty, with `found` false, where no path reached the end."""

    segments: tuple[Segment, ...] = ()
    """The words and their frames, without the pauses."""
    score: float = 0.0
    found: bool = True
    confidences: tuple[float, ...] = ()
    """For each word, the probability that it is right; empty unless alternatives were asked for."""
    alternatives: tuple[tuple[str, ...], ...] = ()
    """The next best sentences, best first."""

    @property
    def words(self) -> tuple[str, ...]:
        """The words alone."""
        return tuple(segment.label for segment in self.segments)
