import numpy as np
import pytest
from dtaidistance import dtw_ndim
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.words.dtw import References, warp


def sequences(seed, lengths, size=4):
    random = np.random.default_rng(seed)
    return [random.normal(size=(length, size)).astype(np.float32) for length in lengths]


def unit(frames):
    return frames.astype(float) / np.linalg.norm(frames, axis=1, keepdims=True)


def paths(rows, columns):
    if (rows, columns) == (1, 1):
        yield [(0, 0)]
    for up, left in ((1, 1), (1, 0), (0, 1)):
        if rows > up and columns > left:
            yield from ([*path, (rows - 1, columns - 1)] for path in paths(rows - up, columns - left))


@given(st.integers(0, 1000), st.lists(st.integers(1, 30), min_size=2, max_size=40))
def test_cosine_distances_equal_dtaidistance_on_unit_vectors(seed, lengths):
    query, *references = sequences(seed, lengths)
    expected = [dtw_ndim.distance_fast(unit(query), unit(r), use_pruning=False) ** 2 / 2 for r in references]
    np.testing.assert_allclose(References(references).distances(query), expected, rtol=1e-4, atol=1e-5)


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 5), st.sampled_from([0, 0.5, 4]))
def test_penalties_weights_and_the_path_equal_brute_force(seed, rows, columns, penalty):
    query, reference = sequences(seed, [rows, columns])
    squares = np.square(query[:, None] - reference).sum(axis=2)
    weights = np.linspace(0.5, 2, rows, dtype=np.float32)

    def cost(path, costs):
        sideways = (np.diff(path, axis=0).sum(axis=1) == 1).sum()
        return sum(costs[step] for step in path) + penalty * sideways

    cheapest = min(cost(path, squares * weights[:, None]) for path in paths(rows, columns))
    found = References([reference], "euclidean", penalty).distances(query, weights)
    assert found == pytest.approx([cheapest], rel=1e-4)
    averaging = warp(reference, query, "euclidean", penalty)
    best = min(paths(rows, columns), key=lambda path: cost(path, squares))
    assert list(map(tuple, np.argwhere(averaging))) == best
    np.testing.assert_allclose(averaging.sum(axis=1), 1, rtol=1e-6)


def test_a_frame_of_zeros_is_at_right_angles_to_all():
    assert References(sequences(0, [3])).distances(np.zeros((3, 4), np.float32)) == pytest.approx([3])


def test_beyond_the_knee_a_distance_counts_as_its_logarithm():
    references = References([np.array([[0.0], [0.0]], np.float32)], "euclidean")
    found = references.distances(np.array([[1.0], [10.0]], np.float32), np.array([3, 1], np.float32), knee=2)
    assert found == pytest.approx([3 * 2 * np.log(1 + 1 / 2) + 2 * np.log(1 + 100 / 2)], rel=1e-5)
