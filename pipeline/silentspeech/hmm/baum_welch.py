"""Embedded Baum-Welch: a pure function that accumulates a batch, and the update from the sum."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.frames import padded_frames, summing_batches
from silentspeech.hmm.graph import CENTRE, LEFT, RIGHT, Topology, state_graph, topology
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.simd.blocks import Gaussians, clone_states, pack
from silentspeech.hmm.simd.moments import Sums, add_blocks
from silentspeech.hmm.statistics import Statistics, Totals, no_sums
from silentspeech.hmm.trellis import WIDTH, TrellisSearch, diagonal_band, forward_backward
from silentspeech.hmm.utterance import Utterance
from silentspeech.kernels import kernel
from silentspeech.runtime.workers import Workers

MIN_EXAMPLES = 3
"""A unit that occurs less often is left as it is, as by HERest and HInit."""
MIN_WEIGHT = 1e-5
MIN_OCCUPANCY = 1e-3
"""Frames below which a Gaussian keeps its mean and variance."""


@dataclass(eq=False, slots=True)
class TrainingUtterance:
    """An utterance with its pronunciations chosen."""

    utterance: Utterance
    phones: Ints
    """Its `phone_graph`."""
    band: Ints
    """Where its states lay in the last pass, or `NO_BAND`."""


def narrowed(values: Ints) -> Ints:
    """A copy in half the memory where it fits: a corpus's graphs and bands are all kept between passes."""
    return values.astype(np.int16 if values.max(initial=0) <= np.iinfo(np.int16).max else np.int32)


@dataclass(frozen=True, eq=False)
class PackedModel:
    """What a batch needs of the model."""

    topology: Topology
    gaussians: Gaussians
    dimensions: int
    flat: bool
    """Whether all states are alike, so no beam can follow the speech."""


@dataclass(frozen=True, eq=False)
class Tally:
    """What a pass counts besides the Gaussians' statistics, over the sentences that had a path."""

    transitions: Doubles
    """How often each transition was taken, laid out like `Topology.logs`."""
    examples: Longs
    """(units,) how often each unit occurred."""
    log_likelihood: float
    frames: int
    bands: list[Ints | None]
    """The new band of every sentence; None where no path was found."""

    @classmethod
    def empty(cls, layout: Topology) -> "Tally":
        """The tally of no sentence."""
        return cls(np.zeros_like(layout.logs), np.zeros(len(layout.states), np.int64), 0.0, 0, [])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))


def accumulate(model: PackedModel, sentences: Sequence[TrainingUtterance]) -> tuple[Sums, Tally]:
    """Forward-backward over a batch: a function for `Workers.map`."""
    search, sums = TrellisSearch.start(model.gaussians), no_sums(model.gaussians)
    tally, utterances = Tally.empty(model.topology), [each.utterance for each in sentences]
    shared = model.topology, model.flat, search, sums, tally.transitions.ravel(), tally.examples
    # All else stays out of the loop over the kernel, which leaves the interpreter a cold cache.
    graphs = [(each.phones.astype(np.int32), each.band.astype(np.int32)) for each in sentences]
    found = [
        _add_sentence(*shared, *graph, frames, each.frames)
        for graph, (each, frames) in zip(graphs, padded_frames(utterances, model.dimensions), strict=True)
    ]
    bands = [narrowed(band) if len(band) else None for _, band in found]
    frames = sum(each.frames for each, band in zip(utterances, bands, strict=True) if band is not None)
    log_likelihood = sum(score for score, _ in found)
    return sums.trimmed(), replace(tally, log_likelihood=log_likelihood, frames=frames, bands=bands)


@kernel()
def _add_sentence(
    layout: Topology,
    flat: bool,
    search: TrellisSearch,
    sums: Sums,
    transitions: Doubles,
    examples: Longs,
    phones: Ints,
    last_band: Ints,
    frames: Floats,
    length: int,
) -> tuple[float, Ints]:
    """Accumulate a sentence. Gives its log likelihood and its new band, which is empty without a path."""
    graph = state_graph(layout, phones)
    nodes, no_scores = len(graph.nodes), np.empty((0, 0), np.float32)
    long = nodes > WIDTH // 2
    # Within the last band, then with a beam, then about an even pace.
    for attempt, is_tried in enumerate((len(last_band) == nodes, not (long and flat), long)):
        if not is_tried:
            continue
        band = diagonal_band(nodes, length) if attempt == 2 else last_band[: 0 if attempt else nodes]
        found = forward_backward(search, graph, frames, length, band, no_scores)
        if found is not None:
            add_blocks(search.gaussians, frames, found.blocks, found.weights, found.components, sums)
            for arc in range(len(graph.arcs)):
                for part in range(1, 4):
                    transitions[graph.arcs[arc, part]] += found.arcs[arc]
            for row in range(len(phones)):
                examples[layout.units[phones[row, LEFT], phones[row, CENTRE], phones[row, RIGHT]]] += 1
            return found.log_likelihood, found.band
    return 0.0, last_band[:0]


def gather(
    model: AcousticModel, sentences: Sequence[TrainingUtterance], workers: Workers, untied: bool = False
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
        # A transition that no sentence took stays open: a new sentence may need it.
        new = np.maximum(taken / np.maximum(leaving, 1e-30), MIN_WEIGHT) * possible
        new /= np.maximum(new.sum(axis=1, keepdims=True), 1e-30)
        matrices.append(np.where((leaving > 0) & (index in trained), new, old))
    return replace(model, transitions=tuple(matrices))
