"""A known sentence as a graph of phones in context, and as a graph of a model's states."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Ints
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.model import SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.kernels import kernel

LEFT, CENTRE, RIGHT, SOURCE, TARGET, WORD = range(6)
"""The columns of a phone graph. A row is a phone that leads from one junction to another. A pause has the
`WORD` before it, the first silence -1, and the last the number of words."""

Pronunciations = Sequence[tuple[int, ...]]
"""A word's pronunciations, as indices into a model's phones."""


class Pronouncer:
    """Looks words' pronunciations up in a lexicon, once each."""

    def __init__(self, phones: Sequence[str], lexicon: Lexicon) -> None:
        self._places: Mapping[str, int] = {phone: place for place, phone in enumerate(phones)}
        self._lexicon = lexicon
        self._known: dict[str, Pronunciations] = {}

    def pronounce(self, words: Sequence[str]) -> list[Pronunciations]:
        """Each word's pronunciations, without those that have a phone which the model lacks."""
        return [self._known.get(word) or self._look_up(word) for word in words]

    def _look_up(self, word: str) -> Pronunciations:
        written = self._lexicon.get(word)
        if not written:
            raise InputError(f"{word!r} has no pronunciation. Add it to the lexicon.")
        usable = [phones for phones in written if all(phone in self._places for phone in phones)]
        if not usable:
            lacking = next(phone for phone in written[0] if phone not in self._places)
            raise InputError(
                f"{word!r} has the phone {lacking!r}, which the model lacks. Spell it with known phones."
            )
        self._known[word] = [tuple(self._places[phone] for phone in phones) for phones in usable]
        return self._known[word]


def phone_graph(words: Sequence[Pronunciations], cross_word: bool = True) -> Ints:
    """(phones, 6) rows for `sil (word sp)* sil`, each after all that lead to it.

    A word's first and last phones stand once for each context that its neighbours' pronunciations give.
    """
    silent = [SILENCE]
    edges = words if cross_word else [[(SILENCE,)]] * len(words)
    lasts = [silent, *(sorted({phones[-1] for phones in word}) for word in edges)]
    firsts = [*(sorted({phones[0] for phones in word}) for word in edges), silent]
    rows: list[int] = [SILENCE, SILENCE, SILENCE, 0, 1, -1]
    # The junction before a word, by the phones on either side of it.
    before = {(SILENCE, first): 1 for first in firsts[0]}
    free = 2
    for index, word in enumerate(words):
        pairs = [(last, first) for last in lasts[index + 1] for first in firsts[index + 1]]
        # The last silence ignores its context, so one pause leads to it.
        step = 2 if index + 1 < len(words) else 0
        after = {pair: free + step * place for place, pair in enumerate(pairs)}
        free += 2 * len(pairs)
        for phones in word:
            head, tail = (phones[0], phones[-1]) if cross_word else (SILENCE, SILENCE)
            sources = [(left, before[left, head]) for left in lasts[index]]
            for phone, right in pairwise(phones):
                for left, source in sources:
                    rows += left, phone, right, source, free, index
                sources = [(phone, free)]
                free += 1
            for left, source in sources:
                for right in firsts[index + 1]:
                    rows += left, phones[-1], right, source, after[tail, right], index
        before = {pair: junction + 1 for pair, junction in after.items()}
        for junction in sorted(set(after.values())):
            rows += SILENCE, SHORT_PAUSE, SILENCE, junction, junction + 1, index
    rows += SILENCE, SILENCE, SILENCE, max(before.values()), free, len(words)
    return np.array(rows, np.int32).reshape(-1, 6)


def graph_units(model: AcousticModel, phones: Ints) -> Ints:
    """The unit of each row of a phone graph."""
    return model.units[phones[:, LEFT], phones[:, CENTRE], phones[:, RIGHT]]


class Topology(NamedTuple):
    """A model without its Gaussians, laid out for the kernels."""

    units: Ints  # (left, centre, right)
    states: Ints  # (unit, position)
    matrices: Ints  # (unit,)
    sizes: Ints  # (matrix,) emitting states
    logs: Doubles  # (matrix, from, to), padded. [0, 0, 0] is zero, and stands for no transition.


def topology(model: AcousticModel) -> Topology:
    """Lay `model` out for the kernels."""
    sizes = np.array([len(matrix) - 2 for matrix in model.transitions], np.int32)
    logs = np.zeros((len(sizes), sizes.max() + 2, sizes.max() + 2))
    for padded, matrix in zip(logs, model.transitions, strict=True):
        padded[: len(matrix), : len(matrix)] = matrix
    logs[0, 0, 0] = 1
    with np.errstate(divide="ignore"):
        np.log(logs, out=logs)
    tables = (model.units, model.unit_states, model.unit_transitions)
    units, states, matrices = (np.array(table, np.int32, order="C") for table in tables)
    return Topology(units, states, matrices, sizes, logs)


