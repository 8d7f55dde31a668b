"""MMI and variance smoothing, against sums over every state."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from hmm_cases import gaussian_logs, random_mixtures, save, state_logs
from silentspeech.hmm import mmi
from silentspeech.hmm.building import flat_start
from silentspeech.hmm.mmi import smooth_variances, train_mmi
from silentspeech.runtime.workers import Threads

PHONE_OF_STATE = np.arange(9) // 3


@pytest.fixture
def case(tmp_path):
    """Silence and two phones. The frames are not spread as the Gaussians say."""
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, rng.integers(1, 4, 9), 3)
    model = replace(flat_start(["a", "b"], np.zeros(3), np.ones(3), 1e-6), mixtures=mixtures)
    paths = list(rng.integers(0, 9, (6, 300), np.int32))
    frames = [mixtures.means[mixtures.offsets[path]] + rng.laplace(size=(300, 3)) for path in paths]
    return model, [save(tmp_path, f"u{n}", ["a"], each) for n, each in enumerate(frames)], paths, frames


def posteriors(mixtures, frames, states):
    """Of each frame's own state and those of other phones."""
    own, competitor = np.eye(9)[states], PHONE_OF_STATE[states, None] != PHONE_OF_STATE
    priors = (np.bincount(states) + 1) * (own + np.exp(mmi.BOOST) * competitor)
    weighted = priors * softmax(mmi.ACOUSTIC_SCALE * state_logs(mixtures, frames), axis=1)
    return weighted / weighted.sum(axis=1, keepdims=True)


def test_a_pass_is_extended_baum_welch(case, monkeypatch):
    monkeypatch.setattr(mmi, "NOISE", 0)
    monkeypatch.setattr(mmi, "STRIDE", 1)
    model, utterances, paths, frames = case
    old, frames, states = model.mixtures, np.vstack(frames), np.concatenate(paths)
    owner = np.repeat(np.arange(9), np.diff(old.offsets))
    components = np.exp(gaussian_logs(old, frames) - state_logs(old, frames)[:, owner])
    weights = components * (np.eye(9)[states] - posteriors(old, frames, states))[:, owner]
    smoothing = mmi.EBW_E * -weights.clip(max=0).sum(axis=0)[:, None] + mmi.EBW_TAU
    total = weights.sum(axis=0)[:, None] + smoothing
    means = (weights.T @ frames + smoothing * old.means) / total
    variances = (weights.T @ frames**2 + smoothing * (old.variances + old.means**2)) / total - means**2

    new = train_mmi(model, utterances, paths, 1).mixtures
    assert new.means == pytest.approx(means, abs=1e-3)
    assert new.variances == pytest.approx(np.maximum(variances, old.variances / 2), abs=1e-3)


def test_frames_come_to_prefer_their_own_states_alike_for_any_workers(case, monkeypatch):
    monkeypatch.setattr(mmi, "_BATCH_FRAMES", 500)
    model, utterances, paths, frames = case
    frames, states = np.vstack(frames), np.concatenate(paths)
    one, other = (train_mmi(model, utterances, paths, 6, 0, Threads(jobs)) for jobs in (1, 3))
    before, after = (
        np.log(posteriors(each.mixtures, frames, states)[np.arange(len(states)), states]).mean()
        for each in (model, one)
    )
    assert after > before + 0.1
    assert np.array_equal(one.mixtures.means, other.mixtures.means)


def test_smoothing_widens_what_is_narrow_and_rarely_seen():
    model = flat_start([], np.zeros(1), np.ones(1), 1e-6)
    model = replace(model, mixtures=replace(model.mixtures, variances=np.float32([[1], [6], [9]])))
    smoothed = smooth_variances(model, [np.repeat([0, 1], [10, 40])], 30)
    assert smoothed.mixtures.variances.ravel() == pytest.approx([(10 * 1 + 30 * 5) / 40, 6, 9])
