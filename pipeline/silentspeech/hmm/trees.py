"""Tying the states of triphones with decision trees on their contexts, and finding classes to ask about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Ints, Longs
from silentspeech.hmm.building import single_gaussians
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel, TreeLimits
from silentspeech.hmm.statistics import Statistics
from silentspeech.kernels import kernel
from silentspeech.runtime.workers import SERIAL, Workers

Flags = NDArray[np.bool_]

_FACTORS = 32


class _Rules(NamedTuple):
    questions: Flags  # (questions, phones), each asked of the left and of the right context
    floor: Floats
    min_gain: float
    min_frames: float


@dataclass(frozen=True, eq=False)
class _Root:
    """One state of one phone, in each context in which it took frames."""

    contexts: Ints  # (members, 2)
    statistics: Statistics  # a row a member


class _Tree(NamedTuple):
    leaves: Ints | int  # of each (left, right) context
    means: Floats  # a row a leaf
    variances: Floats
    gains: list[float]  # for each split, the least gain on the way to it: a lower `min_gain` keeps it


def tie_states(
    model: AcousticModel,
    statistics: Statistics,
    classes: Sequence[Sequence[str]],
    limits: TreeLimits,
    workers: Workers = SERIAL,
) -> AcousticModel:
    """Tie a `clone_triphones` model of single Gaussians, whose `statistics` have a row a unit and position.

    A node is split by the question that gains most log likelihood, within the `limits`. Every context
    reaches a leaf. A phone with too few frames for one keeps its monophone.
    """
    count, old = len(model.phones), model.mixtures
    questions = np.array([np.isin(model.phones, list(members)) for members in classes], bool).reshape(
        -1, count
    )
    rules = _Rules(
        np.unique(questions, axis=0),
        np.array(model.variance_floor, np.float32),
        float(limits.min_gain),
        float(limits.min_frames),
    )
    # No sentence has a short pause for a context, so that entry is no clone.
    monophones = model.units[SHORT_PAUSE, :, SHORT_PAUSE]
    positions = range(model.unit_states.shape[1])

    def root(phone: int, position: int) -> _Root:
        contexts = np.argwhere(model.units[:, phone] != monophones[phone]).astype(np.int32)
        states = model.units[contexts[:, 0], phone, contexts[:, 1]] * len(positions) + position
        met = statistics.occupancy[states] > 0
        arrays = (statistics.occupancy, statistics.means, statistics.variances)
        return _Root(
            np.ascontiguousarray(contexts[met]), Statistics(*(array[states[met]] for array in arrays))
        )

    def grow(rules: _Rules) -> dict[tuple[int, int], _Tree | None]:
        return dict(zip(roots, workers.map(_grow, rules, starmap(root, roots)), strict=True))

    spoken = range(len(PAUSES), count)
    roots = list(product(spoken, positions))
    pause_states = model.unit_states[monophones[: len(PAUSES)]]
    kept, renumbered = np.unique(pause_states[pause_states >= 0], return_inverse=True)
    pause_states[pause_states >= 0] = renumbered
    trees, max_splits = grow(rules), max(limits.max_states - len(kept) - len(roots), 0)
    gains = sorted((gain for tree in trees.values() if tree for gain in tree.gains), reverse=True)
    if len(gains) > max_splits:
        trees = grow(rules._replace(min_gain=gains[max_splits]))
    means, variances = list(old.means[kept]), list(old.variances[kept])
    units, unit_states, owners = np.empty_like(model.units), [pause_states], [SILENCE, SHORT_PAUSE]
    units[:, SILENCE], units[:, SHORT_PAUSE] = SILENCE, SHORT_PAUSE
    for phone in spoken:
        states = np.zeros((count, count, len(positions)), np.int32)
        for position in positions:
            own = model.unit_states[monophones[phone], position, None]
            tree = trees[phone, position] or _Tree(0, old.means[own], old.variances[own], [])
            states[..., position] = len(means) + tree.leaves
            means.extend(tree.means)
            variances.extend(tree.variances)
        rows = states.reshape(count * count, -1)
        keys = np.ravel_multi_index(tuple(rows.T), (len(means),) * len(positions))
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        units[:, phone] = len(owners) + which.reshape(count, count)
        unit_states.append(rows[firsts])
        owners += [phone] * len(firsts)
    return replace(
        model,
        units=units,
        unit_states=np.concatenate(unit_states),
        unit_transitions=model.unit_transitions[monophones[owners]],
        mixtures=single_gaussians(np.array(means), np.array(variances)),
    )


def _grow(rules: _Rules, root: _Root) -> _Tree | None:
    frames, count = root.statistics.occupancy, rules.questions.shape[1]
    if frames.sum() < max(rules.min_frames, 1):
        return None
    weights = frames.astype(np.float32)[:, None]
    centre = np.average(root.statistics.means, axis=0, weights=weights[:, 0])
    offsets = root.statistics.means - centre
    sums = np.hstack([weights, weights * offsets, weights * (root.statistics.variances + offsets**2)])
    leaves = np.zeros((count, count), np.int32)
    totals: list[Floats] = []
    gains, waiting = [], [(np.arange(len(sums)), np.ones((count, count), bool), np.inf)]
    while waiting:
        members, covered, least = waiting.pop()
        side, row, gain = _best_question(rules, root.contexts, sums, members)
        if row < 0:
            leaves[covered] = len(totals)
            totals.append(sums[members].sum(axis=0))
            continue
        yes = rules.questions[row][None, :] if side else rules.questions[row][:, None]
        chosen = rules.questions[row][root.contexts[members, side]]
        gains.append(least := min(least, gain))
        waiting += [(members[~chosen], covered & ~yes, least), (members[chosen], covered & yes, least)]
    each = np.array(totals)
    means, squares = np.hsplit(each[:, 1:] / each[:, :1], 2)
    return _Tree(leaves, means + centre, np.maximum(squares - means**2, rules.floor), gains)


@kernel(fastmath=True)
def _best_question(rules: _Rules, contexts: Ints, sums: Floats, members: Longs) -> tuple[int, int, float]:
    """The side (1 for the right) and the question that gain most, and that gain. The question -1 is none.

    A row of `sums` holds frames, sums and sums of squares.
    """
    questions, phones = rules.questions.shape
    width, least = sums.shape[1], max(rules.min_frames, 1e-3)
    by_phone, parts = np.zeros((2, phones, width), np.float32), np.zeros((3, width), np.float32)
    whole, yes, no = parts[0], parts[1], parts[2]
    for member in members:
        _add(sums[member], whole)
        for side in range(2):
            _add(sums[member], by_phone[side, contexts[member, side]])
    best, undivided = (0, -1, rules.min_gain), _log_likelihood(whole, rules.floor)
    for side in range(2):
        for question in range(questions):
            for column in range(width):
                yes[column] = 0
            for phone in range(phones):
                if rules.questions[question, phone] and by_phone[side, phone, 0] > 0:
                    _add(by_phone[side, phone], yes)
            if min(yes[0], whole[0] - yes[0]) >= least:
                for column in range(width):
                    no[column] = whole[column] - yes[column]
                gain = _log_likelihood(yes, rules.floor) + _log_likelihood(no, rules.floor) - undivided
                if gain > best[2]:
                    best = side, question, gain
    return best


@kernel(_nrt=False)
def _add(row: Floats, total: Floats) -> None:
    for column in range(len(row)):
        total[column] += row[column]


@kernel(_nrt=False, fastmath=True)
def _log_likelihood(sums: Floats, floor: Floats) -> float:
    """Log likelihood of a row's frames under their own Gaussian, less the terms that no split changes."""
    width, share, logs = len(floor), np.float32(1) / sums[0], 0.0
    # One logarithm serves as many variances as a double can hold the product of.
    for start in range(0, width, _FACTORS):
        product, lowest = 1.0, floor[start : start + _FACTORS]
        linear, square = sums[1 + start :], sums[1 + width + start :]
        for column in range(len(lowest)):
            variance = square[column] * share - (linear[column] * share) ** 2
            product *= float(max(variance / lowest[column], np.float32(1)))
        logs += np.log(product)
    return float(-0.5 * logs * sums[0])


def find_classes(model: AcousticModel) -> list[list[str]]:
    """Classes of like phones, from monophones of single Gaussians.

    Ward's clustering joins the phones bottom up, by each of their states in turn, and every cluster on the
    way is a class: the last state says how a phone acts as a left context, and the first as a right one.
    """
    from scipy.cluster.hierarchy import linkage

    phones = [phone for phone in range(len(model.phones)) if phone != SHORT_PAUSE]
    mixtures, states = model.mixtures, model.unit_states[model.units[SILENCE, phones, SILENCE]]
    scaled = mixtures.means / np.sqrt(mixtures.variances.mean(axis=0))
    found: set[tuple[int, ...]] = set()
    for column in states.T:
        clusters: list[tuple[int, ...]] = [(place,) for place in range(len(phones))]
        for first, second in linkage(scaled[mixtures.offsets[column]], "ward")[:-1, :2].astype(int).tolist():
            clusters.append(tuple(sorted(clusters[first] + clusters[second])))
        found.update(clusters[len(phones) :])
    return [[model.phones[phones[place]] for place in cluster] for cluster in sorted(found)]
