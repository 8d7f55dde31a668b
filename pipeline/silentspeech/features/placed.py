"""Recordings whose poses are known, and their features: read now, or found in the cache."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import content_digests, reading_options, source_files
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.sources import Size
from silentspeech.features.streams import Features
from silentspeech.files import StrPath
from silentspeech.runtime.cache import CacheEntry, digest
from silentspeech.runtime.each import for_each
from silentspeech.runtime.workers import SERIAL, Workers


@dataclass(frozen=True, slots=True)
class PlacedRecording:
    """A recording, and all else that decides its features beside the front end."""

    recording: Recording
    placement: Placement
    crop_size: Size | None = None
    entry: CacheEntry | None = None
    """Where its features are kept, if they are."""

    def read(self, frontend: Frontend) -> Features:
        """See `Frontend.read`."""
        if not self.entry:
            return frontend.read(self.recording, self.placement, self.crop_size)

        def make(path: Path) -> None:
            made = frontend.read(self.recording, self.placement, self.crop_size)
            with path.open("wb") as file:
                made.save(file)

        with self.entry.get(make).open("rb") as file:
            return Features.load(file)


def place_all(
    frontend: Frontend, recordings: Sequence[Recording], workers: Workers, crop_size: Size | None = None
) -> list[PlacedRecording]:
    """The recordings with the poses of their sessions."""
    placements = frontend.place(recordings, workers)
    return [PlacedRecording(row, placements[row.id], crop_size) for row in recordings]


def read_all(
    frontend: Frontend, placed: Sequence[PlacedRecording], workers: Workers, task: str
) -> Iterator[Features]:
    """The features of each, in order. Ready-made ones are read faster than a worker could send them."""
    return for_each(_read, frontend, placed, workers if frontend.streams else SERIAL, task)


def source_stamp(_: None, recording: Recording) -> str:
    """A digest that changes when a recording's files, or the cells on how to read them, do."""
    stamp = file_stamp(source_files(recording))
    return digest(stamp, content_digests(recording), list(recording.streams), reading_options(recording))


def file_stamp(paths: Iterable[StrPath]) -> str:
    """A digest that changes whenever one of these files is written to.

    Reading a speaker's 350 GB of images to see whether they have changed would cost as much as using them.
    """
    states = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each frame costs time)
        except OSError:
            continue  # reading the file will tell the user
        states.append(f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return digest(states)


def _read(frontend: Frontend, placed: PlacedRecording) -> Features:
    return placed.read(frontend)
