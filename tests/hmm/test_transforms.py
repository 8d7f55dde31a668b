"""LDA and MLLT, against scipy and against data whose answer is known."""

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles

from hmm_cases import save
from silentspeech.features.projection import splice
from silentspeech.hmm.transforms import Window, mllt_matrix, train_lda_mllt
from silentspeech.runtime.workers import Threads

STATES = 7


def aligned(folder, change=lambda frames: frames):
    """Three values that tell of the state, and a fourth outside the window."""
    rng = np.random.default_rng(0)
    means, mixing = rng.normal(size=(STATES, 4)), rng.normal(size=(4, 4)) + 2 * np.eye(4)
    paths = [np.repeat(rng.integers(0, STATES, 100), 4).astype(np.int32) for _ in range(30)]
    frames = [change((means[path] + rng.normal(size=(len(path), 4))) @ mixing) for path in paths]
    return [save(folder, f"u{n}", ["a"], each) for n, each in enumerate(frames)], paths, frames


def test_the_projection_spans_the_discriminants_of_the_spliced_frames(tmp_path):
    utterances, paths, frames = aligned(tmp_path)
    projection = train_lda_mllt(utterances, paths, Window(3, 1, 2), 2)
    spliced, states = (
        np.vstack([splice(each[:, :3], 1, 2, smoothed=True) for each in frames]),
        np.concatenate(paths),
    )
    centres = np.array([spliced[states == state].mean(axis=0) for state in range(STATES)])[states]
    expected = eigh(np.cov(centres.T), np.cov((spliced - centres).T))[1][:, -2:]
    assert subspace_angles(projection.matrix.T, expected).max() < 0.01
    assert np.vstack([projection(each[:, :3]) for each in frames]).mean(axis=0) == pytest.approx(0, abs=1e-3)

    threaded = train_lda_mllt(utterances, paths, Window(3, 1, 2), 2, workers=Threads(3))
    assert np.array_equal(threaded.matrix, projection.matrix)


def test_units_offsets_constants_and_copies_do_not_matter(tmp_path):
    utterances, paths, frames = aligned(tmp_path)
    plain = train_lda_mllt(utterances, paths, Window(3, 1, 1), 2)(frames[0][:, :3])

    def awkward(values):
        scaled = values[:, :3] * [1e4, 1e-4, 1] + [0, 0, 1000]
        return np.column_stack([scaled, scaled[:, 0], np.full(len(values), 0.1)])

    utterances, paths, frames = aligned(tmp_path, awkward)
    found = train_lda_mllt(utterances, paths, Window(5, 1, 1), 2)(frames[0])
    assert subspace_angles(found, plain).max() < 0.01


def test_few_frames_do_not_make_much_of_a_faint_difference_between_values(tmp_path):
    rng = np.random.default_rng(2)
    path = np.repeat([0, 1], 20).astype(np.int32)
    first = path + rng.normal(size=40)
    frames = np.column_stack([first, first + 0.05 * rng.normal(size=40) + 0.02 * path])
    matrix = train_lda_mllt([save(tmp_path, "u", ["a"], frames)], [path], Window(2, 0, 1), 1).matrix
    assert np.abs(matrix).max() < 2


def test_there_are_no_more_values_than_the_states_can_differ_in(tmp_path):
    utterances, paths, _ = aligned(tmp_path)
    assert train_lda_mllt(utterances, paths, Window(3, 2, 1), 30).matrix.shape == (STATES - 1, 15)
    assert train_lda_mllt(utterances, paths, Window(1, 1, 1), 30).matrix.shape == (3, 3)


def test_mllt_undoes_a_mixing_of_diagonal_covariances():
    rng = np.random.default_rng(1)
    mixing = rng.normal(size=(5, 5))
    covariances = np.array([mixing * spread @ mixing.T for spread in rng.lognormal(size=(20, 5))])
    matrix = mllt_matrix(covariances, rng.uniform(10, 100, 20))
    for found in matrix @ covariances @ matrix.T:
        deviations = np.sqrt(np.diag(found))
        assert found / np.outer(deviations, deviations) == pytest.approx(np.eye(5), abs=0.01)
