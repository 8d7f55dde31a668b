"""Recognising a word: a matcher for each stream, and the fusion of their distances."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.words.exemplar import Exemplar, Statics
from silentspeech.words.motion_matcher import MotionMatcher, active_span
from silentspeech.words.nearest import Nearest
from silentspeech.words.settings import WordSettings
from silentspeech.words.templates import Templates
from silentspeech.words.timing import trim

PAPER_WEIGHT = 0.7
WEIGHTS = tuple(step / 10 for step in range(11))
"""The values of λ that are tried."""

_FOLDS = 3
_FLOW_TEMPLATE_TAKES, _FLOW_AXES = 3, 24
"""With this many takes of every word, flow also gets templates, on this many of its principal axes."""


class Match(NamedTuple):
    """A word, and how far a take lies from it. Distances compare only within one ranking."""

    word: str
    distance: float


class _Matchers:
    """The matchers of each stream. Those in `flows` hold speeds, and the others postures."""

    def __init__(
        self, references: Sequence[Exemplar], settings: WordSettings, rate: float, flows: Collection[str]
    ) -> None:
        words, robust = [example.word for example in references], settings.method == "motion"
        counts = Counter(words).values()
        # Without a repeated word, nothing shows how takes vary.
        learns = settings.method != "nearest" and max(counts) > 1
        self._rate = rate
        self.motion: dict[str, MotionMatcher] = {}
        self._postures: dict[str, Nearest | Templates] = {}
        self._axes: dict[str, Floats] = {}
        for stream in references[0].statics:
            takes = [example.statics[stream] for example in references]
            if stream in flows:
                self.motion[stream] = MotionMatcher(words, takes, rate)
                if min(counts) < _FLOW_TEMPLATE_TAKES:
                    continue
                every = np.concatenate(takes)
                self._axes[stream] = np.linalg.eigh(every.T @ every)[1][:, -_FLOW_AXES:]
                takes = [self._on_axes(stream, take) for take in takes]
            self._postures[stream] = (
                Templates(words, takes, rate, robust) if learns else Nearest(words, takes)
            )
        self.labels = list(dict.fromkeys(words)) if learns or flows else words

    def distances(self, statics: Statics) -> dict[str, Floats]:
        return {stream: self._distances(stream, values) for stream, values in statics.items()}

    def _distances(self, stream: str, values: Floats) -> Floats:
        found = [self.motion[stream].distances(values)] if stream in self.motion else []
        if matcher := self._postures.get(stream):
            own = matcher.distances(self._on_axes(stream, values) if found else values)
            # Beside flow, on whose scale another phrase lies at about 1.
            found.append(own / (own.mean() + 1e-20) if self.motion else own)
        return np.asarray(np.mean(found, axis=0), np.float32)

    def _on_axes(self, stream: str, flow: Floats) -> Floats:
        return np.asarray(flow[active_span(flow, self._rate)] @ self._axes[stream])


class WordRecogniser:
    """What is learnt from references at `rate` frames a second. Read-only, so threads can share it.

    `flows` names the streams that are optical flow.
    """

    def __init__(
        self, references: Sequence[Exemplar], settings: WordSettings, rate: float, flows: Collection[str] = ()
    ) -> None:
        self._rate, self._trims, self._flows = rate, settings.method != "nearest", flows
        references = [replace(example, statics=self._prepared(example.statics)) for example in references]
        self._matchers = _Matchers(references, settings, rate, flows)
        self.labels = self._matchers.labels
        """The word of each reference or template."""
        self.motion_matchers: Mapping[str, MotionMatcher] = self._matchers.motion
        """For each stream that is flow."""
        weight = settings.tongue_weight
        self.weight = _cross_validate(references, settings, rate, flows) if weight is None else weight
        """λ."""

    def distances(self, statics: Statics) -> dict[str, Floats]:
        """For each stream, (labels,) distances."""
        return self._matchers.distances(self._prepared(statics))

    def rank(self, statics: Statics) -> list[Match]:
        """Every word, the nearest first."""
        fused = fuse(self.distances(statics), self.weight)
        nearest: dict[str, float] = {}
        for index in np.argsort(fused, kind="stable"):
            nearest.setdefault(self.labels[index], float(fused[index]))
        return [Match(*pair) for pair in nearest.items()]

    def _prepared(self, statics: Statics) -> Statics:
        """A `MotionMatcher` trims flow itself, and needs the rest to tell how noisy it is."""
        postures = {stream: values for stream, values in statics.items() if stream not in self._flows}
        return {**statics, **trim(postures, self._rate)} if self._trims and postures else statics


def fuse(distances: Mapping[str, Floats], weight: float) -> Floats:
    """λ × tongue + (1 − λ) × lips; a lone stream's distances as they are."""
    if len(distances) == 1:
        return next(iter(distances.values()))
    return np.asarray(weight * distances["tongue"] + (1 - weight) * distances["lips"], np.float32)


def _cross_validate(
    references: Sequence[Exemplar], settings: WordSettings, rate: float, flows: Collection[str]
) -> float:
    """The λ under which the reference lists recognise each other best; the paper's if they cannot tell."""
    lists = list(dict.fromkeys(example.list_name for example in references))
    if len(lists) < 2 or len(references[0].statics) < 2:
        return PAPER_WEIGHT
    margins = []
    for fold in range(min(_FOLDS, len(lists))):
        out = lists[fold::_FOLDS]
        matchers = _Matchers([e for e in references if e.list_name not in out], settings, rate, flows)
        labels = np.array(matchers.labels)
        for example in references:
            right = labels == example.word
            if example.list_name in out and right.any() and not right.all():
                distances = matchers.distances(example.statics)
                fused = np.array([fuse(distances, weight) for weight in WEIGHTS])
                margins.append(fused[:, ~right].min(axis=1) - fused[:, right].min(axis=1))
    if not margins:
        return PAPER_WEIGHT
    # Counts of errors tie and jump on so few words, so a near miss or a narrow win counts in part.
    scores = np.tanh(margins / (0.5 * np.abs(margins).mean(axis=0) + 1e-20)).mean(axis=0)
    return WEIGHTS[int(np.argmax(scores - 1e-4 * np.abs(np.array(WEIGHTS) - PAPER_WEIGHT)))]
