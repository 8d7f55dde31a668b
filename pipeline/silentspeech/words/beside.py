"""Enrolled phrases beside a sentence model: where they are kept, and which of the two answers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording
from silentspeech.corpus.speakers import find_models
from silentspeech.errors import InputError
from silentspeech.features.placed import place_all, read_all
from silentspeech.features.streams import NO_FEATURES, Features
from silentspeech.files import StrPath
from silentspeech.language.text import sentence_key
from silentspeech.runtime.workers import Workers
from silentspeech.search.hypothesis import Candidate, Hypothesis
from silentspeech.words.folder import DESCRIPTION, PHRASES, is_enrolled
from silentspeech.words.model import WordModel

_LIKELY = 0.4
"""A phrase with less confidence is only an alternative: nearly any movement has a nearest phrase."""
_STEP = 0.1
"""Seconds of frames whose flow is computed at once."""


def phrases_beside(folder: StrPath, speaker: str) -> WordModel | None:
    """The phrases of `speaker` in the `phrases/` of a sentence model's folder, if there are any."""
    own = Path(folder, PHRASES)
    models = find_models(own, DESCRIPTION) if is_enrolled(own) else {}
    if not models.keys() & {speaker, ""}:
        return None
    phrases = WordModel.load(models.get(speaker) or models[""])
    return phrases if phrases.speaker == speaker or DEFAULT_SPEAKER in (speaker, phrases.speaker) else None


def recognise_all(
    phrases: WordModel, rows: Sequence[Recording], alternatives: int, workers: Workers
) -> Iterator[Hypothesis]:
    """Each recording as the nearest phrase, read by the phrases' own front end."""
    placed = place_all(phrases.frontend, rows, workers)
    for features in read_all(phrases.frontend, placed, workers, "Comparing with the phrases"):
        yield phrases.recognise(features, alternatives)


def choose(sentence: Hypothesis, phrase: Hypothesis, alternatives: int) -> Hypothesis:
    """The answer of the two that is surer, with the other as the first of its `alternatives`.

    Where both are sure of different texts, one of them is wrong, so the speaker is asked.
    """
    if phrase.verdict == "nothing":
        return sentence
    unlikely = phrase.confidence is not None and phrase.confidence < _LIKELY
    if sentence.verdict == "nothing" or not sentence.words:
        return sentence if unlikely else phrase
    first, second = (
        (sentence, phrase) if unlikely else sorted((sentence, phrase), key=_standing, reverse=True)
    )
    if _key(phrase.words) == _key(sentence.words):
        return first
    if second.verdict == "sure":
        first = replace(first, verdict="unsure", confidence=(first.confidence or 1.0) / 2)
    heads = [one.n_best[0] if one.n_best else Candidate(one.words, one.score, 0.0) for one in (first, second)]
    distinct: dict[str, Candidate] = {}
    for candidate in (*heads, *first.n_best[1:]):
        distinct.setdefault(_key(candidate.words), candidate)
    return replace(first, n_best=tuple(distinct.values())[: alternatives + 1])


def _standing(found: Hypothesis) -> tuple[bool, float]:
    """A model that cannot tell its confidence is given even odds."""
    return found.verdict == "sure", 0.5 if found.confidence is None else found.confidence


def _key(words: tuple[str, ...]) -> str:
    return sentence_key(" ".join(words))


class PhraseFeatures:
    """Computes the phrases' own features as frames come, while a sentence model finds the utterances."""

    def __init__(self, model: WordModel, streams: Collection[str]) -> None:
        if not model.frontend.streams or not set(model.frontend.streams) <= set(streams):
            raise InputError(
                f"The phrases were enrolled with {model.frontend.inputs}, and the sentence model takes "
                f"{' and '.join(streams)}. Enrol them again with that, or use them alone."
            )
        self.model, self._frontend = model, model.frontend
        self.reset()

    def reset(self) -> None:
        """The next frames need not follow on from the last."""
        self._live, self._parts = self._frontend.live(step=_STEP), list[Features]()

    def push(self, stream: str, time: float, image: NDArray[Any]) -> None:
        """Take a frame, as `LiveFeatures.feed` does. A stream that the phrases lack is passed over."""
        if stream in self._frontend.streams and len(rows := self._live.feed(stream, time, image)):
            self._parts.append(rows)

    def release(self, before: float) -> None:
        """Forget the rows before this time, in seconds."""
        self._parts = [part for part in self._parts if part.times[-1] >= before]

    def since(self, start: float) -> Features:
        """The rows from `start` seconds to the last frame."""
        if len(rows := self._live.drain()):
            self._parts.append(rows)
        rows = Features.join(self._parts or [NO_FEATURES])
        return rows[int(rows.times.searchsorted(start)) :]
