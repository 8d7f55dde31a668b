"""Finished work, found again by a digest of everything that went into it."""

import dataclasses
import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech import __version__
from silentspeech.files import StrPath
from silentspeech.runtime.notes import collecting_warnings, repeat_warnings
from silentspeech.runtime.workspace import Workspace
from silentspeech.settings import Settings

_log = logging.getLogger(__name__)
_SIZES = "finished.json"
_WARNINGS = "warnings.json"


def digest(*inputs: Any) -> str:
    """Of values that JSON can hold, arrays, settings and dataclasses, and of the release that uses them."""
    return hashlib.sha256(json.dumps([__version__, inputs], default=_plain).encode()).hexdigest()[:24]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.shape, value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Path):
        return value.name  # files in a store are named by their digests, wherever the folder has moved
    if isinstance(value, Mapping | Settings):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def stamp(paths: Iterable[StrPath]) -> str:
    """A digest that changes whenever one of these files is written to.

    Reading a speaker's 350 GB of images to see whether they have changed would cost as much as using them.
    """
    states = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each frame costs time)
        except OSError:
            continue  # reading the file will tell the user
        states.append(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return digest(states)


class Stages:
    """The reusable work in a workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._used: set[Path] = set()

    def run(self, name: str, inputs: Any, make: Callable[[Path], None], doing: str = "") -> Path:
        """The folder that `make` fills, or filled earlier from the same `inputs`."""
        folder = self.keep(self.store(name) / digest(inputs))
        reused = _is_finished(folder)
        if doing:
            _log.info("%s%s", doing, ": unchanged, reused" if reused else "")
        if reused:
            repeat_warnings(json.loads((folder / _WARNINGS).read_bytes()))
        else:
            with self._workspace.draft() as draft, collecting_warnings() as warnings:
                make(draft)
                (draft / _WARNINGS).write_text(json.dumps(warnings))
                (draft / _SIZES).write_text(json.dumps(_sizes(draft)))
                shutil.rmtree(folder, ignore_errors=True)
                draft.replace(folder)
        return folder

    def value(self, name: str, inputs: Any, compute: Callable[[], Any], doing: str = "") -> Any:
        """As `run`, for a result that JSON can hold. It comes back as JSON gives it."""

        def make(folder: Path) -> None:
            (folder / "value.json").write_text(json.dumps(compute()))

        return json.loads((self.run(name, inputs, make, doing) / "value.json").read_text())

    def store(self, name: str) -> Path:
        """A folder of entries that are named by their digests."""
        folder = self._workspace.work / name
        folder.mkdir(exist_ok=True)
        return folder

    def keep(self, entry: Path) -> Path:
        """Mark an entry of a store as used by this job."""
        self._used.add(entry)
        return entry

    def is_kept(self, entry: Path) -> bool:
        """Whether this job has marked it."""
        return entry in self._used

    def prune(self) -> None:
        """Delete what this job did not use, so that the folder does not grow with every change."""
        for entry in set(self._workspace.work.glob("*/*")) - self._used:
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def _sizes(folder: Path) -> dict[str, int]:
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != _SIZES)
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in found}


def _is_finished(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _SIZES).read_bytes()) == _sizes(folder))
    except (OSError, ValueError):
        return False
