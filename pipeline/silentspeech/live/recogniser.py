"""The streaming recogniser: frames go in, partial and final results come out."""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.features.cutter import OPENING_SECONDS
from silentspeech.features.streams import Features
from silentspeech.files import StrPath
from silentspeech.hmm.utterance import Segment
from silentspeech.live.ending import Ending
from silentspeech.live.endpointer import PAUSE, Endpointer
from silentspeech.live.sources import Frame
from silentspeech.model.model import Model
from silentspeech.model.recogniser import GrowingSentence, Recogniser
from silentspeech.search.hypothesis import Hypothesis, Verdict
from silentspeech.words.beside import PhraseFeatures, choose
from silentspeech.words.folder import is_enrolled
from silentspeech.words.model import WordModel

MAX_GAP = 1.0
"""Seconds without a frame in some stream, after which the sentence ends and all streams begin anew."""
MAX_HELD_BYTES = 1 << 29
"""Of the frames of one sentence. A longer sentence is recognised, but its frames are not handed back."""

_STEP = 0.05
"""Seconds of statics that are worked on at once."""
_REWOUND = 0.25
"""Seconds by which a stream goes back when its clock has started again. Less is a repeated frame."""
_LATE_FRAMES = 200
"""A sentence that ends before its pose is settled is read again only up to this size: its speaker waits."""
_HELD = 2.0
"""Seconds of frames that cover the rest between two sentences."""
_RESUMPTIONS = 2
"""Where a movement is no speech, it is tried again from so many of its last hesitations."""


@dataclass(frozen=True)
class Result:
    """The words so far, or the whole sentence. A final result is empty where a movement was no speech."""

    words: tuple[str, ...]
    final: bool = False
    confidences: tuple[float, ...] = ()
    """For each word of a final result, the probability that it is right."""
    alternatives: tuple[tuple[str, ...], ...] = ()
    """The next best sentences, best first."""
    frames: tuple[Frame, ...] = field(default=(), repr=False, compare=False)
    """Those of the sentence, with `keep_frames`."""
    verdict: Verdict = "unsure"
    """Of a final result: `sure` may be spoken at once, `unsure` after asking, and `nothing` has no words."""
    confidence: float | None = None
    """Of a final result, the probability that all of it is right; None where the model cannot tell."""
    segments: tuple[Segment, ...] = field(default=(), repr=False, compare=False)
    """For `Voice.say`: where each word lies in the `features`. Enrolled phrases have none."""
    features: Features | None = field(default=None, repr=False, compare=False)
    times: tuple[float, float] | None = field(default=None, compare=False)
    """Of a final result with words, when they began and ended: in seconds, on the clock of the frames."""
    take: Floats | None = field(default=None, repr=False, compare=False)
    """For `WordModel.confirm`: a final result as the enrolled phrases saw it, if there are any."""

    @property
    def text(self) -> str:
        """The words, with spaces between them."""
        return " ".join(self.words)


def load_model(folder: StrPath, speaker: str | None = None) -> Model | WordModel:
    """A trained model, or enrolled words."""
    return WordModel.load(folder, speaker) if is_enrolled(folder) else Model.load(folder, speaker)


class _GrowingWord:
    """Stands in for a `GrowingSentence`: each movement is one of the enrolled words, once it has ended."""

    def __init__(self, model: WordModel) -> None:
        self._model = model

    def reset(self) -> None:
        """Nothing is carried from one word to the next."""

    def follow(self, features: Features) -> tuple[str, ...]:
        return ()

    def finish(self, features: Features, alternatives: int, mean: Floats | None = None) -> Hypothesis:
        return self._model.recognise(features, alternatives)


