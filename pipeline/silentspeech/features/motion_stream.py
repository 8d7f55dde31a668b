"""Optical flow as further streams of statics, on the common clock."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.features.motion import CELLS, flow_reach, fold, optical_flow
from silentspeech.features.settings import MOTION_VALUES
from silentspeech.features.streams import NO_FEATURES, Features

_UNIT = 1000
"""Values are thousandths of the region's width a second, which spread about as coefficients do."""


class MotionStreams:
    """Appends the flow of some crops to the coefficients, and drops those crops.

    `streams` maps the name of each motion stream, and of its crops, to that of its image stream.
    """

    def __init__(self, streams: Mapping[str, str], rate: float) -> None:
        self._streams, self._rate = streams, rate
        self._held, self._given = NO_FEATURES, 0
        """Rows that later ones depend on, and how many of them were given already."""

    def push(self, rows: Features, final: bool) -> Features:
        """The rows whose flow is known: all if they are `final`, and else all but the last `flow_reach`."""
        held, reach = Features.join([self._held, rows]), flow_reach(self._rate)
        start, stop = self._given, len(held) if final else max(len(held) - reach, self._given)
        spent = max(stop - reach, 0)
        self._held, self._given = held[spent:], stop - spent
        if start == stop:
            return NO_FEATURES
        flows = [self._values(held.crops[name], own)[start:stop] for name, own in self._streams.items()]
        ready = held[start:stop]
        crops = {name: pixels for name, pixels in ready.crops.items() if name not in self._streams}
        return replace(ready, coefficients=np.hstack([ready.coefficients, *flows]), crops=crops)

    def _values(self, crops: Pixels, stream: str) -> Floats:
        """(T, `MOTION_VALUES`): the flow in 4×3 cells, of half a face or of a whole tongue."""
        flow = optical_flow(crops, self._rate)
        flow = fold(flow) if stream == "lips" else flow
        cells = flow.reshape(len(flow), 4, CELLS[0] // 4, 3, -1, 2).mean(axis=(2, 4))
        return np.asarray(_UNIT * cells.reshape(-1, MOTION_VALUES), np.float32)
