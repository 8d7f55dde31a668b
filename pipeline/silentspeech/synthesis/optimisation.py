"""The training loop of a voice's networks, which goes on from where it was stopped."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from silentspeech.neural.checkpoint import resume, save_checkpoint
from silentspeech.progress import track

_WARM_UP = 0.04
"""The share of the updates over which the learning rate rises. It then falls to nothing."""
_SAVED_EVERY = 100


def fit(
    network: nn.Module,
    loss: Callable[[np.random.Generator], Tensor],
    updates: int,
    learning_rate: float,
    checkpoint: Path,
    task: str,
) -> None:
    """Minimise the `loss` of random batches. Each update has its own seed, so a stop changes no bit."""
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    losses = torch.full((1, updates), torch.nan)
    finished = resume(network, [optimiser], losses, checkpoint)
    # Three times as fast where the processor has bfloat16, and far slower where it is emulated.
    native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    network.train()
    with torch.random.fork_rng():
        for update in track(range(1, updates + 1), task, updates):
            if update <= finished:
                continue
            torch.manual_seed(update)
            share = update / updates
            optimiser.param_groups[0]["lr"] = learning_rate * min(share / _WARM_UP, 1.01 - share)
            with torch.autocast("cpu", torch.bfloat16, native):
                value = loss(np.random.default_rng(update))
            optimiser.zero_grad()
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            losses[0, update - 1] = value.item()
            if update % _SAVED_EVERY == 0 or update == updates:
                save_checkpoint(network, [optimiser], losses, checkpoint)
    network.eval()
