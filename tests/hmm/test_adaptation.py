from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from silentspeech.features.projection import Projection
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm import adaptation
from silentspeech.hmm.adaptation import estimate_fmllr, gaussian_posteriors, map_means, refit_projection
from silentspeech.hmm.building import flat_start, split_mixtures


def mixtures(random, sizes):
    weights = np.concatenate([random.dirichlet(np.ones(size)) for size in sizes])
    means, variances = 3 * random.normal(size=(len(weights), 3)), random.uniform(0.5, 2, (len(weights), 3))
    return Mixtures(np.cumsum([0, *sizes]), *(np.float32(array) for array in (weights, means, variances)))


def test_shares_follow_bayes_rule():
    random = np.random.default_rng(0)
    model, frames, states = (
        mixtures(random, [2, 1, 3]),
        random.normal(size=(6, 3)),
        np.array([2, 0, 1, 1, 2, 0]),
    )
    joint = model.weights * norm.pdf(frames[:, None], model.means, model.variances**0.5).prod(axis=2)
    joint *= np.repeat(np.arange(3), [2, 1, 3]) == states[:, None]
    expected = joint / joint.sum(axis=1, keepdims=True)
    assert gaussian_posteriors(model, frames, states).toarray() == pytest.approx(expected, abs=1e-5)


def test_the_map_is_the_likeliest_one(monkeypatch):
    monkeypatch.setattr(adaptation, "PRIOR_FRAMES", 0)
    random = np.random.default_rng(1)
    model, states = mixtures(random, [1] * 8), random.integers(8, size=400)
    clean = random.normal(model.means[states], model.variances[states] ** 0.5)
    frames = clean @ (np.eye(3) + 0.2 * random.normal(size=(3, 3))) + [1, -2, 0.5]

    def cost(flat):
        matrix, offset = flat.reshape(3, 4)[:, :3], flat.reshape(3, 4)[:, 3]
        fit = norm.logpdf(frames @ matrix.T + offset, model.means[states], model.variances[states] ** 0.5)
        return -fit.sum(axis=1).mean() - np.linalg.slogdet(matrix)[1]

    found = estimate_fmllr(model, [(frames, gaussian_posteriors(model, frames, states))], np.eye(3, 4))
    assert found.ravel() == pytest.approx(minimize(cost, np.eye(3, 4).ravel()).x, abs=2e-3)


def test_two_frames_hardly_move_the_map():
    random = np.random.default_rng(2)
    model, states = mixtures(random, [1] * 4), np.array([0, 3])
    frames = model.means[states] + 0.3
    found = estimate_fmllr(model, [(frames, gaussian_posteriors(model, frames, states))], np.eye(3, 4))
    assert np.abs(found - np.eye(3, 4)).max() < 0.3


def test_a_projection_turns_to_where_a_moved_sensor_now_shows_the_states():
    random = np.random.default_rng(3)
    means = np.float32(random.normal(size=(20_000, 1)))
    frames = np.float32(random.normal(size=(20_000, 3)) + means * [0.6, 2, 0] + 5)
    old = Projection(np.array([[1.0, 0, 0]]), np.array([-5.0]))
    many, few = (refit_projection(old, [(frames[:count], means[:count])]) for count in (20_000, 5))
    assert many.matrix[0] / many.matrix[0, 1] == pytest.approx([0.3, 1, 0], abs=0.03)  # as the signal lies
    assert many(frames).mean() == pytest.approx(old(frames).mean(), abs=1e-3)
    assert few.matrix == pytest.approx(old.matrix, abs=0.2)


def test_gaussians_without_frames_move_with_those_of_their_phone_and_position():
    model = flat_start(["a"], np.zeros(1), np.ones(1), 0.01)
    model = replace(model, mixtures=split_mixtures(model.mixtures, [1, 1, 1, 2, 1, 1]))
    counts = np.array([0, 0, 0, 30.0, 0, 0, 0])
    moved = map_means(model, counts, counts[:, None] * (model.mixtures.means + 4)) - model.mixtures.means
    assert moved.ravel() == pytest.approx([0, 0, 0, (10 * 2 + 30 * 4) / 40, 2, 0, 0])
