"""Utterance verification: from a hypothesis and its evidence to confidences and a verdict.

Evidence counts by how far it lies from the speaker's own held-out sentences, as a ratio or in nats. So
nothing here depends on the scale of the acoustic scores, or on the weights of the search.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from silentspeech.arrays import Doubles
from silentspeech.search.hypothesis import Hypothesis, Verdict

_USUAL_MISMATCH = 1.5
"""Nineteen real sentences in twenty stay under it. Held-out takes thus cannot teach what more of it costs."""
_USUAL_PEAK = 0.75
"""Of a least likely word's excess of surprisal. A rare word stays under it; a dropped one does not."""
_MOSTLY_HIDDEN, _PARTLY_HIDDEN = 0.5, 0.05
"""The shares of frames out of view above which there is no speech, and no certainty."""
_MOST_GAP = 10
"""Of any word in a `sure` sentence, in usual gaps: however certain the others are, that one was not said."""
_WORD_SECONDS = 0.3
_CERTAIN = 0.9999


@dataclass(frozen=True)
class Measures:
    """A hypothesis against its frames, over those of its words."""

    gap: float
    """By how much a frame's best state, as a free loop would choose it, outscores the hypothesis's."""
    unexplained: float
    """The log of the ratio of that gap to silence's: how much of the movement the words leave unexplained."""
    fit: float
    """The Gaussians' best log-likelihood for each value of a frame: whether these are frames of speech."""
    duration: float
    unevenness: float
    """The mean and the standard deviation of the phones' log seconds."""
    surprisal: float
    """Minus the language model's log probability for each word."""


@dataclass(frozen=True)
class Evidence(Measures):
    """All that is known of one hypothesis."""

    agreement: float
    """The share of frames whose best state is of the hypothesis's phone, in whatever context."""
    word_gaps: Doubles
    word_agreements: Doubles
    """NaN for a word with an HMM of its own, which shares no phone."""
    word_seconds: Doubles
    hidden: float
    """The share of the sentence's frames in which the tracker did not see the mouth."""
    peak_surprisal: float
    """That of the least likely word. It gives away a dropped word, which leaves no doubtful one behind."""
    cut_off: bool = False
    """Whether the mouth was hidden just before or after the words, and so may have said more."""


@dataclass(frozen=True)
class Levels(Measures):
    """The medians of the speaker's held-out sentences."""

    surprisal_scale: float | None
    """The excess of surprisal that counts as one; None where another language model was measured."""
    peak_surprisal: float = 0.0
    agreement: float = 0.0

    def mismatch(self, found: Measures) -> float:
        """How unlike the speaker's speech: 0 to 1 for a sentence, and 4 or more for other movement."""
        return float(
            found.unexplained
            - self.unexplained
            + 2 * np.log1p(max(self.fit - found.fit, 0))
            + abs(found.duration - self.duration)
            + (found.unevenness - self.unevenness)
            + self.surprise(found) / 2
        )

    def surprise(self, found: Measures) -> float:
        """From 0 to 2. It is bounded so that saying something new never, by itself, counts as no speech."""
        scale = self.surprisal_scale
        return float(np.clip((found.surprisal - self.surprisal) / scale, 0, 2)) if scale else 0.0


class WordTerms(NamedTuple):
    """The factors of the terms whose sum is a word's log odds of being right."""

    bias: float
    posterior: float
    """Of its log odds in the lattice."""
    gap: float = 0.0
    """Of the log of its gap, against the usual one."""
    length: float = 0.0
    """Of the log of its duration. A long word is hard to mistake."""
    mismatch: float = 0.0
    """Of the sentence's, beyond the usual."""
    agreement: float = 0.0
    """Of its own, beyond the usual. A wrong word can win by a well-trained context; its phones do not."""
    likelihood: float = 0.0
    """Of its log probability in the language model, beyond the usual."""


class SentenceTerms(NamedTuple):
    """The same for a whole sentence."""

    bias: float = 0.0
    words: float = 1.0
    """Of the log odds that no word is wrong, were they independent."""
    worst_gap: float = 0.0
    """Of the largest among the words. A word outside the vocabulary has one, but may have no rival."""
    surprise: float = 0.0
    peak_surprise: float = 0.0
    slowness: float = 0.0
    """Of the log of the phones' length, against the usual one. Too few phones are each too long."""


