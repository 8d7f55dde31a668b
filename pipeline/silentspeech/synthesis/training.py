"""Training a voice's networks: their batches, augmentation and losses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.hmm.building import STATES
from silentspeech.synthesis.articulation import Articulation, agreement
from silentspeech.synthesis.labels import centres, progress_at, state_at
from silentspeech.synthesis.networks import PITCH, STRIDE, VOICING, AcousticNetwork, ArticulationNetwork
from silentspeech.synthesis.optimisation import fit
from silentspeech.synthesis.segmentation import SegmentedTake
from silentspeech.synthesis.vocoder import BANDS

_BATCH = 2048
"""Frames. Every batch has this size, since torch prepares its matrix products anew for each shape."""
_EXCERPT = 320
"""The most frames of one take in a batch."""
_MARGIN = 100
"""Frames of the pauses around a sentence that are learnt from."""
_SAMPLE = 50
"""Takes on which the usual agreement is measured."""
_ARTICULATED = 0.7
"""The share of the excerpts in which the acoustic network is given the articulation."""
_TEMPO, _GAIN, _OFFSET, _NOISE = 0.1, 0.2, 0.3, 0.3
"""How much articulation is varied, so that another day's is understood too."""
_AMPLITUDE = 0.5
"""The envelope's error is least for the mean of amplitudes to this power."""
_CORRELATION, _PITCH, _VOICING, _LENGTHS = 0.3, 0.75, 0.15, 0.05
"""The weights of the other losses."""


@dataclass(frozen=True, eq=False)
class VoiceExample:
    """A take, and the articulation that went with it if that could be read."""

    take: SegmentedTake
    articulation: Articulation | None

    @property
    def span(self) -> tuple[int, int]:
        """The frames to learn from."""
        first, last = self.take.span
        return max(0, first - _MARGIN), min(len(self.take.acoustics.pitch), last + _MARGIN)

    def states(self, times: Doubles) -> Longs:
        """(times,) places among all states of the voice's phones."""
        return self.take.sequence.states[state_at(self.take.boundaries, times)]


