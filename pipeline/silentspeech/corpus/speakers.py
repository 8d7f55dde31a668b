"""Folders that hold a model for one speaker, or one for each."""

from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote

from silentspeech.corpus.recording import POOLED
from silentspeech.errors import InputError
from silentspeech.files import StrPath, safe_name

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


def speaker_folders(speakers: Collection[str]) -> dict[str, str]:
    """Where each speaker's model goes, as the start of a path: a lone one fills the folder itself."""
    return {speaker: f"{safe_name(speaker)}/" if len(speakers) > 1 else "" for speaker in speakers}


def pick_model(models: Mapping[str, Path], speaker: str | None, folder: StrPath) -> Path:
    """Among those of `find_models`, the model of `speaker`, or the only one."""
    if speaker in models or len(models) == 1:
        return models.get(speaker or "") or next(iter(models.values()))
    raise InputError(
        f"{folder} has models for {', '.join(models)}, but none for {speaker or 'an unnamed speaker'}. "
        "Fill in the 'speaker' column, or name one speaker's folder."
    )
