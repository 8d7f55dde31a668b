"""Practise: each try at a word, against the speaker's own recordings of the words."""

from datetime import datetime

import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.errors import InputError
from silentspeech.features.live import LiveFeatures
from silentspeech.formats.table import read_table, write_table
from silentspeech.live.endpointer import MAX_SECONDS
from silentspeech.studio.channel import Activity, Command, Reply, problem
from silentspeech.studio.enrolment import enrolled, word_takes
from silentspeech.studio.layout import PRACTICE, WORDS
from silentspeech.studio.messages import Refusal
from silentspeech.studio.speaker import Speaker
from silentspeech.studio.talk import require_cameras

RIVALS = 5
TREND_TRIES = 200

_COLUMNS = ("time", "aimed", "recognised", "distance")


class Practise(Activity):
    """Obeys `start` and `stop` (with the word aimed at), and logs each try in `practice.tsv`."""

    def __init__(self, speaker: Speaker, streams: list[str]) -> None:
        if (model := enrolled(speaker, word_takes(speaker), speaker.place(WORDS))) is None:
            raise Refusal("no-words")
        require_cameras(model, streams)
        self._speaker, self._model = speaker, model
        self._statics: LiveFeatures | None = None
        self._rows: list[Floats] = []

    def greeting(self) -> Reply:
        return {"words": list(self._model.words), "history": self._history()}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        if self._statics and stream in self._model.frontend.streams:
            self._rows.append(self._statics.push(stream, time, image))
            if self._statics.count > MAX_SECONDS * self._model.frontend.rate:
                self._statics = None
                return [problem(Refusal("take-too-long", seconds=MAX_SECONDS))]
        return []

    def command(self, command: Command) -> list[Reply]:
        statics, self._statics = self._statics, None
        if command.name == "start":
            self._statics, self._rows = self._model.frontend.live(), []
        elif statics and command.name == "stop":
            return [self._judge(command.text, np.concatenate([*self._rows, statics.flush()]))]
        return []

    def _judge(self, aimed: str, statics: Floats) -> Reply:
        if not len(statics) or not self._model.movement.moving(statics, self._model.frontend).any():
            raise Refusal("no-movement")
        ranking = self._model.rank(statics)
        distance = next((f"{match.distance:.4f}" for match in ranking if match.word == aimed), "")
        row = [f"{datetime.now():%Y-%m-%d %H:%M:%S}", aimed, ranking[0].word, distance]
        home = Speaker.named(self._speaker.folder, self._speaker.name).home  # refuses one who is gone
        write_table(
            home / PRACTICE, _COLUMNS, [*([old[name] for name in _COLUMNS] for old in self._tries()), row]
        )
        shown = [match for rank, match in enumerate(ranking) if rank < RIVALS or match.word == aimed]
        return {
            "type": "result",
            "aimed": aimed,
            "ranking": [{"word": match.word, "distance": float(match.distance)} for match in shown],
            "history": self._history(),
        }

    def _tries(self) -> list[dict[str, str]]:
        if not (log := self._speaker.home / PRACTICE).exists():
            return []
        if (table := read_table(log, lambda cells: tuple(cells) == _COLUMNS)) is None:
            raise InputError(f"{log} does not have the columns {', '.join(_COLUMNS)}. Move it away.")
        return [row for _, row in table.records()]

    def _history(self) -> list[bool]:
        return [row["aimed"] == row["recognised"] for row in self._tries()[-TREND_TRIES:]]
