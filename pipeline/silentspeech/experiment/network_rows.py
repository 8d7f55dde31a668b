"""The rows that a model with a network takes: the statics, then a small picture of each image stream."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Block
from silentspeech.corpus.recording import Recording
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.synchronise import REACH, Series, resample, synchronise
from silentspeech.neural.inputs import PICTURE, Inputs

_PIXELS = PICTURE[0] * PICTURE[1]


def with_pictures(frontend: Frontend, recording: Recording, placement: Placement, statics: Floats) -> Floats:
    """The rows of a recording whose `statics` are known."""
    if not frontend.views:
        return statics
    from silentspeech.features.extraction import read_values

    crops = frontend.crops(recording, placement, PICTURE)
    # Tracked points have their say in where the clock starts and ends.
    series: dict[str, Series] = {
        name: read_values(frontend, recording, name, placement)
        for name in frontend.streams
        if name not in crops
    }
    series |= {name: (times, _flat(pictures)) for name, (times, pictures) in crops.items()}
    return np.hstack([statics, synchronise(series, frontend.rate)[1][:, -_PIXELS * len(crops) :]])


def vector_columns(frontend: Frontend) -> NDArray[np.bool_]:
    """Which of the statics do not come from images."""
    is_vector = np.ones(frontend.width, bool)
    for name in frontend.views:
        is_vector[frontend.columns[name]] = False
    return is_vector


def network_inputs(frontend: Frontend, rows: Floats, mean: Floats | None = None) -> Inputs:
    """Tracked points and ready-made features are normalised as for the Gaussians: see `Frontend.frames`."""
    pictures = rows[:, frontend.width :].reshape(len(rows), len(frontend.views), *PICTURE).swapaxes(0, 1)
    is_vector = vector_columns(frontend)
    vectors = rows[:, : frontend.width][:, is_vector]
    if frontend.settings.normalise and len(rows):
        vectors = vectors - (vectors.mean(axis=0) if mean is None else mean[: frontend.width][is_vector])
    return Inputs(vectors, np.ascontiguousarray(np.rint(pictures.clip(0, 255)), np.uint8))


class LiveRows:
    """`LiveStatics` whose rows go on with the pictures."""

    def __init__(self, frontend: Frontend, placement: Placement, step: float = 0.0) -> None:
        from silentspeech.features.extraction import cutter_for
        from silentspeech.features.live import OPENING_SECONDS

        self._statics, self._rate = frontend.live(placement, step), frontend.rate
        self._cutters = {
            name: cutter_for(frontend, name, placement, OPENING_SECONDS) for name in frontend.views
        }
        self._times: dict[str, list[float]] = {name: [] for name in frontend.views}
        self._pictures: dict[str, list[Pixels]] = {name: [] for name in frontend.views}
        self._last = dict.fromkeys(frontend.views, -np.inf)

    @property
    def start(self) -> float | None:
        """See `LiveStatics.start`."""
        return self._statics.start

    @property
    def count(self) -> int:
        """See `LiveStatics.count`."""
        return self._statics.count

    def push(self, stream: str, time: float, image: NDArray[Any]) -> Floats:
        """See `LiveStatics.push`."""
        statics = self._statics.push(stream, time, image)
        if (cutter := self._cutters.get(stream)) and time > self._last[stream]:
            self._last[stream], (x, y, width, height) = time, cutter.window
            window = image[None, y : y + height, x : x + width].copy()  # the caller may reuse its buffer
            self._keep(stream, cutter.cut(Block(np.array([time]), window)))
        return self._rows(statics)

    def flush(self) -> Floats:
        """See `LiveStatics.flush`."""
        for name, cutter in self._cutters.items():
            self._keep(name, cutter.flush())
        return self._rows(self._statics.flush())

    def _keep(self, name: str, blocks: Iterable[Block]) -> None:
        from silentspeech.features.crops import resize

        for times, crops in blocks:
            self._times[name].extend(times.tolist())
            self._pictures[name].extend(resize(crops, PICTURE))

    def _rows(self, statics: Floats) -> Floats:
        if self.start is None or not len(statics):
            return np.empty((0, statics.shape[1] + _PIXELS * len(self._cutters)), np.float32)
        clock, columns = self.start + np.arange(self.count - len(statics), self.count) / self._rate, [statics]
        for name, times in self._times.items():
            columns.append(resample(np.array(times), _flat(self._pictures[name]), clock, self._rate))
            spent = max(0, bisect_left(times, clock[-1]) - 2 * REACH)
            del times[:spent], self._pictures[name][:spent]
        return np.hstack(columns)


def _flat(pictures: Pixels | list[Pixels]) -> Floats:
    return np.asarray(pictures, np.float32).reshape(-1, _PIXELS)
