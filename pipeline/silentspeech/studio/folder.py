"""A studio's folder: where everything lies, and its corpus table."""

import os
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import TABLE_NAMES, corpus_cells, read_corpus
from silentspeech.errors import InputError
from silentspeech.files import read_text, replacing, safe_name
from silentspeech.formats.table import read_table, write_table
from silentspeech.language.sentences import guess_language
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.resources import data_folder
from silentspeech.runtime.workspace import PRIVATE
from silentspeech.studio.settings import Profile, Profiles

MATERIAL = "material"
"""The column that tells prompted `sentences`, isolated `words`, and what was kept from `talk` apart."""
PROMPTS, PROMPT_TEXT = "prompts.tsv", "prompt-text.txt"


class Folder:
    """The files of a studio. The table is read anew each time, so it can be edited meanwhile."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.private = self.root / PRIVATE
        self.private.mkdir(parents=True, exist_ok=True)
        self.table = self._first_of(*TABLE_NAMES) or self.root / TABLE_NAMES[0]
        self._table_in_use = threading.RLock()  # Windows cannot replace a file that is being read
        recordings = self.recordings()
        language = self._own_recipe().language or guess_language([row.text for row in recordings])
        first = Profile(language=language or "en")
        if recordings:
            first = first.model_copy(update={"speaker": recordings[-1].speaker})
        self.profiles = Profiles(self.root / "studio.json", first)

    @property
    def settings(self) -> Profile:
        """Those of the speaker at the page."""
        return self.profiles.present

    def recordings(self) -> list[Recording]:
        """Every row of the table."""
        with self._table_in_use:
            return read_corpus(self.table) if self.table.exists() else []

    def own(self) -> list[Recording]:
        """The present speaker's rows."""
        return [row for row in self.recordings() if row.speaker == self.settings.speaker]

    def sentences(self) -> list[Recording]:
        """The present speaker's rows that training can use."""
        return [row for row in self.own() if row.text and row.extra.get(MATERIAL) != "words"]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """(height, width) by stream, as the present speaker's first recording has it."""
        shapes = {}
        for row in self.own()[:1]:
            for stream in row.streams:
                with suppress(InputError):  # training names a recording that cannot be read
                    shapes[stream] = recording_stream(row, stream).shape
        return shapes

    def enter(self, take: Recording, replaced: str = "") -> None:
        """Put a row into the table in place of the id `replaced`, and the table safely on disk."""
        with self._table_in_use:
            rows = self.recordings()
            with replacing(self.table) as draft:
                if rows:
                    write_table(draft, *corpus_cells(self.table, rows))
                    if draft.read_bytes() != self.table.read_bytes():
                        back_up(self.table)  # it can hold comments and titles, which writing it would lose
                write_table(draft, *corpus_cells(self.table, [*(r for r in rows if r.id != replaced), take]))
                flush_to_disk(draft)

    def prompts(self) -> list[str]:
        """The sentences to read."""
        path = self.root / PROMPTS
        if not path.exists():
            return []
        table = read_table(path, lambda cells: "text" in cells)
        if table is None:
            raise InputError(f"{path} has no column named 'text'. Name it, or remove the file.")
        return _distinct(row["text"] for _, row in table.records())

    def words(self) -> list[str]:
        """The isolated words to read: those of `words.txt`, a line each, or else the word study's fifty."""
        path = self._first_of("words.txt") or data_folder("corpora") / "fifty-words.txt"
        return _distinct(read_text(path).split("\n"))

    def recipe(self) -> Recipe:
        """`recipe.yaml` or the standard one, with the page's choices and the folder's lexicon and text."""
        own = self._own_recipe()
        return self._own_recipe(
            language=self.settings.language,
            lexicon=own.lexicon or self._first_of("lexicon.txt"),
            lm_text=own.lm_text or self._first_of("lm.txt"),
            **{f"{stream}.region": region for stream, region in self.settings.regions.items()},
        )

    def of_speaker(self, part: str) -> Path:
        """The present speaker's place in the subfolder `part`."""
        return self.root / part / safe_name(self.settings.speaker)

    def voices(self) -> list[str]:
        """The names of the Piper voices."""
        return sorted(path.name for path in (self.root / "voices").glob("*.onnx"))

    def inside(self, path: Path | None) -> Path:
        """`path`, if it is a file that may be served: within the folder, wherever links lead."""
        if path is None or not path.is_file() or not path.resolve().is_relative_to(self.root):
            raise InputError("The studio's folder holds no such file.")
        return path

    def _own_recipe(self, **changes: object) -> Recipe:
        return load_recipe(self._first_of("recipe.yaml") or "standard", changes)

    def _first_of(self, *names: str) -> Path | None:
        return next((self.root / name for name in names if (self.root / name).exists()), None)


def _distinct(texts: Iterable[str]) -> list[str]:
    """With spaces as the table will keep them, so that a take is found again by its prompt."""
    return list(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip()))


def back_up(path: Path) -> None:
    """Copy a file that is about to be replaced."""
    shutil.copy(path, f"{path}.{datetime.now():%Y%m%d-%H%M%S}.bak")


def flush_to_disk(path: Path) -> None:
    """Wait until a written file would outlast a power cut."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
