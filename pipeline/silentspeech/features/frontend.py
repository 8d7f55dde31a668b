"""The front end: all that turns a recording into the frames that a model sees.

Image code is imported where it is used, so that ready-made features do not pay for OpenCV.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import read_ready_features
from silentspeech.errors import InputError, raise_all
from silentspeech.features.deltas import WINDOW, add_derivatives
from silentspeech.features.pose import Placement, Pose
from silentspeech.features.projection import Projection
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import ReadyMade, Size, Tracks, View
from silentspeech.features.synchronise import synchronise
from silentspeech.formats.parameters import kind_code, kind_name
from silentspeech.runtime.each import first_readable
from silentspeech.runtime.workers import SERIAL, Workers

if TYPE_CHECKING:
    from silentspeech.features.live import LiveStatics
    from silentspeech.features.registration import Match
    from silentspeech.features.sessions import SessionPose

__all__ = ["Frontend", "Placement", "Pose", "Statics"]

VERSION = 1
"""Of the stored form, and of the computation: it enters `Frontend.key`."""


class Statics(NamedTuple):
    """A recording at the front end's rate, before normalisation and derivatives."""

    start: float
    """The time of frame 0 in the recording, in seconds."""
    values: Floats
    """(T, `Frontend.width`)."""


@dataclass(frozen=True, eq=False)
class Frontend:
    """Fitted on streams, which `sources` describes by name, or on a `features` column, which `ready` does."""

    settings: FeatureSettings
    sources: Mapping[str, View | Tracks] = field(default_factory=dict)
    ready: ReadyMade | None = None
    projection: Projection | None = None

    @classmethod
    def fit(
        cls,
        recordings: Sequence[Recording],
        settings: FeatureSettings,
        seed: int = 0,
        workers: Workers = SERIAL,
    ) -> "Frontend":
        """Learn sizes, regions, reference images and eigenimages from a sample of training recordings.

        One that cannot be read is passed over; `statics` raises its error.
        """
        if not recordings:
            raise InputError("There is no recording to train on. Give some rows the split 'train'.")
        first = recordings[0]
        raise_all(
            [
                f"{other.place} has {_inputs(other)}, but {first.place} has {_inputs(first)}. "
                "Give all of a speaker's rows the same columns."
                for other in recordings
                if _inputs(other) != _inputs(first)
            ]
        )
        if first.features or not first.streams:
            _, found = first_readable(read_ready_features, recordings)
            return cls(settings, ready=ReadyMade(found.kind, found.values.shape[1], found.rate))

        from silentspeech.features.extraction import with_eigenimages
        from silentspeech.features.fitting import fit_source

        plain = cls(
            settings, {name: fit_source(recordings, name, settings, seed, workers) for name in first.streams}
        )
        eigen = [name for name in plain.views if settings.stream(name).basis == "eigen"]
        views = {name: with_eigenimages(plain, recordings, name, seed, workers) for name in eigen}
        return replace(plain, sources={**plain.sources, **views})

    @property
    def streams(self) -> tuple[str, ...]:
        """The streams' names; none for a `features` column."""
        return tuple(self.sources)

    @property
    def inputs(self) -> str:
        """In words, such as `tongue and lips`."""
        return " and ".join(self.streams) or "ready-made features"

    @cached_property
    def views(self) -> Mapping[str, View]:
        """The streams that are images, each with its reference image and region."""
        return {name: source for name, source in self.sources.items() if isinstance(source, View)}

    @property
    def rate(self) -> float:
        """Frames a second. Ready-made features keep their own."""
        return self.ready.rate if self.ready else self.settings.rate

    @cached_property
    def columns(self) -> Mapping[str, slice]:
        """Where each stream, or `features`, stands in the statics. A file's own derivatives follow these."""
        if self.ready:
            return {"features": slice(0, self.ready.statics)}
        columns, start = {}, 0
        for name, source in self.sources.items():
            count = len(source.names) if isinstance(source, Tracks) else self.settings.stream(name).count
            columns[name], start = slice(start, start + count), start + count
        return columns

    @property
    def width(self) -> int:
        """Values in a row of `statics`."""
        return self.ready.dimensions if self.ready else self._static_width

    @property
    def dimensions(self) -> int:
        """Values in a row of `frames`."""
        return len(self.projection.matrix) if self.projection else self.width * (3 if self._derives else 1)

    @property
    def kind(self) -> str:
        """The HTK parameter kind of `frames`."""
        if self.projection:
            return "USER"
        own = self.ready.kind if self.ready else "USER"
        return kind_name(kind_code(f"{own}_D_A") or 0) if self._derives else own

    @property
    def reach(self) -> int:
        """Rows of statics on each side that a row of `frames` depends on, the mean aside."""
        return 2 * WINDOW * self._derives + (self.projection.reach if self.projection else 0)

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the statics, beside the recording and its placement."""
        digest = hashlib.sha256(repr((VERSION, self.rate, self.ready, self.columns)).encode())
        for name, source in self.sources.items():
            if isinstance(source, Tracks):
                digest.update(repr(source).encode())
                continue
            moves = self.settings.correct_pose, self.settings.stream(name).follow
            digest.update(repr((source.shape, source.region, moves)).encode())
            if any(moves):
                digest.update(source.reference.tobytes())
                digest.update(source.motion.tobytes())
            if source.eigen:
                digest.update(source.eigen.mean.tobytes() + source.eigen.components.tobytes())
        return digest.hexdigest()

    def place(self, recordings: Sequence[Recording], workers: Workers = SERIAL) -> dict[str, Placement]:
        """By id, the poses of each recording's session, measured on a few of its recordings.

        A stream without a pose, as in a recording without a session, is located by itself while it is read.
        """
        placements: dict[str, Placement] = {recording.id: {} for recording in recordings}
        views = {name: view for name, view in self.views.items() if not self.settings.stream(name).follow}
        if views and self.settings.correct_pose:
            from silentspeech.features.sessions import place

            placements |= place(views, list(map(self._checked, recordings)), workers)
        return placements

    def survey(self, recordings: Sequence[Recording], workers: Workers = SERIAL) -> list["SessionPose"]:
        """For a report: each session's shift, rotation and scale, whether or not they are corrected."""
        if not self.views:
            return []
        from silentspeech.features.sessions import survey

        return survey(self.views, list(map(self._checked, recordings)), workers)

    def locate(self, stream: str, frames: Pixels) -> "Match":
        """The pose of one (H, W) frame, or of a few (n, H, W), against `views[stream].reference`."""
        from silentspeech.features.cutter import mean_image

        return self.views[stream].template.locate(frames if frames.ndim == 2 else mean_image(frames))

    def statics(self, recording: Recording, placement: Placement, picture: Size | None = None) -> Statics:
        """Read a recording. Another stream, size, dimension, kind or rate than in training is an error.

        With a `picture`, each row goes on with the pixels of each image stream's region at that size.
        """
        self._checked(recording)
        if self.ready:
            found = read_ready_features(recording)
            self.ready.require(found, f"{recording.place}: {recording.features}")
            return Statics(0.0, found.values)

        from silentspeech.features.extraction import pictures_last, read_values

        series = {name: read_values(self, recording, name, placement, picture) for name in self.sources}
        try:
            start, rows = synchronise(series, self.rate)
        except InputError as error:
            raise InputError(f"{recording.place}: {error}") from error
        return Statics(start, pictures_last(self, rows, picture))

    def frames(self, statics: Floats, mean: Floats | None = None) -> Floats:
        """(T, width) statics, normalised, derived and projected: (T, dimensions).

        `mean`, (width,), stands in for the statics' own. Derivatives that a file brought keep theirs.
        """
        if not len(statics):
            return np.empty((0, self.dimensions), np.float32)
        values, static = np.array(statics, np.float32), slice(self._static_width)
        if self.settings.normalise:
            values[:, static] -= (values.mean(axis=0, dtype=np.float64) if mean is None else mean)[
                static
            ].astype(np.float32)
        if self._derives:
            values = add_derivatives(values)
        if self.projection:
            return self.projection(values if self.projection.derivatives else values[:, static])
        return values

    def crops(
        self, recording: Recording, placement: Placement, size: Size
    ) -> dict[str, tuple[Doubles, Pixels]]:
        """For each image stream, its own times and its regions resized to (n, *size), height first."""
        from silentspeech.features.cutter import join
        from silentspeech.features.extraction import read_images

        self._checked(recording)
        return {name: join(list(read_images(self, recording, name, placement, size))) for name in self.views}

    def live(
        self, placement: Placement | None = None, step: float = 0.0, picture: Size | None = None
    ) -> "LiveStatics":
        """Statics from frames as they come. Without a placement, the first half second is located."""
        if self.ready:
            raise InputError(
                "Live input needs a model trained on streams; this one takes ready-made features."
            )
        from silentspeech.features.live import LiveStatics

        return LiveStatics(self, placement or {}, step, picture)

    def save(self, folder: Path) -> None:
        """Write `frontend.json` and `frontend.npz` into `folder`."""
        from silentspeech.features.storage import save_frontend

        save_frontend(self, folder)

    @classmethod
    def load(cls, folder: Path) -> "Frontend":
        """Read what `save` wrote."""
        from silentspeech.features.storage import load_frontend

        return load_frontend(folder)

    @property
    def _static_width(self) -> int:
        return max(int(columns.stop) for columns in self.columns.values())

    @property
    def _derives(self) -> bool:
        brought = self.ready is not None and self.ready.order > 0
        return not brought and (self.projection is None or self.projection.derivatives)

    def _checked(self, recording: Recording) -> Recording:
        if (self.ready and not recording.features) or not set(self.sources) <= set(recording.streams):
            raise InputError(
                f"{recording.place} has {_inputs(recording)}, but training is on {self.inputs}. "
                "Give the same columns, or train a model for these."
            )
        return recording


def _inputs(recording: Recording) -> str:
    return "ready-made features" if recording.features else " and ".join(recording.streams) or "no stream"
