"""Whether a take is an enrolled phrase at all, by thresholds that the references set among themselves."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.search.hypothesis import Verdict
from silentspeech.words.exemplar import Exemplar, Statics
from silentspeech.words.motion_matcher import MotionMatcher
from silentspeech.words.recogniser import WordRecogniser, fuse
from silentspeech.words.timing import smooth

FEWEST_PHRASES = 3
"""With fewer, nothing shows how near another phrase can come, and every answer is `unsure`."""

_RIVALS = slice(1, 6)
"""A phrase's prominence is measured against these next nearest. The very next may be its twin."""
_OVER_IMPOSTORS = 2.6
"""The threshold, over the mean prominence that references reach where their own phrase is left out."""
_PRIOR_IMPOSTORS = 4 * [0.33]
"""These are averaged in: three or four phrases may happen to be unlike, and other speech is not."""
_OF_REPEATS, _MOST_RAISED = 0.88, 1.6
"""Repeated takes raise it to this share of their own prominence, but by no more than this factor:
takes of one sitting are more alike than tomorrow's will be."""
_LEAD = 0.4
"""The share of the threshold by which a `sure` phrase must also lead the runner-up."""
_FARTHEST = 1.1
"""A take whose nearest phrase is this far, where any other phrase lies at about 1, is no speech."""
_SLOWEST = 0.4
"""Nor is one with under this share of the speed of the slow references."""
_SLOW = 0.6
"""They count as at least this share of the middle one, so that a still take cannot set the level."""
_SLOPE, _BIAS = 4.5, -2.5
"""The log odds of being right, from the evidence in units of the threshold."""


class PhraseVerifier:
    """Judges the answers of `recogniser`, which was built from `references` at `rate` frames a second."""

    def __init__(self, recogniser: WordRecogniser, references: Sequence[Exemplar], rate: float) -> None:
        self._rate, self._weight, self._flows = rate, recogniser.weight, recogniser.motion_matchers
        words = [example.word for example in references]
        speeds = [self._speeds(example.statics) for example in references]
        self._matchers = {
            stream: self._flows.get(stream) or MotionMatcher(words, [one[stream] for one in speeds], rate)
            for stream in speeds[0]
        }
        self._slowest = {
            stream: _SLOWEST * max(np.quantile(matcher.peaks, 0.1), _SLOW * np.median(matcher.peaks))
            for stream, matcher in self._matchers.items()
        }
        any_one = next(iter(self._matchers.values()))
        self._labels = any_one.labels
        trials = fuse({stream: matcher.trials for stream, matcher in self._matchers.items()}, self._weight)
        self.threshold = _threshold(trials, any_one) if len(self._labels) >= FEWEST_PHRASES else None
        """The prominence from which a phrase is `sure`."""

    def judge(self, statics: Statics, word: str) -> tuple[Verdict, float | None]:
        """The verdict on a take whose nearest phrase is `word`, and the probability that it was meant."""
        speeds = self._speeds(statics)
        if self.is_still(statics):
            return "nothing", 0.0
        if self.threshold is None:
            return "unsure", None
        found: Mapping[str, Floats] = {s: m.with_decoys(speeds[s]) for s, m in self._matchers.items()}
        distances = fuse(found, self._weight)
        if distances[: len(self._labels)].min() > _FARTHEST:
            return "nothing", 0.0
        prominence, lead = _standing(distances, self._labels.index(word))
        evidence = max(min(prominence, lead / _LEAD) / self.threshold, 0.0)
        return "sure" if evidence >= 1 else "unsure", 1 / (1 + math.exp(-_SLOPE * evidence - _BIAS))

    def is_still(self, statics: Statics) -> bool:
        """Whether no stream of a take moves as speech does."""
        return all(
            self._matchers[s].peak(own) <= self._slowest[s] for s, own in self._speeds(statics).items()
        )

    def _speeds(self, statics: Statics) -> Statics:
        return {
            stream: values
            if stream in self._flows
            else np.diff(smooth(values, self._rate), axis=0, append=smooth(values, self._rate)[-1:])
            for stream, values in statics.items()
        }


def _standing(distances: Floats, chosen: int) -> tuple[float, float]:
    """The prominence of the `chosen`, and its lead over the nearest other, as log ratios of distances.

    Prominence is measured from halfway between its rivals and the usual distance of 1. The rivals tell more
    in bad light, where all is far, and the usual distance tells more between phrases that are much alike.
    """
    others = np.sort(np.delete(distances, chosen))
    others, own = others[np.isfinite(others)] + 1e-3, distances[chosen] + 1e-3
    return float(np.log(np.sqrt(min(others[_RIVALS].mean(), 1)) / own)), float(np.log(others[0] / own))


def _threshold(trials: Floats, matcher: MotionMatcher) -> float:
    """From the `matcher`'s trials: each is an impostor without its phrase, and genuine with it."""
    count = len(matcher.labels)
    forwards = len(trials) - (len(matcher.sources) - count)
    impostors, repeats = list(_PRIOR_IMPOSTORS), []
    for distances, source in zip(trials[:forwards], matcher.trial_sources, strict=False):
        without = np.where(matcher.sources == source, np.float32(np.inf), distances)
        impostors.append(max(_standing(without, int(without[:count].argmin()))[0], 0.0))
        if np.isfinite(distances[source]):
            repeats.append(_standing(distances, source)[0])
    least = _OVER_IMPOSTORS * float(np.mean(impostors))
    raised = _OF_REPEATS * float(np.median(repeats)) if repeats else 0.0
    return min(max(least, raised), _MOST_RAISED * least)
