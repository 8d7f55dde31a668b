"""What the front end gives: named streams that share their times."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO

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
    found: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """(T,) by stream whose ROI is tracked in every frame: whether the tracker saw it."""

    @property
    def in_view(self) -> NDArray[np.bool_]:
        """(T,): False where a tracked mouth is hidden or out of the frame. Such a row is no speech."""
        return np.asarray(np.all([np.ones(len(self), np.bool_), *self.found.values()], axis=0))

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
        crops, found = {}, {}
        for sensor in sensors:
            for name, seen in sensor.found.items():
                found[name] = np.interp(clock, sensor.times, seen) >= 0.5
            for name, pixels in sensor.crops.items():
                levels = resample(
                    sensor.times, pixels.reshape(len(pixels), -1).astype(np.float32), clock, rate
                )
                crops[name] = np.rint(levels.clip(0, 255)).astype(np.uint8).reshape(-1, *pixels.shape[1:])
        coefficients = np.hstack([resample(one.times, one.coefficients, clock, rate) for one in sensors])
        return Features(clock, coefficients, crops, found)

    def save(self, file: BinaryIO) -> None:
        """Write the arrays one after another, which is read faster than an archive."""
        named = {kind: getattr(self, kind) for kind in _NAMED}
        file.write(json.dumps({kind: list(arrays) for kind, arrays in named.items()}).encode() + b"\n")
        np.save(file, self.times)
        for array in chain([self.coefficients], *(arrays.values() for arrays in named.values())):
            np.save(file, array)

    @staticmethod
    def load(file: BinaryIO) -> "Features":
        """Read what `save` wrote."""
        names, times, coefficients = json.loads(file.readline()), np.load(file), np.load(file)
        named = {kind: {name: np.load(file) for name in own} for kind, own in names.items()}
        return Features(times, coefficients, **named)


_NAMED = ("crops", "found")
"""The fields of `Features` that hold an array for each stream."""
NO_FEATURES = Features(np.empty(0), np.empty((0, 0), np.float32))


def _combined(parts: Sequence[Features], combine: Callable[[list[NDArray[Any]]], NDArray[Any]]) -> Features:
    named = {
        kind: {
            name: combine([getattr(part, kind)[name] for part in parts]) for name in getattr(parts[0], kind)
        }
        for kind in _NAMED
    }
    times, coefficients = (
        combine([part.times for part in parts]),
        combine([part.coefficients for part in parts]),
    )
    return Features(times, coefficients, **named)
