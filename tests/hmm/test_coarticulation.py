"""Contexts, their predicted means and their trees, against sums by hand and dense linear algebra."""

import numpy as np
import pytest

from hmm_cases import save
from silentspeech.hmm import coarticulation
from silentspeech.hmm.building import flat_start
from silentspeech.hmm.coarticulation import fit_coarticulation, tie_predicted
from silentspeech.hmm.contexts import ContextSums, context_shape, frame_contexts, sum_contexts
from silentspeech.hmm.shared_mixtures import Sizes, estimate_model
from silentspeech.hmm.utterance import Alignment, Segment
from silentspeech.runtime.workers import SERIAL, Threads

PHONES, VALUES = 8, 4
SHAPE = context_shape(PHONES)
NEIGHBOURS = [0, *range(2, PHONES)]


def world(seed):
    """Every context of speech, and its true mean: a phone's target, pulled towards its neighbours'."""
    targets = 2 * np.random.default_rng(seed).normal(size=(PHONES, VALUES))
    grid = np.meshgrid(NEIGHBOURS, range(2, PHONES), NEIGHBOURS, range(3))
    left, centre, right, position = (axis.ravel() for axis in grid)
    pull = position[:, None] / 2
    means = targets[centre] + 0.6 * ((1 - pull) * targets[left] + pull * targets[right])
    return np.ravel_multi_index((left, centre, right, position), SHAPE), means


def sums_of(contexts, means, weights):
    order = np.argsort(contexts)
    return ContextSums(contexts[order], weights[order], (weights[:, None] * means)[order])


def test_contexts_pass_across_a_short_pause_and_silence_has_none():
    model = flat_start(["a", "b"], np.zeros(1), np.ones(1), 0.01)
    spans = ("sil", 0, 2), ("a", 2, 6), ("sp", 6, 7), ("b", 7, 10), ("b", 10, 13), ("sil", 13, 15)
    states = np.array([0, 2, 3, 4, 4, 5, 1, 6, 7, 8, 6, 7, 8, 0, 2])
    found = frame_contexts(model, Alignment((), tuple(Segment(*span) for span in spans), states, 0.0))
    written = ["".join(map(str, row)) for row in np.transpose(np.unravel_index(found, context_shape(4)))]
    assert " ".join(written) == "0000 0002 0230 0231 0231 0232 0001 2330 2331 2332 3300 3301 3302 0000 0002"


def test_a_run_of_frames_weighs_its_root(tmp_path):
    utterance = save(tmp_path, "u", ["a"], np.array([[1.0], [2], [3], [6], [10], [7]]))
    found = sum_contexts([utterance], [np.array([9, 9, 9, 9, 4, 9], np.int32)], SERIAL)
    assert (found.contexts.tolist(), found.weights.tolist()) == ([4, 9], [1, 3])
    assert found.sums.ravel() == pytest.approx([10, 12 / 2 + 7])


@pytest.mark.parametrize("seed", range(3))
def test_the_effects_are_the_posterior_mean_of_a_gaussian_process(seed, monkeypatch):
    monkeypatch.setattr(coarticulation, "_ITERATIONS", 150)
    random, (contexts, means) = np.random.default_rng(seed), world(seed)
    seen, weights = random.permutation(len(contexts))[:200], random.uniform(1, 4, 200)
    model = fit_coarticulation(sums_of(contexts[seen], means[seen], weights), PHONES, np.ones(VALUES), 3.0)

    left, centre, right, position = np.unravel_index(contexts, SHAPE)
    places = model.monophones.reshape(PHONES, -1)
    distances = ((places[:, None] - places) ** 2).sum(axis=2)
    alike = 0.2 + 0.6 * np.exp(-2 * distances / np.median(distances)) + 0.2 * np.eye(PHONES)
    sides = alike[left][:, left] + alike[right][:, right]
    covariance = alike[centre][:, centre] * sides * (position[:, None] == position)
    prior = model.monophones[centre, position]
    solved = np.linalg.solve(covariance[seen][:, seen] + np.diag(3 / weights), (means - prior)[seen])
    assert model.means(contexts) == pytest.approx(prior + covariance[:, seen] @ solved, abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_more_states_follow_the_predicted_means_more_closely(seed):
    contexts, means = world(seed)
    found = sums_of(contexts, means, np.full(len(contexts), 5.0))
    model, misses = fit_coarticulation(found, PHONES, np.ones(VALUES), 1.0), []
    for most in (21, 60, 200, 10_000):
        tied = tie_predicted(model, found, np.ones(VALUES), 1e-9, most)
        states = tied.states.ravel()[contexts]
        _, centre, _, position = np.unravel_index(contexts, SHAPE)
        assert len(tied.means) <= most
        assert np.array_equal(tied.roots[states], 3 * centre + position)
        misses.append(np.abs(tied.means[states] - model.means(contexts)).mean())
    assert misses == sorted(misses, reverse=True)
    assert misses[-1] < 1e-3 < misses[-2]
    assert len(tie_predicted(model, found, np.ones(VALUES), 1e9, 10_000).means) == 21


def test_a_model_knows_triphones_that_it_never_saw_and_is_alike_for_any_workers(tmp_path):
    random, (contexts, means) = np.random.default_rng(0), world(0)
    seen = random.permutation(len(contexts))[: len(contexts) // 3]
    rows = [random.choice(seen, 400) for _ in range(24)]
    frames = [means[own] + 0.5 * random.normal(size=(400, VALUES)) for own in rows]
    utterances = [save(tmp_path, f"u{n}", ["a"], values) for n, values in enumerate(frames)]
    teacher = flat_start(list("abcdef"), np.zeros(VALUES), np.ones(VALUES), 0.01)
    given = teacher, utterances, [contexts[own].astype(np.int32) for own in rows], Sizes(0.05, 900, 2, 2, 20)
    model, states = estimate_model(*given)
    assert np.array_equal(estimate_model(*given, Threads(3))[0].mixtures.means, model.mixtures.means)

    unseen = np.setdiff1d(np.arange(len(contexts)), seen)
    left, centre, right, position = np.unravel_index(contexts[unseen], SHAPE)
    own = model.unit_states[model.units[left, centre, right], position]
    assert np.array_equal(own, states[contexts[unseen]])
    mixtures = model.mixtures.select(own)
    centres = np.add.reduceat(mixtures.weights[:, None] * mixtures.means, mixtures.offsets[:-1])
    assert np.abs(centres - means[unseen]).mean() < 0.15  # the monophones miss by 0.6
    assert np.median(mixtures.variances) == pytest.approx(0.25, rel=0.25)
