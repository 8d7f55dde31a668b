"""What a front end was fitted on: images, tracked points or ready-made features. Anything else is refused."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.corpus.frames import Region, size_text
from silentspeech.errors import InputError
from silentspeech.features.eigen import EigenImages
from silentspeech.formats.parameters import Parameters, qualifiers
from silentspeech.plugins import Plugin

if TYPE_CHECKING:
    from silentspeech.features.tracker import Locator

Size = tuple[int, int]
"""(height, width) in pixels."""
_SKEWED = 0.75
_LEAST_AMPLITUDE = 0.01
"""As a share of the mean."""

_STRETCH = 0.03
"""By how much the proportions of one view may differ: encoders round each side, as 360 to 352."""


@dataclass(frozen=True, eq=False)
class View:
    """A camera or probe as it sat in the first training session."""

    reference: Pixels
    """(height, width): the mean image, with no more detail than locating needs."""
    motion: Floats
    """How much each part of the frame varies in speech, at a reduced size."""
    region: Region
    eigen: EigenImages | None = None
    face: bool = False
    """Whether the camera sees a whole face. All else here is then of the steadied lower face."""
    plugin: Plugin | None = None
    """The user's own extractor of coefficients. It travels with the view to worker processes."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(height, width) of a frame."""
        return self.reference.shape

    @property
    def side(self) -> float:
        """The region's size in pixels: the side of a square of its area."""
        return math.sqrt(self.region[2] * self.region[3])

    @cached_property
    def locator(self) -> "Locator":
        """What finds the ROI in a frame."""
        from silentspeech.features.registration import LowerFace, Template

        return (LowerFace if self.face else Template)(self.reference, self.region, self.motion)


@dataclass(frozen=True)
class Tracks:
    """The coordinates of tracked points, which serve as they are."""

    names: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """(coordinates,)."""
        return (len(self.names),)

    def order(self, names: Sequence[str], place: str) -> list[int]:
        """Where each coordinate stands among a table's columns."""
        # An array's columns have only numbers for names, and are taken in their order.
        if tuple(names) == self.names or list(names) == [str(place + 1) for place in range(len(self.names))]:
            return list(range(len(names)))
        if sorted(names) != sorted(self.names) or len(set(names)) < len(names):
            raise InputError(
                f"{place} has the columns {', '.join(names)}, but the training recordings have "
                f"{', '.join(self.names)}. Export the same points under the same names."
            )
        return [names.index(name) for name in self.names]


def same_view(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether frames of two shapes can show one view: images of the same proportions, or as many points."""
    if len(shape) == len(other) == 2:
        return abs(math.log(shape[0] * other[1] / (shape[1] * other[0]))) <= _STRETCH
    return shape == other


def require_shape(shape: tuple[int, ...], expected: tuple[int, ...], place: str, face: bool = False) -> None:
    """Refuse frames of another view than the training frames. A `face` is found in images of any shape."""
    if 0 in shape or not (len(shape) == 2 if face else same_view(shape, expected)):
        trained = "images of a face" if face else f"frames of {size_text(expected)}"
        remedy = "in those proportions" if len(shape) == len(expected) == 2 else "as for training"
        raise InputError(
            f"{place} has frames of {size_text(shape)}, but training is on {trained}. "
            f"Record or export {remedy}, or train a model for this view."
        )


@dataclass(frozen=True)
class ReadyMade:
    """The files of a `features` column."""

    kind: str
    dimensions: int
    rate: float
    clock: float | None = None
    """Frames a second to which they are resampled, if they are."""
    logarithms: tuple[tuple[int, float], ...] = ()
    """The columns whose logarithm is taken, each with what is added first."""

    @property
    def order(self) -> int:
        """How many orders of derivatives the files hold."""
        return len({"D", "A", "T"} & set(qualifiers(self.kind)))

    @property
    def statics(self) -> int:
        """How many leading values are static. With `_N`, energy has derivatives but no static value."""
        suppressed = "N" in qualifiers(self.kind)
        return (self.dimensions + suppressed) // (1 + self.order) - suppressed

    def require(self, found: Parameters, place: str) -> None:
        """Refuse a file of another kind, dimension or rate."""
        other = ReadyMade(found.kind, found.values.shape[1], found.rate)
        if (other.kind, other.dimensions) != (self.kind, self.dimensions) or (
            abs(other.rate - self.rate) > 1e-3 * self.rate
        ):
            raise InputError(
                f"{place} holds {other}, but training is on {self}. "
                "Compute all features in the same way, or train a model for these."
            )

    def with_logarithms(self, sample: Floats) -> "ReadyMade":
        """Take the logarithm of amplitudes: columns of the (T, dimensions) `sample`, positive and skewed.

        A Gaussian fits them far better so, and removing the mean then undoes a change of gain.
        """
        if self.order or not len(sample):
            return self
        columns = np.flatnonzero((sample.min(axis=0) >= 0) & (np.ptp(sample, axis=0) > 0))
        values = sample[:, columns].astype(np.float64)
        floors = _LEAST_AMPLITUDE * values.mean(axis=0)
        before, after = _skewness(values), _skewness(np.log(values + floors))
        taken = (before > _SKEWED) & (np.abs(after) < before / 1.5)
        return replace(
            self, logarithms=tuple(zip(columns[taken].tolist(), floors[taken].tolist(), strict=True))
        )

    def statics_of(self, values: Floats) -> Floats:
        """A file's (T, dimensions) values, with the `logarithms` taken."""
        values = values.copy() if self.logarithms else values
        for column, floor in self.logarithms:
            values[:, column] = np.log(np.maximum(values[:, column], 0) + floor)
        return values

    def __str__(self) -> str:
        return f"{self.dimensions} {self.kind} values a frame at {self.rate:g} frames a second"


def _skewness(values: Doubles) -> Doubles:
    return np.asarray((((values - values.mean(axis=0)) / values.std(axis=0)) ** 3).mean(axis=0))
