"""One speaker's part of a studio. Every request and every activity works through one."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import open_stream
from silentspeech.corpus.table import write_corpus
from silentspeech.errors import InputError
from silentspeech.language import espeak
from silentspeech.model.recipe import Recipe
from silentspeech.runtime.workspace import PRIVATE
from silentspeech.studio.folder import Folder
from silentspeech.studio.layout import HOME, REMOVED, place
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import Profile, fault, name_key
from silentspeech.studio.tables import read_rows

MATERIAL = "material"
"""The column that tells prompted `sentences`, `phrases` and `words`, and what was kept from `talk`, apart."""


def material_of(row: Recording) -> str:
    """A table from elsewhere holds sentences."""
    return row.extra.get(MATERIAL) or "sentences"


def checked_profile(values: Mapping[str, Any]) -> Profile:
    """The profile with these values, or a `Refusal`."""
    try:
        profile = Profile.model_validate(values)
    except ValidationError as error:
        raise Refusal("setting", fault=fault(error)) from error
    espeak.speak("", profile.language)  # refuses a language that no command takes
    return profile


@dataclass(frozen=True)
class Speaker:
    """Holds nothing but the name, so it never goes stale: once that is gone, every use is refused."""

    folder: Folder
    name: str

    @classmethod
    def named(cls, folder: Folder, name: str) -> Self:
        """The speaker of this name, in any letter case."""
        return cls(folder, cls(folder, name).profile.speaker)

    @property
    def profile(self) -> Profile:
        """The choices of this moment."""
        if (profile := self.folder.profiles().get(name_key(self.name))) is None:
            raise Refusal("no-such-speaker")
        return profile

    @property
    def home(self) -> Path:
        """The folder of the speaker's prompts, text, practice log and earlier models."""
        return self.place(HOME)

    def place(self, part: str) -> Path:
        """The speaker's subfolder in one of `layout.PARTS`."""
        return place(self.folder.root, part, self.name)

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change the profile, but not its name."""
        with self.folder.lock:
            old = self.profile
            self.folder.store(checked_profile({**old.model_dump(), **changes, "speaker": old.speaker}))

    def rows(self, *materials: str) -> list[Recording]:
        """The speaker's rows of the table: those of `materials` that have a text, or else all."""
        own = [row for row in self.folder.recordings() if name_key(row.speaker) == name_key(self.name)]
        return [row for row in own if not materials or (row.text and material_of(row) in materials)]

    def sentences(self) -> list[Recording]:
        """The rows that a sentence model learns from."""
        return self.rows("sentences", "talk")

    def removed(self) -> list[Recording]:
        """The takes that were removed or replaced, and can be brought back."""
        with self.folder.lock:
            return [replace(row, speaker=self.name) for row in read_rows(self.home / REMOVED)]

    def sizes(self) -> dict[str, tuple[int, ...]]:
        """(width, height) by stream, as the speaker's first recording has it."""
        shapes = {name: _shape(path) for row in self.rows()[:1] for name, path in row.streams.items()}
        return {name: shape[::-1] for name, shape in shapes.items() if len(shape) == 2}

    def recipe(self) -> Recipe:
        """The folder's recipe, lexicon and text, with the speaker's language and regions."""
        folder, profile, common = self.folder, self.profile, self.folder.recipe()
        return folder.recipe(
            language=profile.language,
            lexicon=common.lexicon or folder.common("lexicon.txt"),
            lm_text=common.lm_text or folder.common("lm.txt"),
            **({"lips.point": profile.point} if profile.point else {}),
            **{f"{stream}.region": region for stream, region in profile.regions.items()},
        )

    def scratch(self, name: str) -> Path:
        """The path of a working file or folder."""
        (self.home / PRIVATE).mkdir(parents=True, exist_ok=True)
        return self.home / PRIVATE / name

    def selection(self, purpose: str, rows: Sequence[Recording]) -> Path:
        """A table of `rows` alone, which further takes leave as it is."""
        write_corpus(table := self.scratch(f"{purpose}.tsv"), rows)
        return table


@functools.lru_cache(maxsize=64)
def _shape(path: Path) -> tuple[int, ...]:
    with suppress(InputError):  # training names a recording that cannot be read
        return open_stream(path).shape
    return ()
