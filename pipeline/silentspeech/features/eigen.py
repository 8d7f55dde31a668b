"""EigenTongues and EigenLips: principal components of images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.errors import InputError

SAMPLED_FRAMES = 5500

_SPARE_DIRECTIONS = 10
_PASSES = 2
_ROUGH_FRAMES = 700
"""About as many find the directions from which the passes over all frames start."""
_CHUNK = 128
"""Frames that are converted at once: few enough to stay in the processor's cache."""
_ROUNDING = 1e-6
"""Of float32 sums, against the largest variance."""


@dataclass(frozen=True, eq=False)
class EigenImages:
    """An orthonormal basis of images, in order of falling variance."""

    mean: Floats
    """(height, width)."""
    components: Floats
    """(k, height, width)."""
    explained: Floats
    """(k,): each component's share of the sample's variance."""

    def project(self, images: Pixels) -> Floats:
        """(n, height, width) images as (n, k) coefficients."""
        matrix, offset = self._affine
        return np.asarray(images.reshape(len(images), len(matrix)).astype(np.float32) @ matrix - offset)

    @cached_property
    def _affine(self) -> tuple[Floats, Floats]:
        matrix = np.ascontiguousarray(self.components.reshape(-1, self.mean.size).T)
        return matrix, self.mean.ravel() @ matrix


def draw_frames(recordings: Iterable[Pixels], seed: int, count: int = SAMPLED_FRAMES) -> Pixels:
    """`count` frames, or all if there are fewer, drawn evenly from (n, height, width) arrays as they come."""
    random = np.random.default_rng(seed)
    frames, seen = np.empty(0, np.uint8), 0
    for images in recordings:
        if not seen:
            frames = np.empty((count, *images.shape[1:]), np.uint8)
        # Reservoir sampling: once all places are taken, the nth frame gets one with a chance of count in n.
        numbers = np.arange(seen, seen := seen + len(images))
        places = np.where(numbers < count, numbers, random.integers(numbers + 1))
        frames[places[places < count]] = images[places < count]
    return frames[:seen]


def fit_eigenimages(images: Pixels, count: int) -> EigenImages:
    """The first `count` principal components of (n, height, width) images."""
    if len(images) <= count:
        raise InputError(
            f"{count} eigenimages need more than {count} frames, and there are {len(images)}. "
            "Add recordings, or lower the stream's 'coefficients' setting."
        )
    rows = images.reshape(len(images), -1)
    mean = (rows.sum(axis=0, dtype=np.uint32) / len(rows)).astype(np.float32)
    factor = _scatter_factor(rows, mean, count + _SPARE_DIRECTIONS)
    variances, rotation = np.linalg.eigh(factor @ factor.T)
    # Directions without variance come out as noise, which this makes orthonormal too.
    components = _orthonormal(rotation[:, ::-1][:, :count].T @ factor)
    # An eigenvector's sign is arbitrary; fixing it makes runs comparable.
    components *= np.sign(components[np.arange(count), np.abs(components).argmax(axis=1)])[:, None]
    total = sum(float(np.vdot(chunk, chunk)) for chunk in _centred(rows, mean))
    return EigenImages(
        mean.reshape(images.shape[1:]),
        components.reshape(count, *images.shape[1:]),
        (variances[::-1][:count].clip(0) / (total or 1)).astype(np.float32),
    )


def _scatter_factor(rows: Pixels, mean: Floats, width: int) -> Doubles:
    """(m, pixels) F such that FᵀF is the scatter of (n, pixels) rows, in its leading `width` directions.

    Block Krylov iteration takes a few thin products where the scatter would take 4,096 columns, and
    Nyström's formula draws on the last of them too.
    """
    if len(rows) <= (_PASSES + 1) * width:
        return np.asarray(rows - mean, np.float64)
    block = rows[:: len(rows) // width][:width] - mean
    for _ in range(2):
        block = _times_scatter(_orthonormal(block), rows[:: -(-len(rows) // _ROUGH_FRAMES)], mean)
    basis = products = block[:0]
    for _ in range(_PASSES):
        block = _orthonormal(block - block @ basis.T @ basis)
        basis = np.vstack([basis, block])
        block = _times_scatter(block, rows, mean)
        products = np.vstack([products, block])
    wide = products.astype(np.float64)
    values, vectors = np.linalg.eigh(wide @ basis.T)
    return np.asarray((vectors / np.sqrt(np.maximum(values, _ROUNDING * values[-1] + 1e-20))).T @ wide)


def _times_scatter(block: Floats, rows: Pixels, mean: Floats) -> Floats:
    return sum(((block @ chunk.T) @ chunk for chunk in _centred(rows, mean)), np.zeros_like(block))


def _centred(rows: Pixels, mean: Floats) -> Iterator[Floats]:
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK].astype(np.float32)
        chunk -= mean
        yield chunk


def _orthonormal(rows: Floats | Doubles) -> Floats:
    return np.ascontiguousarray(np.linalg.qr(rows.T)[0].T, np.float32)
