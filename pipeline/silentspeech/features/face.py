"""Finding a face, and so its mouth, in one image, with scikit-image's cascade of local binary patterns."""

import cmath
import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import Region
from silentspeech.features.crops import sample
from silentspeech.features.pose import box_around

MOUTH, EYES = 0.3j, -0.12j
"""Where they typically lie, in face widths from the face's centre."""
MOUTH_SIZE = 0.56, 0.42
"""The width and height of the region around it, in face widths: from the nostrils to the chin."""
MIN_WIDTH = 40
"""Pixels. A narrower face has too few on its lips."""

_WINDOW = 24
"""Pixels of the face that the cascade takes."""
_STEP = 1.2
"""From one size of face that is tried to the next."""
_OVERHANG = 4
"""Pixels of the window that may lie outside the image, as they do around a close face."""
_TILTS = (0, 25, -25, 50, -50, 90, -90, 70, -70, 180, 115, -115, 135, -135, 158, -158)
"""Degrees, the likeliest first. The cascade bears about 15 on either side."""
_VOTES = 32
"""Hits that confirm a face. Faces mostly get 40 to 200, and the likest of other things up to 30."""
_SAME = 0.2
"""Hits within this `Face.distance` are of one face."""
_SETTLED = 0.05
"""A round of confirming that moves a face by under this share of its width is the last."""
_CANDIDATES = 3
NEAR, _FAR = (0.25, 1.3), (0.1, 0.25)
"""Widths of a face, as shares of the frame's shorter side. Seeking far ones costs six times as much."""


class Face(NamedTuple):
    """A face in a frame. A point z = x + iy, in face widths from its centre, lies at `centre` + `axis` z."""

    centre: complex
    axis: complex
    """Pixels from one side of the face to the other."""

    def at(self, point: complex) -> complex:
        """The pixel of a point that is given in face widths."""
        return self.centre + self.axis * point

    def cut(self, image: Pixels, middle: complex, width: float, shape: tuple[int, int]) -> Pixels:
        """An upright (height, width) image around the point `middle`, with the face `width` pixels wide."""
        corner = middle - complex(shape[1] - 1, shape[0] - 1) / (2 * width)
        return sample(image, self.axis / width, self.at(corner), shape)

    def distance(self, other: "Face") -> float:
        """Face widths between two faces: at their centres, or by tilt and size at their sides."""
        return max(abs(self.centre - other.centre), abs(self.axis - other.axis) / 2) / abs(self.axis)

    def mouth(self, shape: tuple[int, ...]) -> Region:
        """The box of the mouth, within a frame of `shape`."""
        wide, high = MOUTH_SIZE if abs(self.axis.real) >= abs(self.axis.imag) else MOUTH_SIZE[::-1]
        return box_around(self.at(MOUTH), wide * abs(self.axis), high * abs(self.axis), shape)


class Sweep(NamedTuple):
    """One pass of the cascade over a frame."""

    degrees: float
    widths: tuple[float, float]


SWEEPS = (
    *(
        Sweep(degrees, widths)
        for tilts in (_TILTS[:3], _TILTS[3:7])
        for widths in (NEAR, _FAR)
        for degrees in tilts
    ),
    *(Sweep(degrees, NEAR) for degrees in _TILTS[7:]),
)
"""All that are tried, the likeliest first."""


def find_mouth(image: Pixels) -> Region | None:
    """The box of the mouth in (H, W) grey levels; None if no whole face is seen."""
    face = find_face(image)
    return face and face.mouth(image.shape)


def find_face(image: Pixels, sweeps: Iterable[Sweep] = SWEEPS) -> Face | None:
    """The largest face of the first sweep that meets one."""
    for sweep in sweeps:
        for candidate in _candidates(image, sweep):
            if face := confirm(image, candidate):
                return face
    return None


def confirm(image: Pixels, near: Face) -> Face | None:
    """The face at about this place, size and tilt: the mean of the cascade's hits, if there are enough."""
    for _ in range(2):  # the first round may lie to one side of the hits
        patch = near.cut(image, 0, 2 * _WINDOW, (4 * _WINDOW, 4 * _WINDOW))
        inner = Face(complex(1, 1) * (4 * _WINDOW - 1) / 2, 2 * _WINDOW)
        hits = [
            hit
            for degrees in (-16, -8, 0, 8, 16)
            for size in (0.83, 0.91, 1.0, 1.1, 1.21)
            for hit in _hits(patch, inner.centre, inner.axis * size * _turn(degrees), (_WINDOW + 8,) * 2)
        ]
        if len(hits) < _VOTES / 4:
            return None
        centre, axis = np.mean(hits, axis=0).tolist()
        near = Face(near.at((centre - inner.centre) / inner.axis), near.axis * axis / inner.axis)
        if len(hits) >= _VOTES and inner.distance(Face(centre, axis)) < _SETTLED:
            break
    return near if len(hits) >= _VOTES else None


def _candidates(image: Pixels, sweep: Sweep) -> Iterator[Face]:
    """The places of the largest faces that the cascade hits more than once."""
    smallest, largest = np.multiply(sweep.widths, min(image.shape))
    width = max(smallest, MIN_WIDTH)
    if width >= largest:
        return
    step = width / _WINDOW
    corner = (step - 1) * (0.5 + 0.5j)
    small = sample(image, step, corner, (math.ceil(image.shape[0] / step), math.ceil(image.shape[1] / step)))
    turn, middle = _turn(sweep.degrees), complex(small.shape[1] - 1, small.shape[0] - 1) / 2
    extent = np.array([[abs(turn.real), abs(turn.imag)], [abs(turn.imag), abs(turn.real)]]) @ small.shape
    hits: list[Face] = []
    for size in _STEP ** np.arange(math.log(largest / width, _STEP)):
        tall, wide = np.maximum(extent / size + 2 * _OVERHANG, _WINDOW + 1).astype(int).tolist()
        hits += _hits(small, middle, _WINDOW * size * turn, (tall, wide))
    for _ in range(_CANDIDATES):
        groups = [[b for b in hits if a.distance(b) < _SAME] for a in hits]
        best = max(groups, key=lambda own: min(len(own), 4) * abs(own[0].axis), default=[])
        if len(best) < 2:
            return
        centre, axis = np.mean(best, axis=0).tolist()
        yield Face(corner + step * centre, step * axis)
        hits = [hit for hit in hits if hit not in best]


def _turn(degrees: float) -> complex:
    return cmath.rect(1, math.radians(degrees))


def _hits(image: Pixels, centre: complex, axis: complex, shape: tuple[int, int]) -> list[Face]:
    """The cascade's hits for faces with this `axis`, within `shape` of its own pixels around `centre`."""
    area = Face(centre, axis)
    sizes = (_WINDOW, _WINDOW), (_WINDOW + 1, _WINDOW + 1)
    # Windows never overlap by more than 1, so none are merged.
    found = _cascade().detect_multi_scale(area.cut(image, 0, _WINDOW, shape), 2, 1, *sizes, 1, 2)
    first = complex(_WINDOW - shape[1], _WINDOW - shape[0]) / 2
    return [Face(area.at((first + complex(hit["c"], hit["r"])) / _WINDOW), axis) for hit in found]


@cache
def _cascade() -> Any:
    from importlib.resources import files

    from skimage.feature import Cascade

    # Not by `skimage.data`, which would download the file if it were missing.
    return Cascade(str(files("skimage") / "data" / "lbpcascade_frontalface_opencv.xml"))
