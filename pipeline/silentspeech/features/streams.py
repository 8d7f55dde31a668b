"""What the front end gives: named streams that share their times."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.features.synchronise import resample


@dataclass(frozen=True, eq=False)
class Features:
    """A recording, or a part of one. Every array has a row for each of the `times`."""

    times: Doubles
    """(T,) seconds."""
    coefficients: Floats
    """(T, width) statics, before CMN and derivatives. `Frontend.columns` says whose each column is."""
    crops: Mapping[str, Pixels] = field(default_factory=dict)
    """(T, height, width) by image stream: the ROI's pixels, where a size was asked for."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Features":
        return _combined([self], lambda arrays: arrays[0][rows])

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        """One or more consecutive parts as one."""
        filled = [part for part in parts if len(part)] or parts[:1]
        return filled[0] if len(filled) == 1 else _combined(filled, np.concatenate)

    @staticmethod
    def on_clock(sensors: Sequence["Features"], clock: Doubles, rate: float) -> "Features":
        """The features of each sensor, at its own times, side by side at the ticks of `clock`."""
        crops = {}
        for sensor in sensors:
            for name, pixels in sensor.crops.items():
                levels = resample(
                    sensor.times, pixels.reshape(len(pixels), -1).astype(np.float32), clock, rate
                )
                crops[name] = np.rint(levels.clip(0, 255)).astype(np.uint8).reshape(-1, *pixels.shape[1:])
        coefficients = np.hstack([resample(one.times, one.coefficients, clock, rate) for one in sensors])
        return Features(clock, coefficients, crops)


NO_FEATURES = Features(np.empty(0), np.empty((0, 0), np.float32))


def _combined(parts: Sequence[Features], combine: Callable[[list[NDArray[Any]]], NDArray[Any]]) -> Features:
    return Features(
        combine([part.times for part in parts]),
        combine([part.coefficients for part in parts]),
        {name: combine([part.crops[name] for part in parts]) for name in parts[0].crops},
    )
