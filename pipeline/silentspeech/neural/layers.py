"""The layers: convolutions over each stream's pictures, then residual dilated convolutions in time."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from silentspeech.neural.inputs import CHANNELS, RETINA, Layout, Steps

_FILTERS = (16, 32, 64)
_DILATIONS = (1, 2, 1, 2, 3, 5)
_DROPOUT = 0.15

# Work is spread over our own threads. Torch's would make its sums depend on the number of cores.
torch.set_num_threads(1)


class Layers(nn.Module):
    """From steps to each state's logit. Time is not padded: `behind` and `ahead` steps are lost."""

    def __init__(self, layout: Layout, width: int, states: int) -> None:
        super().__init__()
        self.eyes = nn.ModuleList(_eye() for _ in range(layout.streams))
        seen = layout.streams * _FILTERS[-1] * RETINA[0] * RETINA[1] // 4 ** len(_FILTERS)
        self.merge = nn.Linear(seen + CHANNELS * len(layout.centre), width)
        self.blocks = nn.ModuleList(nn.Linear(3 * width, width) for _ in _DILATIONS)
        self.output = nn.Linear(width, states)
        # A step's first frame waits for the rest of its step, and for the next, which gives its change.
        allowed = int((layout.look_ahead * layout.rate + 1.001) / layout.stride) - 2
        self._aheads = [d if sum(_DILATIONS[: n + 1]) <= allowed else 0 for n, d in enumerate(_DILATIONS)]
        self.ahead = sum(self._aheads)
        self.behind = 2 * sum(_DILATIONS) - self.ahead

    def initialise(self, random: np.random.Generator) -> None:
        """Draw the first weights."""
        for name, values in self.named_parameters():
            gain = 0.0 if values.ndim == 1 or name.startswith("output") else 2.0 if values.ndim == 4 else 1.0
            drawn = random.normal(0, (gain / values[0].numel()) ** 0.5, values.shape)
            values.detach().copy_(torch.from_numpy(drawn))

    def learning(self) -> dict[str, Tensor]:
        """The parameters that are not frozen."""
        return {name: values for name, values in self.named_parameters() if values.requires_grad}

    def forward(self, steps: Steps, random: np.random.Generator | None = None) -> Tensor:
        """(steps - behind - ahead, states) logits. With `random`, units drop out."""
        vectors, pictures = (torch.from_numpy(part).to(self.output.weight.device) for part in steps)
        # The channels stay last in memory, where convolutions are fastest.
        seen = [
            eye(pictures[:, n].permute(0, 3, 1, 2)).permute(0, 2, 3, 1) for n, eye in enumerate(self.eyes)
        ]
        hidden = self.merge(_drop(torch.cat([part.flatten(1) for part in (*seen, vectors)], 1), random))
        for block, gap, ahead in zip(self.blocks, _DILATIONS, self._aheads, strict=True):
            normal, count = _normalise(hidden), len(hidden) - 2 * gap
            change = block(torch.cat([normal[tap * gap :][:count] for tap in range(3)], 1)).relu()
            hidden = hidden[2 * gap - ahead :][:count] + _drop(change, random)
        logits: Tensor = self.output(_drop(_normalise(hidden), random))
        return logits


def _eye() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in pairwise((CHANNELS, *_FILTERS)):
        side = 3 if layers else 5
        layers += [nn.Conv2d(before, after, side, stride=2, padding=side // 2), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _normalise(hidden: Tensor) -> Tensor:
    return nn.functional.layer_norm(hidden, hidden.shape[1:])


def _drop(hidden: Tensor, random: np.random.Generator | None) -> Tensor:
    """Torch's own dropout draws from one generator, which threads would share."""
    if random is None:
        return hidden
    kept = (random.random(hidden.shape, np.float32) >= _DROPOUT) * np.float32(1 / (1 - _DROPOUT))
    return hidden * torch.from_numpy(kept).to(hidden.device)