@dataclass(frozen=True)
class Verifier:
    """Judges the hypotheses of one language model. Without thresholds it always asks."""

    word: WordTerms = WordTerms(0.0, 0.5)  # noqa: RUF009 (immutable)
    sentence: SentenceTerms = SentenceTerms()  # noqa: RUF009
    levels: Levels | None = None
    most_mismatch: float | None = None
    """Of speech."""
    least_confidence: float | None = None
    """Of a `sure` sentence."""

    def judge(self, hypothesis: Hypothesis, evidence: Evidence | None) -> Hypothesis:
        """`hypothesis`, with calibrated confidences in place of the lattice's posteriors, and a verdict."""
        if not hypothesis.words:
            return replace(hypothesis, verdict="nothing", confidence=0.0)
        is_speech = self._is_speech(evidence)
        if not hypothesis.confidences:
            return hypothesis if is_speech else replace(hypothesis, verdict="nothing", confidence=0.0)
        words = logistic(self.word_terms(hypothesis, evidence) @ self.word)
        confidence = float(logistic(self.sentence_terms(words, evidence) @ self.sentence)) * is_speech
        is_sure = self._is_sure(confidence, evidence)
        verdict: Verdict = "nothing" if not is_speech else "sure" if is_sure else "unsure"
        return replace(hypothesis, confidences=tuple(words.tolist()), confidence=confidence, verdict=verdict)

    def word_terms(self, hypothesis: Hypothesis, evidence: Evidence | None) -> Doubles:
        """(words, terms), in the order of `WordTerms`."""
        terms = np.zeros((len(WordTerms._fields), len(hypothesis.words)))
        terms[0], terms[1] = 1, _log_odds(hypothesis.confidences)
        if evidence and self.levels:
            terms[2] = np.log(evidence.word_gaps / self.levels.gap + 0.25)
            terms[3] = np.log(np.minimum(evidence.word_seconds / _WORD_SECONDS, 2))
            terms[4] = max(self.levels.mismatch(evidence) - _USUAL_MISMATCH, 0)
            terms[5] = np.nan_to_num(evidence.word_agreements - self.levels.agreement)
            if self.levels.surprisal_scale:
                terms[6] = np.clip(np.add(hypothesis.lm_scores[:-1], self.levels.surprisal), -3, 3)
        return terms.T

    def sentence_terms(self, confidences: Doubles, evidence: Evidence | None) -> Doubles:
        """(terms,), in the order of `SentenceTerms`, from the words' calibrated confidences."""
        terms = np.array([1, _log_odds(confidences.prod()), 0, 0, 0, 0])
        if evidence and self.levels:
            worst = np.log(evidence.word_gaps.max() / self.levels.gap / 2)
            terms[2:4] = max(worst, 0), self.levels.surprise(evidence)
            if scale := self.levels.surprisal_scale:
                terms[4] = np.clip(
                    (evidence.peak_surprisal - self.levels.peak_surprisal) / scale - _USUAL_PEAK, 0, 4
                )
            terms[5] = np.clip(evidence.duration - self.levels.duration, -0.15, 0.3)
        return terms

    def for_other_text(self) -> Self:
        """For another language model. What is speech stays, but how often words are right is unknown."""
        levels = self.levels and replace(self.levels, surprisal_scale=None)
        return replace(self, levels=levels, least_confidence=None)

    def to_json(self) -> dict[str, Any]:
        """For `model.json`."""
        named = {"word": self.word._asdict(), "sentence": self.sentence._asdict()}
        return vars(self) | named | {"levels": self.levels and vars(self.levels)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read what `to_json` gave."""

        def numbers(named: Mapping[str, Any], optional: str = "") -> dict[str, Any]:
            found = {
                key: None if one is None and key == optional else float(one) for key, one in named.items()
            }
            if not np.isfinite([one or 0 for one in found.values()]).all():
                raise ValueError("a threshold is not a number")
            return found

        levels = Levels(**numbers(stored["levels"], "surprisal_scale")) if stored["levels"] else None
        if levels and levels.gap <= 0:
            raise ValueError("the usual gap is not positive")
        limits = (numbers({one.name: stored[one.name]}, one.name)[one.name] for one in fields(cls)[3:])
        return cls(
            WordTerms(**numbers(stored["word"])),
            SentenceTerms(**numbers(stored["sentence"])),
            levels,
            *limits,
        )

    def _is_sure(self, confidence: float, evidence: Evidence | None) -> bool:
        if not evidence or not self.levels or self.least_confidence is None:
            return False
        fits = evidence.word_gaps.max() <= _MOST_GAP * self.levels.gap
        seen = evidence.hidden <= _PARTLY_HIDDEN and not evidence.cut_off
        return fits and seen and confidence >= self.least_confidence

    def _is_speech(self, evidence: Evidence | None) -> bool:
        if not evidence or not self.levels or self.most_mismatch is None:
            return True
        return evidence.hidden <= _MOSTLY_HIDDEN and self.levels.mismatch(evidence) <= self.most_mismatch


def logistic(log_odds: Doubles) -> Doubles:
    """The probabilities."""
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def _log_odds(probabilities: ArrayLike) -> Doubles:
    bounded = np.clip(np.asarray(probabilities, np.float64), 1 - _CERTAIN, _CERTAIN)
    return np.asarray(np.log(bounded / (1 - bounded)))
