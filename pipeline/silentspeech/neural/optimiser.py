"""Muon for the hidden layers' weights, and Adam for the rest.

Muon steps along the momentum made orthogonal. Torch's own does that in bfloat16, which most processors
have to emulate.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_DECAY = 0.1
_ORTHOGONAL_SIZE = 0.3
"""The root mean square of Muon's step, which is then about that of Adam's."""
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)
"""Muon's odd quintic: repeated, it brings every singular value that is not tiny near one."""
_REPEATS = 4


class Optimiser:
    """Each parameter is updated by itself, so threads can share the work."""

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        self._parameters = {name: values.detach() for name, values in parameters.items()}
        self.state = dict(self._parameters)
        """All that a checkpoint holds."""
        for name, values in self._parameters.items():
            self.state[f"{name}.mean"] = torch.zeros_like(values)
            if values.ndim == 1 or name.startswith("output"):
                self.state[f"{name}.square"] = torch.zeros_like(values)

    def update(self, name: str, gradient: Tensor, rate: float, done: int) -> None:
        """Move one parameter, after `done` earlier updates."""
        values, mean = self._parameters[name], self.state[f"{name}.mean"].lerp_(gradient, 1 - _MOMENTUM)
        if (square := self.state.get(f"{name}.square")) is None:
            step = _orthogonal(gradient.lerp(mean, _MOMENTUM).flatten(1)).reshape(values.shape)
        else:
            square.lerp_(gradient * gradient, 1 - _MEMORY)
            step = mean / (square.sqrt() + 1e-9)
            step *= (1 - _MEMORY ** (done + 1)) ** 0.5 / (1 - _MOMENTUM ** (done + 1))
        values.mul_(1 - rate * _DECAY * (values.ndim > 1)).sub_(step, alpha=rate)


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_REPEATS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    scaled: Tensor = matrix * (_ORTHOGONAL_SIZE * matrix.numel() ** 0.5 / (matrix.norm() + 1e-12))
    return scaled
