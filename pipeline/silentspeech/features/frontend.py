"""The front end: all that turns a recording into the frames that a model sees.

Image code is imported where it is used, so that ready-made features do not pay for OpenCV.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import features_start, read_ready_features
from silentspeech.errors import InputError, raise_all
from silentspeech.features.dct import SIDE
from silentspeech.features.deltas import WINDOW, add_derivatives
from silentspeech.features.htk_kinds import convert_kind
from silentspeech.features.pose import Placement, Pose
from silentspeech.features.settings import MOTION_VALUES, FeatureSettings, motion_name
from silentspeech.features.sources import ReadyMade, Size, Tracks, View, require_shape
from silentspeech.features.storage import StoredFrontend, load_frontend, save_frontend
from silentspeech.features.streams import Features
from silentspeech.features.synchronise import common_clock
from silentspeech.formats.parameters import kind_code, kind_name
from silentspeech.plugins import find
from silentspeech.runtime.cache import digest
from silentspeech.runtime.each import first_readable
from silentspeech.runtime.workers import SERIAL, Workers

if TYPE_CHECKING:
    from silentspeech.features.extraction import Extractor
    from silentspeech.features.live import LiveFeatures
    from silentspeech.features.motion_stream import MotionStreams
    from silentspeech.features.sessions import SessionPose
    from silentspeech.features.tracker import Location

__all__ = ["Frontend", "Placement", "Pose", "Statics"]

_FACE_COEFFICIENTS = 66
"""Of a followed mouth: two orders of the cosine transform more, which gain a point on held-out clips."""


class Statics(NamedTuple):
    """A recording at the front end's rate, before normalisation and derivatives."""

    start: float
    """The time of frame 0 in the recording, in seconds."""
    values: Floats
    """(T, `Frontend.width`)."""


