"""The training loss: lattice-free MMI, and each frame's smoothed cross-entropy."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from silentspeech.neural.batches import Chunk
from silentspeech.neural.network import Network
from silentspeech.neural.sequence import mmi

SMOOTHING = 0.1
_ACOUSTIC_SCALE = 0.35
"""The factor of the scores in MMI: neighbouring frames tell much the same."""
_TOLERANCE = 0.14
"""Seconds by which a boundary of the alignment may move, so that the network can find better ones."""
_CROSS_ENTROPY_WEIGHT = 0.03


class SequenceLoss(torch.autograd.Function):
    """`sequence.mmi` for autograd: the log of the denominator less that of the numerator."""

    @staticmethod
    def forward(context: Any, scores: Tensor, *supervision: Any) -> Tensor:
        """Takes the arguments of `mmi`, with `scores` as a tensor."""
        loss, gradient = mmi(scores.detach().cpu().numpy(), *supervision)
        context.save_for_backward(torch.from_numpy(gradient).to(scores))
        return scores.new_tensor(loss)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        """Only the scores have a gradient."""
        return slope * context.saved_tensors[0], None, None, None, None


def batch_loss(network: Network, logits: Tensor, batch: Sequence[Chunk]) -> Tensor:
    """The mean loss of a frame, from the (batch, steps, outputs) logits."""
    total, log_priors = logits.new_zeros(()), logits.new_tensor(network.log_priors)
    for posteriors, (_, steps, outputs) in zip(logits.log_softmax(2), batch, strict=True):
        supervision = steps, outputs, network.bigram, round(_TOLERANCE * network.spec.rate)
        scores = _ACOUSTIC_SCALE * (posteriors - log_priors)
        total += SequenceLoss.apply(scores, *supervision) / _ACOUSTIC_SCALE  # type: ignore[no-untyped-call]
        smoothed = (1 - SMOOTHING) * posteriors[steps, outputs] + SMOOTHING * posteriors.mean(1)[steps]
        total -= _CROSS_ENTROPY_WEIGHT * smoothed.sum()
    mean: Tensor = total / sum(len(chunk.steps) for chunk in batch)
    return mean
