"""The state of a network's training, from which it goes on after a stop."""

from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch.optim import Optimizer

from silentspeech.files import write_bytes


def save_checkpoint(
    layers: torch.nn.Module, optimisers: list[Optimizer], losses: torch.Tensor, checkpoint: Path
) -> None:
    """`losses`, (curves, updates), are NaN for the updates that are still to come."""
    state = {**layers.state_dict(), "losses": losses}
    for name, values in layers.named_parameters():
        state |= {f"{name}/{k}": v for one in optimisers for k, v in one.state.get(values, {}).items()}
    write_bytes(checkpoint, safetensors.save({name: values.contiguous() for name, values in state.items()}))


def resume(
    layers: torch.nn.Module, optimisers: list[Optimizer], losses: torch.Tensor, checkpoint: Path
) -> int:
    """The updates that are done. A checkpoint that cannot be read is as good as none."""
    with suppress(OSError, SafetensorError):
        state = safetensors.load(checkpoint.read_bytes())
        layers.load_state_dict({name: state[name] for name in layers.state_dict()})
        losses.copy_(state["losses"])
        for name, values in layers.named_parameters():
            own = {k.split("/")[1]: v.to(values.device) for k, v in state.items() if k.startswith(f"{name}/")}
            for optimiser in optimisers:
                optimiser.state[values] = own
    return int(losses[0].isfinite().sum())
