"""Corpus tables that may be empty, may be edited meanwhile, and can always be read back."""

import functools
import glob
import os
import shutil
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import corpus_cells, read_corpus
from silentspeech.files import replacing
from silentspeech.formats.table import write_table


def read_rows(table: Path) -> list[Recording]:
    """The table's rows; none while there is no such file."""
    if not table.exists():
        return []
    status = table.stat()
    return list(_read(table, status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=8)
def _read(table: Path, *stamp: int) -> Sequence[Recording]:
    """The page asks for its state every few seconds."""
    return read_corpus(table)


def write_rows(table: Path, rows: Sequence[Recording]) -> None:
    """Put `rows` safely on disk, or raise and change nothing. Without rows, there is no table."""
    with replacing(table) as draft:
        if before := read_rows(table):
            write_table(draft, *corpus_cells(table, before))
            if draft.read_bytes() != table.read_bytes():
                back_up(table)  # it can hold comments and titles, which writing it would lose
        write_table(draft, *corpus_cells(table, rows or before))
        if rows:
            read_corpus(draft)
        flush_to_disk(draft)
    if not rows:
        table.unlink()


def back_up(path: Path) -> None:
    """Copy a file that is about to be replaced."""
    shutil.copy(path, f"{path}.{datetime.now():%Y%m%d-%H%M%S}.bak")


def erase_from_backups(table: Path, is_erased: Callable[[Recording], bool]) -> None:
    """Write each copy that `back_up` made of `table` again without such rows, if it has any."""
    for copy in table.parent.glob(f"{glob.escape(table.name)}.*.bak"):
        rows = read_corpus(copy)
        if not (kept := [row for row in rows if not is_erased(row)]):
            copy.unlink()
        elif len(kept) < len(rows):
            with replacing(copy) as draft:
                write_table(draft, *corpus_cells(copy, kept))


def flush_to_disk(path: Path) -> None:
    """Wait until a written file would outlast a power cut."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
