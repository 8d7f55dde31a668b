"""A recording, and a corpus of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STREAMS = ("tongue", "lips")
SPLITS = ("train", "dev", "test")
DEFAULT_SPEAKER = "default"
POOLED = "pooled"
"""The speaker of a model of all speakers."""


@dataclass(frozen=True, slots=True)
class Recording:
    """One row of a corpus table. Paths are absolute; what the row leaves out is empty."""

    id: str
    text: str = ""
    streams: Mapping[str, Path] = field(default_factory=dict)
    """Each stream's path by its name, in the order of `STREAMS`."""
    features: Path | None = None
    audio: Path | None = None
    speaker: str = DEFAULT_SPEAKER
    split: str = ""
    session: str = ""
    mode: str = ""
    system: str = ""
    repetition: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)
    """The table's other columns."""
    row: str = field(default="", compare=False)
    """The row's place in its table, such as `recordings.tsv, row 14`."""

    arrays: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """By stream or `features`, frames in memory. The path then only names them."""

    @property
    def place(self) -> str:
        """How a message about this recording starts."""
        return f"{self.row} ({self.id})" if self.row else self.id

    def value(self, column: str) -> str:
        """The cell in a column that recordings can be grouped by."""
        named = ("id", "text", "speaker", "split", "session", "mode", "system", "repetition")
        return str(getattr(self, column)) if column in named else self.extra.get(column, "")


def group_by(recordings: Iterable[Recording], column: str) -> dict[str, list[Recording]]:
    """The recordings for each value of `column`, in the order of first appearance."""
    groups: dict[str, list[Recording]] = {}
    for recording in recordings:
        groups.setdefault(recording.value(column), []).append(recording)
    return groups