def train_articulation(
    examples: Sequence[VoiceExample], phones: int, updates: int, checkpoint: Path, task: str
) -> ArticulationNetwork:
    """Without any articulation, the network takes no values and is never used."""
    own = [example for example in examples if example.articulation]
    rows = [example.articulation.rows for example in own if example.articulation]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = ArticulationNetwork(phones, rows[0].shape[1] if rows else 1)
    if not rows:
        return network.eval()
    network.scale[:] = torch.from_numpy(np.sqrt(np.mean([(each**2).mean(axis=0) for each in rows], 0)) + 1e-6)
    heard = np.concatenate([example.states(centres(*example.span)) for example in own])
    counts = np.bincount(heard, minlength=STATES * phones) + 1
    network.log_prior[:] = torch.from_numpy(np.log(counts / counts.sum()))

    def loss(random: np.random.Generator) -> Tensor:
        inputs, targets = [], []
        for example, start, stop in _excerpts(own, random):
            assert example.articulation
            tempo = random.uniform(1 - _TEMPO, 1 + _TEMPO)
            times = (
                (start + stop) / 2
                + tempo * (centres(0, stop - start) - (stop - start) / 2)
                + random.random()
                - 0.5
            )
            steps = example.articulation.at(times.reshape(-1, STRIDE).mean(axis=1), network)
            inputs.append(_varied(steps, _NOISE, random))
            targets.append(example.states(times))
        return functional.cross_entropy(network(_joined(inputs)), _joined(targets), label_smoothing=0.05)

    fit(network, loss, updates, 4e-3, checkpoint, task)
    agreements = [
        agreement(each.articulation.evidence(*each.span, network), each.states(centres(*each.span)), network)
        for each in own[:: -(-len(own) // _SAMPLE)]
        if each.articulation
    ]
    network.usual_agreement.fill_(max(0.0, float(np.median(agreements))))
    return network


def train_acoustic(
    examples: Sequence[VoiceExample], articulation: ArticulationNetwork, updates: int, checkpoint: Path
) -> AcousticNetwork:
    """It learns with and without the articulation, whose units are those of the other network."""
    values = len(articulation.scale)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = AcousticNetwork(len(articulation.log_prior) // STATES, values)
    means = [np.column_stack(example.take.acoustics[:2]).mean(axis=0) for example in examples]
    network.mean[:VOICING] = torch.from_numpy(np.mean(means, axis=0))

    def loss(random: np.random.Generator) -> Tensor:
        takes, states, progress, rows, targets, count = [], [], [], [], [], 0
        for example, start, stop in _excerpts(examples, random):
            take, times = example.take, centres(start, stop)
            takes.append(take)
            states.append(count + state_at(take.boundaries, times))
            count += len(take.boundaries) - 1
            progress.append(progress_at(take.boundaries, times))
            targets.append(np.column_stack([part[start:stop] for part in take.acoustics]))
            if example.articulation and random.random() < _ARTICULATED:
                rows.append(_varied(example.articulation.at(times, articulation), _NOISE, random))
            else:
                rows.append(np.zeros((len(times), values), np.float32))
        phones, positions = (
            _joined([t.sequence.phones for t in takes]),
            _joined([t.sequence.positions for t in takes]),
        )
        spare = -len(phones) % 32  # for few shapes
        vectors, lengths = network.encode(
            functional.pad(phones, (0, spare)), functional.pad(positions, (0, 0, 0, spare))
        )
        frames = network.decode(vectors[_joined(states)], _joined(progress), _joined(rows))
        logs = _joined([np.log(np.diff(take.boundaries), dtype=np.float32) for take in takes])
        spoken = _joined([take.sequence.spoken for take in takes])
        mean, deviation = lengths[:count][spoken].unbind(1)
        timing = functional.gaussian_nll_loss(mean, logs[spoken], deviation**2, eps=0.01)
        return _frame_loss(frames, _joined(targets)) + _LENGTHS * timing

    fit(network, loss, updates, 3e-3, checkpoint, "Learning the voice")
    return network


def _frame_loss(frames: Tensor, targets: Tensor) -> Tensor:
    made, real, voiced = frames[:, :BANDS], targets[:, :BANDS], targets[:, VOICING]
    # The Itakura-Saito divergence, which goes on straight where a click would otherwise outweigh all else.
    error = _AMPLITUDE * (real - made)
    bounded = error.clamp(max=2)
    divergence = (bounded.exp() * (1 + error - bounded) - error - 1).mean() / _AMPLITUDE**2
    (made_bands, made_spectra), (real_bands, real_spectra) = _modulations(made), _modulations(real)
    correlation = (made_bands * real_bands).sum(2).mean() + (made_spectra * real_spectra).sum(1).mean()
    pitch = ((frames[:, PITCH] - targets[:, PITCH]).abs() * (0.1 + voiced)).mean()
    voicing = functional.binary_cross_entropy_with_logits(frames[:, VOICING], voiced)
    return divergence - _CORRELATION * correlation + _PITCH * pitch + _VOICING * voicing


def _modulations(envelope: Tensor) -> tuple[Tensor, Tensor]:
    """(windows, bands, frames) amplitudes over a syllable or two: as unit vectors in time, then in bands too.

    How each band rises and falls carries the words, however loud it is.
    """
    bands = (2 * envelope[:, 2:-2]).exp().view(len(envelope), -1, 3).sum(2).sqrt().unfold(0, 36, 9)
    in_time = functional.normalize(bands - bands.mean(2, keepdim=True), dim=2, eps=1e-9)
    return in_time, functional.normalize(in_time - in_time.mean(1, keepdim=True), dim=1)


def _excerpts(
    examples: Sequence[VoiceExample], random: np.random.Generator
) -> Iterator[tuple[VoiceExample, int, int]]:
    """Whole steps of random takes that fill a batch. Long takes are drawn more often."""
    spans = np.array([example.span for example in examples])
    shares, room = np.cumsum(spans[:, 1] - spans[:, 0]), _BATCH
    while room:
        number = int(np.searchsorted(shares, random.integers(shares[-1]), "right"))
        first, last = spans[number]
        length = int(min(room, _EXCERPT, (last - first) // STRIDE * STRIDE))
        # Drawn beyond both ends, so that a sentence's edges are met as often as its middle.
        start = int(np.clip(random.integers(first - length // 2, last - length // 2), first, last - length))
        room -= length
        yield examples[number], start, start + length


def _varied(rows: Floats, noise: float, random: np.random.Generator) -> Floats:
    varied: Floats = rows * random.uniform(1 - _GAIN, 1 + _GAIN, rows.shape[1:]).astype(np.float32)
    varied[:, : rows.shape[1] // 2] += random.normal(0, _OFFSET, rows.shape[1] // 2)
    varied += noise * random.standard_normal(rows.shape, np.float32)
    return varied


def _joined(arrays: Sequence[NDArray[Any]]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))
