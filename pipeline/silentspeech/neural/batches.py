"""Training data: sentences drawn at random, augmented, and joined into chunks of one length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import numpy as safetensors

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.neural.inputs import PIXELS, Augmentation, InputSpec, NetworkInput, Steps

_WHOLE = 0.25
"""The chance that a sentence keeps the rest before it, or after it. There is little to learn from that."""
_MARGIN = 0.15
"""Seconds of rest that are always kept, and by which a recording may be drawn out."""
_TEMPO = 0.18
_SHIFT, _ZOOM, _STRETCH, _TURN, _SHADING = 0.03, 0.05, 0.03, 0.04, 0.15
"""Standard deviations: in widths, log ratios, radians and log gain."""
_GAIN, _OFFSET, _NOISE, _MIXING = 0.1, 0.15, 0.2, 0.3
"""Standard deviations of the vectors' log gain, and of what is added to them, in their own spread."""
_MIXED_STEPS = 16
_GAP_EVERY, _GAP = 20, 3
"""One in so many steps starts a gap in the input, of up to so many steps."""


@dataclass(frozen=True, eq=False)
class AlignedSentence:
    """A sentence to learn from. Its inputs stay on disk, so memory does not grow with the corpus."""

    inputs: Path
    """Written by `save_inputs`."""
    outputs: Ints
    """(frames,) the network's output for the aligned state."""
    speech: tuple[int, int]
    """The frames from the first word's start to the last one's end."""

    def span(self, rate: float, random: np.random.Generator) -> tuple[int, int]:
        """Draw the frames to learn from. They may lie beyond the recording."""
        margin = round(_MARGIN * rate)
        start = 0 if random.random() < _WHOLE else self.speech[0]
        end = len(self.outputs) if random.random() < _WHOLE else self.speech[1]
        return start - margin, end + margin


class Chunk(NamedTuple):
    """The input of the layers, and the frames that their output is to score."""

    inputs: Steps
    steps: Ints
    """(frames,) rows of the logits."""
    outputs: Ints
    """(frames,) the right one."""


def save_inputs(inputs: NetworkInput, path: Path) -> None:
    """Write a recording's input to a safetensors file."""
    safetensors.save_file({k: np.ascontiguousarray(v) for k, v in inputs._asdict().items()}, path)


def load_inputs(path: Path) -> NetworkInput:
    """Read what `save_inputs` wrote."""
    return NetworkInput(**safetensors.load_file(path))


def output_counts(sentences: Sequence[AlignedSentence], outputs: int, rate: float) -> Doubles:
    """The frames that each output has in one pass over the sentences, as they are drawn."""
    random = np.random.default_rng(0)
    drawn = (one.outputs.take(np.arange(*one.span(rate, random)), mode="clip") for one in sentences)
    return np.bincount(np.concatenate(list(drawn)), minlength=outputs).astype(np.float64)


def draw_chunk(
    sentences: Sequence[AlignedSentence],
    spec: InputSpec,
    length: int,
    lost: tuple[int, int],
    random: np.random.Generator,
) -> Chunk:
    """A chunk for `length` rows of logits, from layers that lose `lost` steps at the start and the end."""
    needed, filled = length + sum(lost), 0
    pieces, steps, outputs = [], [], []
    while filled < needed:
        sentence = sentences[int(random.integers(len(sentences)))]
        start, end = sentence.span(spec.rate, random)
        if not filled:  # the last sentence loses its end, so the first loses its start
            start = int(random.integers(start, end))
        tempo = np.exp(random.uniform(-_TEMPO, _TEMPO))
        frames = np.arange(start, end)
        origin = start - 0.5 - random.random() * spec.stride * tempo
        own = ((frames - origin) / (spec.stride * tempo)).astype(np.int32)
        count = min(int(own[-1]) + 1, needed - filled)
        positions = origin + tempo * (np.arange(-spec.stride, (count + 1) * spec.stride) + 0.5)
        pieces.append(_augmented(load_inputs(sentence.inputs), spec, positions, random))
        steps.append(own + filled - lost[0])
        outputs.append(sentence.outputs.take(frames, mode="clip"))
        filled += count
    inputs, rows = Steps(*map(np.concatenate, zip(*pieces, strict=True))), np.concatenate(steps)
    for gap in random.integers(needed, size=needed // _GAP_EVERY):
        end = gap + random.integers(1, _GAP + 1)
        inputs.vectors[gap:end] = inputs.crops[gap:end] = 0
    scored = (rows >= 0) & (rows < length)
    return Chunk(inputs, rows[scored], np.concatenate(outputs)[scored])


def _augmented(
    inputs: NetworkInput, spec: InputSpec, positions: Doubles, random: np.random.Generator
) -> Steps:
    augmentations = tuple(_augmentation(random) for _ in range(spec.streams))
    return spec.steps(inputs, positions, augmentations, partial(_perturbed, random))


def _perturbed(random: np.random.Generator, vectors: Floats) -> Floats:
    """Standardised (steps, values) vectors with another gain, offset and coupling, and with noise."""
    values, normal = vectors.shape[1], partial(random.standard_normal, dtype=np.float32)
    # Mixing adds the sentence's own shapes, so a tongue stays a tongue but moves a little differently.
    shapes = vectors[random.integers(len(vectors), size=_MIXED_STEPS)]
    mixed = vectors @ normal((values, _MIXED_STEPS)) @ shapes / math.sqrt(max(values, 1) * _MIXED_STEPS)
    added = _MIXING * mixed + _OFFSET * normal(values) + _NOISE * normal(vectors.shape)
    return np.asarray(math.exp(random.normal(0, _GAIN)) * vectors + added, np.float32)


def _augmentation(random: np.random.Generator) -> Augmentation:
    turn, zoom, light, edge = random.normal(0, (_TURN, _ZOOM, 0.5, 0.15))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = rotation * np.exp(zoom + random.normal(0, _STRETCH, 2))
    # Light from one side leaves a shadow with a soft or hard edge, which no plane fits.
    shadow = np.tanh(random.uniform(1, 6) * (np.array([np.cos(light), np.sin(light)]) @ PIXELS - edge))
    shading = np.exp(random.normal(0, _SHADING) * shadow)
    return Augmentation(np.column_stack([linear, random.normal(0, _SHIFT, 2)]), shading)
