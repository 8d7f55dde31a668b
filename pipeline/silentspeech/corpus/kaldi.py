"""Ready-made features in Kaldi's `ark` and `scp` files.

kaldi_native_io decodes the matrices. It sees only `FILE:OFFSET` of an entry whose size has been checked,
because it would run a name that ends in `|` as a command, and allocate whatever a header promises.
"""

import mmap
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.corpus.frames import require_short
from silentspeech.errors import InputError
from silentspeech.files import accessing, read_text

_ADDRESS = re.compile(r"(.+):([0-9]{1,18})")
_KEY = re.compile(rb"\s*(\S{1,1000}) ")
_END = re.compile(rb"\s*\Z")
_TEXT_START = re.compile(rb"\s*\[")
_BINARY = {
    b"\0BFM ": ("<xixi", 4, 0),
    b"\0BDM ": ("<xixi", 8, 0),
    b"\0BCM ": ("<8xii", 1, 8),
    b"\0BCM2 ": ("<8xii", 2, 0),
    b"\0BCM3 ": ("<8xii", 1, 0),
}
"""By its mark, a matrix's header of rows and columns, and its bytes for each value and for each column."""


class ArkEntry(NamedTuple):
    """Where a matrix starts."""

    archive: Path
    offset: int


def is_kaldi(path: Path) -> bool:
    """Whether `path` names an archive, a script file, or a place in an archive such as `feats.ark:17`."""
    return path.suffix.lower() in (".ark", ".scp") or bool(_ADDRESS.fullmatch(path.name))


def find_entry(path: Path, key: str) -> ArkEntry:
    """The matrix that `path` points to, or else its matrix named `key`."""
    if found := _ADDRESS.fullmatch(path.name):
        return ArkEntry(path.with_name(found[1]), int(found[2]))
    listed = list_entries(path)
    if key in listed:
        return listed[key]
    known = f", such as '{next(iter(listed))}'" if listed else ""
    raise InputError(
        f"{path} has no entry '{key}' among its {len(listed)}{known}. Make the row's id its Kaldi key."
    )


def list_entries(path: Path) -> Mapping[str, ArkEntry]:
    """The matrices of an archive or a script file, by key."""
    with accessing(path):
        status = path.stat()
    return _index(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def _index(path: Path, modified: int, size: int) -> dict[str, ArkEntry]:
    entries: dict[str, ArkEntry] = {}
    for key, entry in _script(path) if path.suffix.lower() == ".scp" else _archive(path):
        if entries.setdefault(key, entry) != entry:
            raise InputError(f"{path} has two entries named '{key}'. Keep one.")
    return entries


def _script(path: Path) -> Iterator[tuple[str, ArkEntry]]:
    archives: dict[str, Path] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split(maxsplit=1):
            target = fields[-1].strip()
            if len(fields) < 2 or target.startswith("|") or target.endswith(("|", "]")):
                raise InputError(
                    f"{path}, line {number}: write 'KEY FILE:OFFSET'. Commands are never run, and ranges are "
                    "not read: store the features with Kaldi's copy-feats first."
                )
            name, offset = found.groups() if (found := _ADDRESS.fullmatch(target)) else (target, "0")
            if name not in archives:
                archives[name] = _locate(path, Path(name.replace("\\", "/").replace("\0", "")))
            yield fields[0], ArkEntry(archives[name], int(offset))


def _locate(script: Path, archive: Path) -> Path:
    """Kaldi's paths start at the recipe's folder, above the script file; a moved archive lies beside it."""
    places = [*(folder / archive for folder in script.absolute().parents), script.parent / archive.name]
    return next((place for place in places if place.exists()), places[0])


def _archive(path: Path) -> Iterator[tuple[str, ArkEntry]]:
    with _mapped(path) as content:
        while not _END.match(content, content.tell()):
            key = _KEY.match(content, content.tell())
            if key is None:
                raise ValueError("a key is missing")
            yield key[1].decode(), ArkEntry(path, key.end())
            content.seek(_extent(content, key.end())[0])


def read_matrix(entry: ArkEntry) -> Floats:
    """(frames, dimensions) finite values."""
    from kaldi_native_io import FloatMatrix

    place = f"{entry.archive}:{entry.offset}"
    with _mapped(entry.archive) as content:
        if _extent(content, entry.offset)[1]:
            raise InputError(f"{place} holds no frame. Compute its features again.")
        values = np.array(FloatMatrix.read(f"{entry.archive.absolute()}:{entry.offset}").numpy())
    require_short(entry.archive, len(values), 0)
    if not (finite := np.isfinite(values).all(axis=1)).all():
        raise InputError(f"{place}, frame {finite.argmin()}: NaN or infinity. Compute its features again.")
    return values


def _extent(content: mmap.mmap, offset: int) -> tuple[int, bool]:
    """Where the matrix at `offset` ends, and whether it is empty."""
    for mark, (header, each_value, each_column) in _BINARY.items():
        if content[offset : offset + len(mark)] == mark:
            rows, columns = struct.unpack_from(header, content, offset + len(mark))
            end = offset + len(mark) + struct.calcsize(header) + columns * (rows * each_value + each_column)
            if min(rows, columns) < 0 or end > len(content):
                raise ValueError(f"a header promises {rows} by {columns} values")
            return end, not rows * columns
    start, end = _TEXT_START.match(content, offset), content.find(b"]", offset)
    if start is None or end < 0:
        raise ValueError("an entry is not a matrix")
    return end + 1, not content[start.end() : end].strip()


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    try:
        with (
            accessing(path),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            yield content
    except (ValueError, RuntimeError, OverflowError, struct.error) as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(
            f"{path} is truncated, or is no Kaldi archive of feature matrices ({cause}). "
            "Write it again with copy-feats."
        ) from error
