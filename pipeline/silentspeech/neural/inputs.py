"""What the network sees of a recording.

It takes a step about 30 times a second, each the mean of a few frames, with the changes from the step
before and to the step after. Every picture is standardised by itself, so nothing waits for the end.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Pixels
from silentspeech.kernels import kernel

PICTURE = (30, 40)
"""(height, width) of a region as it is handed over: finer than `RETINA`, so that it can be moved."""
RETINA = (24, 32)
"""(height, width) of what the convolutions see."""
CHANNELS = 3

_STEPS_A_SECOND = 30
_CHANGE_GAIN = 3.0
"""Brings the changes near the size of the values."""


class Inputs(NamedTuple):
    """A recording at the front end's rate."""

    vectors: Floats
    """(frames, values) tracked points or ready-made features; there may be no values."""
    pictures: Pixels
    """(streams, frames, *PICTURE); there may be no streams."""


class Steps(NamedTuple):
    """The input of the layers."""

    vectors: Floats
    """(steps, values, CHANNELS)"""
    pictures: Floats
    """(steps, streams, *RETINA, CHANNELS)"""


class Look(NamedTuple):
    """How a picture falls on the retina."""

    matrix: Doubles
    """(2, 3): from (x, y, 1) on the retina to the picture, both measured from their centres in widths."""
    shading: Doubles
    """(2,): the change in gain over a width, to the right and down."""


STRAIGHT = Look(np.eye(2, 3), np.zeros(2))


@dataclass(frozen=True, eq=False)
class Layout:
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

    @property
    def stride(self) -> int:
        """Frames in a step."""
        return max(1, round(self.rate / _STEPS_A_SECOND))

    def steps(self, inputs: Inputs, positions: Doubles, looks: tuple[Look, ...] = ()) -> Steps:
        """The steps whose frames lie at `positions`, but the first and last, which only give changes.

        `positions` are in frames, `stride` for each step. Beyond the ends, the end frames repeat.
        """
        positions = positions.clip(0, len(inputs.vectors) - 1).reshape(-1, self.stride)
        before = positions.astype(np.int32)
        frames = np.hstack([before, np.minimum(before + 1, len(inputs.vectors) - 1)])
        shares = (np.hstack([1 - positions + before, positions - before]) / self.stride).astype(np.float32)
        vectors = (np.einsum("sf,sfv->sv", shares, inputs.vectors[frames]) - self.centre) / self.spread
        pictures = np.empty((len(frames), self.streams, RETINA[0] * RETINA[1]), np.float32)
        for stream, look in enumerate(looks or (STRAIGHT,) * self.streams):
            flat = inputs.pictures[stream].reshape(len(inputs.vectors), -1)
            _see(flat, frames, shares, *_taps(look), pictures, stream)
        seen = _with_changes(pictures.reshape(len(frames), -1))
        return Steps(_with_changes(vectors), seen.reshape(len(seen), self.streams, *RETINA, CHANNELS))


def _taps(look: Look) -> tuple[Ints, Floats]:
    """For each point of the retina, the four pixels around it and their weights."""
    height, width = PICTURE
    y, x = (np.indices(RETINA).reshape(2, -1) - (np.array(RETINA)[:, None] - 1) / 2) / RETINA[1]
    size = np.array([[width], [height]])
    at = (width * look.matrix @ [x, y, np.ones_like(x)] + (size - 1) / 2).clip(0, size - 1)
    left, top = corner = np.minimum(at.astype(np.int32), size - 2)
    right, down = at - corner
    weights = np.array([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down])
    pixels = (top * width + left)[:, None] + [0, 1, width, width + 1]
    return pixels.astype(np.int32), np.ascontiguousarray(
        (weights * (1 + look.shading @ [x, y])).T, np.float32
    )


@kernel(fastmath=True)
def _see(
    pictures: Pixels, frames: Ints, shares: Floats, pixels: Ints, weights: Floats, out: Floats, stream: int
) -> None:
    mixed = np.empty(pictures.shape[1], np.float32)
    for step in range(len(frames)):
        mixed[:] = 0
        for place in range(frames.shape[1]):
            picture, share = pictures[frames[step, place]], shares[step, place]
            for pixel in range(len(mixed)):
                mixed[pixel] += share * np.float32(picture[pixel])
        seen = out[step, stream]
        for point in range(len(seen)):
            level = np.float32(0)
            for tap in range(4):
                level += weights[point, tap] * mixed[np.uint32(pixels[point, tap])]
            seen[point] = level
        seen -= seen.mean()
        # One grey level is added, so that a blank frame's noise stays small.
        seen *= np.float32(1 / (np.sqrt((seen * seen).mean()) + 1))


@kernel()
def _with_changes(values: Floats) -> Floats:
    out = np.empty((len(values) - 2, values.shape[1], CHANNELS), np.float32)
    for step in range(len(out)):
        for place in range(values.shape[1]):
            now = out[step, place, 0] = values[step + 1, place]
            out[step, place, 1] = np.float32(_CHANGE_GAIN) * (now - values[step, place])
            out[step, place, 2] = np.float32(_CHANGE_GAIN) * (values[step + 2, place] - now)
    return out
