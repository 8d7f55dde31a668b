"""The layers: an encoder for each stream's crops, then residual dilated convolutions in time."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from silentspeech.neural.inputs import CHANNELS, INPUT_SIZE, InputSpec, Steps

_FILTERS = (16, 32, 64)
_DILATIONS = (1, 2, 1, 2, 3, 5)
_DROPOUT = 0.15
_OPENMP = ThreadpoolController().select(user_api="openmp")


def one_thread() -> AbstractContextManager[Any]:
    """Keep the calling thread's torch work on one core, so that sums do not depend on the number of cores."""
    torch.get_num_threads()  # torch sets a thread's count on first use, which would undo the limit
    return cast(AbstractContextManager[Any], _OPENMP.limit(limits=1))


class Layers(nn.Module):
    """From steps to each state's logit. Time is not padded: `behind` and `ahead` steps are lost."""

    def __init__(self, spec: InputSpec, width: int, states: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(_encoder() for _ in range(spec.streams))
        encoded = spec.streams * _FILTERS[-1] * INPUT_SIZE[0] * INPUT_SIZE[1] // 4 ** len(_FILTERS)
        self.merge = nn.Linear(encoded + CHANNELS * len(spec.centre), width)
        self.blocks = nn.ModuleList(nn.Linear(3 * width, width) for _ in _DILATIONS)
        self.output = nn.Linear(width, states)
        self.normalise, self.dropout = nn.LayerNorm(width, elementwise_affine=False), nn.Dropout(_DROPOUT)
        # A step's first frame waits for the rest of its step, and for the next, which gives its change.
        allowed = int((spec.look_ahead * spec.rate + 1.001) / spec.stride) - 2
        self._aheads = [d if sum(_DILATIONS[: n + 1]) <= allowed else 0 for n, d in enumerate(_DILATIONS)]
        self.ahead = sum(self._aheads)
        self.behind = 2 * sum(_DILATIONS) - self.ahead

    def initialise(self) -> None:
        """Draw the first weights."""
        for name, values in self.named_parameters():
            gain = 0.0 if values.ndim == 1 or name.startswith("output") else 2.0 if values.ndim == 4 else 1.0
            nn.init.normal_(values, 0, (gain / values[0].numel()) ** 0.5)

    def forward(self, batch: Sequence[Steps]) -> Tensor:
        """(batch, steps - behind - ahead, states) logits."""
        device = self.output.weight.device
        vectors, crops = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*batch, strict=True))
        # The channels stay last in memory, where convolutions are fastest.
        encoded = [
            encoder(crops[:, :, n].flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            for n, encoder in enumerate(self.encoders)
        ]
        parts = [*(part.reshape(*vectors.shape[:2], -1) for part in encoded), vectors.flatten(2)]
        hidden = self.merge(self.dropout(torch.cat(parts, 2)))
        for block, gap, ahead in zip(self.blocks, _DILATIONS, self._aheads, strict=True):
            normal, count = self.normalise(hidden), hidden.shape[1] - 2 * gap
            change = block(torch.cat([normal.narrow(1, tap * gap, count) for tap in range(3)], 2)).relu()
            hidden = hidden.narrow(1, 2 * gap - ahead, count) + self.dropout(change)
        logits: Tensor = self.output(self.dropout(self.normalise(hidden)))
        return logits


def _encoder() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in pairwise((CHANNELS, *_FILTERS)):
        side = 3 if layers else 5
        layers += [nn.Conv2d(before, after, side, stride=2, padding=side // 2), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)