@dataclass(frozen=True, eq=False)
class Frontend(StoredFrontend):
    """Reads recordings and live frames as `Features`, and makes a model's frames of their coefficients."""

    flows: ClassVar[tuple[str, ...]] = ()
    """The streams whose statics are speeds and not postures, as those of enrolled phrases are."""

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

        from silentspeech.features.crops import resize
        from silentspeech.features.extraction import EIGEN_RECORDINGS, ImageExtractor, plugin_coefficients
        from silentspeech.features.fitting import fit_source
        from silentspeech.features.sessions import draw

        plain = cls(
            settings, {name: fit_source(recordings, name, settings, seed, workers) for name in first.streams}
        )
        views = {}
        for name, view in plain.views.items():
            own = settings.stream(name)
            if view.face and own.basis == "dct" and not own.coefficients:
                finer = own.model_copy(update={"coefficients": _FACE_COEFFICIENTS})
                settings = settings.model_copy(update={name: finer})
            if extractor := settings.stream(name).extractor:
                views[name] = replace(view, plugin=(plugin := find("extractor", extractor)))
                count = plugin_coefficients(plugin, resize(view.reference[None], (SIDE, SIDE))).shape[1]
                settings = settings.model_copy(
                    update={name: settings.stream(name).model_copy(update={"coefficients": count})}
                )
            elif settings.stream(name).basis == "eigen":
                sample = draw(recordings, EIGEN_RECORDINGS, seed)
                placed = list(zip(sample, plain.place(sample, workers).values(), strict=True))
                views[name] = ImageExtractor(name, view, settings).with_eigenimages(placed, seed, workers)
        return replace(plain, settings=settings, sources={**plain.sources, **views})

    @property
    def streams(self) -> tuple[str, ...]:
        """The streams' names; none for a `features` column."""
        return tuple(self.sources)

    @property
    def ready_format(self) -> tuple[str, float]:
        """The parameter kind and frame rate of the ready-made features that it takes."""
        return (self.ready.kind, self.ready.rate) if self.ready else ("USER", self.rate)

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
        """Frames a second. Ready-made features keep their own, until `at_rate` gives them another."""
        return self.ready.clock or self.ready.rate if self.ready else self.settings.rate

    def at_rate(self, rate: float) -> "Frontend":
        """This front end, resampling to `rate` frames a second."""
        if rate == self.rate:
            return self
        if self.ready:
            return replace(self, ready=replace(self.ready, clock=rate))
        return replace(self, settings=self.settings.model_copy(update={"rate": rate}))

    @cached_property
    def columns(self) -> Mapping[str, slice]:
        """Where each stream, or `features`, stands in the statics. A file's own derivatives follow these."""
        if self.ready:
            return {"features": slice(0, self.ready.statics)}
        columns, start = {}, 0
        for name, source in self.sources.items():
            count = len(source.names) if isinstance(source, Tracks) else self.settings.stream(name).count
            columns[name], start = slice(start, start + count), start + count
        for name in self._moving:
            columns[name], start = slice(start, start + MOTION_VALUES), start + MOTION_VALUES
        return columns

    @property
    def width(self) -> int:
        """Values in a row of `statics`."""
        return self.ready.dimensions if self.ready else self._static_width

    @property
    def dimensions(self) -> int:
        """Values in a row of `frames`."""
        return self.frames(np.zeros((1, self.width), np.float32)).size

    @property
    def kind(self) -> str:
        """The HTK parameter kind of `frames`."""
        if self.projection or self.htk_kind:
            return "USER" if self.projection else str(self.htk_kind)
        own = self.ready.kind if self.ready else "USER"
        return (
            kind_name(kind_code(own + "_D_A"[: 2 * self.settings.derivatives]) or 0) if self._derives else own
        )

    @property
    def reach(self) -> int:
        """Rows of statics on each side that a row of `frames` depends on, the mean aside."""
        return 2 * WINDOW * self._derives + (self.projection.reach if self.projection else 0)

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the statics, beside the recording and its placement."""
        fixed = {  # whose reference image, which changes with the training set, plays no part
            name: (view.shape, view.region, view.eigen, view.plugin)
            for name, view in self.views.items()
            if not (self.settings.correct_pose or view.face or self.settings.stream(name).follow)
        }
        settings = self.settings.model_dump(
            include=FeatureSettings.model_fields.keys() - {"normalise", "derivatives"}
        )
        return digest(settings, self.ready, {**self.sources, **fixed})

    @cached_property
    def extractors(self) -> Mapping[str, "Extractor"]:
        """By stream, what turns its frames into features."""
        from silentspeech.features.extraction import extractors_for

        return extractors_for(self.sources, self.settings)

    def place(self, recordings: Sequence[Recording], workers: Workers = SERIAL) -> dict[str, Placement]:
        """By id, the poses of each recording's session, measured on a few of its recordings.

        A stream without a pose, as in a recording without a session, is located by itself while it is read.
        """
        placements: dict[str, Placement] = {recording.id: {} for recording in recordings}
        views = {name: view for name, view in self._fixed.items() if not self.settings.stream(name).follow}
        if views and self.settings.correct_pose:
            from silentspeech.features.sessions import place

            placements |= place(views, list(map(self._checked, recordings)), workers)
        return placements

    def survey(self, recordings: Sequence[Recording], workers: Workers = SERIAL) -> list["SessionPose"]:
        """For a report: each session's shift, rotation and scale, whether or not they are corrected."""
        if not self._fixed:
            return []
        from silentspeech.features.sessions import survey

        return survey(self._fixed, list(map(self._checked, recordings)), workers)

    def locate(self, stream: str, frames: Pixels) -> "Location":
        """The pose of one (H, W) frame, or of a few (n, H, W), against `views[stream].reference`.

        Frames are first scaled to its size, or if the view is of a face, steadied.
        """
        from silentspeech.features.crops import mean_image
        from silentspeech.features.framing import framed

        view = self.views[stream]
        require_shape(frames.shape[-2:], view.shape, "The image", view.face)
        return view.locator.locate(mean_image(framed(frames.reshape(-1, *frames.shape[-2:]), view)))

    def read(self, recording: Recording, placement: Placement, crop_size: Size | None = None) -> Features:
        """A recording's features on one clock, with each ROI's pixels at `crop_size` if that is given.

        Another stream, view, dimension, kind or rate than in training is an error.
        """
        self._checked(recording)
        if self.ready:
            found = read_ready_features(recording)
            self.ready.require(found, f"{recording.place}: {recording.features}")
            times = features_start(recording) + np.arange(len(found.values)) / self.ready.rate
            sensors = {"features": Features(times, self.ready.statics_of(found.values))}
            if not (self.ready.clock and len(found.values)):
                return sensors["features"]
        else:
            sensors = {name: e.read(recording, placement, crop_size) for name, e in self.extractors.items()}
        try:
            clock = common_clock({name: one.times for name, one in sensors.items()}, self.rate)
        except InputError as error:
            raise InputError(f"{recording.place}: {error}") from error
        features, motion = Features.on_clock(list(sensors.values()), clock, self.rate), self._motion_streams()
        return motion.push(features, final=True) if motion else features

    def statics(self, recording: Recording, placement: Placement) -> Statics:
        """The start and the coefficients of `read`."""
        features = self.read(recording, placement)
        return Statics(float(features.times[0]), features.coefficients)

    def frames(self, statics: Floats, mean: Floats | None = None) -> Floats:
        """(T, width) statics, normalised, derived and projected: (T, dimensions).

        `mean`, (width,), stands in for the statics' own. Derivatives that a file brought keep theirs.
        """
        if not len(statics):
            return np.empty((0, self.dimensions), np.float32)
        if self.ready and self.htk_kind:
            converted = convert_kind(statics, self.ready, self.htk_kind)
            return self.projection(converted) if self.projection else converted
        values, static = np.array(statics, np.float32), slice(self._static_width)
        if self.settings.normalise:
            values[:, static] -= (values.mean(axis=0, dtype=np.float64) if mean is None else mean)[
                static
            ].astype(np.float32)
        if self._derives:
            values = add_derivatives(values, self.settings.derivatives)
        if self.projection:
            return self.projection(values if self.projection.derivatives else values[:, static])
        return values

    def crops(
        self, recording: Recording, placement: Placement, size: Size
    ) -> dict[str, tuple[Doubles, Pixels]]:
        """For each image stream, its own times and its regions resized to (n, *size), height first."""
        from silentspeech.features.cutter import join
        from silentspeech.features.extraction import ImageExtractor

        self._checked(recording)
        extractors = (ImageExtractor(name, view, self.settings) for name, view in self.views.items())
        return {one.name: join(list(one.images(recording, placement, size))) for one in extractors}

    def live(
        self, placement: Placement | None = None, step: float = 0.0, crop_size: Size | None = None
    ) -> "LiveFeatures":
        """Features from frames as they come. Without a placement, the first half second is located."""
        if self.ready:
            raise InputError(
                "Live input needs a model trained on streams; this one takes ready-made features."
            )
        from silentspeech.features.live import LiveFeatures

        return LiveFeatures(
            self.extractors, self.rate, self.width, placement or {}, step, crop_size, self._motion_streams
        )

    def save(self, folder: Path) -> None:
        """Write `frontend.json` and `frontend.npz` into `folder`."""
        save_frontend(self, folder)

    @classmethod
    def load(cls, folder: Path) -> "Frontend":
        """Read what `save` wrote."""

        def build(parts: StoredFrontend) -> "Frontend":
            frontend = cls(**vars(parts))
            frontend.frames(np.zeros((1, frontend.width), np.float32))
            return frontend

        return load_frontend(folder, build)

    @property
    def _moving(self) -> dict[str, str]:
        """By motion stream, the image stream whose flow it is."""
        return {motion_name(name): name for name in self.views if self.settings.stream(name).motion}

    def _motion_streams(self) -> "MotionStreams | None":
        if not self._moving:
            return None
        from silentspeech.features.motion_stream import MotionStreams

        return MotionStreams(self._moving, self.rate)

    @property
    def _fixed(self) -> dict[str, View]:
        """The views that keep a pose through a session: not those of a face, which is found in each frame."""
        return {name: view for name, view in self.views.items() if not view.face}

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