class LiveRecogniser:
    """Follows one speaker for any length of time, in bounded memory. Stillness gives no result.

    Args:
        phrases: Enrolled phrases, to be recognised beside the sentences of `model`.
        lm: The language model; by default the model's best.
        end_at_rest: Whether a pause ends the sentence, the sooner the more complete it is. `end` always does.
        alternatives: How many next best sentences a final result lists.
        keep_frames: Whether a final result hands back the sentence's frames.
    """

    def __init__(
        self,
        model: Model | WordModel,
        *,
        phrases: WordModel | None = None,
        lm: str | None = None,
        end_at_rest: bool = True,
        alternatives: int = 4,
        keep_frames: bool = False,
    ) -> None:
        self.end_at_rest = end_at_rest
        self._frontend, self._alternatives, self._keep_frames = model.frontend, alternatives, keep_frames
        crop_size = model.scorer.crop_size if isinstance(model, Model) else None
        self._open = partial(model.frontend.live, step=_STEP, crop_size=crop_size)
        self._live = self._open()
        self._endpointer = Endpointer(model.movement, self._frontend)
        self._sentence = (
            _GrowingWord(model)
            if isinstance(model, WordModel)
            else GrowingSentence(Recogniser(model), model.language_model(lm))
        )
        sentence = self._sentence
        self._ending = (
            Ending(self._endpointer, sentence, model.frontend.rate)
            if isinstance(sentence, GrowingSentence)
            else None
        )
        self._phrases = phrases and PhraseFeatures(phrases, self._frontend.streams)
        self._paused = False
        """Whether the rest under way has lasted as long as ends a phrase."""
        self._latest: dict[str, float] = {}
        self._frames: deque[Frame] = deque()
        self._held_bytes = 0
        self._settled = False
        """Whether the sentence is long enough for its pose to be final."""
        self._shown: tuple[str, ...] | None = None

    def push(self, stream: str, time: float, image: NDArray[Any]) -> list[Result]:
        """Take (height, width) grey levels, or tracked coordinates, captured at `time` seconds.

        All streams are timed by one clock, which may start again for a new recording. A partial result
        comes when a sentence begins, and then whenever its words change.
        """
        results = []
        behind = self._latest.get(stream, -math.inf) - time
        if behind > _REWOUND or any(abs(time - latest) > MAX_GAP for latest in self._latest.values()):
            results = [self.end()] if self._endpointer.begun else []
            self.discard()
        elif behind >= 0:
            return []
        rows = self._live.feed(stream, time, image)
        if self._phrases:
            self._phrases.push(stream, time, image)
        self._latest = self._latest or dict.fromkeys(self._frontend.streams, time - _STEP)
        self._latest[stream] = time
        self._hold(Frame(time, stream, image))
        return results + self._step(rows) if len(rows) else results

    def end(self) -> Result:
        """End the sentence now, as a key does. More frames may follow."""
        self._segment(self._live.drain())
        return self._final()

    def discard(self) -> None:
        """Forget the sentence under way. The next frames need not follow on from the last."""
        self._live = self._open()
        self._endpointer.interrupt()
        self._sentence.reset()
        if self._phrases:
            self._phrases.reset()
        self._latest, self._shown, self._settled = {}, None, False
        self._release(math.inf)

    def _step(self, rows: Features) -> list[Result]:
        self._segment(rows)
        if not self._endpointer.begun:
            return []
        if self._endpointer.full:
            return [self._final()]
        ended = self.end_at_rest and (self._ending.reached() if self._ending else self._endpointer.rested)
        if ended or (self.end_at_rest and self._phrase_ended()):
            return [self._final(early=True)]
        if not self._settled and len(self._endpointer.rows) >= OPENING_SECONDS * self._frontend.rate:
            self._locate_anew()
            self._settled = True
        words = self._sentence.follow(self._endpointer.rows)
        changed, self._shown = words != self._shown, words
        return [Result(words)] if changed else []

    def _phrase_ended(self) -> bool:
        """To the sentence model a phrase may look unfinished, and its speaker should not wait for that."""
        asked, self._paused = self._paused, self._endpointer.rest >= PAUSE
        if not self._phrases or asked or not self._paused:
            return False
        return self._phrases.model.recognise(self._phrases.since(self._start())).verdict == "sure"

    def _segment(self, rows: Features) -> None:
        begun = self._endpointer.begun
        if len(rows):
            self._endpointer.push(rows)
        if not begun:
            self._release(self._start())
            if self._phrases:
                self._phrases.release(self._start())
            if self._endpointer.begun:  # the head has moved since the last sentence
                self._locate_anew()
                if self._ending:
                    self._ending.reset()

    def _locate_anew(self) -> None:
        """Measure the pose on the sentence so far, as batch does on a recording, and read it again."""
        if not self._live.is_located or self._frames[0].time > self._start() + _STEP:
            return
        self._live = self._live.relocated(self._frames)
        rows = [self._live.feed(stream, time, image) for time, stream, image in self._frames]
        self._endpointer.revise(Features.join([*rows, self._live.drain()]))

    def _final(self, early: bool = False) -> Result:
        """`early` says that the usual rest after the sentence may not have been waited for."""
        if self._endpointer.begun and not self._settled and len(self._frames) <= _LATE_FRAMES:
            self._locate_anew()
        self._settled = False
        early = early and self._endpointer.rest < math.inf
        resumed = self._endpointer.resumptions()[-_RESUMPTIONS:] if self._ending else []
        mean, *means = (
            self._endpointer.mean(part) if early else None for part in (self._endpointer.sentence(), *resumed)
        )
        features = self._endpointer.take()
        self._shown = None
        if not len(features):
            self._sentence.reset()
            return Result((), True, verdict="nothing", confidence=0.0)
        found, began = self._sentence.finish(features, self._alternatives, mean), features.times[0]
        # A nod or a swallow may have come first. If that was speech after all, this is only a part: so ask.
        for part, own_mean in zip(resumed, means, strict=True):
            if found.verdict == "nothing":
                later = self._sentence.finish(part, self._alternatives, own_mean)
                if later.verdict != "nothing":
                    features, found = part, replace(later, verdict="unsure")
        period = 1 / self._frontend.rate
        start, end = features.times[0], features.times[-1] + period
        whole = self._keep_frames and self._frames[0].time < start + MAX_GAP
        frames = tuple(frame for frame in self._frames if start <= frame.time <= end) if whole else ()
        take = features.coefficients if found.is_phrase else None
        if self._phrases:
            own = self._phrases.since(began)
            phrase, take = self._phrases.model.recognise(own, self._alternatives), own.coefficients
            found = choose(found, phrase, self._alternatives)
        if found.verdict == "nothing" or not found.words:
            return Result((), True, frames=frames, verdict="nothing", confidence=0.0)
        result = Result(
            found.words, True, found.confidences, found.alternatives, frames, found.verdict, found.confidence
        )
        said = features.times
        if not found.is_phrase:
            said = said[found.segments[0].start : found.segments[-1].end]
        result = replace(result, times=(float(said[0]), float(said[-1] + period)), take=take)
        return result if found.is_phrase else replace(result, segments=found.segments, features=features)

    def _start(self) -> float:
        """The time of the endpointer's first row."""
        earlier = self._live.count - len(self._endpointer.rows)
        return (self._live.start or 0.0) + earlier / self._frontend.rate

    def _hold(self, frame: Frame) -> None:
        self._frames.append(frame._replace(image=frame.image.copy()))  # the caller may reuse its array
        self._held_bytes += frame.image.nbytes
        if self._held_bytes > MAX_HELD_BYTES or (self._settled and not self._keep_frames):
            self._release(frame.time - _HELD)

    def _release(self, before: float) -> None:
        while self._frames and self._frames[0].time < before - _STEP / 10:
            self._held_bytes -= self._frames.popleft().image.nbytes
