"""From the statics of a growing sentence to its words."""

from typing import NamedTuple

import numpy as np

from silentspeech.api.enrol import WordModel
from silentspeech.arrays import Floats
from silentspeech.model.model import Model

_PRIOR_SECONDS = 2.0
"""The running mean starts from the last sentence's, which counts for this long."""


class Reading(NamedTuple):
    """A finished sentence."""

    words: tuple[str, ...]
    confidences: tuple[float, ...]
    alternatives: tuple[tuple[str, ...], ...]


class SentenceReader:
    """Searches with a running mean while the sentence grows, and once more with the true mean at its end.

    The final words are thus those that batch decoding finds in the same frames.
    """

    def __init__(self, model: Model, lm: str | None) -> None:
        lm = lm or model.best_lm
        self._model, self._decoder = model, model.decoder(lm)
        self._scorer, self._weights = model.scorer(), model.weights[lm]
        self._last_mean: Floats | None = None
        self.reset()

    def reset(self) -> None:
        """Be ready for another sentence."""
        self._search = self._decoder.start(self._scorer, self._weights)
        self._searched = 0

    def follow(self, statics: Floats) -> tuple[str, ...]:
        """The words so far, given all (T, d) statics so far."""
        first, ahead = self._model.context(self._searched)
        ready = len(statics) - ahead
        if ready > self._searched:
            observations = self._model.observations(statics[first:], self._running_mean(statics))
            self._search.push(observations[self._searched - first : ready - first])
            self._searched = ready
        return tuple(self._search.partial())

    def finish(self, statics: Floats, alternatives: int) -> Reading:
        """Decode the whole sentence."""
        self._last_mean = statics.mean(axis=0)
        observations = self._model.observations(statics)
        found = self._decoder.decode(observations, self._scorer, self._weights, alternatives)
        self.reset()
        return Reading(found.words, found.confidences, found.alternatives)

    def _running_mean(self, statics: Floats) -> Floats:
        mean = statics.mean(axis=0)
        if self._last_mean is not None:
            prior = _PRIOR_SECONDS * self._model.frontend.rate
            mean += (self._last_mean - mean) * prior / (prior + len(statics))
        return np.asarray(mean, np.float32)


class WordReader:
    """Takes each movement for one of the enrolled words, once it has ended."""

    def __init__(self, model: WordModel) -> None:
        self._model = model

    def reset(self) -> None:
        """Nothing is carried from one word to the next."""

    def follow(self, statics: Floats) -> tuple[str, ...]:
        """A word cannot be told before its end."""
        return ()

    def finish(self, statics: Floats, alternatives: int) -> Reading:
        """The nearest word, and its rivals."""
        best, *rivals = self._model.rank(statics)[: alternatives + 1]
        return Reading((best.word,), (), tuple((rival.word,) for rival in rivals))
