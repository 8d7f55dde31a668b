"""The hand-vectorised code against numpy."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from hmm_cases import gaussian_logs, random_mixtures, state_logs
from silentspeech.hmm.simd import lanes
from silentspeech.hmm.simd.blocks import BLOCK, pack, pad, score_block
from silentspeech.hmm.simd.lanes import LANES, load, store
from silentspeech.hmm.simd.moments import add_blocks
from silentspeech.hmm.simd.tiles import FRAMES, GAUSSIANS, VALUES, score_tiles
from silentspeech.hmm.statistics import Totals, no_sums

SEEDS = st.integers(0, 999)


@numba.njit
def every_operation(values, start, out):
    lanes.prefetch(values, 10**6)
    a, b, c = load(values, start), load(values, start + LANES), load(values, start + 2 * LANES)
    store(out[0], 0, lanes.add(a, b))
    store(out[1], 0, lanes.subtract(a, b))
    store(out[2], 0, lanes.multiply(a, b))
    store(out[3], 0, lanes.maximum(a, b))
    store(out[4], 0, lanes.multiply_add(a, b, c))
    store(out[5], 0, lanes.broadcast(lanes.total(a)))
    store(out, 6 * LANES, lanes.broadcast(lanes.largest(a)))


@given(SEEDS, st.integers(0, LANES))
def test_lanes_compute_as_numpy_at_any_alignment(seed, start):
    values = np.random.default_rng(seed).integers(-999, 999, 4 * LANES).astype(np.float32)
    out, (a, b, c) = np.zeros((8, LANES), np.float32), values[start : start + 3 * LANES].reshape(3, -1)
    every_operation(values, start, out)
    expected = np.broadcast_arrays(a + b, a - b, a * b, np.maximum(a, b), a * b + c, a.sum(), a.max(), 0)
    assert np.array_equal(out, expected)


@given(st.integers(1, 40))
def test_aligned_arrays_start_on_a_cache_line(size):
    array = lanes.aligned(np.zeros, 3, size)
    assert array.shape == (3, size) and array.ctypes.data % 64 == 0


@given(SEEDS, st.integers(1, 40), st.integers(1, 200), st.sampled_from([0, 1000]))
def test_a_block_scores_as_the_textbook_density(seed, gaussians, dimensions, offset):
    rng = np.random.default_rng(seed)
    mixtures = random_mixtures(rng, [2, gaussians], dimensions)
    mixtures = replace(mixtures, means=mixtures.means + offset)
    frames = (rng.normal(size=(BLOCK + 1, dimensions)) + offset).astype(np.float32)
    packed, scores = pack(mixtures), np.empty(BLOCK, np.float32)
    score_block(packed, 1, 0, pad(frames), 1, np.empty((BLOCK, packed.stride), np.float32), scores)
    assert scores == pytest.approx(state_logs(mixtures, frames)[1:, 1], abs=0.01 if offset else 3e-4)


@given(SEEDS, st.integers(1, 20), st.integers(1, 40))
def test_moments_equal_weighted_means_and_variances(seed, gaussians, dimensions):
    rng = np.random.default_rng(seed)
    mixtures = random_mixtures(rng, [2, gaussians], dimensions)
    frames = rng.normal(size=(3 * BLOCK, dimensions)).astype(np.float32)
    weights = rng.uniform(0.1, 1, (3, BLOCK)).astype(np.float32)
    packed, blocks = pack(mixtures), np.array([[1, BLOCK * block] for block in range(3)], np.int32)
    sums, totals = no_sums(packed), Totals(packed)
    add_blocks(packed, pad(frames), blocks, weights, np.empty((1, BLOCK, packed.stride), np.float32), sums)
    totals.add(sums.trimmed())
    found = totals.finish(dimensions)

    components = np.exp(gaussian_logs(mixtures, frames) - state_logs(mixtures, frames)[:, 1:])
    posteriors = components * weights.reshape(-1, 1) * (np.arange(2 + gaussians) >= 2)
    occupancy = found.occupancy[:, None]
    assert found.occupancy == pytest.approx(posteriors.sum(axis=0), abs=2e-3)
    assert occupancy * found.means == pytest.approx(posteriors.T @ frames, abs=5e-3)
    assert occupancy * (found.variances + found.means**2) == pytest.approx(posteriors.T @ frames**2, abs=0.01)


@numba.njit
def tile_scores(weights, terms, block, scales, out):
    score_tiles(weights, terms, block, scales, out, 1, len(weights), 0, 1)


@given(SEEDS, st.integers(2, 5), st.integers(1, 90))
def test_tiles_equal_a_matrix_product_and_logsumexp(seed, tiles, steps):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-1500, 1500, (tiles, steps, GAUSSIANS, VALUES), np.int16)
    block = rng.integers(-1500, 1500, (FRAMES, steps, VALUES), np.int16)
    terms = (rng.normal(size=(tiles, 2, GAUSSIANS)) * [[1e-3], [3]]).astype(np.float32)
    scales, out = rng.uniform(1e-4, 1e-3, FRAMES).astype(np.float32), np.zeros((3, FRAMES), np.float32)
    tile_scores(weights.view(np.int64)[..., 0], terms, block.view(np.int64)[..., 0], scales, out)

    products = np.einsum("tsgv,fsv->tgf", weights.astype(float), block.astype(float))
    scores = products * terms[:, 0, :, None] * scales + terms[:, 1, :, None]
    assert out[1] == pytest.approx(logsumexp(scores[1:], axis=(0, 1)), abs=3e-3)
    assert not out[[0, 2]].any()
