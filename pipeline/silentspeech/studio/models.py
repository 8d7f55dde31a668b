"""A speaker's sentence models: which one talks, and the earlier ones to go back to."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from silentspeech.corpus.speakers import DESCRIPTION
from silentspeech.files import safe_name, write_text
from silentspeech.studio.layout import ADAPTED, BROUGHT, EARLIER, TRAINED
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import name_key
from silentspeech.studio.speaker import Speaker

Origin = Literal["trained", "adapted", "brought"]

_NOTES = "notes.json"
_DESCRIPTIONS = (DESCRIPTION, "words.json")


class ModelNotes(BaseModel):
    """What the studio knows of a model, kept in its folder."""

    format: Literal[1] = 1
    origin: Origin
    made: float
    """Seconds since 1970."""
    sentences: int = 0
    """The speaker's, when it was made."""
    tested: int = 0
    """How many of them `accuracy` was measured on."""
    accuracy: float | None = None
    """Per cent of the words."""
    mistaken: list[str] = []
    """The words that it missed most."""
    next_sentences: list[str] = []
    left_out: dict[str, str] = {}
    """Why a take was not used, by its id: the page has the words under `flag.REASON`."""


class StoredModel(NamedTuple):
    """A model folder."""

    path: Path
    description: Path
    notes: ModelNotes

    @property
    def written(self) -> float:
        """When it was made, or last gone back to."""
        return self.description.stat().st_mtime


def talking(speaker: Speaker, *, adapted: bool = True) -> StoredModel | None:
    """The newest of the trained and the adapted model, and one in `model/` that is this speaker's."""
    with speaker.folder.lock:
        found = [one for one in _present(speaker) if adapted or one.notes.origin != "adapted"]
        alone = len(speaker.folder.profiles()) == 1
        found += [one for one in _brought(speaker) if alone or _owner(one) == name_key(speaker.name)]
        return max(found, key=lambda one: one.written, default=None)


def listed(speaker: Speaker) -> dict[str, StoredModel]:
    """All that the speaker can talk with, newest first, by their paths in the studio's folder."""
    with speaker.folder.lock:
        earlier = [one for path in (speaker.home / EARLIER).glob("*") for one in _at(path, "trained")]
        found = sorted([*_present(speaker), *earlier, *_brought(speaker)], key=lambda one: -one.notes.made)
    return {one.path.relative_to(speaker.folder.root).as_posix(): one for one in found}


def go_back(speaker: Speaker, key: str) -> None:
    """Let one of the `listed` models talk."""
    with speaker.folder.lock:
        if (chosen := listed(speaker).get(key)) is None:
            raise Refusal("no-such-model")
        if chosen.path.is_relative_to(speaker.folder.root / BROUGHT):  # others may talk with it too
            with draft(speaker) as copy:
                install(speaker, shutil.copytree(chosen.path, copy), chosen.notes)
        else:
            install(speaker, _retire(speaker, chosen), chosen.notes)


def forget_left_out(speaker: Speaker, take: str) -> None:
    """Stop naming a take as left out, once its text has been corrected."""
    if (model := talking(speaker)) and model.notes.left_out.pop(take, None):
        write_text(model.path / _NOTES, model.notes.model_dump_json(indent=1))


@contextmanager
def draft(speaker: Speaker) -> Iterator[Path]:
    """Yield the path of a folder to be made and installed."""
    path = speaker.scratch(f"model-{secrets.token_hex(4)}")
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def install(speaker: Speaker, made: Path, notes: ModelNotes) -> None:
    """Let the model in `made` talk. Those that it replaces or outdates become earlier ones."""
    target = speaker.place(ADAPTED if notes.origin == "adapted" else TRAINED)
    write_text(made / _NOTES, notes.model_dump_json(indent=1))
    with speaker.folder.lock:
        for old in _present(speaker):
            if old.path.is_relative_to(target) or notes.origin != "adapted":
                _retire(speaker, old)
        if target.exists():  # it holds no model, but may hold a user's files
            (speaker.home / EARLIER).mkdir(exist_ok=True)
            target.rename(speaker.home / EARLIER / f"other-files-{secrets.token_hex(2)}")
        target.parent.mkdir(exist_ok=True)
        made.rename(target)
        for one in _at(target, notes.origin):
            one.description.touch()


def _retire(speaker: Speaker, model: StoredModel) -> Path:
    name = f"{datetime.fromtimestamp(model.notes.made):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    place = speaker.home / EARLIER / name
    place.parent.mkdir(parents=True, exist_ok=True)
    write_text(model.path / _NOTES, model.notes.model_dump_json(indent=1))
    return model.path.rename(place)


def _present(speaker: Speaker) -> list[StoredModel]:
    return [*_at(speaker.place(TRAINED), "trained"), *_at(speaker.place(ADAPTED), "adapted")]


def _brought(speaker: Speaker) -> list[StoredModel]:
    return _at(speaker.folder.root / BROUGHT, "brought", safe_name(speaker.name))


def _at(folder: Path, origin: Origin, subfolder: str = "") -> list[StoredModel]:
    """The model in `folder`, if any; of several speakers' models there, the one in `subfolder`."""
    for pattern in ("", "*/", "*/model/"):
        found = [path for name in _DESCRIPTIONS for path in folder.glob(f"{pattern}{name}")]
        if found := [path for path in found if len(found) == 1 or folder / subfolder in path.parents][:1]:
            notes = ModelNotes(origin=origin, made=found[0].stat().st_mtime)
            with suppress(OSError, ValidationError):  # only the studio's own models have notes
                notes = ModelNotes.model_validate_json(found[0].with_name(_NOTES).read_bytes())
            return [StoredModel(found[0].parent, found[0], notes)]
    return []


def _owner(model: StoredModel) -> str:
    with suppress(ValueError, KeyError, TypeError):  # loading the model names the damage
        stored: dict[str, Any] = json.loads(model.description.read_bytes())
        return name_key(stored["speaker"])
    return ""
