"""What the network sees of a recording.

It takes a step about 30 times a second, each the mean of a few frames, with the changes from the step
before and to the step after. Every crop loses the plane that best fits it, which is most of what light
from one side adds to the lips' log levels. It is standardised by itself, so nothing waits for the end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Pixels
from silentspeech.kernels import kernel

CROP_SIZE = (30, 40)
"""(height, width) of an ROI as it is handed over: finer than `INPUT_SIZE`, so that it can be moved."""
INPUT_SIZE = (24, 32)
"""(height, width) of an encoder's input."""
CHANNELS = 3

PIXELS = (np.indices(INPUT_SIZE).reshape(2, -1).T - (np.array(INPUT_SIZE) - 1) / 2).T[::-1] / INPUT_SIZE[1]
"""(2, pixels): x and y of the input's pixels, from its centre, in widths."""

_SLOPES = np.array(PIXELS / np.linalg.norm(PIXELS, axis=1, keepdims=True), np.float32, order="C")
_STEPS_A_SECOND = 30
_CHANGE_GAIN = 3.0
"""Brings the changes near the size of the values."""


class NetworkInput(NamedTuple):
    """A recording at the front end's rate."""

    vectors: Floats
    """(frames, values) tracked points or ready-made features; there may be no values."""
    crops: Pixels
    """(streams, frames, *CROP_SIZE); there may be no streams."""


class Steps(NamedTuple):
    """The input of the layers."""

    vectors: Floats
    """(steps, values, CHANNELS)"""
    crops: Floats
    """(steps, streams, *INPUT_SIZE, CHANNELS)"""


class Augmentation(NamedTuple):
    """How a crop is warped and shaded on its way to the encoder."""

    matrix: Doubles
    """(2, 3): from (x, y, 1) in the input to the crop, both measured from their centres in widths."""
    shading: Doubles
    """(pixels,) the gain of each pixel of the input."""


UNAUGMENTED = Augmentation(np.eye(2, 3), np.ones(PIXELS.shape[1]))


@dataclass(frozen=True, eq=False)
class InputSpec:
    """The inputs that a network takes."""

    rate: float
    """Frames a second in training. Adapted to another tempo, a model feeds it as many for each phone."""
    streams: int
    centre: Floats
    """(values,) the mean of the training vectors."""
    spread: Floats
    """(values,) their standard deviation."""
    look_ahead: float
    """Seconds past a frame on which its scores may depend."""
    detrend: bool = True
    """Whether each crop loses the plane that best fits it."""

    @property
    def stride(self) -> int:
        """Frames in a step."""
        return max(1, round(self.rate / _STEPS_A_SECOND))

    def steps(
        self,
        inputs: NetworkInput,
        positions: Doubles,
        augmentations: tuple[Augmentation, ...] = (),
        perturb: Callable[[Floats], Floats] = np.asarray,
    ) -> Steps:
        """The steps whose frames lie at `positions`, but the first and last, which only give changes.

        `positions` are in frames, `stride` for each step. Beyond the ends, the end frames repeat.
        In training, `perturb` changes the standardised (steps, values) vectors.
        """
        positions = positions.clip(0, len(inputs.vectors) - 1).reshape(-1, self.stride)
        before = positions.astype(np.int32)
        frames = np.hstack([before, np.minimum(before + 1, len(inputs.vectors) - 1)])
        shares = (np.hstack([1 - positions + before, positions - before]) / self.stride).astype(np.float32)
        vectors = (np.einsum("sf,sfv->sv", shares, inputs.vectors[frames]) - self.centre) / self.spread
        crops = np.empty((self.streams, len(frames), PIXELS.shape[1]), np.float32)
        for stream, augmentation in enumerate(augmentations or (UNAUGMENTED,) * self.streams):
            flat = inputs.crops[stream].reshape(len(inputs.vectors), -1)
            _sample_crops(flat, frames, shares, *_taps(augmentation), crops[stream])
            if self.detrend:
                _detrend(crops[stream], _SLOPES)
            _standardise(crops[stream])
        seen = _with_changes(crops.swapaxes(0, 1).reshape(len(frames), -1))
        return Steps(
            _with_changes(perturb(vectors)), seen.reshape(len(seen), self.streams, *INPUT_SIZE, CHANNELS)
        )


def _taps(augmentation: Augmentation) -> tuple[Ints, Floats]:
    """For each pixel of the input, the four pixels around it and their weights."""
    height, width = CROP_SIZE
    x, y = PIXELS
    size = np.array([[width], [height]])
    at = (width * augmentation.matrix @ [x, y, np.ones_like(x)] + (size - 1) / 2).clip(0, size - 1)
    left, top = corner = np.minimum(at.astype(np.int32), size - 2)
    right, down = at - corner
    weights = np.array([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down])
    pixels = (top * width + left)[:, None] + [0, 1, width, width + 1]
    return pixels.astype(np.int32), np.ascontiguousarray((weights * augmentation.shading).T, np.float32)


@kernel(fastmath=True)
def _sample_crops(
    crops: Pixels, frames: Ints, shares: Floats, pixels: Ints, weights: Floats, out: Floats
) -> None:
    mixed = np.empty(crops.shape[1], np.float32)
    for step in range(len(frames)):
        mixed[:] = 0
        for place in range(frames.shape[1]):
            crop, share = crops[frames[step, place]], shares[step, place]
            for pixel in range(len(mixed)):
                mixed[pixel] += share * np.float32(crop[pixel])
        seen = out[step]
        for point in range(len(seen)):
            level = np.float32(0)
            for tap in range(4):
                level += weights[point, tap] * mixed[np.uint32(pixels[point, tap])]
            seen[point] = level


@kernel(fastmath=True)
def _detrend(crops: Floats, slopes: Floats) -> None:
    """Take from each of the (steps, pixels) crops its slopes to the right and down."""
    for step in range(len(crops)):
        crop, right, down = crops[step], np.float32(0), np.float32(0)
        for pixel in range(len(crop)):
            right += crop[pixel] * slopes[0, pixel]
            down += crop[pixel] * slopes[1, pixel]
        for pixel in range(len(crop)):
            crop[pixel] -= right * slopes[0, pixel] + down * slopes[1, pixel]


@kernel(fastmath=True)
def _standardise(crops: Floats) -> None:
    """Give each of the (steps, pixels) crops a mean of 0 and a spread near 1."""
    for step in range(len(crops)):
        crop, mean, square = crops[step], np.float32(0), np.float32(0)
        for pixel in range(len(crop)):
            mean += crop[pixel] / np.float32(len(crop))
        for pixel in range(len(crop)):
            crop[pixel] -= mean
            square += crop[pixel] * crop[pixel]
        # One level is added, so that a blank frame's noise stays small.
        scale = np.float32(1 / (np.sqrt(square / len(crop)) + 1))
        for pixel in range(len(crop)):
            crop[pixel] *= scale


@kernel()
def _with_changes(values: Floats) -> Floats:
    out = np.empty((len(values) - 2, values.shape[1], CHANNELS), np.float32)
    for step in range(len(out)):
        for place in range(values.shape[1]):
            now = out[step, place, 0] = values[step + 1, place]
            out[step, place, 1] = np.float32(_CHANGE_GAIN) * (now - values[step, place])
            out[step, place, 2] = np.float32(_CHANGE_GAIN) * (values[step + 2, place] - now)
    return out
