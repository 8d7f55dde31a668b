"""The stages that train a model's network, and that score recordings with it. Importing this needs torch."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from silentspeech.corpus.streams import recording_stream
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.sessions import draw
from silentspeech.features.synchronise import REACH
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.model.model import Model
from silentspeech.model.network_rows import network_inputs, vector_columns
from silentspeech.neural.blend import Heard, fit_blend
from silentspeech.neural.examples import Example, is_whole, load_inputs, save_inputs
from silentspeech.neural.inputs import PICTURE
from silentspeech.neural.network import FILE, Network
from silentspeech.neural.training import fine_tune, train_network
from silentspeech.runtime.cache import digest
from silentspeech.training.feature_store import FeatureStore, Take, for_each, is_whole_file
from silentspeech.wording import counted

_log = logging.getLogger(__name__)

Words = Mapping[str, tuple[str, ...]]
"""By recording id."""

LOOK_AHEAD = 0.3
"""Seconds of a recording past a frame on which its scores may depend."""

_RATES_SAMPLED = 24
_BLEND_SCORES = 20_000_000
"""Frames times states, of the development sentences on which the blend is fitted."""


def with_network(
    model: Model, training: Sequence[Take], development: Sequence[Take], words: Words, features: FeatureStore
) -> Model:
    """`model` with a network that has learnt from its Gaussians' alignments."""
    recipe, states = model.recipe, model.acoustic.mixtures.states
    examples = [example for example, _ in _aligned(model, training, words, model.lexicon, features)]
    inputs = (
        examples,
        states,
        model.frontend.rate,
        _look_ahead(model.frontend, training),
        recipe.network,
        recipe.seed,
    )
    train = partial(train_network, *inputs)
    network = _stage(features, inputs, train, f"Training the network on {counted(len(examples), 'sentence')}")

    heard: list[Heard] = []
    size = 0
    for example, utterance in _aligned(model, development, words, model.lexicon, features):
        if (size := size + utterance.frames * states) <= _BLEND_SCORES or not heard:
            gaussians = model.gaussians.scores(read_parameters(utterance.features).values)
            heard.append(Heard(network.scores(load_inputs(example.inputs)), gaussians, example.states))
    return replace(
        model, network=replace(network, blend=fit_blend(heard, network.bigram, model.frontend.rate))
    )


def fine_tuned(
    model: Model, takes: Sequence[Take], words: Words, lexicon: Lexicon, features: FeatureStore
) -> Model:
    """`model`, whose Gaussians are already adapted to `takes`, with its network adapted too."""
    assert model.network
    examples, seed = (
        [example for example, _ in _aligned(model, takes, words, lexicon, features)],
        model.recipe.seed,
    )
    train, inputs = (
        partial(fine_tune, model.network, examples, seed),
        [examples, _digest(model.network), seed],
    )
    doing = f"Fine-tuning the network on {counted(len(examples), 'sentence')}"
    return replace(model, network=_stage(features, inputs, train, doing))


def stored_network(model: Model, folder: Path) -> Network:
    """The network in the folder that `model` came from."""
    network, frontend = Network.load(folder), model.frontend
    layout, values = network.layout, vector_columns(frontend).sum()
    found = layout.streams, layout.centre.shape, len(network.log_priors)
    if found != (len(frontend.views), (values,), model.acoustic.mixtures.states):
        raise InputError(f"{folder / FILE} belongs to another model. Copy the whole model folder again.")
    return network


def scored_utterances(
    model: Model, takes: Sequence[Take], words: Words, features: FeatureStore
) -> list[Utterance]:
    """Utterances whose files hold the blended scores, for `GivenScores`."""
    assert model.network
    utterances = features.utterances(model.frontend, takes, words)
    key, folder = digest(_digest(model.network), model.acoustic.mixtures), features.stages.store("scores")
    items = [
        (inputs, one.features, features.stages.keep(folder / f"{digest(key, inputs, one.features)}.htk"))
        for inputs, one in zip(_input_files(model.frontend, takes, features), utterances, strict=True)
    ]
    paths = list(for_each(_write_scores, model, items, features.workers, "Scoring frames"))
    return [replace(one, features=path) for one, path in zip(utterances, paths, strict=True)]


def _look_ahead(frontend: Frontend, takes: Sequence[Take]) -> float:
    """What is left to the network once resampling has waited for the slowest stream."""
    sample = draw([take.recording for take in takes], _RATES_SAMPLED)
    rates = [recording_stream(row, name).rate for row in sample for name in frontend.streams]
    return max(0.0, LOOK_AHEAD - REACH / min(rates)) if rates else LOOK_AHEAD


def _stage(
    features: FeatureStore, inputs: object, train: Callable[[int, Path], Network], doing: str
) -> Network:
    """A stage's draft does not outlive a kill, so the checkpoint stands in a store of its own."""
    checkpoint = features.stages.store("checkpoints") / f"{digest(inputs)}.safetensors"

    def make(folder: Path) -> None:
        if checkpoint.exists():
            _log.info("Going on from a checkpoint")
        train(features.workers.jobs, checkpoint).save(folder)

    return Network.load(features.stages.run("network", inputs, make, doing))


def _aligned(
    model: Model, takes: Sequence[Take], words: Words, lexicon: Lexicon, features: FeatureStore
) -> list[tuple[Example, Utterance]]:
    """Without those that have no text, or an unknown word, or are too short."""
    takes = [
        t for t in takes if words[t.recording.id] and all(word in lexicon for word in words[t.recording.id])
    ]
    utterances = features.utterances(model.frontend, takes, words)
    paths = BuiltinEngine(features.workers).align(model.acoustic, utterances, lexicon)
    return [
        (Example(inputs, path.states, (path.words[0].start, path.words[-1].end)), one)
        for inputs, path, one in zip(
            _input_files(model.frontend, takes, features), paths, utterances, strict=True
        )
        if path
    ]


def _input_files(frontend: Frontend, takes: Sequence[Take], features: FeatureStore) -> list[Path]:
    shared = frontend, features.stages.store("inputs")
    written = for_each(_write_inputs, shared, takes, features.workers, "Reading the network's inputs")
    return [features.stages.keep(path) for path in written]


def _write_inputs(shared: tuple[Frontend, Path], take: Take) -> Path:
    frontend, folder = shared
    statics = take.statics(frontend)
    path = (
        folder / f"{digest(frontend.key, frontend.settings.normalise, take.placement, statics)}.safetensors"
    )
    if not is_whole(path):
        rows = frontend.statics(take.recording, take.placement, PICTURE).values
        save_inputs(network_inputs(frontend, rows), path)
    return path


def _write_scores(model: Model, item: tuple[Path, Path, Path]) -> Path:
    inputs, frames, path = item
    if not is_whole_file(path):
        scores = model.blended(load_inputs(inputs), read_parameters(frames).values)
        write_parameters(path, scores, model.frontend.rate)
    return path


def _digest(network: Network) -> str:
    return hashlib.sha256(network.encode()).hexdigest()
