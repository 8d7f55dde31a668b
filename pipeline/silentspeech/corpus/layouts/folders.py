"""What all layouts share: listing a folder, and naming what is found in it."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

VIDEO_SUFFIXES = (".mpg", ".mpeg", ".mp4", ".avi", ".mov", ".mkv", ".webm", ".wmv", ".m4v", ".mts", ".ogv")

Parts = tuple[str, ...]
"""The names that lead from the imported folder to one inside it."""

_UNDECODED = re.compile(r"[\udc80-\udcff]")

_log = logging.getLogger(__name__)


def walk(root: Path) -> Iterator[tuple[Parts, list[str]]]:
    """Each folder with its sorted file names, without hidden ones. Links are followed, each folder once."""

    def unreadable(error: OSError) -> None:
        _log.warning("%s is left out: %s. Check its permissions.", error.filename, error.strerror)

    def shown(names: list[str]) -> list[str]:
        if undecoded := set(filter(_UNDECODED.search, names)):
            _log.warning("%a is left out: its name is not in UTF-8. Rename it and its like.", min(undecoded))
        return sorted(name for name in set(names) - undecoded - {"__MACOSX"} if not name.startswith("."))

    seen: set[Path] = set()
    for name, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        folder = Path(name)
        if (real := folder.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = shown(folders)
        yield folder.relative_to(root).parts, shown(files)


def joined(parts: Sequence[str]) -> str:
    """One name of several, in composed Unicode as tables are read."""
    return unicodedata.normalize("NFC", "_".join(filter(None, parts)))


def unique_ids(candidates: Sequence[Sequence[str]]) -> list[str]:
    """An id for each path: its last part where that is unique throughout, else all its parts."""
    ids = [joined(parts[-1:]) for parts in candidates]
    if len({name.casefold() for name in ids}) < len(ids):
        ids = [joined(parts) for parts in candidates]
    counts: Counter[str] = Counter()
    for index, name in enumerate(ids):
        counts[name.casefold()] += 1
        if counts[name.casefold()] > 1:
            ids[index] = f"{name}~{counts[name.casefold()]}"
    return ids
