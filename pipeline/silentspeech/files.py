"""Reading users' files, and writing ours so that they appear whole or not at all."""

import gzip
import hashlib
import io
import os
import re
import secrets
import stat
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from silentspeech.errors import InputError

StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 1 << 29
"""Of a table, text, dictionary, label file or language model."""

UNFINISHED = ".unfinished-"
"""Starts the name of a file or folder that is still being written."""

_SAMPLE_BYTES = 4096
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.I)


@contextmanager
def accessing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read a user's file into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from error


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """The content of a file of at most `limit` bytes; any failure is an `InputError`."""
    with accessing(path):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a folder. Name a file.")
        with path.open("rb") as file:
            size = status.st_size if stat.S_ISREG(status.st_mode) else limit
            content = file.read(size + 1) if size <= limit else None
    if content is None or len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MB. Split or shorten it.")
    return content


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8, UTF-16 or Windows-1252 file as NFC text with `\\n` line ends."""
    return _text(read_bytes(path, limit), path)


def read_packed_text(path: Path) -> str:
    """As `read_text`, also of a `.gz`, as language models mostly are. The limit is on the unpacked text."""
    if path.suffix.lower() != ".gz":
        return read_text(path)
    try:
        with gzip.open(io.BytesIO(read_bytes(path))) as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short, damaged or no gzip file. Copy it again.") from error
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_TEXT_BYTES >> 20} MB. Shorten it.")
    return _text(content, path)


def _text(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    found = from_bytes(content, cp_isolation=encodings, threshold=100, preemptive_behaviour=False)
    # In our order, not by the library's score, which prefers `âˆ’` to a minus sign in a short file.
    match = next((one for name in encodings for one in found if name in one.could_be_from_charset), None)
    if match is None:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Unpack it, or save it as UTF-8."
        )
    return unicodedata.normalize("NFC", str(match)).replace("\r\n", "\n").replace("\r", "\n")


def sample_digest(paths: Sequence[StrPath]) -> str:
    """A quick digest of a recording's files: equal for copies, and seldom otherwise."""
    middle = Path(paths[(len(paths) - 1) // 2])
    with accessing(middle), middle.open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size // 2 - _SAMPLE_BYTES // 2))
        return hashlib.sha256(f"{len(paths)} {size} ".encode() + file.read(_SAMPLE_BYTES)).hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path beside `path` to write to; it takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{UNFINISHED}{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically."""
    write_bytes(path, text.encode())


def safe_name(name: str) -> str:
    """An id or speaker as one file name on any system: `../x` becomes `%2E.%2Fx`, `été 1` stays."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)
