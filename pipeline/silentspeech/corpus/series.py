"""Which files make up a series of numbered images, and in what order."""

import os
import re
import time
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from silentspeech.corpus.frames import require_short
from silentspeech.errors import InputError
from silentspeech.files import accessing

IMAGE_SUFFIXES = (".bmp", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
TIMESTAMP_NAMES = tuple(f"{stem}.{end}" for stem in ("timestamps", "times") for end in ("txt", "csv", "tsv"))

_DIGITS = re.compile(r"([0-9]+)")
_SETTLED_NS = 3_000_000_000  # longer than the tick of any file system's clock
_UNSETTLED = count(1)  # a folder that may change unseen gets a new version each time


class Series(NamedTuple):
    """Numbered images in one folder."""

    folder: Path
    names: list[str]
    numbers: list[int]
    """Increasing, one for each name."""
    timestamps: Path | None

    def files(self) -> list[str]:
        """The images' paths, as text: a Path for each frame costs time."""
        folder = f"{self.folder}{os.sep}"
        return [folder + name for name in self.names]


def is_series(path: Path) -> bool:
    """Whether `path` is a folder, or a name in which `*` stands for the frame number."""
    return ("*" in path.name and path.suffix.lower() in IMAGE_SUFFIXES) or path.is_dir()


def list_series(path: Path) -> Series:
    """The images of a folder, or those that match a name with `*`, in numeric order and without strays."""
    starred = "*" in path.name and path.suffix.lower() in IMAGE_SUFFIXES
    with accessing(path):
        # A recording is listed several times in a row, and a folder may hold thousands of recordings.
        status = (path.parent if starred else path).stat()
        modified = max(status.st_mtime_ns, status.st_ctime_ns)  # copying tools set the first back
        settled = abs(time.time_ns() - modified) > _SETTLED_NS
        return _series(path, starred, modified if settled else -next(_UNSETTLED))


@lru_cache(maxsize=32)
def _series(path: Path, starred: bool, version: int) -> Series:
    folder = path.parent if starred else path
    names = _names(folder, version)
    frames = _matching(path, names) if starred else _numbered(path, names)
    # A name with another number in it shares its folder with other recordings.
    beside = [] if starred and _DIGITS.search(path.name) else names
    timestamps = next((folder / name for name in beside if name.lower() in TIMESTAMP_NAMES), None)
    if not frames:
        raise InputError(
            f"{path} holds no numbered images, such as 1.bmp. Check the path; name videos one by one."
        )
    require_short(path, len(frames), 0)
    frames.sort()
    for (number, name), (following, other) in pairwise(frames):
        if number == following:
            raise InputError(f"{path}: {name} and {other} are both frame {number}. Remove one.")
    return Series(folder, [name for _, name in frames], [number for number, _ in frames], timestamps)


@lru_cache(maxsize=8)
def _names(folder: Path, version: int) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries)


def _matching(pattern: Path, names: list[str]) -> list[tuple[int, str]]:
    before, _, after = pattern.name.partition("*")
    match = re.compile(f"{re.escape(before)}([0-9]+){re.escape(after)}", re.IGNORECASE).fullmatch
    if candidates := names[bisect_left(names, f"{before}0") : bisect_left(names, f"{before}:")]:
        return [(int(found[1]), found[0]) for found in map(match, candidates) if found]
    # `*.bmp` beside `frame1.bmp`: the star stands for more than the number.
    return _numbered(pattern, [name for name in names if name.startswith(before) and name.endswith(after)])


def _numbered(folder: Path, names: list[str]) -> list[tuple[int, str]]:
    families: defaultdict[tuple[str, ...], list[tuple[list[str], str]]] = defaultdict(list)
    for name in names:
        lower = name.lower()
        if lower.endswith(IMAGE_SUFFIXES) and not name.startswith("."):
            parts = _DIGITS.split(lower.rpartition(".")[0])
            if len(parts) > 1:
                families[tuple(parts[::2])].append((parts[1::2], name))
    if not families:
        return []
    family, *strays = sorted(families.values(), key=len, reverse=True)
    other = strays[0][0][1] if strays and 2 * len(strays[0]) > len(family) else None
    first, first_name = family[0]
    field = next((at for at in range(len(first)) if any(f[at] != first[at] for f, _ in family)), -1)
    if field not in (-1, len(first) - 1) and len({fields[field] for fields, _ in family}) < len(family):
        other = next(name for fields, name in family if fields[field] != first[field])
    if other:
        raise InputError(
            f"{folder} holds several series of images, such as {first_name} and {other}. "
            "Name one, with * in place of the frame number, or let 'ssi import ultraspeech' do so."
        )
    return [(int(fields[field]), name) for fields, name in family]
