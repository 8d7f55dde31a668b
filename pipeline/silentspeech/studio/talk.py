"""Talk: the streaming recogniser behind the page."""

import secrets
from contextlib import closing, suppress
from dataclasses import replace

from silentspeech.arrays import Pixels
from silentspeech.errors import InputError
from silentspeech.language.text import sentence_key
from silentspeech.live.recogniser import LiveRecogniser, Result
from silentspeech.model.model import Model
from silentspeech.studio import catalogue, names, speech
from silentspeech.studio.channel import Activity, Command, Reply
from silentspeech.studio.enrolment import phrase_model, phrase_takes
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import tidy
from silentspeech.studio.speaker import Speaker
from silentspeech.studio.take import Take, new_row, require_like_earlier
from silentspeech.words.model import WordModel

DOUBTFUL = 0.7
"""A word that is less likely than this to be right is marked."""

_RECENT = 2
"""Sentences whose frames are kept: the page may name one while the next is on its way there."""


def require_cameras(model: Model | WordModel, streams: list[str]) -> None:
    """Refuse a model that needs a stream which the page does not have."""
    if not set(model.frontend.streams) <= set(streams):
        raise Refusal("other-cameras", streams=list(model.frontend.streams))


class Talk(Activity):
    """Answers frames with `partial` and `final`, which has an `id`.

    Obeys `end`, `discard` and `settings`, and these for the sentence `id`: `hold`, by which it outlasts
    later ones; `confirm`, which makes it a further reference if the text is a phrase; and `keep`, which
    makes it a take.
    """

    def __init__(self, speaker: Speaker, streams: list[str]) -> None:
        profile = speaker.profile
        phrases = phrase_model(speaker)
        if (model := names.sentence_model(speaker) or phrases) is None:
            raise Refusal("no-model")
        require_cameras(model, streams)
        self._speaker, self._streams = speaker, list(model.frontend.streams)
        self._phrases, beside = (phrases, phrases) if isinstance(model, Model) else (model, None)
        self._recogniser = LiveRecogniser(
            model, phrases=beside, end_at_rest=profile.end_at_rest, keep_frames=isinstance(model, Model)
        )
        with suppress(InputError):  # the first sentence names the fault
            speech.voice_of(speaker)  # so that it does not wait for the voice to load
        self._sentences: dict[str, Result] = {}
        self._held = ""
        self._confirmed = ("", "")
        """The last sentence that became a reference, and of which phrase."""
        mouthed = dict.fromkeys(row.text for row in phrase_takes(speaker))
        known = {sentence_key(text) for text in (phrases.words if phrases else mouthed)}
        self._unread = [text for text in mouthed if sentence_key(text) not in known]

    def greeting(self) -> Reply:
        return {"unread": self._unread}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        if stream not in self._streams:
            return []
        return [self._tell(result) for result in self._recogniser.push(stream, time, image)]

    def command(self, command: Command) -> list[Reply]:
        if command.name == "end":
            return [self._tell(self._recogniser.end())]
        if command.name == "keep":
            return [self._keep(command.id, tidy(command.text))]
        if command.name == "hold":
            self._held = command.id
        elif command.name == "confirm":
            self._confirm(command.id, command.text)
        elif command.name == "settings":
            self._recogniser.end_at_rest = self._speaker.profile.end_at_rest
        else:
            self._recogniser.discard()
        return []

    def _tell(self, result: Result) -> Reply:
        if not result.final:
            return {"type": "partial", "text": result.text}
        if result.verdict == "nothing" or not result.words:
            return {"type": "nothing"}
        self._sentences[key := secrets.token_hex(4)] = result
        for old in set(list(self._sentences)[:-_RECENT]) - {self._held}:
            del self._sentences[old]
        speech.remember(self._speaker, key, result)
        confidences = result.confidences or (1.0,) * len(result.words)
        # An `unsure` sentence shows where to look, even if no single word is doubtful.
        weakest = min(confidences) if result.verdict == "unsure" and len(set(confidences)) > 1 else None
        return {
            "type": "final",
            "id": key,
            "verdict": result.verdict,
            "text": result.text,
            "keepable": bool(result.frames),
            "words": [
                {"word": word, "doubtful": bool(confidence < DOUBTFUL or confidence == weakest)}
                for word, confidence in zip(result.words, confidences, strict=True)
            ],
            "alternatives": [" ".join(words) for words in result.alternatives if words],
        }

    def _confirm(self, key: str, text: str) -> None:
        result = self._sentences.get(key)
        if not result or result.take is None or not self._phrases or self._confirmed == (key, text):
            return  # saying it again is no further use
        with suppress(InputError):  # the phrase is spoken all the same
            if self._confirmed[0] == key:  # what was picked first was a slip
                self._phrases.withdraw(self._confirmed[1])
                self._confirmed = ("", "")
            if text in self._phrases.words:
                self._phrases.confirm(text, result.take)
                self._confirmed = (key, text)

    def _keep(self, key: str, text: str) -> Reply:
        if not text or key not in self._sentences or not (frames := self._sentences[key].frames):
            raise Refusal("nothing-to-keep")
        require_like_earlier(self._speaker, self._streams)
        row = new_row(self._speaker, text, "talk")
        with closing(Take(self._speaker, self._streams, row, frames[0].time)) as take:
            for time, stream, image in frames:
                take.frame(stream, time, image)
            row, _ = take.finish(frames[-1].time)
        catalogue.enter(self._speaker, row)
        self._sentences[key] = replace(self._sentences[key], frames=())
        return {"type": "kept", "id": key, "take": row.id}
