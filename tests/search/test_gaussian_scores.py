from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from search_cases import random_mixtures
from silentspeech.errors import InputError
from silentspeech.hmm.scoring import GaussianEmissions, GivenEmissions


def expected(mixtures, frames):
    spread = np.sqrt(mixtures.variances.astype(float))
    each = norm.logpdf(frames[:, None].astype(float), mixtures.means, spread).sum(axis=2)
    return np.column_stack(
        [logsumexp(each[:, a:b], axis=1, b=mixtures.weights[a:b]) for a, b in pairwise(mixtures.offsets)]
    )


@given(
    st.lists(st.integers(1, 33), min_size=1, max_size=4),
    st.sampled_from([1, 3, 30, 180]),
    st.integers(1, 9),
    st.sampled_from([(0, 1), (5000, 100), (0, 1e-4)]),
)
def test_scores_equal_scipy(sizes, dimensions, count, units):
    rng, (offset, scale) = np.random.default_rng(dimensions + count), units
    mixtures = random_mixtures(rng, sizes, dimensions)
    mixtures = replace(
        mixtures, means=mixtures.means * scale + offset, variances=mixtures.variances * scale**2
    )
    frames = (rng.normal(size=(count, dimensions)) * scale + offset).astype(np.float32)
    np.testing.assert_allclose(
        GaussianEmissions(mixtures).scores(frames), expected(mixtures, frames), atol=0.05
    )


def test_wild_frames_narrow_gaussians_and_zero_weights_overflow_nothing():
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, [3, 1], 180)
    mixtures.variances[3], mixtures.means[3], mixtures.weights[:3] = 0.01, 3, (0, 0.5, 0.5)
    frames = np.float32([[3], [-3], [1000], [0]]) * np.ones(180, np.float32)
    found = GaussianEmissions(mixtures).scores(frames)
    np.testing.assert_allclose(found, expected(mixtures, frames), rtol=2e-3, atol=10)


@pytest.mark.parametrize(
    ("frames", "message"), [(np.zeros((2, 4)), "frames of 3 values"), (np.full((2, 3), np.nan), "NaN")]
)
def test_unfit_frames_are_refused(frames, message):
    for scorer in (
        GaussianEmissions(random_mixtures(np.random.default_rng(0), [1] * 3, 3)),
        GivenEmissions(),
    ):
        with pytest.raises(InputError, match=message):
            scorer.prepare(frames, 3)
