"""Folders that hold a model for one speaker, or one for each."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from silentspeech.corpus.recording import DEFAULT_SPEAKER, POOLED, Recording
from silentspeech.corpus.streams import content_digests
from silentspeech.errors import InputError
from silentspeech.files import StrPath, safe_name
from silentspeech.runtime.workspace import Workspace, is_left_over

DESCRIPTION = "model.json"
"""Written last: a folder without it is no trained model."""


def find_models(folder: StrPath, description: str = DESCRIPTION) -> dict[str, Path]:
    """By speaker, the models in the folder of `ssi train` or `ssi run`; a lone model's key is empty.

    `description` is the file that marks a model's folder.
    """
    root = Path(folder).absolute()
    lone = [path for path in (root, root / "model") if (path / description).is_file()][:1]
    trained, run = (
        {unquote(path.relative_to(root).parts[0]): path.parent for path in sorted(root.glob(pattern))}
        for pattern in (f"*/{description}", f"*/model/{description}")
    )
    found = {"": lone[0]} if lone else trained | run
    if (run and (lone or trained)) or (POOLED in found and len(found) > 1):
        raise InputError(f"{folder} holds the models of different jobs. Name the folder of the one to use.")
    if not found:
        raise InputError(f"{folder} holds no model. Name a folder that 'ssi train' or 'ssi run' wrote.")
    return found


def holds_model(folder: StrPath) -> bool:
    """Whether `folder` holds a trained model, of one speaker or in a folder for each."""
    try:
        find_models(folder)
    except InputError:
        return False
    return True


def speaker_folders(speakers: Collection[str]) -> dict[str, str]:
    """Where each speaker's model goes, as the start of a path: a lone one fills the folder itself."""
    return {speaker: f"{safe_name(speaker)}/" if len(speakers) > 1 else "" for speaker in speakers}


def require_same_person(
    workspace: Workspace, description: str, speakers: Collection[str], recordings: Sequence[Recording] = ()
) -> None:
    """Refuse where models of `speakers` would replace another person's, and note whose the folder now is.

    Where no name tells people apart, one of the `recordings` must have been there the last time.
    """
    now, earlier = (
        {one for row in recordings for one in content_digests(row)},
        workspace.facts.get("recordings"),
    )
    places = [workspace.root, *(workspace.root / safe_name(name) / "model" for name in speakers)]
    for place in places if now.isdisjoint(earlier or ()) else ():
        with suppress(OSError, ValueError, KeyError, TypeError):
            owner = json.loads((place / description).read_bytes())["speaker"]
            if owner not in speakers or (owner in (DEFAULT_SPEAKER, POOLED) and now and earlier):
                whose = "from other recordings" if owner in speakers else f"of {owner}"
                raise InputError(
                    f"{place} holds a model {whose}, which would be lost. Delete it, or use a new folder."
                )
    workspace.remember(recordings=now)


def pick_model(models: Mapping[str, Path], speaker: str | None, folder: StrPath) -> Path:
    """Among those of `find_models`, the model of `speaker`, or the only one.

    That of a speaker who was no longer in the table of the latest training is never picked.
    """
    root = Path(folder).absolute()
    stale = {
        name for name, path in models.items() if name and is_left_over(root, path.relative_to(root).parts[0])
    }
    if speaker in stale or len(stale) == len(models):
        name = speaker if speaker in stale else min(stale)
        raise InputError(
            f"The model of {name} in {folder} is left over from an earlier table. "
            f"Correct the 'speaker' column, or name {models[name]} to use that model all the same."
        )
    models = {name: path for name, path in models.items() if name not in stale}
    if speaker in models or len(models) == 1:
        return models.get(speaker or "") or next(iter(models.values()))
    raise InputError(
        f"{folder} has models for {', '.join(models)}, but none for {speaker or 'an unnamed speaker'}. "
        "Fill in the 'speaker' column, or name one speaker's folder."
    )
