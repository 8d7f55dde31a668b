"""Where an image's content lies against a reference: a shift, a rotation and a scale."""

import cmath
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.corpus.frames import Region


class Pose(NamedTuple):
    """The content is scaled and turned anticlockwise about the frame's centre, then moved right and down.

    With points as complex numbers x + iy from that centre, z goes to `factor` z + `shift`.
    """

    dx: float = 0.0
    dy: float = 0.0
    degrees: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, factor: complex, shift: complex) -> "Pose":
        """The pose with this `factor` and `shift`."""
        return cls(
            float(shift.real), float(shift.imag), -math.degrees(cmath.phase(factor)), float(abs(factor))
        )

    @property
    def factor(self) -> complex:
        """Rotation and scale; y points down, hence the sign."""
        return cmath.rect(self.scale, -math.radians(self.degrees))

    @property
    def shift(self) -> complex:
        """dx + i dy."""
        return complex(self.dx, self.dy)

    def after(self, first: "Pose") -> "Pose":
        """`first`, then this pose."""
        return Pose.of(self.factor * first.factor, self.factor * first.shift + self.shift)

    def inverse(self) -> "Pose":
        """The pose that undoes this one."""
        return Pose.of(1 / self.factor, -self.shift / self.factor)

    def matrix(self, region: Region, shape: Sequence[int]) -> Doubles:
        """The (2, 3) map from a pixel of `region` to where it lies in a moved frame of `shape`."""
        centre = complex(shape[1] - 1, shape[0] - 1) / 2
        return affine(self.factor, self.factor * (complex(*region[:2]) - centre) + self.shift + centre)

    def distance(self, other: "Pose", region: Region, shape: Sequence[int]) -> float:
        """How far apart two poses put the region's pixels: the root mean square, as a share of its size."""
        width, height = region[2:]
        turn = self.factor - other.factor
        at_centre = abs(turn * region_centre(region, shape) + self.shift - other.shift)
        return math.sqrt((at_centre**2 + abs(turn) ** 2 * (width**2 + height**2) / 12) / (width * height))


class MirroredPose(Pose):
    """The pose of an image once left and right are swapped, as a phone's front camera may swap them."""

    def matrix(self, region: Region, shape: Sequence[int]) -> Doubles:
        """See `Pose.matrix`."""
        across, down = super().matrix(region, shape)
        return np.array([[0, 0, shape[1] - 1] - across, down])

    def distance(self, other: Pose, region: Region, shape: Sequence[int]) -> float:
        """See `Pose.distance`; a mirror image is never near one that is not."""
        return super().distance(other, region, shape) if isinstance(other, MirroredPose) else math.inf


UNMOVED = Pose()

Placement = Mapping[str, Pose]
"""A session's pose for each stream. Where correction is on, a stream that is absent is located by itself."""


def affine(factor: complex, shift: complex) -> Doubles:
    """z -> factor z + shift as a (2, 3) matrix."""
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def region_centre(region: Region, shape: Sequence[int]) -> complex:
    """The middle of `region`, from the centre of a frame of `shape` (height, width)."""
    x, y, width, height = region
    return complex(x + (width - shape[1]) / 2, y + (height - shape[0]) / 2)


def box_around(centre: complex, width: float, height: float, shape: tuple[int, ...]) -> Region:
    """The part of a box that lies within a frame of `shape`; at least a pixel."""
    half, middle = np.array([width, height]) / 2, np.array([centre.real, centre.imag]) + 0.5
    low = np.clip(np.rint(middle - half), 0, np.subtract(shape[::-1], 1))
    high = np.clip(np.rint(middle + half), low + 1, shape[::-1])
    return int(low[0]), int(low[1]), int(high[0] - low[0]), int(high[1] - low[1])


def median_pose(poses: Sequence[Pose]) -> Pose:
    """The median of each of the four values."""
    return Pose(*np.median(poses, axis=0).tolist())
