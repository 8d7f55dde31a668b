"""A trained network: scores for the decoder, and its file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors import numpy as safetensors

from silentspeech.arrays import Floats, Ints
from silentspeech.errors import InputError
from silentspeech.neural.blend import UNTUNED, Blend
from silentspeech.neural.inputs import InputSpec, NetworkInput
from silentspeech.neural.layers import Architecture, Layers, one_thread
from silentspeech.neural.sequence import StateBigram

FILE = "network.safetensors"
FORMAT = 3

_STEPS_AT_ONCE = 1024

Arrays = dict[str, NDArray[Any]]


class Losses(NamedTuple):
    """A point of the learning curve: the mean loss of a frame, after so many updates."""

    updates: int
    training: float
    validation: float | None
    """On the development sentences, if there are any."""


@dataclass(frozen=True, eq=False)
class Network:
    """Scores the tied states of one acoustic model. Threads can share it."""

    spec: InputSpec
    layers: Layers
    state_outputs: Ints
    """(states,) the output that scores each state."""
    log_priors: Floats
    """(outputs,)"""
    bigram: StateBigram
    """The denominator's, over the outputs in the training alignments; fine-tuning needs it again."""
    blend: Blend = UNTUNED
    losses: tuple[Losses, ...] = ()

    @property
    def context(self) -> tuple[int, int]:
        """The frames before and after a frame on which its scores depend. The first is whole steps."""
        stride = self.spec.stride
        return (self.layers.behind + 2) * stride, (self.layers.ahead + 2) * stride - 1

    def scores(self, inputs: NetworkInput) -> Floats:
        """(frames, states): log posterior less log prior."""
        return self.output_scores(inputs).take(self.state_outputs, axis=1)

    def output_scores(self, inputs: NetworkInput) -> Floats:
        """(frames, outputs): log posterior less log prior."""
        frames, stride = len(inputs.vectors), self.spec.stride
        steps, parts = -(-frames // stride), [np.empty((0, len(self.log_priors)), np.float32)]
        for first in range(0, steps, _STEPS_AT_ONCE):
            start, end = (
                first - self.layers.behind - 1,
                min(first + _STEPS_AT_ONCE, steps) + self.layers.ahead + 1,
            )
            seen = self.spec.steps(inputs, np.arange(start * stride, end * stride, dtype=float))
            with torch.inference_mode(), one_thread():
                parts.append(self.layers([seen])[0].log_softmax(1).numpy() - self.log_priors)
        return np.concatenate(parts).repeat(stride, axis=0)[:frames]

    def encode(self) -> bytes:
        """The content of `FILE`."""
        arrays = {name: values.numpy() for name, values in self.layers.state_dict().items()}
        arrays |= {"centre": self.spec.centre, "spread": self.spec.spread, "log_priors": self.log_priors}
        arrays |= {"state_outputs": self.state_outputs}
        facts = {
            "format": FORMAT,
            "rate": self.spec.rate,
            "streams": self.spec.streams,
            "look_ahead": self.spec.look_ahead,
            "detrend": self.spec.detrend,
            "architecture": self.layers.architecture,
            "blend": self.blend,
            "losses": self.losses,
        }
        return safetensors.save(arrays | self.bigram._asdict(), {"network": json.dumps(facts)})

    def save(self, folder: Path) -> None:
        """Write `FILE` into a draft folder."""
        (folder / FILE).write_bytes(self.encode())

    @classmethod
    def load(cls, folder: Path) -> "Network":
        """Read what `save` wrote."""
        path = folder / FILE
        try:
            with safe_open(path, "numpy") as file:
                facts = json.loads(file.metadata()["network"])
            if facts["format"] > FORMAT:
                raise InputError(f"{path} was written by a later release. Upgrade.")
            stored = safetensors.load_file(path), facts
            return cls._assemble(*(_from_format_2(*stored) if facts["format"] == 2 else stored))
        except (SafetensorError, OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path} is damaged ({error}). Copy or train the model again.") from error

    @classmethod
    def _assemble(cls, arrays: Arrays, facts: dict[str, Any]) -> "Network":
        rate, streams, look_ahead = facts["rate"], facts["streams"], facts["look_ahead"]
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise ValueError("it holds NaN or infinity")
        outputs, width = arrays["output.weight"].shape
        bigram = StateBigram(*(arrays.pop(name) for name in StateBigram._fields))
        bigram.require(outputs)
        state_outputs, architecture = arrays.pop("state_outputs"), Architecture(*facts["architecture"])
        if (
            not 0 <= streams <= len(arrays)
            or not np.isin(state_outputs, np.arange(outputs)).all()
            or not all(0 < gap <= _STEPS_AT_ONCE for gap in architecture.dilations)
            or not 0 < rate < 1e6
            or not 0 <= look_ahead <= 1
            or arrays["centre"].shape != arrays["spread"].shape
        ):
            raise ValueError("its inputs or outputs are impossible")
        spec = InputSpec(
            rate, streams, arrays.pop("centre"), arrays.pop("spread"), look_ahead, facts["detrend"]
        )
        log_priors = arrays.pop("log_priors").reshape(outputs)
        with torch.device("meta"):  # nothing is allocated before the shapes are known to agree
            layers = Layers(spec, architecture, width, outputs)
        layers.load_state_dict({name: torch.tensor(v).float() for name, v in arrays.items()}, assign=True)
        blend, losses = Blend(*map(float, facts["blend"])), tuple(Losses(*at) for at in facts["losses"])
        return cls(spec, layers.eval(), state_outputs, log_priors, bigram, blend, losses)


def _from_format_2(arrays: Arrays, facts: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    """Format 2 had one architecture, an output for each state, and kernels with the channels first."""
    arrays = {
        name.replace("eyes.", "encoders."): np.moveaxis(v, 1, 3).reshape(len(v), -1) if v.ndim == 4 else v
        for name, v in arrays.items()
    }
    arrays["state_outputs"] = np.arange(len(arrays["log_priors"]), dtype=np.int32)
    architecture = Architecture(((16, 5, 2, 2), (32, 3, 2, 1), (64, 3, 2, 1)), (1, 2, 1, 2, 3, 5), 0.15)
    return arrays, facts | {"architecture": architecture, "detrend": False, "losses": ()}
