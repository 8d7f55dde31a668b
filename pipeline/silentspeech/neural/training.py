"""Training and fine-tuning. An update depends only on the seed, its number and the weights before it."""

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils import parametrize
from torch.optim import AdamW, Muon, Optimizer

from silentspeech.neural.batches import AlignedSentence, Chunk, draw_chunk, load_inputs, output_counts
from silentspeech.neural.checkpoint import resume, save_checkpoint
from silentspeech.neural.inputs import InputSpec
from silentspeech.neural.layers import SHORT_REACH, Architecture, Layers, SharedWeights, one_thread
from silentspeech.neural.loss import SMOOTHING, batch_loss
from silentspeech.neural.network import Losses, Network
from silentspeech.neural.outputs import Outputs
from silentspeech.neural.sequence import StateBigram
from silentspeech.neural.settings import NetworkSettings
from silentspeech.progress import track

CHECKPOINT_SECONDS = 20.0

_CHUNKS, _CHUNK_STEPS = 2, 512
_UPDATES, _EPOCHS = 2100, (6, 50)
"""Unless it is set, the number of epochs gives this many updates, within these bounds."""
_VARIED_EPOCHS = 30
"""The most epochs on varied sentences. With more, a network learns them by heart and does worse."""
_RATE, _WARM_UP, _DECAY = 4e-3, 0.03, 0.1
_TUNING_UPDATES, _TUNING_EPOCHS, _TUNING_RATE = 300, (2, 30), 1e-3
_CURVE_POINTS, _VALIDATION_BATCHES = 12, 3
_SPEC_SAMPLE = 200

Sentences = Sequence[AlignedSentence]


def train_network(
    training: Sentences,
    validation: Sentences,
    outputs: Outputs,
    architecture: Architecture,
    rate: float,
    look_ahead: float,
    settings: NetworkSettings,
    seed: int,
    checkpoint: Path | None = None,
) -> Network:
    """A network for these `outputs`, from sentences of `rate` frames a second.

    With the same arguments and `checkpoint` file, a stopped training goes on to the same result.
    """
    spec, size = _input_spec(training, rate, look_ahead), len(outputs.features)
    counts = output_counts(training, size, rate)
    log_priors = np.log((1 - SMOOTHING) * counts / counts.sum() + SMOOTHING / size).astype(np.float32)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        layers = Layers(spec, architecture._replace(plugin=settings.encoder), settings.width, size)
        layers.initialise()
    layers.output.bias.detach().copy_(torch.from_numpy(log_priors))
    bigram = StateBigram.estimate((one.outputs for one in training), size)
    network = Network(spec, layers, outputs.of_states, log_priors, bigram)
    epochs = (_EPOCHS[0], min(_EPOCHS[1], _VARIED_EPOCHS)) if architecture == SHORT_REACH else _EPOCHS
    updates = _updates(network, training, _UPDATES, (settings.epochs,) * 2 if settings.epochs else epochs)
    parametrize.register_parametrization(
        layers.output, "weight", SharedWeights(outputs.features, settings.width)
    )
    network = _fit(network, training, validation, updates, _RATE, seed, checkpoint)
    with one_thread():
        parametrize.remove_parametrizations(layers.output, "weight")
    return network


def fine_tune(network: Network, sentences: Sentences, seed: int, checkpoint: Path | None = None) -> Network:
    """A copy of `network`, trained gently on a few sentences of another session, mode or speaker.

    Only the layers that read the input learn. Later ones would forget the sounds that the sentences lack.
    """
    tuned = replace(network, layers=copy.deepcopy(network.layers).requires_grad_(False))
    tuned.layers.encoders.requires_grad_(True)
    tuned.layers.merge.requires_grad_(True)
    updates = _updates(network, sentences, _TUNING_UPDATES, _TUNING_EPOCHS)
    return _fit(tuned, sentences, (), updates, _TUNING_RATE, seed, checkpoint)


