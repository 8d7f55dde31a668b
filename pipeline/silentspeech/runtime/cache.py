"""Finished work, found again by a digest of its inputs and of the code that does it.

An entry is a file or a folder, with a receipt beside it. Both appear whole or not at all, so threads,
processes and several runs can share a cache without a lock.
"""

import dataclasses
import hashlib
import json
import logging
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.files import UNFINISHED, write_text
from silentspeech.runtime.notes import collecting_warnings, repeat_warnings
from silentspeech.settings import Settings

_log = logging.getLogger(__name__)
_RECEIPT = ".receipt"
_IMPORT = re.compile(rb"(?:from|import) silentspeech([\w.]*)(?: import)?( \([^)]*|.*)")


@dataclass(frozen=True, slots=True)
class CacheEntry:
    """The place of one result. Its receipt holds its size, its warnings, and the job that last used it."""

    path: Path
    job: str

    def reuse(self) -> bool:
        """Whether the result is there and whole. The first use in a job gives its warnings again."""
        try:
            size, warnings, job = json.loads(self.path.with_suffix(_RECEIPT).read_bytes())
            if size != _size(self.path):
                return False
        except (OSError, ValueError):
            return False
        if job != self.job:
            repeat_warnings(warnings)
            self._write_receipt(warnings)
        return True

    def get(self, make: Callable[[Path], object]) -> Path:
        """The result, which `make` first writes to the path that it is given if need be."""
        if not self.reuse():
            draft = self.path.with_name(f"{UNFINISHED}{secrets.token_hex(6)}{self.path.suffix}")
            try:
                # Files are made side by side on threads; a folder's work may itself spread over them.
                with collecting_warnings(threading.get_ident() if self.path.suffix else None) as warnings:
                    make(draft)
                if not self.reuse():  # another run may have been quicker
                    _remove(self.path)
                    draft.replace(self.path)
                    self._write_receipt(warnings)
            finally:
                _remove(draft)
        return self.path

    def _write_receipt(self, warnings: list[str]) -> None:
        write_text(self.path.with_suffix(_RECEIPT), json.dumps([_size(self.path), warnings, self.job]))


@dataclass(frozen=True)
class Stage:
    """The entries of one kind of work. It is small, so workers can be sent it."""

    folder: Path
    code: str
    job: str

    def entry(self, inputs: Any, suffix: str = "") -> CacheEntry:
        """The entry for these `inputs`: a file with this `suffix`, or else a folder."""
        return CacheEntry(self.folder / f"{digest(self.code, inputs)}{suffix}", self.job)


@dataclass(frozen=True)
class Cache:
    """One job's use of the cache in the folder `root`."""

    root: Path
    job: str = field(default_factory=lambda: secrets.token_hex(8))

    def stage(self, name: str, module: str) -> Stage:
        """The stage `name`, whose results are made by `module` and all that it imports."""
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return Stage(self.root / name, code_digest(module), self.job)

    def folder(self, name: str, inputs: Any, fill: Callable[[Path], None], doing: str = "") -> Path:
        """The folder that `fill` fills, or filled earlier from the same `inputs`. `doing` is logged."""

        def make(draft: Path) -> None:
            draft.mkdir()
            fill(draft)

        return _announced(self.stage(name, fill.__module__).entry(inputs), doing).get(make)

    def value(self, name: str, inputs: Any, compute: Callable[[], Any], doing: str = "") -> Any:
        """As `folder`, for a result that JSON can hold. It comes back as JSON gives it."""

        def make(draft: Path) -> None:
            write_text(draft / "value.json", json.dumps(compute()))

        entry = _announced(self.stage(name, compute.__module__).entry(inputs), doing)
        return json.loads((entry.get(make) / "value.json").read_bytes())

    def prune(self) -> None:
        """Delete what this job did not use, so that the cache does not grow with every change."""
        paths = list(self.root.glob("*/*"))
        used = {p.stem for p in paths if p.suffix == _RECEIPT and self.job.encode() in p.read_bytes()}
        for path in paths:
            if path.stem not in used:
                _remove(path)


def digest(*inputs: Any) -> str:
    """A digest of values that JSON can hold, arrays, settings and dataclasses."""
    return hashlib.sha256(json.dumps(inputs, default=_plain).encode()).hexdigest()[:24]


@cache
def code_digest(module: str) -> str:
    """A digest of the source of one of the package's modules, and of all that it imports from the package."""
    waiting, sources = [module.removeprefix("silentspeech")], {}
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    return digest(sorted(sources.items()))


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """The digest of the module `.folder.file`, and the names of those that it may import."""
    path = Path(__file__).parents[1].joinpath(*name.split("."))
    if path.is_dir() or not (path := path.with_suffix(".py")).exists():
        return "", []
    source, imported = path.read_bytes(), []
    for found in _IMPORT.finditer(source):
        parent = found[1].decode()
        imported += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", found[2].decode()))]
    return hashlib.sha256(source).hexdigest(), imported


def _announced(entry: CacheEntry, doing: str) -> CacheEntry:
    if doing:
        _log.info("%s%s", doing, ": unchanged, reused" if entry.reuse() else "")
    return entry


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.shape, value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if callable(value) and not dataclasses.is_dataclass(value):
        return getattr(value, "__qualname__", type(value).__qualname__)  # a plug-in, beside its source
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Path):
        return value.name  # entries are named by their digests, wherever the cache has moved
    if isinstance(value, Mapping | Settings):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _size(path: Path) -> int:
    return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
