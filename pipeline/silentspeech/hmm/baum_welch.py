"""Embedded Baum-Welch: a pure function that accumulates a batch, and the update from the sum."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from silentspeech.arrays import Doubles, Ints, Longs
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.blocks import Gaussians, clone_states, pack
from silentspeech.hmm.frames import FrameReader, summing_batches
from silentspeech.hmm.graph import CENTRE, LEFT, RIGHT, Topology, state_graph, topology
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.statistics import Accumulator, Statistics, Sums, Totals
from silentspeech.hmm.trellis import WIDTH, Search, diagonal_band
from silentspeech.hmm.utterance import Utterance
from silentspeech.kernels import kernel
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
class Tally:
    """What a pass counts besides the Gaussians' statistics, over the sentences that had a path."""

    transitions: Doubles
    """How often each was taken, laid out like `Topology.logs`."""
    examples: Longs
    """(units,) how often each occurred."""
    log_likelihood: float
    frames: int
    bands: list[Ints | None]
    """For every sentence; None where no path was found."""

    @classmethod
    def empty(cls, layout: Topology) -> "Tally":
        """Of no sentence."""
        return cls(np.zeros_like(layout.logs), np.zeros(len(layout.states), np.int64), 0.0, 0, [])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))


def accumulate(model: PackedModel, sentences: Sequence[Sentence]) -> tuple[Sums, Tally]:
    """Forward-backward over a batch: a function for `Workers.map`."""
    reader = FrameReader([sentence.utterance for sentence in sentences], model.dimensions)
    search, accumulator = Search(model.gaussians), Accumulator(model.gaussians)
    counted, log_likelihood, frames = Tally.empty(model.topology), 0.0, 0
    for sentence in sentences:
        padded, length = reader.read(sentence.utterance), sentence.utterance.frames
        graph = state_graph(model.topology, sentence.phones)
        long, found = len(graph.nodes) > WIDTH // 2, None
        if len(sentence.band) == len(graph.nodes):
            found = search.run(graph, padded, length, sentence.band)
        if found is None and not (long and model.flat):
            found = search.run(graph, padded, length)
        if found is None and long:
            found = search.run(graph, padded, length, diagonal_band(len(graph.nodes), length))
        counted.bands.append(None if found is None else found.band)
        if found is not None:
            accumulator.add(padded, found.blocks, found.weights, found.shares)
            _count(
                model.topology,
                sentence.phones,
                graph.arcs,
                found.arcs,
                counted.transitions.ravel(),
                counted.examples,
            )
            log_likelihood, frames = log_likelihood + found.log_likelihood, frames + length
    return accumulator.sums(), replace(counted, log_likelihood=log_likelihood, frames=frames)


@kernel(_nrt=False)
def _count(
    layout: Topology, phones: Ints, arcs: Ints, taken: Doubles, transitions: Doubles, examples: Longs
) -> None:
    for arc in range(len(arcs)):
        for part in range(1, 4):
            transitions[arcs[arc, part]] += taken[arc]
    for row in range(len(phones)):
        examples[layout.units[phones[row, LEFT], phones[row, CENTRE], phones[row, RIGHT]]] += 1


def gather(
    model: AcousticModel, sentences: Sequence[Sentence], workers: Workers, untied: bool = False
) -> tuple[Statistics, Tally]:
    """Forward-backward over all sentences. If `untied`, each unit has statistics of its own."""
    mixtures, layout, gaussians = model.mixtures, topology(model), pack(model.mixtures)
    if untied:
        gaussians = clone_states(gaussians, np.maximum(layout.states.ravel(), 0))
        own = np.arange(layout.states.size, dtype=np.int32).reshape(layout.states.shape)
        layout = layout._replace(states=own)
    flat = all((mean == mixtures.means[0]).all() for mean in mixtures.means)
    totals, tally = Totals(gaussians), Tally.empty(layout)
    parts = [sentences[part] for part in summing_batches([each.utterance for each in sentences])]
    for sums, counted in workers.map(
        accumulate, PackedModel(layout, gaussians, mixtures.dimensions, flat), parts
    ):
        totals.add(sums)
        tally += counted
    return totals.finish(mixtures.dimensions), tally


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
    """The likeliest transitions, from `Tally.transitions`."""
    trained = set(model.unit_transitions[examples >= MIN_EXAMPLES].tolist())
    matrices = []
    for index, old in enumerate(model.transitions):
        possible = old > 0
        taken = counts[index, : len(old), : len(old)] * possible
        leaving = taken.sum(axis=1, keepdims=True)
        # A way that no sentence took stays open: a new sentence may need it.
        new = np.maximum(taken / np.maximum(leaving, 1e-30), MIN_WEIGHT) * possible
        new /= np.maximum(new.sum(axis=1, keepdims=True), 1e-30)
        matrices.append(np.where((leaving > 0) & (index in trained), new, old))
    return replace(model, transitions=tuple(matrices))
