"""Each phone's HMMs after a given phone, for every phone that can follow, as one small tree of states.

Triphones that begin with the same tied states share them, so a path commits to the next phone as late
as the model allows. At the end of a word, every branch of such a fan goes on into a short pause.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Longs
from silentspeech.errors import InputError
from silentspeech.hmm.model import SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.search.tree import LOG_ZERO

INSIDE, WORD_END = 0, 1
FIRST_STATES = 4
"""Where a phone can begin with more states, scoring them all would cost more than it spares."""

NODE = np.dtype(
    [
        ("arcs", "u4"),  # its arcs run from here to the next node's `arcs`
        ("fan", "u4"),
        ("exit", "f4"),  # the log probability of leaving the fan
        ("slot", "u2"),  # its number within the fan, where 0 is the entry, which takes no frame
        ("low", "u2"),  # it leads to the branches in the slots low:high
        ("high", "u2"),
        ("pause", "u2"),  # whether it is a state of silence or short pause
    ],
    align=True,
)
ARC = np.dtype([("node", "u4"), ("state", "u4"), ("slot", "u4"), ("log_probability", "f4")], align=True)
FAN = np.dtype(
    [("entry", "u4"), ("size", "u4"), ("phone", "u4"), ("context", "u4"), ("kind", "u4")], align=True
)


class Fans(NamedTuple):
    """All fans of a model. A fan's `context` is what the next phone has on its left."""

    fans: NDArray[Any]
    nodes: NDArray[Any]
    parents: NDArray[np.uint16]  # (nodes,), the slot before each
    phones: NDArray[np.uint16]  # (nodes,), the phone that a branch leads to
    arcs: NDArray[Any]
    lookup: NDArray[np.uint32]  # (INSIDE or WORD_END, left, phone) -> fan; silence is of the kind WORD_END
    branch: NDArray[np.uint16]  # (fan, next phone) -> the slot of its branch, or 0 if the model has none
    first_states: NDArray[np.int32]  # (left, phone, FIRST_STATES), filled up by repeats; -1 if there are more
    depth: int  # the most slots from a branch back to the entry


