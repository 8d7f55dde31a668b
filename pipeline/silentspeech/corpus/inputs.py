"""What a model is applied to: a corpus table or its rows, bare files, or arrays."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from silentspeech.corpus.point_columns import holds_points
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import POINT_SUFFIXES
from silentspeech.corpus.table import bare_recordings, is_corpus_table, read_corpus
from silentspeech.errors import InputError, UsageError
from silentspeech.files import StrPath

Arrays = NDArray[Any] | Mapping[str, NDArray[Any]]
"""One recording in memory: its features or the frames of its one stream, or else its frames by stream."""
Inputs = StrPath | Recording | Arrays | Iterable[StrPath | Recording | Arrays]
"""A corpus table; or one or more of its rows, bare stream or parameter files, or recordings in memory."""


class Expected(Protocol):
    """What a model takes."""

    @property
    def streams(self) -> Sequence[str]:
        """Their names; none for ready-made features."""

    @property
    def ready_format(self) -> tuple[str, float]:
        """The parameter kind and frame rate of its ready-made features."""


def read_inputs(
    inputs: Inputs, expected: Callable[[], Expected | None], rate: float | None = None
) -> list[Recording]:
    """The recordings of `inputs`. Files and arrays must hold what is `expected`; for None, any features.

    `rate` is the frames a second of arrays and bare files that state none. Arrays get the ids `0`, `1`, ...
    """
    lone = isinstance(inputs, str | os.PathLike | Recording | np.ndarray | Mapping)
    items: list[Any] = list(inputs) if isinstance(inputs, Iterable) and not lone else [inputs]
    if items and all(isinstance(item, Recording) for item in items):
        if len({row.id for row in items}) < len(items):
            raise InputError("Two of the rows have the same id. Give each a name of its own.")
        return items
    if items and all(isinstance(item, np.ndarray | Mapping) for item in items):
        return [_in_memory(str(number), item, expected(), rate) for number, item in enumerate(items)]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        found = ", ".join(dict.fromkeys(type(item).__name__ for item in items)) or "nothing"
        raise UsageError(f"Give a table, files, rows of read_corpus or arrays, all of one kind; not {found}.")
    paths = [Path(item) for item in items]
    if len(paths) == 1 and _is_corpus(paths[0]):
        return read_corpus(paths[0])
    model = expected()
    rows = bare_recordings(paths, model.streams if model else ())
    return [replace(row, extra=_rates(row.streams, model, rate)) for row in rows]


def _in_memory(name: str, given: Arrays, model: Expected | None, rate: float | None) -> Recording:
    streams, label = model.streams if model else (), Path(f"array {name}")
    wanted = streams or ["features"]
    arrays = dict(given) if isinstance(given, Mapping) else {wanted[0]: given}
    if arrays.keys() != set(wanted) or not all(isinstance(one, np.ndarray) for one in arrays.values()):
        raise UsageError(f"The model takes {' and '.join(wanted)}. Give a dictionary of an array for each.")
    if streams and not rate:
        raise UsageError("An array states no frame rate. Give its frames a second as rate=.")
    extra = _rates(streams, model, rate) | {"features_kind": model.ready_format[0] if model else "USER"}
    paths = dict.fromkeys(streams, label)
    return Recording(name, streams=paths, features=None if streams else label, extra=extra, arrays=arrays)


def _rates(streams: Iterable[str], model: Expected | None, rate: float | None) -> dict[str, str]:
    """Features that state no rate are taken to have the model's."""
    if model and not model.streams:
        rate = rate or model.ready_format[1]
    return {f"{name}_rate": repr(float(rate)) for name in (*streams, "features")} if rate else {}


def _is_corpus(path: Path) -> bool:
    """Tracked points are a table too, but one with a column of times and none of ids."""
    if path.is_dir():
        return is_corpus_table(path)
    if path.suffix.lower() not in (".tsv", ".csv", ".txt", ".xlsx", ".xls", ".ods"):
        return False
    return path.suffix.lower() not in POINT_SUFFIXES or is_corpus_table(path) or not holds_points(path)


def empty_split(split: str | None) -> InputError:
    """The error for a `--split` that selects nothing."""
    return InputError(
        f"No recording is in the split '{split}'. Check the 'split' column, or leave --split out."
    )
