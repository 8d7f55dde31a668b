from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.building import clone_triphones, flat_start, single_gaussians, split_mixtures
from silentspeech.hmm.model import TreeLimits
from silentspeech.hmm.statistics import Statistics
from silentspeech.hmm.trees import find_classes, tie_states

PHONES = ["a", "p", "b", "m", "t", "d"]
A, P, B, M, T, D = range(2, 8)
CLASSES = [["p", "b", "m"], ["t", "d"], ["p"], ["b"], ["t"], ["d"]]


def tied(min_gain, min_frames, max_states=1000):
    """`a` between p, b, t and d, 10 frames each. It starts at 4 after a labial, and ends so before `t`."""
    contexts = np.array([(left, A, right) for left, right in product([P, B, T, D], repeat=2)])
    model = clone_triphones(flat_start(PHONES, np.full(1, 9.0), np.ones(1), 0.01), [contexts])
    units = model.units[tuple(contexts.T)]
    occupancy, means = np.zeros((2, len(model.unit_states), 3))
    occupancy[units] = 10
    means[units, 0], means[units, 2] = 4 * (contexts[:, 0] <= B), 4 * (contexts[:, 2] == T)
    means = means.reshape(-1, 1).astype(np.float32)
    return tie_states(
        model,
        Statistics(occupancy.ravel(), means, np.ones_like(means)),
        CLASSES,
        TreeLimits(min_gain, min_frames, max_states),
    )


def means_of(model, left, centre, right):
    return model.mixtures.means[model.unit_states[model.units[left, centre, right]], 0].tolist()


def test_trees_ask_about_the_context_that_matters_and_cover_unseen_ones():
    model = tied(10, 20)
    assert means_of(model, P, A, D) == pytest.approx([4, 0, 0])
    assert means_of(model, D, A, T) == pytest.approx([0, 0, 4])
    assert means_of(model, M, A, T) == pytest.approx([4, 0, 4])
    assert len(np.unique(model.units[:, A])) == 4
    assert (model.units >= 0).all()
    assert means_of(model, A, M, A) == [9, 9, 9]
    assert model.unit_states[1, 0] == model.unit_states[0, 1]


def test_thresholds_are_log_likelihood_and_frames():
    # Splitting the first state takes 160 frames from a variance of 5 to one of 1.
    gain = 0.5 * 160 * np.log(5)
    assert means_of(tied(gain - 0.01, 20), P, A, P)[0] == pytest.approx(4)
    assert means_of(tied(gain + 0.01, 20), P, A, P)[0] == pytest.approx(2)
    assert means_of(tied(10, 40), P, A, T)[2] == pytest.approx(4)
    assert means_of(tied(10, 41), P, A, T)[2] == pytest.approx(2)


def test_a_limit_on_the_states_keeps_the_splits_that_gain_most():
    # Silence and the six phones have 21 states. The first state of `a` gains 80 log 5, and its last 80 log 4.
    assert [tied(10, 20, most).mixtures.states for most in (1, 21, 22, 23, 24)] == [21, 21, 22, 23, 23]
    assert means_of(tied(10, 20, 22), P, A, T) == pytest.approx([4, 0, 1])


def test_classes_are_found_among_like_phones():
    means = np.repeat([50, 20, 0, 1, 2.5, 10, 11], 3)[:, None].astype(np.float32)
    model = flat_start(PHONES, np.zeros(1), np.ones(1), 0.01)
    classes = find_classes(replace(model, mixtures=single_gaussians(means, np.ones_like(means))))
    assert ["p", "b", "m"] in classes
    assert ["t", "d"] in classes
    assert not any("p" in each and "t" in each and "b" not in each for each in classes)


def test_splitting_takes_the_heaviest_of_the_least_split():
    columns = ([1, 0.1, 0.9, 1], [[5], [0], [10], [7]], [[1], [4], [25], [1]])
    old = Mixtures(np.array([0, 1, 3, 4], np.int32), *(np.array(each, np.float32) for each in columns))
    new = split_mixtures(old, [1, 4, 0])
    assert new.offsets.tolist() == [0, 1, 5, 6]
    assert new.weights == pytest.approx([1, 0.05, 0.45, 0.45, 0.05, 1])
    assert new.means[:, 0] == pytest.approx([5, 0.4, 11, 9, -0.4, 7])
    assert new.variances[:, 0].tolist() == [1, 4, 25, 25, 4, 1]
