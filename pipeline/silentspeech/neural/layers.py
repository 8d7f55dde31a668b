"""The layers: an encoder for each stream's crops, then residual dilated convolutions in time."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from silentspeech.arrays import Floats
from silentspeech.neural.inputs import CHANNELS, INPUT_SIZE, InputSpec, Steps
from silentspeech.plugins import find

_ENCODER = ((32, 6, 4, 1), (48, 3, 1, 0))
_DROPOUT_PERIOD = 64
_OWN_WEIGHTS = 0.1
"""The factor of an output's own weights, which slows their learning beside that of the shared ones."""
_OPENMP = ThreadpoolController().select(user_api="openmp")


class Architecture(NamedTuple):
    """The shape of the layers, apart from their width."""

    encoder: Sequence[Sequence[int]]
    """The filters, side, stride and padding of each convolution over a crop."""
    dilations: Sequence[int]
    """Steps between the three taps of each convolution in time."""
    dropout: float
    plugin: str | None = None
    """The name of an encoder that takes the place of the convolutions."""


LONG_REACH = Architecture(_ENCODER, (1, 2, 1, 3, 5), 0.06)
"""Sees whole words, which helps only where the same words return."""
SHORT_REACH = Architecture(_ENCODER, (1, 1, 2), 0.15)
"""Sees a phone and its neighbours, and so cannot learn the training sentences' words by heart."""


def one_thread() -> AbstractContextManager[Any]:
    """Keep the calling thread's torch work on one core, so that sums do not depend on the number of cores."""
    torch.get_num_threads()  # torch sets a thread's count on first use, which would undo the limit
    return cast(AbstractContextManager[Any], _OPENMP.limit(limits=1))


class Convolution(nn.Linear):
    """A 2-D convolution with the channels last, where it is fastest. Its weights are a matrix, for Muon."""

    def __init__(self, channels: int, filters: int, size: tuple[int, int], **options: Any) -> None:
        super().__init__(size[0] * size[1] * channels, filters)
        self._size, self._options = size, options

    def forward(self, images: Tensor) -> Tensor:
        """From (batch, height, width, channels) to (batch, height, width, filters)."""
        weight = self.weight.view(self.out_features, *self._size, -1).movedim(3, 1)
        return nn.functional.conv2d(images.movedim(3, 1), weight, self.bias, **self._options).movedim(1, 3)


class PluginEncoder(nn.Module):
    """A user's encoder, which takes its pictures with the channels first, and draws its own first weights."""

    def __init__(self, name: str) -> None:
        super().__init__()
        # A network is loaded on the meta device, where buffers that are not stored would stay empty.
        with torch.device("cpu"), torch.no_grad():
            self.module: nn.Module = find("encoder", name).function(CHANNELS, *INPUT_SIZE).eval()
            self.values: int = self.module(torch.zeros(1, CHANNELS, *INPUT_SIZE)).numel()

    def forward(self, images: Tensor) -> Tensor:
        """From (batch, height, width, channels) to (batch, ...)."""
        return cast(Tensor, self.module(images.movedim(3, 1).contiguous()))


def _encoder(architecture: Architecture) -> tuple[nn.Module, int]:
    """One stream's encoder, and how many values it gives for a picture."""
    if architecture.plugin:
        own = PluginEncoder(architecture.plugin)
        return own, own.values
    encoder, channels, size = nn.Sequential(), CHANNELS, np.array(INPUT_SIZE)
    for filters, side, stride, padding in architecture.encoder:
        encoder.append(Convolution(channels, filters, (side, side), stride=stride, padding=padding))
        encoder.append(nn.ReLU())
        channels, size = filters, (size + 2 * padding - side) // stride + 1
    return encoder, channels * int(size.prod())


class SharedWeights(nn.Module):
    """A parametrisation: an output's weights are mostly the sum of those of its phonetic features.

    A phone in a rare context then learns from that phone, and from that context, wherever they occur.
    """

    features: Tensor

    def __init__(self, features: Floats, width: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.from_numpy(features), persistent=False)
        self.weight = nn.Parameter(torch.zeros(features.shape[1], width))

    def forward(self, own: Tensor) -> Tensor:
        """(outputs, width) weights."""
        return _OWN_WEIGHTS * own + self.features @ self.weight


class Layers(nn.Module):
    """From steps to each output's logit. Time is not padded: `behind` and `ahead` steps are lost."""

    def __init__(self, spec: InputSpec, architecture: Architecture, width: int, outputs: int) -> None:
        super().__init__()
        self.architecture, gaps = architecture, architecture.dilations
        encoders = [_encoder(architecture) for _ in range(spec.streams)]
        self.encoders = nn.ModuleList(encoder for encoder, _ in encoders)
        self.merge = nn.Linear(sum(values for _, values in encoders) + CHANNELS * len(spec.centre), width)
        self.blocks = nn.ModuleList(Convolution(width, width, (1, 3), dilation=(1, gap)) for gap in gaps)
        self.output = nn.Linear(width, outputs)
        self.normalise = nn.LayerNorm(width, elementwise_affine=False)
        # A step's first frame waits for the rest of its step, and for the next, which gives its change.
        allowed = int((spec.look_ahead * spec.rate + 1.001) / spec.stride) - 2
        self._aheads = [gap if sum(gaps[: n + 1]) <= allowed else 0 for n, gap in enumerate(gaps)]
        self.ahead = sum(self._aheads)
        self.behind = 2 * sum(gaps) - self.ahead

    def initialise(self) -> None:
        """Draw the first weights."""
        for name, values in self.named_parameters():
            if self.architecture.plugin and name.startswith("encoders"):
                continue
            gain = {"encoders": 2, "output": 0}.get(name.split(".")[0], 1) * (values.ndim > 1)
            nn.init.normal_(values, 0, (gain / values[0].numel()) ** 0.5)

    def forward(self, batch: Sequence[Steps]) -> Tensor:
        """(batch, steps - behind - ahead, outputs) logits."""
        device = self.merge.weight.device
        vectors, crops = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*batch, strict=True))
        encoded = [encoder(crops[:, :, n].flatten(0, 1)) for n, encoder in enumerate(self.encoders)]
        parts = [part.reshape(*vectors.shape[:2], -1) for part in (*encoded, vectors) if part.numel()]
        hidden = self.merge(self._dropout(torch.cat(parts, 2)))
        for block, gap, ahead in zip(self.blocks, self.architecture.dilations, self._aheads, strict=True):
            change = block(self.normalise(hidden)[:, None])[:, 0].relu()
            hidden = hidden.narrow(1, 2 * gap - ahead, change.shape[1]) + self._dropout(change)
        logits: Tensor = self.output(self._dropout(self.normalise(hidden)))
        return logits.float()

    def _dropout(self, hidden: Tensor) -> Tensor:
        """The mask repeats, further apart than the layers reach: drawing all of it takes a quarter longer."""
        if not self.training:
            return hidden
        _, steps, width = hidden.shape
        mask = nn.functional.dropout(hidden.new_ones(_DROPOUT_PERIOD, width), self.architecture.dropout)
        return hidden * mask.repeat(-(-steps // _DROPOUT_PERIOD), 1)[:steps]
