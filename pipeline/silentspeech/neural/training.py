"""Training and fine-tuning. An update depends only on the seed, its number and the weights before it."""

import copy
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors import numpy as safetensors
from torch import Tensor

from silentspeech.arrays import Floats
from silentspeech.files import write_bytes
from silentspeech.neural.examples import Example, Strip, draw_strip, is_whole, load_inputs, state_counts
from silentspeech.neural.inputs import Layout
from silentspeech.neural.layers import Layers
from silentspeech.neural.network import Network
from silentspeech.neural.optimiser import Optimiser
from silentspeech.neural.sequence import TOLERANCE, StateBigram, sequence_loss
from silentspeech.neural.settings import NetworkSettings
from silentspeech.progress import track

CHECKPOINT_SECONDS = 20.0
SHARPNESS = 0.5
"""The factor of the scores in the sequence criterion: neighbouring frames tell much the same."""

_STRIPS, _STRIP_STEPS = 2, 512
"""An update sums the gradients of so many strips, each worked out on one thread."""
_UPDATES, _EPOCHS = 2700, (4, 60)
"""Unless it is set, the number of epochs gives this many updates, within these bounds."""
_RATE, _WARM_UP = 4e-3, 0.03
_TUNING_UPDATES, _TUNING_EPOCHS, _TUNING_RATE = 300, (2, 30), 1e-3
_SMOOTHING = 0.1
_FRAME_WEIGHT = 0.25
"""Of the cross-entropy, against the sequence criterion."""
_LAYOUT_SAMPLE = 200


def train_network(
    examples: Sequence[Example],
    states: int,
    rate: float,
    look_ahead: float,
    settings: NetworkSettings,
    seed: int,
    jobs: int = 1,
    checkpoint: Path | None = None,
) -> Network:
    """A network for `states` tied states, from examples of `rate` frames a second.

    With the same arguments and `checkpoint` file, a stopped training goes on to the same result.
    """
    layout = _layout(examples, rate, look_ahead)
    layers = Layers(layout, settings.width, states)
    layers.initialise(np.random.default_rng(seed))
    counts = state_counts(examples, states, rate)
    priors = (1 - _SMOOTHING) * counts / counts.sum() + _SMOOTHING / states
    log_priors = np.log(priors).astype(np.float32)
    layers.output.bias.detach().copy_(torch.from_numpy(log_priors))
    network = Network(
        layout, layers, log_priors, StateBigram.estimate((one.states for one in examples), states)
    )
    updates = _updates(network, examples, _UPDATES, (settings.epochs,) * 2 if settings.epochs else _EPOCHS)
    _fit(network, examples, updates, _RATE, seed, jobs, checkpoint)
    return network


def fine_tune(
    network: Network, examples: Sequence[Example], seed: int, jobs: int = 1, checkpoint: Path | None = None
) -> Network:
    """A copy of `network`, trained gently on a few examples of another session, mode or speaker.

    Only the layers that read the input learn. Later ones would forget the sounds that the examples lack.
    """
    tuned = replace(network, layers=copy.deepcopy(network.layers).requires_grad_(False))
    tuned.layers.eyes.requires_grad_(True)
    tuned.layers.merge.requires_grad_(True)
    updates = _updates(network, examples, _TUNING_UPDATES, _TUNING_EPOCHS)
    _fit(tuned, examples, updates, _TUNING_RATE, seed, jobs, checkpoint)
    return tuned


def _layout(examples: Sequence[Example], rate: float, look_ahead: float) -> Layout:
    sample = examples[:: -(-len(examples) // _LAYOUT_SAMPLE)]
    vectors = np.concatenate([load_inputs(one.inputs).vectors for one in sample], dtype=np.float64)
    spread = np.where(np.ptp(vectors, axis=0) > 0, vectors.std(axis=0), 1)
    streams = len(load_inputs(examples[0].inputs).pictures)
    return Layout(
        rate, streams, vectors.mean(axis=0).astype(np.float32), spread.astype(np.float32), look_ahead
    )


def _updates(network: Network, examples: Sequence[Example], wanted: int, epochs: tuple[float, ...]) -> int:
    frames = state_counts(examples, len(network.log_priors), network.layout.rate).sum()
    an_epoch = frames / (network.layout.stride * _STRIPS * _STRIP_STEPS)
    return int(np.ceil(np.clip(wanted, epochs[0] * an_epoch, epochs[1] * an_epoch)))


def _fit(
    network: Network,
    examples: Sequence[Example],
    updates: int,
    peak: float,
    seed: int,
    jobs: int,
    checkpoint: Path | None,
) -> None:
    """The rate of learning rises to `peak`, then falls in a straight line to nothing."""
    torch.backends.cudnn.deterministic = True
    parameters = network.layers.to("cuda" if torch.cuda.is_available() else "cpu").learning()
    optimiser = Optimiser(parameters)
    start, saved = _resume(optimiser, checkpoint) if checkpoint else 0, time.monotonic()
    with ThreadPoolExecutor(jobs) as pool:
        for done in track(range(start, updates), "Training the network", updates - start):
            seeds = [np.random.default_rng([seed, done, strip]) for strip in range(_STRIPS)]
            gradients = map(sum, zip(*pool.map(partial(_gradients, network, examples), seeds), strict=True))
            rate = peak * min((done + 1) / (_WARM_UP * updates), 1 - done / updates)
            list(pool.map(partial(optimiser.update, rate=rate, done=done), parameters, gradients))
            if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                state = {name: values.cpu().numpy() for name, values in optimiser.state.items()}
                write_bytes(checkpoint, safetensors.save(state | {"done": np.array([done + 1])}))
                saved = time.monotonic()
    network.layers.cpu()


def _resume(optimiser: Optimiser, checkpoint: Path) -> int:
    """The updates that are done. A checkpoint that cannot be read is as good as none."""
    if not is_whole(checkpoint):
        return 0
    state = safetensors.load_file(checkpoint)
    for name, values in optimiser.state.items():
        values.copy_(torch.tensor(state[name]))
    return int(state["done"][0])


def _gradients(
    network: Network, examples: Sequence[Example], random: np.random.Generator
) -> Sequence[Tensor]:
    layers = network.layers
    strip = draw_strip(examples, network.layout, _STRIP_STEPS, (layers.behind, layers.ahead), random)
    logits = layers(strip.inputs, random)
    slopes = _loss_slopes(network, logits.detach().log_softmax(1).cpu().numpy(), strip)
    return torch.autograd.grad(
        logits, list(layers.learning().values()), torch.from_numpy(slopes).to(logits.device)
    )


def _loss_slopes(network: Network, log_posteriors: Floats, strip: Strip) -> Floats:
    """The gradient by the logits of the frames' smoothed cross-entropy and the sequence criterion."""
    slopes = np.exp(log_posteriors) - np.float32(_SMOOTHING / log_posteriors.shape[1])
    slopes *= np.bincount(strip.steps, minlength=len(slopes)).astype(np.float32)[:, None]
    np.subtract.at(slopes, (strip.steps, strip.states), np.float32(1 - _SMOOTHING))
    likelihoods = np.exp(SHARPNESS * np.maximum(log_posteriors - network.log_priors, -40))
    tolerance = round(TOLERANCE * network.layout.rate)
    _, sequence = sequence_loss(likelihoods, strip.steps, strip.states, network.bigram, tolerance)
    return np.asarray((_FRAME_WEIGHT * slopes + sequence) / len(strip.steps), np.float32)
