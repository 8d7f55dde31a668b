"""Scoring one state on a block of four frames: the arithmetic that training spends its time in.

A state lies on a handful of frames at a time, too few for a matrix product. Each value is turned into its
deviation `x * scale + shift` from a Gaussian, which costs what a product with `[x, x²]` does and keeps
float32 exact without centring.
"""

import math
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Floats, Ints
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.simd.lanes import (
    LANES,
    add,
    aligned,
    broadcast,
    largest,
    load,
    maximum,
    multiply,
    multiply_add,
    prefetch,
    store,
    subtract,
    total,
    whole_lanes,
)
from silentspeech.kernels import kernel

BLOCK = 4
_LOG_MIN_POSTERIOR = -24.0
"""The log of a posterior that float32 cannot tell from none."""
_LOG_ZERO = -3e38


class Gaussians(NamedTuple):
    """`Mixtures` laid out for the kernels. A log density is the constant less the squared deviations."""

    offsets: Ints  # (states + 1,) as in `Mixtures`
    sources: Ints  # (states,) the row of each state's first Gaussian below; clones share rows
    terms: Floats  # (gaussians, padded dimensions / LANES, 2, LANES): scales, then shifts
    constants: Floats  # (gaussians,), with the log weight
    stride: int  # the most Gaussians in a state, in whole lanes


def pack(mixtures: Mixtures) -> Gaussians:
    """Lay `mixtures` out for the kernels."""
    width, count = mixtures.dimensions, len(mixtures.weights)
    terms = aligned(np.zeros, count, whole_lanes(width) // LANES, 2, LANES)
    scales = np.sqrt(np.divide(0.5, mixtures.variances, dtype=np.float32, order="C"))
    _interleave(scales, np.require(mixtures.means, np.float32, ["C", "W"]), terms)
    constants = np.log(scales, out=scales).sum(axis=1, dtype=np.float64) - 0.5 * width * math.log(math.pi)
    constants += np.log(np.maximum(mixtures.weights, 1e-30))
    offsets = np.array(mixtures.offsets, np.int32)
    stride = whole_lanes(int(np.diff(offsets).max()))
    return Gaussians(offsets, offsets[:-1], terms, constants.astype(np.float32), stride)


@kernel(_nrt=False)
def _interleave(scales: Floats, means: Floats, terms: Floats) -> None:
    for gaussian in range(len(scales)):
        for column in range(scales.shape[1]):
            scale = scales[gaussian, column]
            terms[gaussian, column // LANES, 0, column % LANES] = scale
            terms[gaussian, column // LANES, 1, column % LANES] = -scale * means[gaussian, column]


def clone_states(gaussians: Gaussians, states: Ints) -> Gaussians:
    """New states that score like the given ones, and have statistics of their own."""
    offsets = np.concatenate([[0], np.cumsum(np.diff(gaussians.offsets)[states])]).astype(np.int32)
    return gaussians._replace(offsets=offsets, sources=gaussians.sources[states])


def frame_buffer(frames: int, dimensions: int) -> Floats:
    """Zeros that hold `frames` for the kernels: rows of whole lanes, and a last block that can run over."""
    return aligned(np.zeros, frames + BLOCK - 1, whole_lanes(dimensions))


def pad(frames: Floats) -> Floats:
    """(T, dimensions) frames as the kernels read them."""
    padded = frame_buffer(*frames.shape)
    padded[: len(frames), : frames.shape[1]] = frames
    return padded


@kernel(_nrt=False)
def score_block(
    gaussians: Gaussians,
    state: np.int64,
    following: np.int64,
    frames: Floats,
    start: int | np.int64,
    components: Floats,
    scores: Floats,
) -> None:
    """Put the state's log densities of the padded `frames[start:start + BLOCK]` into `scores`.

    `components[frame]`, (BLOCK, stride), receives each Gaussian's posterior in a mixture of more than one.
    Meanwhile the `following` state is fetched from memory, which takes as long as the arithmetic.
    """
    terms, width, stride = gaussians.terms, frames.shape[1], gaussians.stride
    first, count = gaussians.sources[state], gaussians.offsets[state + 1] - gaussians.offsets[state]
    ahead = 2 * width * (gaussians.sources[following] - first)
    for frame in range(BLOCK):
        store(components, frame * stride + (count - 1) // LANES * LANES, broadcast(_LOG_ZERO))
    for gaussian in range(count):
        term, at = 2 * width * (first + gaussian), int(start) * width
        a = b = c = d = broadcast(0)
        for _ in range(width // LANES):
            prefetch(terms, term + ahead)
            prefetch(terms, term + ahead + LANES)
            scale, shift = load(terms, term), load(terms, term + LANES)
            deviation = multiply_add(load(frames, at), scale, shift)
            a = multiply_add(deviation, deviation, a)
            deviation = multiply_add(load(frames, at + width), scale, shift)
            b = multiply_add(deviation, deviation, b)
            deviation = multiply_add(load(frames, at + 2 * width), scale, shift)
            c = multiply_add(deviation, deviation, c)
            deviation = multiply_add(load(frames, at + 3 * width), scale, shift)
            d = multiply_add(deviation, deviation, d)
            term += 2 * LANES
            at += LANES
        constant = gaussians.constants[first + gaussian]
        components[0, gaussian] = constant - total(a)
        components[1, gaussian] = constant - total(b)
        components[2, gaussian] = constant - total(c)
        components[3, gaussian] = constant - total(d)
    if count == 1:
        for frame in range(BLOCK):
            scores[frame] = components[frame, 0]
        return
    for frame in range(BLOCK):
        places = range(frame * stride, frame * stride + count, LANES)
        peaks, sums = broadcast(_LOG_ZERO), broadcast(0)
        for at in places:
            peaks = maximum(peaks, load(components, at))
        peak = largest(peaks)
        for at in places:
            # exp(x) as the 32nd power of a Taylor series in x / 32.
            x = multiply(
                maximum(subtract(load(components, at), broadcast(peak)), broadcast(_LOG_MIN_POSTERIOR)),
                broadcast(1 / 32),
            )
            power = multiply_add(x, broadcast(1 / 720), broadcast(1 / 120))
            for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
                power = multiply_add(power, x, broadcast(coefficient))
            for _ in range(5):
                power = multiply(power, power)
            store(components, at, power)
            sums = add(sums, power)
        mass = total(sums)
        for at in places:
            store(components, at, multiply(load(components, at), broadcast(np.float32(1) / mass)))
        scores[frame] = peak + math.log(mass)
