"""Features from frames that come one at a time."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Block
from silentspeech.errors import InputError
from silentspeech.features.cutter import OPENING_SECONDS as RECORDING_OPENING_SECONDS
from silentspeech.features.cutter import join, thinned
from silentspeech.features.extraction import Extractor, ImageExtractor
from silentspeech.features.face_tracker import FaceTracker
from silentspeech.features.framing import Steadier, scaled
from silentspeech.features.motion_stream import MotionStreams
from silentspeech.features.pose import UNMOVED, Placement
from silentspeech.features.sources import Size, require_shape
from silentspeech.features.streams import NO_FEATURES, Features
from silentspeech.features.synchronise import MAX_TICKS, REACH, ticks_until
from silentspeech.features.tracker import Tracker

OPENING_SECONDS = 0.5
"""Without a placement, this much is held back at the start and located against the reference."""
MAX_LEAD_SECONDS = 60.0
"""How far one stream may run ahead of another."""


class LiveFeatures:
    """Gives the rows of `Frontend.read`, each as soon as every stream is three frames past it.

    Rows wait until there are `step` seconds of them, since a few at once cost hardly more than one.
    """

    def __init__(
        self,
        extractors: Mapping[str, Extractor],
        rate: float,
        width: int,
        placement: Placement,
        step: float,
        crop_size: Size | None,
        open_motion: Callable[[], MotionStreams | None],
        faces: Mapping[str, FaceTracker] | None = None,
    ) -> None:
        self._width, self._step = width, step
        self._open_motion, self._motion = open_motion, open_motion()
        self._extractors, self._rate, self._crop_size = extractors, rate, crop_size
        self._fewest = max(1, round(step * rate))
        self._none = Features(np.empty(0), np.empty((0, width), np.float32))
        self._cutters = {
            name: extractor.cutter(placement, OPENING_SECONDS)
            for name, extractor in extractors.items()
            if isinstance(extractor, ImageExtractor)
        }
        self._steadiers = {
            name: Steadier(OPENING_SECONDS, (faces or {}).get(name))
            for name, extractor in extractors.items()
            if isinstance(extractor, ImageExtractor) and extractor.source.face
        }
        self._times: dict[str, list[float]] = {name: [] for name in extractors}
        self._extracted = dict.fromkeys(extractors, NO_FEATURES)
        self._fresh: dict[str, list[Block]] = {name: [] for name in extractors}
        """Crops or points whose times are noted, but whose features are not yet extracted."""
        self._first: dict[str, float] = {}
        self._last: dict[str, float] = {}
        self.start: float | None = None
        """The time of row 0, once every stream has begun."""
        self.count = 0
        """Rows given so far."""
        self._ticks = 0
        """Rows made so far; the last of them may wait for their motion."""

    @property
    def placement(self) -> Placement:
        """The poses in use, as far as they are known yet."""
        return {name: cutter.pose for name, cutter in self._cutters.items() if cutter.pose is not None}

    @property
    def is_located(self) -> bool:
        """Whether any stream's pose is measured."""
        return any(isinstance(one, ImageExtractor) and one.is_located for one in self._extractors.values())

    def relocated(self, frames: Collection[tuple[float, str, NDArray[Any]]]) -> "LiveFeatures":
        """A new start for reading again the (time, stream, image) `frames` that were fed to this one.

        Its poses are measured on them as on a recording. A face is not followed twice.
        """
        placement = {}
        for name, extractor in self._extractors.items():
            if isinstance(extractor, ImageExtractor) and extractor.is_located:
                known = self._steadiers.get(name)
                steadier = known and Steadier(inf, known.tracker)
                own = ((time, image) for time, stream, image in frames if stream == name)
                blocks = (block for frame in own for block in self._framed(name, steadier, *frame))
                tracker = Tracker(extractor.source.locator)
                if glimpsed := list(thinned(blocks, RECORDING_OPENING_SECONDS)):
                    tracker.settle(glimpsed)
                placement[name] = tracker.pose or UNMOVED
        faces = {name: steadier.tracker for name, steadier in self._steadiers.items()}
        return LiveFeatures(
            self._extractors,
            self._rate,
            self._width,
            placement,
            self._step,
            self._crop_size,
            self._open_motion,
            faces,
        )

    def push(self, stream: str, time: float, image: NDArray[Any]) -> Floats:
        """As `feed`, for the (n, width) statics alone."""
        return self.feed(stream, time, image).coefficients

    def flush(self) -> Floats:
        """As `drain`, for the (n, width) statics alone."""
        return self.drain().coefficients

    def feed(self, stream: str, time: float, image: NDArray[Any]) -> Features:
        """Take (height, width) grey levels, or coordinates, at `time` seconds; return the new rows.

        A frame that is not later than the stream's last is a repeat, and is passed over.
        """
        if stream not in self._times:
            inputs = " and ".join(self._times)
            raise InputError(f"There is a {stream} stream, but training is on {inputs}. Leave it out.")
        steadier = self._steadiers.get(stream)
        require_shape(
            image.shape, self._extractors[stream].source.shape, f"The {stream} stream", bool(steadier)
        )
        if not isfinite(time) or not (
            image.dtype == np.uint8 if stream in self._cutters else np.isfinite(image).all()
        ):
            raise InputError(
                f"The {stream} stream needs finite times, and 8-bit grey levels or finite points."
            )
        if time > self._last.get(stream, -np.inf):
            self._note(stream, time)
            if stream in self._cutters:
                self._cut(stream, self._framed(stream, steadier, time, image))
            else:
                self._keep(stream, [Block(np.array([time]), image[None].copy())])
        if any(len(times) < 2 * REACH for times in self._times.values()):
            return self._none
        # A fast stream is averaged over the half period on each side of a tick.
        period = 1 / self._rate
        end = min(min(t[-REACH] - period / 8, t[-1] - period) for t in self._times.values())
        return self._given(self._rows(end, self._fewest), final=False)

    def drain(self) -> Features:
        """The rows that were held back. More frames may follow, as after the end of a sentence."""
        for name, steadier in self._steadiers.items():
            self._cut(name, steadier.flush())
        for name, cutter in self._cutters.items():
            self._keep(name, cutter.flush())
        end = min(times[-1] if times else -np.inf for times in self._times.values())
        return self._given(self._rows(end), final=True)

    def _given(self, rows: Features, final: bool) -> Features:
        if self._motion and (len(rows) or final):
            rows = self._motion.push(rows, final)
        self.count += len(rows)
        return rows if len(rows) else self._none

    def _note(self, stream: str, time: float) -> None:
        began = self._first.setdefault(stream, time)
        for other in self._times:
            lead = time - self._last.get(other, began)
            if lead > (MAX_TICKS / self._rate if other == stream else MAX_LEAD_SECONDS):
                raise InputError(
                    f"The {other} stream has had no frame for {lead:.0f} s. "
                    "Check that it runs, and that all times are seconds on one clock."
                )
        self._last[stream] = time
        if len(self._first) == len(self._times):
            self.start = max(self._first.values())

    def _framed(self, name: str, steadier: Steadier | None, time: float, image: Pixels) -> Iterable[Block]:
        if steadier:
            return steadier.steady(time, image)
        return [Block(np.array([time]), scaled(image[None], self._extractors[name].source.shape))]

    def _cut(self, name: str, blocks: Iterable[Block]) -> None:
        cutter = self._cutters[name]
        x, y, width, height = cutter.window
        for times, frames in blocks:
            window = frames[:, y : y + height, x : x + width].copy()  # the caller may reuse its buffer
            self._keep(name, cutter.cut(Block(times, window)))

    def _keep(self, name: str, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self._times[name].extend(block.times.tolist())
            self._fresh[name].append(block)

    def _rows(self, end: float, fewest: int = 1) -> Features:
        if (
            self.start is None
            or end < self.start
            or (count := ticks_until(end, self.start, self._rate)) < self._ticks + fewest
        ):
            return self._none
        clock, self._ticks = self.start + np.arange(self._ticks, count) / self._rate, count
        sensors = []
        for name, fresh in self._fresh.items():
            new = [self._extractors[name].extract(*join(fresh), self._crop_size)] if fresh else []
            if new and (steadier := self._steadiers.get(name)):
                new = [replace(new[0], found={name: steadier.take_found(len(new[0]))})]
            sensors.append(own := Features.join([self._extracted[name], *new]))
            spent = max(0, int(own.times.searchsorted(clock[-1])) - 2 * REACH)
            self._extracted[name] = own[spent:]
            del fresh[:], self._times[name][:spent]
        return Features.on_clock(sensors, clock, self._rate)