def _input_spec(sentences: Sentences, rate: float, look_ahead: float) -> InputSpec:
    sample = sentences[:: -(-len(sentences) // _SPEC_SAMPLE)]
    vectors = np.concatenate([load_inputs(one.inputs).vectors for one in sample], dtype=np.float64)
    spread = np.where(np.ptp(vectors, axis=0) > 0, vectors.std(axis=0), 1).astype(np.float32)
    streams = len(load_inputs(sentences[0].inputs).crops)
    return InputSpec(rate, streams, vectors.mean(axis=0).astype(np.float32), spread, look_ahead)


def _updates(network: Network, sentences: Sentences, wanted: int, epochs: tuple[float, ...]) -> int:
    frames = output_counts(sentences, len(network.log_priors), network.spec.rate).sum()
    an_epoch = frames / (network.spec.stride * _CHUNKS * _CHUNK_STEPS)
    return int(np.ceil(np.clip(wanted, epochs[0] * an_epoch, epochs[1] * an_epoch)))


def _batch(network: Network, sentences: Sentences, *seed: int) -> list[Chunk]:
    random, lost = np.random.default_rng(seed), (network.layers.behind, network.layers.ahead)
    return [draw_chunk(sentences, network.spec, _CHUNK_STEPS, lost, random) for _ in range(_CHUNKS)]


def _fit(
    network: Network,
    training: Sentences,
    validation: Sentences,
    updates: int,
    peak: float,
    seed: int,
    checkpoint: Path | None,
) -> Network:
    """Train the network's layers in place. The rate of learning rises to `peak`, then falls to nothing."""
    layers = network.layers.to("cuda" if torch.cuda.is_available() else "cpu")
    optimisers, losses = _optimisers(layers), torch.full((2, updates), torch.nan)
    start, saved = resume(layers, optimisers, losses, checkpoint) if checkpoint else 0, time.monotonic()
    held_out = [_batch(network, validation, n) for n in range(_VALIDATION_BATCHES if validation else 0)]
    ends = sorted({-(-point * updates // _CURVE_POINTS) for point in range(1, _CURVE_POINTS + 1)})
    with torch.random.fork_rng(), one_thread(), torch.backends.cudnn.flags(True, deterministic=True):
        for done in track(range(start, updates), "Training the network", updates - start):
            torch.manual_seed(hash((seed, done)))
            layers.train().zero_grad()
            loss = _loss(network, _batch(network, training, seed, done))
            torch.autograd.backward(loss)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = peak * min((done + 1) / (_WARM_UP * updates), 1 - done / updates)
                optimiser.step()
            losses[0, done] = loss.item()
            layers.eval()
            if held_out and done + 1 in ends:
                with torch.no_grad():
                    losses[1, done] = torch.stack([_loss(network, one) for one in held_out]).mean()
            if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                save_checkpoint(layers, optimisers, losses, checkpoint)
                saved = time.monotonic()
    curve = (
        Losses(end, losses[0, first:end].mean().item(), losses[1, end - 1].item() if held_out else None)
        for first, end in zip([0, *ends], ends, strict=False)
    )
    return replace(network, layers=layers.cpu().eval(), losses=tuple(curve))


def _has_bfloat16() -> bool:
    """Whether the hardware computes in bfloat16. Emulated, it is fifty times as slow."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def _loss(network: Network, batch: list[Chunk]) -> torch.Tensor:
    with torch.autocast(network.layers.merge.weight.device.type, torch.bfloat16, _has_bfloat16()):
        logits = network.layers([chunk.inputs for chunk in batch])
    return batch_loss(network, logits, batch)


def _optimisers(layers: Layers) -> list[Optimizer]:
    """AdamW, and Muon for the hidden matrices of a network that reads images.

    Muon learns images sooner, but vectors only sooner by heart. Torch's works in bfloat16 alone.
    """
    muon = len(layers.encoders) > 0 and _has_bfloat16()
    hidden, rest = list[torch.Tensor](), list[torch.Tensor]()
    for name, values in layers.named_parameters():
        (hidden if muon and values.ndim == 2 and "output" not in name else rest).append(values)
    optimisers: list[Optimizer] = [AdamW(rest, betas=(0.9, 0.99), weight_decay=_DECAY, fused=True)]
    if hidden:
        optimisers.append(Muon(hidden, 0, _DECAY, 0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"))
    return optimisers
