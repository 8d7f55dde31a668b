"""The stages that train a model's network. Importing this needs torch."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from silentspeech.arrays import Ints
from silentspeech.corpus.streams import recording_stream
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording
from silentspeech.features.sessions import draw
from silentspeech.features.synchronise import REACH
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.model.model import Model
from silentspeech.model.scorers import GaussianScorer, network_inputs
from silentspeech.neural.batches import AlignedSentence, load_inputs, save_inputs
from silentspeech.neural.blend import ScoredSentence, fit_blend
from silentspeech.neural.layers import LONG_REACH, SHORT_REACH
from silentspeech.neural.network import Network
from silentspeech.neural.outputs import choose_outputs
from silentspeech.neural.training import fine_tune, train_network
from silentspeech.plugins import find
from silentspeech.runtime.cache import Stage
from silentspeech.runtime.each import for_each
from silentspeech.training.feature_store import FeatureStore
from silentspeech.wording import counted

_log = logging.getLogger(__name__)

Words = Mapping[str, tuple[str, ...]]
"""By recording id."""

LOOK_AHEAD = 0.3
"""Seconds of a recording past a frame on which its scores may depend."""

_MANY_REPETITIONS = 15
"""With each training word said so often on average, the words to recognise are much the same ones."""
_RATES_SAMPLED = 24
_BLEND_SCORES = 20_000_000
"""Frames times outputs, of the development sentences on which the blend is fitted."""


class _AlignedRecording(NamedTuple):
    """A recording's frames for the Gaussians, their alignment, and the file of its input to the network."""

    utterance: Utterance
    alignment: Alignment
    inputs: Path

    def sentence(self, state_outputs: Ints) -> AlignedSentence:
        speech = self.alignment.words[0].start, self.alignment.words[-1].end
        return AlignedSentence(self.inputs, state_outputs[self.alignment.states], speech)


def with_network(
    model: Model,
    training: Sequence[PlacedRecording],
    development: Sequence[PlacedRecording],
    words: Words,
    features: FeatureStore,
) -> Model:
    """`model` with a network that has learnt from its Gaussians' alignments."""
    recipe, rate = model.recipe, model.frontend.rate
    taught = _aligned(model, training, words, model.lexicon, features)
    held_out = _aligned(model, development, words, model.lexicon, features)
    outputs = choose_outputs(model.acoustic, [one.alignment for one in taught])
    sentences, validation = ([one.sentence(outputs.of_states) for one in part] for part in (taught, held_out))
    look_ahead = _look_ahead(model.frontend, training)
    spoken = [word for one in taught for word in one.utterance.words]
    repetitive = len(spoken) >= _MANY_REPETITIONS * len(set(spoken))
    architecture = LONG_REACH if repetitive else SHORT_REACH
    inputs = sentences, validation, outputs, architecture, rate, look_ahead, recipe.network, recipe.seed
    doing = f"Training the network on {counted(len(sentences), 'sentence')}"
    plugin = recipe.network.encoder and find("encoder", recipe.network.encoder)
    network = _stage(features, [inputs, plugin], partial(train_network, *inputs), doing)

    scored: list[ScoredSentence] = []
    size, emissions = 0, GaussianScorer(model.frontend, model.acoustic.mixtures).emissions
    for one, sentence in zip(held_out, validation, strict=True):
        if (size := size + one.utterance.frames * len(outputs.features)) <= _BLEND_SCORES or not scored:
            gaussians = outputs.best_scores(emissions.scores(read_parameters(one.utterance.features).values))
            own = network.output_scores(load_inputs(sentence.inputs))
            scored.append(ScoredSentence(own, gaussians, sentence.outputs))
    blend = fit_blend(scored, network.bigram, rate)
    blend = blend.for_known_words() if repetitive else blend.for_new_words()
    return replace(model, network=replace(network, blend=blend))


def fine_tuned(
    model: Model, placed: Sequence[PlacedRecording], words: Words, lexicon: Lexicon, features: FeatureStore
) -> Model:
    """`model`, whose Gaussians are already adapted to `placed`, with its network adapted too."""
    assert model.network
    aligned, seed = _aligned(model, placed, words, lexicon, features), model.recipe.seed
    sentences = [one.sentence(model.network.state_outputs) for one in aligned]
    train, inputs = (
        partial(fine_tune, model.network, sentences, seed),
        [sentences, model.network.encode(), seed],
    )
    doing = f"Fine-tuning the network on {counted(len(sentences), 'sentence')}"
    return replace(model, network=_stage(features, inputs, train, doing))


def _look_ahead(frontend: Frontend, placed: Sequence[PlacedRecording]) -> float:
    """What is left to the network once resampling has waited for the slowest stream."""
    sample = draw([one.recording for one in placed], _RATES_SAMPLED)
    rates = [recording_stream(row, name).rate for row in sample for name in frontend.streams]
    return max(0.0, LOOK_AHEAD - REACH / min(rates)) if rates else LOOK_AHEAD


def _stage(features: FeatureStore, inputs: object, train: Callable[[Path], Network], doing: str) -> Network:
    """A stage's draft does not outlive a kill, so the checkpoint stands apart."""
    checkpoint = features.cache.stage("checkpoints", __name__).entry(inputs, ".safetensors").path

    def make(folder: Path) -> None:
        if checkpoint.exists():
            _log.info("Going on from a checkpoint")
        train(checkpoint).save(folder)

    return Network.load(features.cache.folder("network", inputs, make, doing))


def _aligned(
    model: Model, placed: Sequence[PlacedRecording], words: Words, lexicon: Lexicon, features: FeatureStore
) -> list[_AlignedRecording]:
    """The aligned sentences, without those that have no text, or an unknown word, or are too short."""
    placed = [
        t for t in placed if words[t.recording.id] and all(word in lexicon for word in words[t.recording.id])
    ]
    utterances = features.utterances(model.frontend, placed, words)
    paths = BuiltinEngine(features.workers).align(model.acoustic, utterances, lexicon)
    found = zip(utterances, paths, _input_files(model.frontend, placed, features), strict=True)
    return [_AlignedRecording(utterance, path, inputs) for utterance, path, inputs in found if path]


def _input_files(frontend: Frontend, placed: Sequence[PlacedRecording], features: FeatureStore) -> list[Path]:
    shared = frontend, features.cache.stage("inputs", __name__)
    return list(for_each(_write_inputs, shared, placed, features.workers, "Reading the network's inputs"))


def _write_inputs(shared: tuple[Frontend, Stage], placed: PlacedRecording) -> Path:
    frontend, stage = shared
    inputs = network_inputs(frontend, placed.read(frontend))
    return stage.entry(inputs, ".safetensors").get(partial(save_inputs, inputs))
