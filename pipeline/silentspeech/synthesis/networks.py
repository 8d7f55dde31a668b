"""The voice's two networks: from phones to sound, and from articulation to the states of phones."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from silentspeech.hmm.building import STATES
from silentspeech.synthesis.labels import POSITIONS, PROGRESS
from silentspeech.synthesis.vocoder import BANDS

STRIDE = 2
"""Frames of sound for each step of the articulation network."""
PITCH, VOICING = BANDS, BANDS + 1
"""The columns of the acoustic network's output that follow the envelope."""

_ACOUSTIC_WIDTH, _ARTICULATION_WIDTH = 192, 128
_PITCH_SCALE = 0.2
"""About the deviation of a speaker's log pitch."""


class DilatedConvolutions(nn.Module):
    """Residual convolutions along (length, width), with zeros beyond both ends."""

    def __init__(self, width: int, dilations: Sequence[int], dropout: float) -> None:
        super().__init__()
        self._dilations = dilations
        self.blocks = nn.ModuleList(nn.Linear(3 * width, width) for _ in dilations)
        self.dropout = nn.Dropout(dropout)

    def forward(self, hidden: Tensor) -> Tensor:
        """Of the same shape, with each row normalised."""
        for block, gap in zip(self.blocks, self._dilations, strict=True):
            padded = nn.functional.pad(nn.functional.layer_norm(hidden, hidden.shape[1:]), (0, 0, gap, gap))
            taps = torch.cat([padded[: -2 * gap], padded[gap:-gap], padded[2 * gap :]], 1)
            hidden = hidden + self.dropout(block(taps).relu())
        return nn.functional.layer_norm(hidden, hidden.shape[1:])


class AcousticNetwork(nn.Module):
    """From phones to the lengths of their states, and from timed states to the vocoder's frames.

    A frame also gets `values` of articulation, which are zeros where there is none.
    """

    mean: Tensor
    """(BANDS + 2,) of the speaker's frames."""

    def __init__(self, phones: int, values: int) -> None:
        super().__init__()
        width = _ACOUSTIC_WIDTH
        self.embedding = nn.Embedding(phones, width)
        self.position = nn.Linear(POSITIONS, width)
        self.encoder = DilatedConvolutions(width, (1, 1, 1), 0.2)
        self.dropout = nn.Dropout(0.2)
        self.states = nn.Linear(width, STATES * width)
        self.lengths = nn.Linear(width, STATES * 2)
        self.frame = nn.Linear(PROGRESS + values, width)
        self.decoder = DilatedConvolutions(width, (1, 3, 9, 4, 2, 1), 0.0)
        self.output = nn.Linear(width, BANDS + 2)
        self.register_buffer("mean", torch.zeros(BANDS + 2))

    def encode(self, phones: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """For each state: a vector, and the mean and the deviation of the logarithm of its frames."""
        hidden = self.dropout(self.encoder(self.embedding(phones) + self.position(positions)))
        mean, spread = self.lengths(hidden).view(-1, 2).float().unbind(1)
        return self.states(hidden).view(len(mean), -1), torch.stack([mean + 1, spread.exp()], 1)

    def decode(self, vectors: Tensor, progress: Tensor, articulation: Tensor) -> Tensor:
        """(frames, BANDS + 2) envelope, pitch and the logit of voicing, from each frame's state's vector."""
        hidden = self.decoder(vectors + self.frame(torch.cat([progress, articulation / 2], 1)))
        scale = torch.ones(BANDS + 2).index_fill(0, torch.tensor(PITCH), _PITCH_SCALE)
        frames: Tensor = self.output(hidden).float() * scale + self.mean
        return frames


class ArticulationNetwork(nn.Module):
    """From articulation to the state that is heard."""

    scale: Tensor
    """(values,) the deviation of the speaker's articulation, by which it is divided for both networks."""
    log_prior: Tensor
    """(STATES × phones,)"""
    usual_agreement: Tensor
    """That of the speaker's own recordings with their sound: see `articulation.agreement`."""

    def __init__(self, phones: int, values: int) -> None:
        super().__init__()
        self.input = nn.Linear(values, _ARTICULATION_WIDTH)
        self.layers = DilatedConvolutions(_ARTICULATION_WIDTH, (1, 2, 4, 1, 2, 4), 0.1)
        self.output = nn.Linear(_ARTICULATION_WIDTH, STRIDE * STATES * phones)
        self.register_buffer("scale", torch.ones(values))
        self.register_buffer("log_prior", torch.zeros(STATES * phones))
        self.register_buffer("usual_agreement", torch.tensor(torch.finfo().max))

    def forward(self, steps: Tensor) -> Tensor:
        """(STRIDE × steps, STATES × phones) logits."""
        logits: Tensor = self.output(self.layers(self.input(steps)))
        return logits.view(STRIDE * len(steps), -1).float()
