"""Embedded Baum-Welch: a pure function that accumulates a batch, and the update from the sum."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.blocks import Gaussians, clone_states, pack
from silentspeech.hmm.frames import FrameReader, summing_batches
from silentspeech.hmm.graph import CENTRE, LEFT, RIGHT, Topology, state_graph, topology
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.statistics import Statistics, Sums, Totals, add_blocks, no_sums
from silentspeech.hmm.trellis import WIDTH, Search, diagonal_band, find_paths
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
    search, sums, counted = (
        Search.start(model.gaussians),
        no_sums(model.gaussians),
        Tally.empty(model.topology),
    )
    totals = sums, counted.transitions.ravel(), counted.examples
    log_likelihood, frames = 0.0, 0
    for sentence in sentences:
        padded, length = reader.read(sentence.utterance), sentence.utterance.frames
        own, band = _add_sentence(
            model.topology, model.flat, search, sentence.phones, sentence.band, padded, length, *totals
        )
        counted.bands.append(band if len(band) else None)
        if len(band):
            log_likelihood, frames = log_likelihood + own, frames + length
    return sums.trimmed(), replace(counted, log_likelihood=log_likelihood, frames=frames)


@kernel()
def _add_sentence(
    layout: Topology,
    flat: bool,
    search: Search,
    phones: Ints,
    last_band: Ints,
    frames: Floats,
    length: int,
    sums: Sums,
    transitions: Doubles,
    examples: Longs,
) -> tuple[float, Ints]:
    """Its log likelihood and its new band, which is empty without a path.

    This is one kernel because threads lose time whenever they meet at the interpreter lock.
    """
    graph = state_graph(layout, phones)
    nodes, no_scores = len(graph.nodes), np.empty((0, 0), np.float32)
    long = nodes > WIDTH // 2
    # Within the last band, then with a beam, then about an even pace.
    for attempt, is_tried in enumerate((len(last_band) == nodes, not (long and flat), long)):
        if not is_tried:
            continue
        band = diagonal_band(nodes, length) if attempt == 2 else last_band[: 0 if attempt else nodes]
        found = find_paths(search, graph, frames, length, band, no_scores)
        if found is not None:
            add_blocks(search.gaussians, frames, found.blocks, found.weights, found.shares, sums)
            for arc in range(len(graph.arcs)):
                for part in range(1, 4):
                    transitions[graph.arcs[arc, part]] += found.arcs[arc]
            for row in range(len(phones)):
                examples[layout.units[phones[row, LEFT], phones[row, CENTRE], phones[row, RIGHT]]] += 1
            return found.log_likelihood, found.band
    return 0.0, last_band[:0]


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
