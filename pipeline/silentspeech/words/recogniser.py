"""Recognising a word: a matcher for each stream, and the fusion of their distances."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.words.exemplar import Exemplar, Statics
from silentspeech.words.nearest import Nearest
from silentspeech.words.settings import WordSettings
from silentspeech.words.templates import Templates
from silentspeech.words.timing import trim

PAPER_WEIGHT = 0.7
WEIGHTS = tuple(step / 10 for step in range(11))
"""The values of λ that are tried."""

_FOLDS = 3


class Match(NamedTuple):
    """A word, and how far a take lies from it. Distances compare only within one ranking."""

    word: str
    distance: float


class _Matchers:
    """A matcher for each stream."""

    def __init__(self, references: Sequence[Exemplar], settings: WordSettings, rate: float) -> None:
        words = [example.word for example in references]
        # Without a repeated word, nothing shows how takes vary.
        learns = settings.method == "templates" and len(set(words)) < len(words)
        self._matchers: dict[str, Nearest | Templates] = {}
        for stream in references[0].statics:
            takes = [example.statics[stream] for example in references]
            self._matchers[stream] = Templates(words, takes, rate) if learns else Nearest(words, takes)
        self.labels = self._matchers[stream].labels

    def distances(self, statics: Statics) -> dict[str, Floats]:
        return {stream: matcher.distances(statics[stream]) for stream, matcher in self._matchers.items()}


class WordRecogniser:
    """What is learnt from references at `rate` frames a second. Read-only, so threads can share it."""

    def __init__(self, references: Sequence[Exemplar], settings: WordSettings, rate: float) -> None:
        self._rate, self._trims = rate, settings.method == "templates"
        references = [replace(example, statics=self._prepared(example.statics)) for example in references]
        self._matchers = _Matchers(references, settings, rate)
        self.labels = self._matchers.labels
        """The word of each reference or template."""
        weight = settings.tongue_weight
        self.weight = _cross_validate(references, settings, rate) if weight is None else weight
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
        return trim(statics, self._rate) if self._trims else statics


def fuse(distances: Mapping[str, Floats], weight: float) -> Floats:
    """λ × tongue + (1 − λ) × lips; a lone stream's distances as they are."""
    if len(distances) == 1:
        return next(iter(distances.values()))
    return np.asarray(weight * distances["tongue"] + (1 - weight) * distances["lips"], np.float32)


def _cross_validate(references: Sequence[Exemplar], settings: WordSettings, rate: float) -> float:
    """The λ under which the reference lists recognise each other best; the paper's if they cannot tell."""
    lists = list(dict.fromkeys(example.list_name for example in references))
    if len(lists) < 2 or len(references[0].statics) < 2:
        return PAPER_WEIGHT
    margins = []
    for fold in range(min(_FOLDS, len(lists))):
        out = lists[fold::_FOLDS]
        matchers = _Matchers([e for e in references if e.list_name not in out], settings, rate)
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
