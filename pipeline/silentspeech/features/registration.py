"""Estimating how an image is shifted, turned and scaled against a reference."""

import math

import cv2
import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Region
from silentspeech.features.pose import UNMOVED, MirroredPose, Pose, affine, box_around
from silentspeech.features.tracker import Location

MAX_DEGREES = 25.0
MAX_SCALE = 1.4
MIN_LIKENESS = 0.5
"""Images that correlate less than this once aligned do not show the same thing."""

_WORKING_SIDE = 40
"""The region is shrunk to about this many pixels a side."""
_SURROUND = 0.25
"""How much around the region is compared too, as a share of its size on each side."""
_FINE, _COARSE = 1.0, 5.0
"""The band that is compared, as blurs in working pixels: finer is speckle, coarser is lighting."""
_BLACK = 4
_MAX_STEPS = 40
_SETTLED = 0.03
"""A step of fewer working pixels than this is the last."""


def _working_zoom(width: int, height: int) -> float:
    return min(1.0, max(_WORKING_SIDE / math.sqrt(width * height), 8 / min(width, height)))


def compared(region: Region, shape: tuple[int, ...]) -> tuple[Region, float]:
    """The part of a reference image of `shape` that a `Template` reads, and the zoom at which it does."""
    x, y, width, height = region
    zoom, middle = _working_zoom(width, height), complex(x + (width - 1) / 2, y + (height - 1) / 2)
    wide, high = (side * (1 + 2 * _SURROUND) + 6 * _FINE / zoom for side in (width, height))
    return box_around(middle, wide, high, shape), zoom


