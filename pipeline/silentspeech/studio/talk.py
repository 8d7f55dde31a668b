"""Talk: the streaming recogniser behind the page."""

from contextlib import closing

from silentspeech.arrays import Pixels
from silentspeech.errors import InputError
from silentspeech.live.recogniser import LiveRecogniser, Result, load_model
from silentspeech.live.sources import Frame
from silentspeech.model.model import Model
from silentspeech.studio.channel import Activity, Command, Reply
from silentspeech.studio.folder import Folder
from silentspeech.studio.models import newest_model
from silentspeech.studio.take import Take, require_like_earlier
from silentspeech.words.model import WordModel

DOUBTFUL = 0.7
"""A word that is less likely than this to be right is marked."""


def talking_model(folder: Folder, phrases: list[str]) -> Model | WordModel:
    """The speaker's newest model, with `phrases` added."""
    if (found := newest_model(folder)) is None:
        raise InputError("There is no model yet. Record some sentences, then go to Train.")
    model = load_model(found.path, folder.settings.speaker)
    if isinstance(model, WordModel) and phrases:
        raise InputError("This model knows only its enrolled words. Train on sentences to add phrases.")
    return model.with_words(phrases) if isinstance(model, Model) and phrases else model


def require_cameras(model: Model | WordModel, streams: list[str]) -> None:
    """Refuse a model that needs a stream which the page does not have."""
    if not set(model.frontend.streams) <= set(streams):
        raise InputError(f"The model takes {model.frontend.inputs}. Choose these cameras under Set up.")


class Talk(Activity):
    """Answers frames with `partial` and `final`; obeys `end`, `discard` and `keep` (with the text)."""

    def __init__(self, folder: Folder, streams: list[str]) -> None:
        model = talking_model(folder, folder.settings.phrases)
        require_cameras(model, streams)
        self._folder, self._streams = folder, list(model.frontend.streams)
        self._recogniser = LiveRecogniser(model, keep_frames=True)
        self._last: tuple[Frame, ...] = ()

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        if stream not in self._streams:
            return []
        self._recogniser.end_at_rest = self._folder.settings.end_at_rest
        return [self._tell(result) for result in self._recogniser.push(stream, time, image)]

    def command(self, command: Command) -> list[Reply]:
        if command.name == "end":
            return [self._tell(self._recogniser.end())]
        if command.name == "keep":
            self._keep(command.text.strip())
            return [{"type": "kept"}]
        self._recogniser.discard()
        return [self._tell(Result((), final=True))]

    def _tell(self, result: Result) -> Reply:
        if not result.final:
            return {"type": "partial", "text": result.text}
        if result.words:
            self._last = result.frames
        confidences = result.confidences or (1.0,) * len(result.words)
        return {
            "type": "final",
            "text": result.text,
            "words": [
                {"word": word, "doubtful": bool(confidence < DOUBTFUL)}
                for word, confidence in zip(result.words, confidences, strict=True)
            ],
            "alternatives": [" ".join(words) for words in result.alternatives if words],
        }

    def _keep(self, text: str) -> None:
        if not self._last or not text:
            raise InputError("There is no sentence to keep, or it was too long. Mouth it again.")
        require_like_earlier(self._folder, self._streams)
        with closing(Take(self._folder, self._streams, text, prompted=False)) as take:
            for time, stream, image in self._last:
                take.frame(stream, time, image)
            take.save()
        self._last = ()
