"""What a model is applied to: a corpus table, or bare files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from silentspeech.corpus.point_columns import holds_points
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import POINT_SUFFIXES
from silentspeech.corpus.table import bare_recordings, is_corpus_table, read_corpus
from silentspeech.errors import InputError
from silentspeech.files import StrPath

Inputs = StrPath | Sequence[StrPath]
"""A corpus table, or bare stream or parameter files."""


def read_inputs(inputs: Inputs, streams: Callable[[], Sequence[str]]) -> list[Recording]:
    """The recordings of a table, or of bare files that hold the `streams` that a model needs."""
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    if len(paths) == 1 and _is_corpus(paths[0]):
        return read_corpus(paths[0])
    return bare_recordings(paths, streams())


def _is_corpus(path: Path) -> bool:
    """Tracked points are a table too, but one with a column of times and none of ids."""
    if path.is_dir():
        return is_corpus_table(path)
    if path.suffix.lower() not in (".tsv", ".csv", ".txt", ".xlsx", ".xls", ".ods"):
        return False
    return path.suffix.lower() not in POINT_SUFFIXES or not holds_points(path)


def empty_split(split: str | None) -> InputError:
    """The error for a `--split` that selects nothing."""
    return InputError(
        f"No recording is in the split '{split}'. Check the 'split' column, or leave --split out."
    )
