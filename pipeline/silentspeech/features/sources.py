"""What a front end was fitted on: images, tracked points or ready-made features. Anything else is refused."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Region, size_text
from silentspeech.errors import InputError
from silentspeech.features.eigen import EigenImages
from silentspeech.formats.parameters import Parameters, qualifiers

if TYPE_CHECKING:
    from silentspeech.features.tracker import Locator

Size = tuple[int, int]
"""(height, width) in pixels."""


@dataclass(frozen=True, eq=False)
class View:
    """A camera or probe as it sat in the first training session."""

    reference: Pixels
    """(height, width): the mean image."""
    motion: Floats
    """How much each part of the frame varies in speech, at a reduced size."""
    region: Region
    eigen: EigenImages | None = None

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
        from silentspeech.features.registration import Template

        return Template(self.reference, self.region, self.motion)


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
        if tuple(names) == self.names:
            return list(range(len(names)))
        if sorted(names) != sorted(self.names) or len(set(names)) < len(names):
            raise InputError(
                f"{place} has the columns {', '.join(names)}, but the training recordings have "
                f"{', '.join(self.names)}. Export the same points under the same names."
            )
        return [names.index(name) for name in self.names]


def require_shape(shape: tuple[int, ...], expected: tuple[int, ...], place: str) -> None:
    """Refuse frames of another size than the training frames, and points for images or the reverse."""
    if shape != expected:
        raise InputError(
            f"{place} has frames of {size_text(shape)}, but training is on frames of {size_text(expected)}. "
            "Record or export at that size, or train a model for this one."
        )


@dataclass(frozen=True)
class ReadyMade:
    """The files of a `features` column."""

    kind: str
    dimensions: int
    rate: float
    clock: float | None = None
    """Frames a second to which they are resampled, if they are."""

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

    def __str__(self) -> str:
        return f"{self.dimensions} {self.kind} values a frame at {self.rate:g} frames a second"
