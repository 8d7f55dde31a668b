"""Splicing and an affine map: the form that LDA, MLLT and fMLLR share."""

from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Doubles, Floats


def splice(frames: Floats, context: int, step: int = 1, smoothed: bool = False) -> Floats:
    """(T, d) frames as (T, (2 context + 1) d): neighbours `step` apart, earliest first; the ends repeat.

    If `smoothed`, the frames between two neighbours are shared among these, the nearer taking more.
    """
    if context == 0:
        return frames
    if smoothed and step > 1:
        weights = (step - np.abs(np.arange(1 - step, step, dtype=np.float32))) / step**2
        frames = weights @ splice(frames, step - 1).reshape(len(frames), len(weights), frames.shape[1])
    rows = np.arange(len(frames))[:, None] + step * np.arange(-context, context + 1)
    return frames.take(rows, axis=0, mode="clip").reshape(len(frames), rows.shape[1] * frames.shape[1])


@dataclass(frozen=True, eq=False)
class Projection:
    """`splice(frames, context, step, smoothed) @ matrix.T + offset`."""

    matrix: Floats
    """(outputs, (2 context + 1) inputs)."""
    offset: Floats
    """(outputs,)."""
    context: int = 0
    step: int = 1
    derivatives: bool = True
    """Whether the inputs are statics with their derivatives, or the statics alone."""
    smoothed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", np.ascontiguousarray(self.matrix, np.float32))
        object.__setattr__(self, "offset", np.ascontiguousarray(self.offset, np.float32))

    @property
    def reach(self) -> int:
        """Frames that are read on each side."""
        return self.context * self.step + self.smoothed * (self.step - 1)

    def spliced(self, frames: Floats) -> Floats:
        """What `matrix` applies to. Values of the (T, d) `frames` past the inputs are left out."""
        inputs = self.matrix.shape[1] // (2 * self.context + 1)
        return splice(frames[:, :inputs], self.context, self.step, self.smoothed)

    def __call__(self, frames: Floats) -> Floats:
        """(T, inputs) frames as (T, outputs)."""
        projected: Floats = splice(frames, self.context, self.step, self.smoothed) @ self.matrix.T
        projected += self.offset
        return projected

    def then(self, matrix: Floats | Doubles, offset: Floats | Doubles | float = 0.0) -> "Projection":
        """This projection followed by `x @ matrix.T + offset`, as one."""
        return Projection(
            (matrix @ self.matrix).astype(np.float32),
            (matrix @ self.offset + offset).astype(np.float32),
            self.context,
            self.step,
            self.derivatives,
            self.smoothed,
        )
