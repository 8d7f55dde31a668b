"""Embedded Baum-Welch: a pure function that accumulates a batch, and the update from the sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Doubles, Ints, Longs
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.blocks import Gaussians, clone_states, pack
from silentspeech.hmm.frames import FrameReader, summing_batches
from silentspeech.hmm.graph import Topology, state_graph, topology
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.statistics import Accumulator, Statistics, Sums, Totals
from silentspeech.hmm.trellis import WIDTH, Search, diagonal_band
from silentspeech.hmm.utterance import Utterance
from silentspeech.workers import Workers

MIN_EXAMPLES = 3
"""A unit that occurs less often is left as it is, as by HERest and HInit."""
MIN_WEIGHT = 1e-5
MIN_OCCUPANCY = 1e-3
"""Frames below which a Gaussian keeps its mean and variance."""


@dataclass(eq=False, slots=True)
class Sentence:
    """An utterance with its pronunciations chosen."""

    utterance: Utterance
    phones: Ints
    """Its `phone_graph`."""
    band: Ints
    """Where its states lay in the last pass, or `NO_BAND`."""


@dataclass(frozen=True, eq=False)
class PackedModel:
    """What a batch needs of the model."""

    topology: Topology
    gaussians: Gaussians
    dimensions: int
    flat: bool
    """All states are alike, so no beam can follow the speech."""


@dataclass(frozen=True, eq=False)
class Counts:
    """What a batch adds to a pass."""

    sums: Sums
    transitions: Doubles
    """Laid out like `Topology.logs`."""
    log_likelihood: float
    bands: list[Ints | None]
    """For each sentence; None where no path was found."""


def accumulate(model: PackedModel, sentences: Sequence[Sentence]) -> Counts:
    """Forward-backward over a batch: a function for `Workers.map`."""
    reader = FrameReader([sentence.utterance for sentence in sentences], model.dimensions)
    search, accumulator = Search(model.gaussians), Accumulator(model.gaussians)
    arcs, taken, log_likelihood = [np.zeros((0, 4), np.int32)], [np.zeros(0)], 0.0
    bands: list[Ints | None] = []
    for sentence in sentences:
        frames, length = reader.read(sentence.utterance), sentence.utterance.frames
        graph = state_graph(model.topology, sentence.phones)
        nodes, found = len(graph.nodes), None
        if len(sentence.band) == nodes:
            found = search.run(graph, frames, length, band=sentence.band)
        if found is None and not (model.flat and nodes > WIDTH // 2):
            found = search.run(graph, frames, length)
        if found is None and nodes > WIDTH // 2:
            found = search.run(graph, frames, length, band=diagonal_band(nodes, length))
        if found is None:
            bands.append(None)
            continue
        log_likelihood += found[0]
        posteriors = found[1]
        accumulator.add(frames, posteriors.blocks, posteriors.weights, posteriors.shares)
        arcs.append(graph.arcs)
        taken.append(posteriors.arcs)
        bands.append(posteriors.band)
    places, uses, logs = np.concatenate(arcs), np.concatenate(taken), model.topology.logs
    transitions = sum(np.bincount(places[:, part], uses, logs.size) for part in (1, 2, 3))
    return Counts(accumulator.sums(), np.reshape(transitions, logs.shape), log_likelihood, bands)


@dataclass(frozen=True, eq=False)
class Gathered:
    """The sum of all batches."""

    statistics: Statistics
    transitions: Doubles
    log_likelihood: float
    bands: list[Ints | None]


def gather(
    model: AcousticModel, sentences: Sequence[Sentence], workers: Workers, untied: bool = False
) -> Gathered:
    """Forward-backward over all sentences. If `untied`, the statistics have a state for each unit and position."""
    mixtures, layout, gaussians = model.mixtures, topology(model), pack(model.mixtures)
    if untied:
        gaussians = clone_states(gaussians, np.maximum(layout.states.ravel(), 0))
        layout = layout._replace(
            states=np.arange(layout.states.size, dtype=np.int32).reshape(layout.states.shape)
        )
    flat = bool(
        (mixtures.means[:, 0] == mixtures.means[0, 0]).all() and (mixtures.means == mixtures.means[0]).all()
    )
    totals, transitions, log_likelihood = Totals(gaussians), np.zeros_like(layout.logs), 0.0
    bands: list[Ints | None] = []
    parts = [sentences[part] for part in summing_batches([each.utterance for each in sentences])]
    for counts in workers.map(accumulate, PackedModel(layout, gaussians, mixtures.dimensions, flat), parts):
        totals.add(counts.sums)
        transitions += counts.transitions
        log_likelihood += counts.log_likelihood
        bands += counts.bands
    return Gathered(totals.finish(mixtures.dimensions), transitions, log_likelihood, bands)


def state_occupancy(mixtures: Mixtures, statistics: Statistics) -> Doubles:
    """(states,) the frames that each state took."""
    return np.add.reduceat(statistics.occupancy, mixtures.offsets[:-1])


def update_mixtures(model: AcousticModel, statistics: Statistics, examples: Longs) -> AcousticModel:
    """The likeliest Gaussians and weights. `examples`, (units,), counts how often each unit occurred."""
    old, occupancy = model.mixtures, statistics.occupancy
    sizes, totals = np.diff(old.offsets), state_occupancy(old, statistics)
    trained = np.zeros(old.states + 1, bool)  # the last place takes the padding
    trained[model.unit_states[examples >= MIN_EXAMPLES]] = True
    updated = np.repeat(trained[:-1] & (totals > 0), sizes)
    weights = np.maximum(occupancy / np.repeat(np.maximum(totals, 1e-30), sizes), MIN_WEIGHT)
    weights /= np.repeat(np.add.reduceat(weights, old.offsets[:-1]), sizes)
    kept = ~updated | (occupancy < MIN_OCCUPANCY)
    means, variances = statistics.means.copy(), np.maximum(statistics.variances, model.variance_floor)
    means[kept], variances[kept] = old.means[kept], old.variances[kept]
    weights = np.where(updated, weights, old.weights).astype(np.float32)
    return replace(model, mixtures=Mixtures(old.offsets, weights, means, variances))


def update_transitions(model: AcousticModel, counts: Doubles, examples: Longs) -> AcousticModel:
    """The likeliest transitions, from `Counts.transitions`."""
    trained = set(model.unit_transitions[examples >= MIN_EXAMPLES].tolist())
    matrices = []
    for index, old in enumerate(model.transitions):
        possible = old > 0
        taken = counts[index, : len(old), : len(old)] * possible
        leaving = taken.sum(axis=1, keepdims=True)
        # A way that no sentence took stays open: the next speaker's sentence may need it.
        new = np.maximum(taken / np.maximum(leaving, 1e-30), MIN_WEIGHT) * possible
        new /= np.maximum(new.sum(axis=1, keepdims=True), 1e-30)
        matrices.append(np.where((leaving > 0) & (index in trained), new, old))
    return replace(model, transitions=tuple(matrices))
