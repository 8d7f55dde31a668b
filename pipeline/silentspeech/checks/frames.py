"""Faults in the frames of one stream: dropped, frozen, blank and garbled ones."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.checks.problem import Problem
from silentspeech.checks.stretches import stretches
from silentspeech.corpus.frames import LONG_GAP, Block, typical_rate

FROZEN_SECONDS = 0.2

_DROPPED = 1.75
"""An interval of this many periods has lost a frame; recorders jitter by less."""
_FROZEN_FRAMES = 5
_STILL = 0.02
"""Of a stream's larger changes. Sensor noise alone keeps a live picture above it."""
_FLAT, _FADED = 1.0, 0.25
"""A frame is blank below this deviation in grey levels, or below this share of the usual one."""
_JUMP, _SUDDEN = 0.7, 6.0
"""A cut changes the picture by this share of its contrast, and this many times more than usual."""
_SAMPLED_SIDE, _POOLED = 48, 4


class Trace(NamedTuple):
    """A few numbers for each frame, so that a long stream takes little memory."""

    times: Doubles
    contrast: Floats
    """The standard deviation of the grey levels."""
    change: Floats
    """The mean absolute difference from the frame before; 0 for the first."""
    coarse_change: Floats
    """The same for a blurred picture, in which speckle does not count."""


def trace(blocks: Iterable[Block]) -> Trace:
    """Follow images on a sparse grid of their pixels, or points."""
    parts, last = [], None
    for times, frames in blocks:
        if frames.ndim == 3:
            down, across = (max(1, side // _SAMPLED_SIDE) for side in frames.shape[1:])
            frames = frames[:, ::down, ::across]
        values = frames.astype(np.float32).reshape(len(frames), -1, frames.shape[-1])
        steps = np.diff(values, axis=0, prepend=values[:1] if last is None else last)
        last = values[-1:]
        coarse = _pooling(steps.shape[1]) @ steps @ _pooling(steps.shape[2]).T
        parts.append((times, values.std(axis=(1, 2)), *(abs(s).mean(axis=(1, 2)) for s in (steps, coarse))))
    return Trace(*map(np.concatenate, zip(*parts, strict=True)))


def _pooling(size: int) -> Floats:
    members = np.arange(size) // _POOLED == np.arange(-(-size // _POOLED))[:, None]
    return np.asarray(members / members.sum(axis=1, keepdims=True), np.float32)


def timing_problems(times: Doubles, place: str) -> Iterator[Problem]:
    """Frames that are missing between the first and the last."""
    if len(times) < 2:
        yield Problem("error", f"{place} has a single frame. Export or record it again.")
        return
    steps = np.diff(times)
    periods = steps * typical_rate(times)
    if not (gaps := periods > _DROPPED).any():
        return
    lost, longest = int((np.round(periods[gaps]) - 1).sum()), int(steps.argmax())
    cost = (
        "Record it again if that falls in the speech."
        if steps[longest] >= LONG_GAP
        else "Such short gaps are bridged; if they are common, lighten the recorder's load."
    )
    yield Problem(
        "error" if lost > len(times) else "warning",
        f"{place} has dropped {lost} of {lost + len(times)} frames; the longest gap is "
        f"{steps[longest]:.2f} s, from {times[longest] - times[0]:.2f} s on. {cost}",
        "dropped",
    )


def content_problems(found: Trace, images: bool, place: str) -> Iterator[Problem]:
    """Blank and frozen stretches, and sudden changes of the whole picture."""
    times = found.times - found.times[0]
    usual = float(np.quantile(found.contrast, 0.75))
    blank = (found.contrast < max(_FLAT, _FADED * usual)) & images
    if blank.any():
        yield _stretch_problem(stretches(blank), times, place, "blank", "the light or the probe's contact")

    repeated = (found.change <= _STILL * np.quantile(found.change, 0.9)) & ~blank
    frozen = [
        (start, stop + 1)
        for start, stop in stretches(repeated[1:])
        if stop - start + 1 >= _FROZEN_FRAMES and times[stop] - times[start] >= FROZEN_SECONDS - 1e-6
    ]
    if frozen:
        yield _stretch_problem(frozen, times, place, "frozen", "the recorder")

    if images and not blank.any() and not frozen:
        cuts = found.coarse_change > max(_JUMP * usual, _SUDDEN * float(np.median(found.coarse_change)))
        if cuts.any():
            yield Problem(
                "warning",
                f"{place} changes abruptly at {times[cuts.argmax()]:.2f} s, as with a garbled frame. "
                "Look at it with 'ssi inspect --sheet', and record it again if that falls in the speech.",
                "abrupt",
            )


def _stretch_problem(
    spans: Sequence[tuple[int, int]], times: Doubles, place: str, kind: str, suspect: str
) -> Problem:
    count = sum(stop - start for start, stop in spans)
    start, stop = max(spans, key=lambda span: span[1] - span[0])
    useless = 2 * count > len(times)
    return Problem(
        "error" if useless else "warning",
        f"{place} is {kind} in {count} of {len(times)} frames, {'longest ' * (len(spans) > 1)}from "
        f"{times[start]:.2f} to {times[stop - 1]:.2f} s. Check {suspect}, and record it again"
        f"{'' if useless else ' if that falls in the speech'}.",
        kind,
    )
