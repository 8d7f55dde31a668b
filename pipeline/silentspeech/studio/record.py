"""Record: takes of prompts, each checked and entered in the table before the next."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Pixels
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.studio import catalogue, prompts
from silentspeech.studio.channel import Activity, Command, Reply, problem
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import tidy
from silentspeech.studio.speaker import Speaker, material_of
from silentspeech.studio.take import Take, new_row, require_like_earlier


class Record(Activity):
    """Obeys `start` (with the prompt, or the `id` of a take to make again), `stop` and `discard`.

    `start-name` starts a take that teaches a name.
    """

    def __init__(self, speaker: Speaker, streams: list[str]) -> None:
        require_like_earlier(speaker, streams)
        self._speaker, self._streams = speaker, streams
        self._take: Take | None = None
        self._retaken = ""

    def greeting(self) -> Reply:
        now = new_row(self._speaker, "")
        own = self._speaker.rows(material := material_of(now))
        recorded = {row.text for row in own if _round(row) == _round(now)}
        texts = prompts.to_record(self._speaker, material)
        return {"prompts": [{"text": text, "recorded": text in recorded} for text in texts]}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        try:
            if self._take:
                self._take.frame(stream, time, image)
        except (InputError, OSError) as error:
            self.close()
            return [problem(error)]
        return []

    def sound(self, time: float, samples: NDArray[np.int16], rate: int) -> None:
        if self._take:
            self._take.sound(time, samples, rate)

    def command(self, command: Command) -> list[Reply]:
        try:
            saved = [self._save(self._take, command.time)] if command.name == "stop" and self._take else []
        finally:
            self.close()
        if command.name in ("start", "start-name"):
            self._retaken = command.id
            self._take = Take(self._speaker, self._streams, self._row(command), command.time)
        return saved

    def close(self) -> None:
        if self._take:
            self._take.close()
        self._take = None

    def _row(self, command: Command) -> Recording:
        if not command.id:
            if not tidy(command.text):
                raise Refusal("no-text")
            return new_row(self._speaker, tidy(command.text), "names" if command.name == "start-name" else "")
        old = catalogue.find(self._speaker, command.id)
        now = new_row(self._speaker, old.text, material_of(old))
        return replace(now, split=old.split, mode=old.mode, system=old.system, repetition=old.repetition)

    def _save(self, take: Take, stop: float) -> Reply:
        """A spoilt take goes straight to the removed ones, so that it replaces no good one."""
        row, spoilt = take.finish(stop)
        if spoilt:
            catalogue.remove(self._speaker, row)
        replaced = "" if spoilt else catalogue.enter(self._speaker, row, self._retaken)
        return {"type": "saved", "take": catalogue.describe(row), "spoilt": spoilt, "replaced": replaced}


def _round(row: Recording) -> tuple[str, ...]:
    return row.mode, row.system, row.repetition
