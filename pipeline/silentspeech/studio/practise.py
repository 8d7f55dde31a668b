"""Practise: each try at a word, against the speaker's own recordings of the words."""

import threading
from datetime import datetime

import numpy as np

from silentspeech.api.enrol import enrol
from silentspeech.arrays import Floats, Pixels
from silentspeech.errors import InputError
from silentspeech.features.live import LiveFeatures
from silentspeech.formats.table import read_table, write_table
from silentspeech.live.endpointer import MAX_SECONDS
from silentspeech.runtime.workspace import PRIVATE
from silentspeech.studio.channel import Activity, Command, Reply
from silentspeech.studio.folder import MATERIAL, Folder
from silentspeech.studio.models import selection
from silentspeech.studio.talk import require_cameras
from silentspeech.words.model import WordModel, is_enrolled

RIVALS = 5
TREND_TRIES = 200

_COLUMNS = ("time", "speaker", "aimed", "recognised", "distance")
_enrolling = threading.Lock()


class Practise(Activity):
    """Obeys `start` and `stop` (with the word aimed at), and logs each try in `practice.tsv`."""

    def __init__(self, folder: Folder, streams: list[str]) -> None:
        self._folder, self._speaker = folder, folder.settings.speaker
        self._log = folder.root / "practice.tsv"
        self._model = _enrolled(folder)
        require_cameras(self._model, streams)
        self._statics: LiveFeatures | None = None
        self._rows: list[Floats] = []

    def greeting(self) -> Reply:
        return {"words": list(self._model.words), "history": self._history()}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        if self._statics and stream in self._model.frontend.streams:
            self._rows.append(self._statics.push(stream, time, image))
            if self._statics.count > MAX_SECONDS * self._model.frontend.rate:
                self._statics = None
                return [{"type": "problem", "text": f"A try can last {MAX_SECONDS:g} seconds. Start again."}]
        return []

    def command(self, command: Command) -> list[Reply]:
        statics, self._statics = self._statics, None
        if command.name == "start":
            self._statics, self._rows = self._model.frontend.live(), []
        elif statics:
            return [self._judge(command.text, np.concatenate([*self._rows, statics.flush()]))]
        return []

    def _judge(self, aimed: str, statics: Floats) -> Reply:
        if not len(statics) or not self._model.movement.moving(statics, self._model.frontend).any():
            raise InputError("No movement was seen. Mouth the word between Start and Stop.")
        ranking = self._model.rank(statics)
        distance = next((f"{match.distance:.4f}" for match in ranking if match.word == aimed), "")
        row = [f"{datetime.now():%Y-%m-%d %H:%M:%S}", self._speaker, aimed, ranking[0].word, distance]
        write_table(self._log, _COLUMNS, [*([old[name] for name in _COLUMNS] for old in self._tries()), row])
        shown = [match for rank, match in enumerate(ranking) if rank < RIVALS or match.word == aimed]
        return {
            "type": "result",
            "aimed": aimed,
            "ranking": [{"word": match.word, "distance": float(match.distance)} for match in shown],
            "history": self._history(),
        }

    def _tries(self) -> list[dict[str, str]]:
        if not self._log.exists():
            return []
        if (table := read_table(self._log, lambda cells: tuple(cells) == _COLUMNS)) is None:
            raise InputError(f"{self._log} does not have the columns {', '.join(_COLUMNS)}. Move it away.")
        return [row for _, row in table.records()]

    def _history(self) -> list[bool]:
        own = [row for row in self._tries() if row["speaker"] == self._speaker]
        return [row["aimed"] == row["recognised"] for row in own[-TREND_TRIES:]]


def _enrolled(folder: Folder) -> WordModel:
    rows = [row for row in folder.own() if row.extra.get(MATERIAL) == "words" or len(row.text.split()) == 1]
    if len({row.text for row in rows}) < 2:
        raise InputError("Practice needs references. Under Record, choose the words and record some.")
    recipe, model = folder.recipe(), folder.of_speaker("words")
    ground, stamp = repr((rows, recipe)).encode(), model / PRIVATE / "enrolled-from.txt"
    with _enrolling:
        if not (is_enrolled(model) and stamp.exists() and stamp.read_bytes() == ground):
            enrol(selection(folder, "practice", rows), model, recipe)
            stamp.write_bytes(ground)
        return WordModel.load(model)
