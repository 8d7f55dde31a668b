"""Putting streams on one clock. A tick reads only the frames around it, so live input equals a file."""

from collections.abc import Mapping

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.errors import InputError

MAX_TICKS = 1_000_000
"""Of a recording once resampled: over four hours at 60 a second."""
REACH = 3
"""Frames on each side of a tick through which the interpolating polynomial passes."""

_SLACK = 0.05
"""Containers round timestamps. A frame this close to a tick, in periods, counts as on it."""
_UNEVEN = 1.7
"""Where one interval is this many times another, a polynomial would swing: a straight line is used."""
_FASTER = 1.6
"""A stream this many times faster than the clock is averaged, so that its noise does not alias."""

Series = tuple[Doubles, Floats]
"""(n,) rising times in seconds, and the (n, k) values at them."""


def common_clock(times: Mapping[str, Doubles], rate: float) -> Doubles:
    """The ticks, 1 / `rate` apart, while all streams run."""
    start = max(float(own[0]) for own in times.values())
    count = ticks_until(min(float(own[-1]) for own in times.values()), start, rate)
    if not 0 < count <= MAX_TICKS:
        spans = " and ".join(f"{name} from {t[0]:.3f} to {t[-1]:.3f} s" for name, t in times.items())
        fault = f"That is over the limit of {MAX_TICKS:,} frames" if count > 0 else "They do not overlap"
        raise InputError(f"the streams run {spans}. {fault}. Check that times are seconds on one clock.")
    return np.asarray(start + np.arange(count) / rate)


def synchronise(streams: Mapping[str, Series], rate: float) -> tuple[float, Floats]:
    """The time of the first frame, and all streams side by side, (T, sum of k), on their common clock."""
    clock = common_clock({name: times for name, (times, _) in streams.items()}, rate)
    return float(clock[0]), np.hstack([resample(*series, clock, rate) for series in streams.values()])


def ticks_until(end: float, start: float, rate: float) -> int:
    """How many ticks lie from `start` to `end`, both included."""
    return int(np.floor((end - start) * rate + _SLACK)) + 1


def resample(times: Doubles, values: Floats, clock: Doubles, rate: float) -> Floats:
    """The (ticks, k) values at `clock`, whose ticks are 1 / `rate` apart and lie within `times`."""
    if len(times) == 1:
        return values.repeat(len(clock), axis=0)
    before = (np.searchsorted(times, clock + _SLACK / rate, "right") - 1).clip(0)
    points = min(2 * REACH, len(times))
    nodes = (before - REACH + 1).clip(0, len(times) - points) + np.arange(points)[:, None]
    offsets = times[nodes] - clock
    on_frame = clock - times[before] <= _SLACK / rate
    result: Floats = values[before]
    if not on_frame.all():
        intervals = offsets[1:] - offsets[:-1]
        even = intervals.max(axis=0) < _UNEVEN * intervals.min(axis=0)
        curve = np.einsum("jt,jtk->tk", _lagrange(offsets), values[nodes])
        if not even.all():
            curve[~even] = _linear(times, values, clock[~even])
        result = np.where(on_frame[:, None], result, curve)
    fast = (offsets[-1] - offsets[0]) * rate * _FASTER <= points - 1
    if fast.any():
        result[fast] = _averaged(times, values, clock, rate)[fast]
    return result


def _lagrange(offsets: Doubles) -> Floats:
    """The weights of frames at these (points, ticks) distances in time from their tick."""
    weights = np.ones(offsets.shape)
    for point, offset in enumerate(offsets):
        gaps = offset - offsets
        gaps[point] = 1
        shares = offset / gaps
        shares[point] = 1
        weights *= shares
    return weights.astype(np.float32)


def _linear(times: Doubles, values: Floats, at: Doubles) -> Doubles:
    position = np.interp(at, times, np.arange(len(times)))
    before = np.minimum(position.astype(int), len(times) - 2)
    share = (position - before)[:, None]
    return np.asarray(values[before] * (1 - share) + values[before + 1] * share)


def _averaged(times: Doubles, values: Floats, clock: Doubles, rate: float) -> Doubles:
    """The mean over each tick's period of the straight lines between the values."""
    edges = (np.append(clock, clock[-1] + 1 / rate) - 0.5 / rate).clip(times[0], times[-1])
    knots = np.union1d(times, edges)
    heights = _linear(times, values, knots)
    areas = np.diff(knots)[:, None] * (heights[1:] + heights[:-1]) / 2
    integral = np.vstack([np.zeros(values.shape[1]), areas.cumsum(axis=0)])
    return np.asarray(np.diff(integral[np.searchsorted(knots, edges)], axis=0) / np.diff(edges)[:, None])
