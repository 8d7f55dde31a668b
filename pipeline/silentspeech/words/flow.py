"""The lips as optical flow: a front end for enrolled phrases, whose statics light does not change."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.features.crops import resize
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.live import LiveFeatures
from silentspeech.features.motion import CELLS, FLOW_SIZE, flow_reach, fold, optical_flow
from silentspeech.features.region import CROP_WIDTH
from silentspeech.features.sessions import draw
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import Size, View
from silentspeech.features.streams import NO_FEATURES, Features
from silentspeech.runtime.each import first_readable
from silentspeech.runtime.workers import Workers

STREAM = "lips"
WIDTH = 2 * CELLS[0] * CELLS[1]
RATE = 25.0
"""Frames a second. Flow is smoothed over 80 ms, so a faster clock would only cost time."""

_SPREAD = 0.275
"""Of the window on the middle of the crop, in its widths: cheeks and background count less than lips."""
_ASYMMETRY = 0.4
"""The weight of what the two halves do differently: from the front it is noise, in profile speech."""
_WATCHED = 8


def lip_flow(crops: Pixels, rate: float) -> Floats:
    """(T, h, w) crops of a mouth -> (T, `WIDTH`) speeds: what its halves share, and then what they do not."""
    down, right = ((np.arange(cells, dtype=np.float32) - (cells - 1) / 2) / CELLS[1] for cells in CELLS)
    window = np.exp(-0.5 * (np.square(down)[:, None] + np.square(right)) / _SPREAD**2)
    flow = optical_flow(crops, rate) * window[..., None]
    shared = fold(flow)
    own = _ASYMMETRY * (flow[:, :, : shared.shape[2]] - shared)
    return np.asarray(np.stack([shared, own], axis=1).reshape(len(flow), WIDTH), np.float32)


def films_lips(rows: Sequence[Recording]) -> bool:
    """Whether the recordings hold pictures of the lips, as opposed to tracked points or none."""
    if rows[0].features or not all(STREAM in row.streams for row in rows):
        return False
    return first_readable(lambda row: recording_stream(row, STREAM), rows)[1].kind != "points"


def fit_flow(
    rows: Sequence[Recording], settings: FeatureSettings, seed: int, workers: Workers
) -> "FlowFrontend":
    """As `Frontend.fit`. Without a face, a region or a point, frames that show just a mouth stay whole."""
    # The coefficients only hold the place of the flow, which evens the light itself.
    lips = settings.lips.model_copy(update={"basis": "dct", "coefficients": WIDTH, "motion": False})
    settings = settings.model_copy(
        update={"lips": lips, "rate": min(settings.rate, RATE), "even_light": False}
    )
    frontend = Frontend.fit(rows, settings, seed, workers)
    view = frontend.views[STREAM]
    if view.face or lips.region or lips.point:
        return FlowFrontend.of(frontend)
    whole = replace(view, region=(0, 0, view.shape[1], view.shape[0]))
    unposed = settings.model_copy(
        update={"correct_pose": False, "lips": lips.model_copy(update={"follow": False})}
    )
    if view.shape[1] > CROP_WIDTH:
        reader = replace(frontend, settings=unposed, sources={STREAM: whole})
        if _is_on_mouth(
            view, (reader.crops(row, {}, FLOW_SIZE)[STREAM][1] for row in draw(rows, _WATCHED, seed))
        ):
            return FlowFrontend.of(frontend)
    # A pose measured on so little face, in changing light, is often wrong, and flow hardly needs one.
    alone = len(frontend.views) == 1
    sources = {**frontend.sources, STREAM: whole}
    return FlowFrontend.of(replace(frontend, settings=unposed if alone else settings, sources=sources))


def _is_on_mouth(view: View, takes: Iterable[Pixels]) -> bool:
    """Whether the flow in whole frames centres on the region. A shaking picture draws that to an edge."""
    energies = (np.square(optical_flow(frames, RATE)).mean(axis=(0, 3)) for frames in takes)
    energy = np.median([one / (one.sum() + 1e-20) for one in energies], axis=0)[1:-1, 1:-1]
    strong = np.argwhere(energy >= energy.max() / 2)
    y, x = (strong.mean(axis=0) + 1.5) / CELLS * view.shape
    left, top, width, height = view.region
    return bool(abs(x - left - width / 2) < width / 4 and abs(y - top - height / 2) < height / 2)


@dataclass(frozen=True, eq=False)
class FlowFrontend(Frontend):
    """Finds and cuts the mouth as any front end does, and gives `lip_flow` as the statics of the lips."""

    flows = (STREAM,)

    @classmethod
    def of(cls, frontend: Frontend) -> "FlowFrontend":
        """From one that was fitted by `fit_flow`."""
        if STREAM not in frontend.views or frontend.settings.lips.count != WIDTH:
            raise ValueError("the front end gives no flow")
        return cls(**{part.name: getattr(frontend, part.name) for part in fields(frontend)})

    @cached_property
    def key(self) -> str:
        return f"{super().key}-flow"

    def read(self, recording: Recording, placement: Placement, crop_size: Size | None = None) -> Features:
        rows = super().read(recording, placement, FLOW_SIZE)
        return self.with_flow(rows, self.flow(rows), crop_size)

    def live(
        self, placement: Placement | None = None, step: float = 0.0, crop_size: Size | None = None
    ) -> LiveFeatures:
        return _LiveFlow(super().live(placement, step, FLOW_SIZE), self, crop_size)

    def flow(self, rows: Features) -> Floats:
        """(T, `WIDTH`) for rows with crops. A mouth that leaves the frame or returns to it does not speak."""
        reach = flow_reach(self.rate)
        hidden = np.convolve(~rows.in_view, np.ones(2 * reach + 1))[reach:-reach] > 0
        return np.where(hidden[:, None], np.float32(0), lip_flow(rows.crops[STREAM], self.rate))

    def with_flow(self, rows: Features, flow: Floats, crop_size: Size | None) -> Features:
        """The rows with `flow` in the columns of the lips."""
        statics = rows.coefficients.copy()
        statics[:, self.columns[STREAM]] = flow
        crops = {name: resize(own, crop_size) for name, own in rows.crops.items()} if crop_size else {}
        return replace(rows, coefficients=statics, crops=crops)


class _LiveFlow(LiveFeatures):
    """Takes over from a new `LiveFeatures`. Flow looks 80 ms ahead; each row has that of 80 ms before."""

    def __init__(self, live: LiveFeatures, frontend: FlowFrontend, crop_size: Size | None) -> None:
        vars(self).update(vars(live))
        self._frontend, self._wanted_size = frontend, crop_size
        self._lag = flow_reach(frontend.rate) - 1
        self._earlier = NO_FEATURES

    def feed(self, stream: str, time: float, image: NDArray[Any]) -> Features:
        return self._flowing(super().feed(stream, time, image))

    def drain(self) -> Features:
        return self._flowing(super().drain())

    def relocated(self, frames: Collection[tuple[float, str, NDArray[Any]]]) -> LiveFeatures:
        return _LiveFlow(super().relocated(frames), self._frontend, self._wanted_size)

    def _flowing(self, rows: Features) -> Features:
        if not len(rows):
            return rows
        recent = Features.join([self._earlier, rows])
        self._earlier = recent[-2 * self._lag - 1 :]
        flow = np.pad(self._frontend.flow(recent), ((self._lag, 0), (0, 0)))[: len(recent)]
        return self._frontend.with_flow(rows, flow[-len(rows) :], self._wanted_size)
