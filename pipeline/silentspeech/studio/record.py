"""Record: takes of prompts, each entered in the table and checked before the next."""

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Pixels
from silentspeech.checks.recording import examine
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError, explain
from silentspeech.studio.channel import Activity, Command, Reply
from silentspeech.studio.folder import Folder
from silentspeech.studio.take import Take, require_like_earlier


class Record(Activity):
    """Obeys `start` (with the prompt), `stop` and `discard`."""

    def __init__(self, folder: Folder, streams: list[str]) -> None:
        self._folder, self._streams = folder, streams
        self._take: Take | None = None

    def greeting(self) -> Reply:
        folder = self._folder
        prompts = folder.words() if folder.settings.material == "words" else folder.prompts()
        if not prompts:
            raise InputError(
                "There is nothing to read yet. Pick sentences under Set up, or choose the words."
            )
        require_like_earlier(folder, self._streams)
        recorded = {row.text for row in self._of_this_list()}
        return {"prompts": [{"text": text, "recorded": text in recorded} for text in prompts]}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        try:
            if self._take:
                self._take.frame(stream, time, image)
        except (InputError, OSError) as error:
            self.close()
            return [{"type": "problem", "text": explain(error)}]
        return []

    def sound(self, time: float, samples: NDArray[np.int16]) -> None:
        if self._take:
            self._take.sound(time, samples)

    def command(self, command: Command) -> list[Reply]:
        try:
            saved = [self._save(self._take)] if command.name == "stop" and self._take else []
        finally:
            self.close()
        if command.name == "start":
            self._take = Take(self._folder, self._streams, command.text)
        return saved

    def close(self) -> None:
        if self._take:
            self._take.close()
        self._take = None

    def _save(self, take: Take) -> Reply:
        same = take.row.text, take.row.session
        row = take.save(next((old.id for old in self._of_this_list() if (old.text, old.session) == same), ""))
        recipe = self._folder.recipe()
        problems = examine(row, {stream: recipe.stream(stream).region for stream in row.streams}).problems
        flags = [problem.message.replace(f"{row.place}: ", "In this take, ") for problem in problems]
        flags = [flag.replace(row.place, "This take") for flag in flags]
        return {
            "type": "saved",
            "id": row.id,
            "streams": [*row.streams] + ["audio"] * bool(row.audio),
            "flags": flags,
        }

    def _of_this_list(self) -> list[Recording]:
        settings = self._folder.settings
        condition = settings.mode, settings.system, str(settings.repetition)
        return [row for row in self._folder.own() if (row.mode, row.system, row.repetition) == condition]