class Template:
    """A `Locator` that registers images to a reference image of their size."""

    def __init__(self, reference: Pixels, region: Region | None = None, motion: Floats | None = None):
        """`motion`, a `motion_map`, makes what moves in speech count for less."""
        rows, columns = reference.shape
        x, y, width, height = region or (columns // 6, rows // 6, columns - columns // 3, rows - rows // 3)
        self._zoom = _working_zoom(width, height)
        self._centre = complex(columns * self._zoom - 1, rows * self._zoom - 1) / 2
        prepared = self._prepare(reference)

        def box(margin: float) -> tuple[slice, slice]:
            edges = np.array([y, y + height, x, x + width]) + margin * np.array(
                [-height, height, -width, width]
            )
            top, bottom, left, right = (edges * self._zoom).round().clip(0).astype(int).tolist()
            return slice(top, bottom), slice(left, right)

        inner, outer = box(0), box(_SURROUND)
        self._patch = np.ascontiguousarray(prepared[inner][..., 0])
        self._patch_corner = complex(inner[1].start, inner[0].start)
        self._corner = complex(outer[1].start, outer[0].start)
        self._size = prepared[outer].shape[1::-1]
        self._values = prepared[outer][..., 0].ravel()
        weights = prepared[..., 1]
        if motion is not None and motion.any():
            moving = cv2.resize(motion, weights.shape[::-1])
            weights = weights / (1 + moving / (moving[outer].mean() + 1e-6))
        self._weights = weights[outer].ravel()

        self._middle = complex(self._size[0] - 1, self._size[1] - 1) / 2
        self._radius = max(self._size) / 2
        v, u = np.indices(self._size[::-1]).reshape(2, -1)
        u, v = (u - self._middle.real) / self._radius, (v - self._middle.imag) / self._radius
        across, down = (
            cv2.Sobel(prepared[..., 0], -1, order, 1 - order, scale=1 / 8)[outer].ravel() for order in (1, 0)
        )
        self._slopes = np.array([across, down, across * u + down * v, down * u - across * v], np.float32)

    def locate(self, image: Pixels, near: Pose | None = None) -> Location:
        """The pose of `image`, sought from `near` or else over the whole frame."""
        prepared = self._prepare(image)
        if near is None:
            factor, shift = 1 + 0j, self._corner + self._search(prepared[..., 0])
        else:
            factor = near.factor
            shift = factor * (self._corner - self._centre) + near.shift * self._zoom + self._centre
        factor, shift, likeness = self._refine(prepared, factor, shift)
        pose = Pose.of(factor, (shift - self._centre - factor * (self._corner - self._centre)) / self._zoom)
        plausible = abs(pose.degrees) <= MAX_DEGREES and 1 / MAX_SCALE <= pose.scale <= MAX_SCALE
        return Location(pose, likeness) if plausible and likeness >= MIN_LIKENESS else Location(UNMOVED, 0.0)

    def _prepare(self, image: Pixels) -> Floats:
        """(h, w, 2) at the working size: the band-passed image, and where it is valid.

        Black is left out: the edge of an ultrasound fan stays where it is when the probe moves.
        """
        small = cv2.resize(image, None, fx=self._zoom, fy=self._zoom, interpolation=cv2.INTER_AREA)
        lit = cv2.erode((small > _BLACK).astype(np.float32), np.ones((3, 3), np.uint8))
        both = np.dstack([small * lit, lit])
        fine, coarse = (
            cv2.GaussianBlur(both, (4 * round(blur) + 1,) * 2, blur, borderType=cv2.BORDER_CONSTANT)
            for blur in (_FINE, _COARSE)
        )
        band = fine[..., 0] / (fine[..., 1] + 1e-6) - coarse[..., 0] / (coarse[..., 1] + 1e-6)
        return np.dstack([band * lit, lit * (fine[..., 1] > 0.9)]).astype(np.float32)

    def _search(self, band: Floats) -> complex:
        """The shift in whole working pixels at which the region fits best; the nearer of equals."""
        height, width = self._patch.shape
        padded = np.pad(band, ((height // 3,) * 2, (width // 3,) * 2))
        scores = cv2.matchTemplate(padded, self._patch, cv2.TM_CCORR_NORMED)
        rows, columns = np.ogrid[: scores.shape[0], : scores.shape[1]]
        shifts = columns - width // 3 + 1j * (rows - height // 3) - self._patch_corner
        return complex(shifts.flat[np.argmax(scores - 0.1 * np.abs(shifts) / self._radius)])

    def _refine(self, prepared: Floats, factor: complex, shift: complex) -> tuple[complex, complex, float]:
        """Inverse compositional Gauss-Newton steps on the map from the template's pixels to the image's."""
        for _ in range(_MAX_STEPS):
            seen = cv2.warpAffine(
                prepared, affine(factor, shift), self._size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            ).reshape(-1, 2)
            values, weights = seen[:, 0], self._weights * seen[:, 1]
            ours, theirs = float(weights @ self._values**2), float(weights @ values**2)
            if min(ours, theirs) <= 0.01 * self._weights.sum():
                return factor, shift, 0.0
            likeness = float(weights @ (values * self._values)) / math.sqrt(ours * theirs)
            errors = values * math.sqrt(ours / theirs) - self._values
            # Cauchy weights: what one image alone shows, such as an open mouth, must not pull.
            squares = errors**2
            weighted = self._slopes * (
                weights / (1 + squares * (weights.sum() / (2 * weights @ squares + 1)))
            )
            curvature = weighted @ self._slopes.T
            damping = 1e-3 * np.trace(curvature) + 1e-6
            step = np.linalg.solve(curvature + damping * np.eye(4), weighted @ errors)
            turn = 1 + complex(step[2], step[3]) / self._radius
            shift += factor * (self._middle - (self._middle + complex(step[0], step[1])) / turn)
            factor /= turn
            if np.abs(step).max() < _SETTLED:
                break
        return factor, shift, likeness


class LowerFace:
    """A `Locator` for a steadied lower face, which may be mirrored.

    The whole region tells which way round it is. The pose is then refined on the nose and lips alone, since
    the outline of the cheeks shifts against them as the head turns, and changes with the background.
    """

    def __init__(self, reference: Pixels, region: Region, motion: Floats) -> None:
        x, y, width, height = region
        inner = x + width // 5, y + height // 11, width - 2 * (width // 5), height * 3 // 5
        self._whole, self._inner = Template(reference, region, motion), Template(reference, inner, motion)

    def locate(self, image: Pixels, near: Pose | None = None) -> Location:
        """See `Template.locate`."""
        ways = (image, Pose), (image[:, ::-1].copy(), MirroredPose)
        tried = [(self._whole.locate(one, near), one, kind) for one, kind in ways]
        rough, turned, kind = max(tried, key=lambda way: way[0].likeness)
        fine = self._inner.locate(turned, rough.pose)
        pose, likeness = fine if fine.likeness else rough
        return Location(kind(*pose), likeness) if likeness else rough
