"""Statics from frames that come one at a time."""

from bisect import bisect_left
from collections.abc import Iterable
from math import isfinite, prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.corpus.frames import Block
from silentspeech.errors import InputError
from silentspeech.features.extraction import crop_values, cutter_for, pictures_last
from silentspeech.features.pose import Placement
from silentspeech.features.sources import Size, require_shape
from silentspeech.features.synchronise import MAX_TICKS, REACH, resample, ticks_until

if TYPE_CHECKING:
    from silentspeech.features.frontend import Frontend

OPENING_SECONDS = 0.5
"""Without a placement, this much is held back at the start and located against the reference."""
MAX_LEAD_SECONDS = 60.0
"""How far one stream may run ahead of another."""


class LiveStatics:
    """Gives the rows of `Frontend.statics`, each as soon as every stream is three frames past it.

    Rows wait until there are `step` seconds of them, since a few at once cost hardly more than one.
    """

    def __init__(
        self,
        frontend: "Frontend",
        placement: Placement,
        step: float = 0.0,
        picture: Size | None = None,
    ) -> None:
        self._frontend, self._fewest = frontend, max(1, round(step * frontend.rate))
        self._picture, self._width = picture, frontend.width + prod(picture or [0]) * len(frontend.views)
        self._cutters = {
            name: cutter_for(frontend, name, placement, OPENING_SECONDS) for name in frontend.views
        }
        self._times: dict[str, list[float]] = {name: [] for name in frontend.streams}
        self._values: dict[str, list[Floats]] = {name: [] for name in frontend.streams}
        self._fresh: dict[str, list[NDArray[Any]]] = {name: [] for name in frontend.streams}
        """Blocks of crops or points whose times are noted, but which are not yet among the values."""
        self._first: dict[str, float] = {}
        self._last: dict[str, float] = {}
        self.start: float | None = None
        """The time of row 0, once every stream has begun."""
        self.count = 0
        """Rows given so far."""

    @property
    def placement(self) -> Placement:
        """The poses in use, as far as they are known yet."""
        return {name: cutter.pose for name, cutter in self._cutters.items() if cutter.pose is not None}

    def push(self, stream: str, time: float, image: NDArray[Any]) -> Floats:
        """Take (height, width) grey levels, or coordinates, at `time` seconds; return the (n, d) new rows.

        A frame that is not later than the stream's last is a repeat, and is passed over.
        """
        if stream not in self._times:
            raise InputError(
                f"There is a {stream} stream, but training is on {self._frontend.inputs}. Leave it out."
            )
        require_shape(image.shape, self._frontend.sources[stream].shape, f"The {stream} stream")
        if not isfinite(time) or not (
            image.dtype == np.uint8 if stream in self._cutters else np.isfinite(image).all()
        ):
            raise InputError(
                f"The {stream} stream needs finite times, and 8-bit grey levels or finite points."
            )
        if time > self._last.get(stream, -np.inf):
            self._note(stream, time)
            if cutter := self._cutters.get(stream):
                x, y, width, height = cutter.window
                window = image[None, y : y + height, x : x + width].copy()  # the caller may reuse its buffer
                self._keep(stream, cutter.cut(Block(np.array([time]), window)))
            else:
                self._keep(stream, [Block(np.array([time]), image[None].copy())])
        if any(len(times) < 2 * REACH for times in self._times.values()):
            return self._rows(-np.inf)
        # A fast stream is averaged over the half period on each side of a tick.
        period = 1 / self._frontend.rate
        end = min(min(t[-REACH] - period / 8, t[-1] - period) for t in self._times.values())
        return self._rows(end, self._fewest)

    def flush(self) -> Floats:
        """The rows that were held back. More frames may follow, as after the end of a sentence."""
        for name, cutter in self._cutters.items():
            self._keep(name, cutter.flush())
        return self._rows(min(times[-1] if times else -np.inf for times in self._times.values()))

    def _note(self, stream: str, time: float) -> None:
        began = self._first.setdefault(stream, time)
        for other in self._times:
            lead = time - self._last.get(other, began)
            if lead > (MAX_TICKS / self._frontend.rate if other == stream else MAX_LEAD_SECONDS):
                raise InputError(
                    f"The {other} stream has had no frame for {lead:.0f} s. "
                    "Check that it runs, and that all times are seconds on one clock."
                )
        self._last[stream] = time
        if len(self._first) == len(self._times):
            self.start = max(self._first.values())

    def _keep(self, name: str, blocks: Iterable[Block]) -> None:
        for times, frames in blocks:
            self._times[name].extend(times.tolist())
            self._fresh[name].append(frames)

    def _reduce(self, name: str) -> None:
        if self._fresh[name]:
            frames, self._fresh[name] = np.concatenate(self._fresh[name]), []
            if name in self._cutters:
                frames = crop_values(self._frontend, name, frames, self._picture)
            self._values[name].extend(frames)

    def _rows(self, end: float, fewest: int = 1) -> Floats:
        rate = self._frontend.rate
        if (
            self.start is None
            or end < self.start
            or (count := ticks_until(end, self.start, rate)) < self.count + fewest
        ):
            return np.empty((0, self._width), np.float32)
        clock, self.count = self.start + np.arange(self.count, count) / rate, count
        columns = []
        for name, times in self._times.items():
            self._reduce(name)
            columns.append(resample(np.array(times), np.array(self._values[name], np.float32), clock, rate))
            spent = max(0, bisect_left(times, clock[-1]) - 2 * REACH)
            del times[:spent], self._values[name][:spent]
        return pictures_last(self._frontend, np.hstack(columns), self._picture)
