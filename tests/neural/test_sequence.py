"""The sequence criterion against sums over every path."""

from itertools import groupby, product

import numpy as np
import pytest
import torch

from silentspeech.neural.loss import SequenceLoss
from silentspeech.neural.sequence import _LEAK, StateBigram, mmi

STATES = 3


def test_the_bigram_counts_changes_of_state_within_sentences():
    bigram = StateBigram.estimate([np.array([0, 0, 1, 1, 0, 2]), np.array([0, 1])], 4)
    assert bigram.offsets.tolist() == [0, 2, 3, 3, 3]
    assert bigram.targets.tolist() == [1, 2, 0]
    assert bigram.probabilities == pytest.approx([2 / 3, 1 / 3, 1])


def runs(path):
    lengths = [(state, len(list(run))) for state, run in groupby(path)]
    return [state for state, _ in lengths], np.cumsum([length for _, length in lengths])


def by_brute_force(likelihoods, steps, states, bigram, tolerance):
    moves = np.eye(STATES) + _LEAK / STATES
    moves[np.repeat(range(STATES), np.diff(bigram.offsets)), bigram.targets] += bigram.probabilities
    paths = np.array(list(product(range(STATES), repeat=len(states))))
    scores = likelihoods[steps, paths].prod(axis=1)
    denominator = scores * moves[paths[:, :-1], paths[:, 1:]].prod(axis=1) * (1 + _LEAK) / STATES
    sequence, ends = runs(states)
    numerator = scores * [
        visited == sequence and np.abs(at - ends).max() <= tolerance for visited, at in map(runs, paths)
    ]
    gradient = np.zeros(likelihoods.shape)
    np.add.at(
        gradient, (steps, paths), (denominator / denominator.sum() - numerator / numerator.sum())[:, None]
    )
    return np.log(denominator.sum() / numerator.sum()), gradient


@pytest.mark.parametrize("seed", range(6))
def test_the_loss_and_its_gradient_are_those_of_all_paths(seed):
    random = np.random.default_rng(seed)
    states = random.integers(STATES, size=4).repeat([2, 1, 3, 1]).astype(np.int32)
    steps = np.array([0, 0, 1, 2, 2, 2, 3], np.int32)
    likelihoods = np.exp(random.normal(size=(4, STATES))).astype(np.float32)
    supervision = steps, states, StateBigram.estimate([states], STATES), seed % 3
    (loss, gradient), expected = (
        mmi(np.log(likelihoods), *supervision),
        by_brute_force(likelihoods, *supervision),
    )
    assert loss == pytest.approx(expected[0], abs=1e-4)
    assert gradient == pytest.approx(expected[1], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_autograd_agrees_with_finite_differences(seed):
    random = np.random.default_rng(seed)
    states = random.integers(STATES, size=6).repeat(random.integers(1, 5, 6)).astype(np.int32)
    steps = np.arange(len(states), dtype=np.int32) // 2
    scores = torch.tensor(random.normal(size=(steps[-1] + 1, STATES)), requires_grad=True)
    supervision = steps, states, StateBigram.estimate([states], STATES), seed
    # The kernels work in float32, which sets the step and the tolerance.
    assert torch.autograd.gradcheck(
        lambda x: 3 * SequenceLoss.apply(x, *supervision), scores, eps=0.01, atol=2e-3
    )
