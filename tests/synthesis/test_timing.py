"""The boundaries of states, against a sum over every way to share out the frames."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.synthesis.labels import PAUSE, PhoneSequence
from silentspeech.synthesis.timing import (
    LONGEST_STATE,
    expected_boundaries,
    mouthed_boundaries,
    usual_boundaries,
)


@given(st.integers(1, 4), st.integers(1, 9), st.integers(0, 1000))
def test_expected_boundaries_are_those_of_brute_force(states, frames, seed):
    random = np.random.default_rng(seed)
    scores, durations = random.normal(size=(states, frames)), random.normal(size=(states, 3))
    evidence, free = random.normal(size=(states + 1, frames + 1)), random.random(states) < 0.3
    evidence[random.random(evidence.shape) < 0.05] = -np.inf
    ways, weights = [], []
    for inner in combinations(range(1, frames), states - 1):
        ends = np.array([0, *inner, frames])
        lengths = np.diff(ends)
        if (lengths[~free] <= 3).all():
            score = evidence[np.arange(states + 1), ends].sum() + durations[~free, lengths[~free] - 1].sum()
            ways.append(ends)
            weights.append(np.exp(score + scores[np.repeat(np.arange(states), lengths), range(frames)].sum()))
    found = expected_boundaries(scores, durations, evidence, free)
    if sum(weights):
        np.testing.assert_allclose(found, np.average(ways, 0, weights), atol=1e-4)
    else:
        assert found is None


@given(st.integers(1, 600), st.floats(0, 1), st.floats(0, 1))
def test_any_word_times_give_rising_boundaries_that_fill_the_recording(frames, first, second):
    sequence = PhoneSequence.of([PAUSE, (1, 2), (3,), PAUSE])
    start, middle = sorted([first * frames, second * frames])
    spans, lengths = {1: (start, middle), 2: (middle, frames)}, np.tile([1.0, 0.4], (15, 1))
    found = mouthed_boundaries(sequence, lengths, spans, np.zeros((15, frames)))
    assert (np.diff(found) > 0).all()
    np.testing.assert_allclose(found[[0, -1]], [0, frames])


def test_usual_lengths_are_log_normal_means_within_bounds():
    lengths = np.array([[1, 0.5], [-9, 0.1], [1, 80]] * 3)
    found = usual_boundaries(PhoneSequence.of([PAUSE, (1,), PAUSE]), lengths, 10)
    np.testing.assert_allclose(np.diff(found), [10, 10, 10, np.exp(1.125), 1, LONGEST_STATE, 10, 10, 10])
