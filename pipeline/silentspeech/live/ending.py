"""Whether a pause ends the sentence: the search says how complete it is, and that sets the wait."""

import numpy as np

from silentspeech.live.endpointer import PAUSE, Endpointer
from silentspeech.model.recogniser import GrowingSentence

WAITS = (2.0, 0.12)
"""Seconds of rest that end an unfinished sentence, and a complete one."""

_COMPLETENESS = (0.3, 0.65)
"""Those to which the two waits belong. A split sentence costs more than a late one."""
_LEAST_SILENCE, _HELD_DOUBT = 0.08, 6
"""A shape held in mid-sentence may pass for a last word. Without these seconds of silence after it, doubt
about the last words therefore counts so many times."""
_INTERVAL = 0.09
"""Seconds between two searches of the whole sentence."""
_SEARCHED_REST = (0.1, 0.6)
"""The seconds of rest in which it is searched. Later, more rest changes nothing."""


class Ending:
    """Watches the sentence under way for its end.

    The running search lags, and its mean is a guess. So wherever it sees an end, or the mouth rests, the
    whole sentence is recognised as if it were over.
    """

    def __init__(self, endpointer: Endpointer, sentence: GrowingSentence, rate: float) -> None:
        self._endpointer, self._sentence, self._rate = endpointer, sentence, rate
        self.reset()

    def reset(self) -> None:
        """Be ready for another sentence."""
        self._searched, self._wait = 0, WAITS[0]

    def reached(self) -> bool:
        """Whether the sentence is over."""
        rest, rows = self._endpointer.rest, len(self._endpointer.rows)
        resting = _SEARCHED_REST[0] <= rest <= _SEARCHED_REST[1]
        if rest < _SEARCHED_REST[0]:
            self._wait = WAITS[0]
        if rows - self._searched >= _INTERVAL * self._rate and (
            resting or (rest < _SEARCHED_REST[0] and self._sentence.completeness >= _COMPLETENESS[1])
        ):
            self._searched, features = rows, self._endpointer.sentence()
            found = self._sentence.attempt(features, self._endpointer.mean(features))
            if not found.words:
                self._wait = PAUSE if found.found else WAITS[0]
                return False
            silence = (len(features) - found.segments[-1].end) / self._rate
            doubt = (1 - min(found.confidences[-2:])) * (1 if silence >= _LEAST_SILENCE else _HELD_DOUBT)
            completeness = found.completeness * (1 - doubt) * (found.verdict != "nothing")
            self._wait = float(np.interp(completeness, _COMPLETENESS, WAITS))
            rest = max(rest, silence)  # the mouth still closes after the last word
        return rest >= self._wait
