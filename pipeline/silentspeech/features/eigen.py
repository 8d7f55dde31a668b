"""EigenTongues and EigenLips: principal components of images."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.errors import InputError

SAMPLED_FRAMES = 5500

_SPARE_DIRECTIONS = 10
_KRYLOV_BLOCKS = 4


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
        centred = (images - self.mean).reshape(len(images), self.mean.size)
        return np.asarray(centred @ self.components.reshape(-1, self.mean.size).T)


def draw_frames(recordings: Iterable[Pixels], seed: int, count: int = SAMPLED_FRAMES) -> Pixels:
    """`count` frames, or all if there are fewer, drawn evenly from (n, height, width) arrays as they come."""
    random = np.random.default_rng(seed)
    lots, frames = np.empty(0), list[Pixels]()
    for images in recordings:
        drawn = random.random(len(images))
        entering = drawn < (lots.max() if len(lots) == count else 1)
        lots = np.concatenate([lots, drawn[entering]])
        frames.extend(image.copy() for image in images[entering])
        if len(lots) > count:
            kept = np.sort(np.argpartition(lots, count)[:count])
            lots, frames = lots[kept], [frames[index] for index in kept.tolist()]
    return np.array(frames)


def fit_eigenimages(images: Pixels, count: int) -> EigenImages:
    """The first `count` principal components of (n, height, width) images."""
    if len(images) <= count:
        raise InputError(
            f"{count} eigenimages need more than {count} frames, and there are {len(images)}. "
            "Add recordings, or lower the stream's 'coefficients' setting."
        )
    centred = images.reshape(len(images), -1).astype(np.float32)
    mean = centred.mean(axis=0)
    centred -= mean
    basis, scores = _leading_subspace(centred, count + _SPARE_DIRECTIONS)
    variances, rotation = np.linalg.eigh(scores.T.astype(np.float64) @ scores)
    components = (basis @ rotation[:, ::-1][:, :count]).T
    # An eigenvector's sign is arbitrary; fixing it makes runs comparable.
    components *= np.sign(components[np.arange(count), np.abs(components).argmax(axis=1)])[:, None]
    total = np.einsum("ij,ij->i", centred, centred).sum(dtype=np.float64)
    return EigenImages(
        mean.reshape(images.shape[1:]),
        np.ascontiguousarray(components, np.float32).reshape(count, *images.shape[1:]),
        (variances[::-1][:count].clip(0) / (total or 1)).astype(np.float32),
    )


def _leading_subspace(centred: Floats, width: int) -> tuple[Floats, Floats]:
    """An orthonormal (pixels, m) basis that holds the leading components, and the (n, m) images in it.

    Block Krylov iteration takes seven thin products where the covariance would take 4,096 columns.
    """
    if _KRYLOV_BLOCKS * width >= min(centred.shape):
        basis = np.linalg.qr(centred.T)[0]
        return basis, centred @ basis
    basis = np.linalg.qr(centred[:: len(centred) // width][:width].T)[0]
    scores = centred @ basis
    for _ in range(_KRYLOV_BLOCKS - 1):
        block = np.linalg.qr(np.hstack([basis, (scores[:, -width:].T @ centred).T]))[0][:, -width:]
        basis, scores = np.hstack([basis, block]), np.hstack([scores, centred @ block])
    return basis, scores