STATE, ROW, ARCS, LOWEST, HIGHEST = range(5)
"""The columns of a graph's nodes: the model's state, the row of the phone graph, the end of the node's
incoming arcs, and the range of the nodes that can follow it."""


class StateGraph(NamedTuple):
    """A sentence's HMM. The first and last nodes take no frame, and have the state -1."""

    nodes: Ints  # (nodes, 5)
    arcs: Ints  # (arcs, 4): the node it comes from, then three flat indices in `Topology.logs` that it takes
    logs: Doubles  # (arcs,) log probabilities


@kernel()
def state_graph(model: Topology, phones: Ints) -> StateGraph:
    """Put the model's states in the place of each phone. A phone that has no unit leads nowhere."""
    rows, side = len(phones), model.logs.shape[1]
    logs = model.logs.reshape(-1)
    # For each row: its first node, its number of states, and the flat index of its matrix.
    layout = np.empty((rows + 1, 3), np.int32)
    nodes = np.empty((rows * (side - 2) + 2, 5), np.int32)
    count = 1
    for row in range(rows):
        unit = model.units[phones[row, LEFT], phones[row, CENTRE], phones[row, RIGHT]]
        size = model.sizes[model.matrices[unit]] if unit >= 0 else 0
        layout[row, 0], layout[row, 1], layout[row, 2] = count, size, model.matrices[unit] * side * side
        for position in range(size):
            nodes[count, STATE], nodes[count, ROW] = model.states[unit, position], row
            count += 1
    layout[rows, 0], layout[rows, 1], layout[rows, 2] = count, 1, 0
    nodes[0, STATE] = nodes[count, STATE] = -1
    nodes[0, ARCS] = 0
    for node in range(count + 1):
        nodes[node, LOWEST], nodes[node, HIGHEST] = count, 0

    # The ways into a row: the node, its exit, and the transition that skips a short pause on the way.
    ways = np.empty((count, 3), np.int32)
    capacity, used = 4 * count, 4 * count + 1
    while used > capacity:
        capacity, used = used, 0
        arcs, arc_logs = np.empty((capacity, 4), np.int32), np.empty(capacity, np.float64)
        for row in range(rows + 1):
            ways[0, 0] = ways[0, 1] = ways[0, 2] = 0
            found = 1 if row == 0 else 0
            junction = phones[row, SOURCE] if row < rows else phones[row - 1, TARGET]
            word = phones[min(row, rows - 1), WORD]
            beyond, skip, earlier = -1, 0, row - 1
            while earlier >= 0 and phones[earlier, WORD] >= word - 1:
                first, size, matrix = layout[earlier, 0], layout[earlier, 1], layout[earlier, 2]
                direct = phones[earlier, TARGET] == junction
                if direct or phones[earlier, TARGET] == beyond:
                    for position in range(size):
                        leave = matrix + (position + 1) * side + size + 1
                        if logs[leave] > -np.inf:
                            ways[found, 0], ways[found, 1] = first + position, leave
                            ways[found, 2] = 0 if direct else skip
                            found += 1
                    if phones[earlier, CENTRE] == SHORT_PAUSE:
                        beyond, skip = phones[earlier, SOURCE], matrix + size + 1 if size else 0
                earlier -= 1
            first, size, matrix = layout[row, 0], layout[row, 1], layout[row, 2]
            for position in range(size):
                node = first + position
                for way in range(found + (size if row < rows else 0)):
                    if way < found:
                        origin, leave, skip = ways[way, 0], ways[way, 1], ways[way, 2]
                        enter = matrix + position + 1 if row < rows else 0
                    else:
                        origin, leave, skip = first + way - found, 0, 0
                        enter = matrix + (way - found + 1) * side + position + 1
                    log = logs[leave] + logs[skip] + logs[enter]
                    if log > -np.inf:
                        if used < capacity:
                            arcs[used, 0], arcs[used, 1] = origin, leave
                            arcs[used, 2], arcs[used, 3] = skip, enter
                            arc_logs[used] = log
                        used += 1
                        nodes[origin, LOWEST] = min(nodes[origin, LOWEST], node)
                        nodes[origin, HIGHEST] = max(nodes[origin, HIGHEST], node)
                nodes[node, ARCS] = used
    return StateGraph(nodes[: count + 1], arcs[:used], arc_logs[:used])