def build_fans(model: AcousticModel) -> Fans:
    """The fans of `model`. Those that are alike for several left phones stand once."""
    index, kinds, centres, units = _distinct_fans(model)

    # A chain is one distinct unit of a fan, and its short pause if it has one.
    fan_of, right = np.nonzero(units >= 0)
    keys, chain_of = np.unique(fan_of * len(model.unit_states) + units[fan_of, right], return_inverse=True)
    fan, unit = np.divmod(keys, len(model.unit_states))
    paused = (kinds[fan] == WORD_END) & (centres[fan] != SILENCE)
    shape = 2 * model.unit_transitions[unit].astype(np.int64) + paused
    states, matrices = _chain_states(model, unit, paused), _matrices(model)
    if (tee := (matrices[shape, 0, -1] > 0) & (centres[fan] != SILENCE)).any():
        raise InputError(
            f"The phone '{model.phones[centres[fan[tee.argmax()]]]}' can be passed without a frame, which "
            "only 'sp' may. Remove the transition from its entry to its exit."
        )

    # States are shared only where no transition leads back to them, or a path could change branches.
    loops_back = np.count_nonzero(np.tril(matrices[::2], -1), axis=(1, 2))[shape // 2] > 0
    family = np.unique(np.where(loops_back, -1 - unit, shape), return_inverse=True)[1]
    ranks = np.lexsort((*states.T[::-1], family, fan))
    fan, unit, shape, states, family = fan[ranks], unit[ranks], shape[ranks], states[ranks], family[ranks]
    chain_of = np.argsort(ranks)[chain_of]
    changes = np.diff(np.column_stack([fan, states]), axis=0, prepend=-2) != 0
    changes[:, 1] |= np.diff(family, prepend=-1) != 0
    present = np.column_stack([np.ones(len(fan), bool), states >= 0])
    new = np.logical_or.accumulate(changes, axis=1) & present
    chain, depth = np.nonzero(new)

    # A fan's nodes are its entry, its states depth first, and then its branches in the same order.
    inner, branches = (np.bincount(owner, minlength=len(units)) for owner in (fan[chain], fan_of))
    fans = np.zeros(len(units), FAN)
    fans["size"], fans["phone"], fans["kind"] = inner + branches, centres, kinds
    fans["context"] = np.where(model.cross_word | (kinds == INSIDE), centres, SILENCE)
    numbers = np.cumsum(new).reshape(new.shape) - 1 + (np.cumsum(branches) - branches)[fan, None]
    path = np.maximum.accumulate(np.where(new, numbers, 0), axis=0)  # (chain, depth) -> node
    # A fan without any unit has the last node, from which nothing leads, for its entry.
    nodes = np.zeros(fans["size"].sum() + 2, NODE)
    fans["entry"], nodes["exit"] = len(nodes) - 2, LOG_ZERO
    fans["entry"][fan] = path[:, 0]
    nodes["fan"][:-2] = np.repeat(np.arange(len(fans)), fans["size"])
    entries = fans["entry"][nodes["fan"]]
    nodes["slot"][:-2] = (np.arange(len(nodes)) - entries)[:-2]
    slots, (parents, phones) = nodes["slot"], np.zeros((2, len(nodes)), np.uint16)

    order = np.argsort(chain_of, kind="stable")
    chain_of, fan_of, right = chain_of[order], fan_of[order], right[order]
    leaves = np.arange(len(order)) + np.cumsum(inner)[fan_of]
    branch = np.zeros((len(units), len(model.phones)), np.uint16)
    branch[fan_of, right], phones[leaves] = slots[leaves], right
    parents[leaves] = slots[path[chain_of, present.sum(axis=1)[chain_of] - 1]]
    nodes["low"][leaves], nodes["high"][leaves] = slots[leaves], slots[leaves] + 1

    own, rights = path[chain, depth], np.bincount(chain_of)
    parents[own] = slots[path[chain, np.maximum(depth - 1, 0)]]
    nodes["low"][own] = slots[leaves[np.cumsum(rights) - rights]][chain]
    nodes["high"][own] = (
        nodes["low"][own] + np.bincount(path[present], rights.repeat(present.sum(axis=1)))[own]
    )
    phone_states = np.where(centres[fan] == SILENCE, 0, (model.unit_states >= 0).sum(axis=1)[unit])
    nodes["pause"][own] = depth > phone_states[chain]
    with np.errstate(divide="ignore"):
        logs = np.maximum(np.log(matrices), LOG_ZERO)
    nodes["exit"][own] = np.where(depth > 0, logs[shape[chain], depth, -1], LOG_ZERO)
    sources, arcs = _arcs(path, new, states, shape, logs)
    nodes["arcs"] = np.append(0, np.cumsum(np.bincount(sources, minlength=len(nodes) - 1)))
    first_states, deepest = _first_states(fans, nodes, arcs, index), int(present.sum(axis=1).max())
    return Fans(fans, nodes, parents, phones, arcs, index, branch, first_states, deepest)


def _distinct_fans(model: AcousticModel) -> tuple[NDArray[np.uint32], Longs, Longs, Longs]:
    """`Fans.lookup`, and each fan's kind, phone, and unit for every next phone."""
    count = len(model.phones)
    units = np.stack([model.units, model.units if model.cross_word else model.units[:, :, [SILENCE] * count]])
    units[WORD_END, :, SILENCE] = model.units[SILENCE, SILENCE, SILENCE]
    units[INSIDE, :, :, SILENCE] = units[INSIDE, :, SILENCE] = -1
    units[:, SHORT_PAUSE] = units[:, :, SHORT_PAUSE] = units[..., SHORT_PAUSE] = -1
    kinds, _, centres = np.indices(units.shape[:3]).reshape(3, -1)
    rows = np.column_stack([kinds, centres, units.reshape(-1, count)]).astype(np.int32)
    _, kept, index = np.unique(rows.view(f"V{rows.strides[0]}")[:, 0], return_index=True, return_inverse=True)
    return (
        index.reshape(2, count, count).astype(np.uint32),
        kinds[kept],
        centres[kept],
        rows[kept, 2:].astype(np.int64),
    )


def _first_states(
    fans: NDArray[Any], nodes: NDArray[Any], arcs: NDArray[Any], lookup: NDArray[np.uint32]
) -> NDArray[np.int32]:
    """`Fans.first_states`: where the arcs from the entries of both kinds of fan lead."""
    bounds = (nodes["arcs"][fans["entry"] + step].tolist() for step in (0, 1))
    states = [set(arcs["state"][start:end].tolist()) for start, end in zip(*bounds, strict=True)]
    unions = (sorted(states[a] | states[b]) for a, b in lookup.reshape(2, -1).T.tolist())
    rows = [(FIRST_STATES * (own if 0 < len(own) <= FIRST_STATES else [-1]))[:FIRST_STATES] for own in unions]
    return np.array(rows, np.int32).reshape(*lookup.shape[1:], FIRST_STATES)


def _pause_unit(model: AcousticModel) -> int:
    return int(model.units[SILENCE, SHORT_PAUSE, SILENCE])


def _chain_states(model: AcousticModel, unit: Longs, paused: NDArray[np.bool_]) -> Longs:
    """(chain, position) -> state, padded with -1."""
    pause = model.unit_states[_pause_unit(model)]
    pause = pause[pause >= 0]
    states = np.pad(model.unit_states[unit].astype(np.int64), ((0, 0), (0, len(pause))), constant_values=-1)
    ends = (states[paused] >= 0).sum(axis=1)
    states[np.flatnonzero(paused)[:, None], ends[:, None] + np.arange(len(pause))] = pause
    return states


def _matrices(model: AcousticModel) -> Doubles:
    """Each transition matrix alone, then followed by the short pause; padded, with the exit last."""
    pause = model.transitions[model.unit_transitions[_pause_unit(model)]]
    extra = len(pause) - 2
    size = model.unit_states.shape[1] + extra + 2
    matrices = np.zeros((len(model.transitions), 2, size, size))
    for (alone, joined), matrix in zip(matrices, model.transitions, strict=True):
        end = len(matrix) - 1
        alone[:end, :end] = joined[:end, :end] = matrix[:-1, :-1]
        alone[:end, -1] = matrix[:-1, -1]
        onwards = [*range(end, end + extra), size - 1]
        joined[:end, onwards] = np.outer(matrix[:-1, -1], pause[0, 1:])
        joined[end : end + extra, onwards] = pause[1:-1, 1:]
        joined[0, -1] = matrix[0, -1]
    return matrices.reshape(-1, size, size)


def _arcs(
    path: Longs, new: NDArray[np.bool_], states: Longs, shape: Longs, logs: Doubles
) -> tuple[Longs, NDArray[Any]]:
    """The node that each arc leaves, in order, and the arcs."""
    parts = []
    for source, target in zip(*np.nonzero((logs[:, :-1, 1:-1] > LOG_ZERO).any(axis=0)), strict=True):
        target += 1
        chains = np.flatnonzero(new[:, max(source, target)] & (logs[shape, source, target] > LOG_ZERO))
        arcs = np.empty(len(chains), ARC)
        arcs["node"], arcs["slot"] = path[chains, target], path[chains, target] - path[chains, 0]
        arcs["state"], arcs["log_probability"] = (
            states[chains, target - 1],
            logs[shape[chains], source, target],
        )
        parts.append((path[chains, source], arcs))
    sources, arcs = map(np.concatenate, zip(*parts, strict=True))
    ranks = np.argsort(sources, kind="stable")
    return sources[ranks], arcs.take(ranks)
