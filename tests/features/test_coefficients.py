"""The cosine transform, eigenimages, derivatives and projections, against other implementations."""

import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from silentspeech.errors import InputError
from silentspeech.features.crops import shrink
from silentspeech.features.dct import dct_coefficients, zigzag
from silentspeech.features.deltas import add_derivatives
from silentspeech.features.eigen import draw_frames, fit_eigenimages
from silentspeech.features.projection import Projection
from silentspeech.formats.parameters import read_parameters, write_parameters


def test_zigzag_is_jpegs():
    rows, columns = zigzag(15)
    assert (8 * rows + columns).tolist() == [0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4]


@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 100))
def test_dct_equals_opencvs_resize_and_transform(height, width, count):
    crops = np.random.default_rng(height).integers(0, 256, (2, height, width), np.uint8)
    for crop, found in zip(crops, dct_coefficients(crops, count), strict=True):
        smaller = min(width, 64), min(height, 64)
        image = cv2.resize(
            cv2.resize(crop.astype(np.float32), smaller, interpolation=cv2.INTER_AREA), (64, 64)
        )
        np.testing.assert_allclose(found, cv2.dct(image)[zigzag(count)], atol=0.05)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("factor", [2, 8])
def test_shrinking_takes_the_means_of_squares(factor, order):
    frames = np.random.default_rng(0).integers(0, 256, (2, 35, 43), np.uint8)[:, ::order]
    height, width = 35 // factor, 43 // factor
    squares = frames[:, : height * factor, : width * factor].reshape(2, height, factor, width, factor)
    np.testing.assert_allclose(shrink(frames, factor), squares.mean(axis=(2, 4)), atol=1.01)


@pytest.mark.parametrize("frames", [30, 400])
def test_eigenimages_equal_scikit_learns(frames):
    random = np.random.default_rng(0)
    mixed = (random.normal(size=(frames, 40)) * 10 / np.arange(1, 41)) @ random.normal(size=(40, 256))
    images = (128 + mixed + random.normal(size=mixed.shape)).clip(0, 255).astype(np.uint8)
    ours, theirs = fit_eigenimages(images.reshape(-1, 16, 16), 8), PCA(8, svd_solver="full").fit(images)
    signs = np.sign((ours.components.reshape(8, -1) * theirs.components_).sum(axis=1))
    np.testing.assert_allclose(ours.explained, theirs.explained_variance_ratio_, rtol=1e-3)
    np.testing.assert_allclose(
        ours.project(images.reshape(-1, 16, 16)) * signs, theirs.transform(images), atol=0.1
    )


@pytest.mark.parametrize("distinct", [1, 3])
def test_eigenimages_of_a_frozen_stream_are_still_a_basis(distinct):
    images = np.random.default_rng(0).integers(0, 256, (distinct, 16, 16), np.uint8).repeat(200, axis=0)
    found = fit_eigenimages(images, 8)
    rows = found.components.reshape(8, -1)
    np.testing.assert_allclose(rows @ rows.T, np.eye(8), atol=1e-5)
    assert found.explained.sum() == pytest.approx(float(distinct > 1), abs=1e-3)


def test_too_few_frames_for_eigenimages():
    with pytest.raises(InputError, match="more than 30 frames, and there are 12"):
        fit_eigenimages(np.zeros((12, 8, 8), np.uint8), 30)


def test_frames_are_drawn_evenly_from_early_and_late_recordings():
    drawn = draw_frames((np.full((500, 1, 1), index, np.uint8) for index in range(10)), 0, 1000)
    assert len(drawn) == 1000
    assert np.abs(np.bincount(drawn.ravel()) - 100).max() < 30


def test_derivatives_of_a_ramp_by_hand():
    found = add_derivatives(np.arange(6, dtype=np.float32)[:, None])
    np.testing.assert_allclose(found[:, 1], [0.5, 0.8, 1, 1, 0.8, 0.5], atol=1e-6)
    np.testing.assert_allclose(found[:, 2], [0.13, 0.15, 0.08, -0.08, -0.15, -0.13], atol=1e-6)


@pytest.mark.parametrize("frames", [5, 50])
def test_derivatives_equal_hcopys(htk, tmp_path, frames):
    statics = np.random.default_rng(0).normal(size=(frames, 4)).astype(np.float32)
    write_parameters(tmp_path / "in.htk", statics, 60)
    (tmp_path / "config").write_text("TARGETKIND = USER_D_A\n")
    subprocess.run([htk / "HCopy", "-C", "config", "in.htk", "out.htk"], cwd=tmp_path, check=True)
    np.testing.assert_allclose(
        add_derivatives(statics), read_parameters(tmp_path / "out.htk").values, atol=1e-5
    )


def test_a_projection_splices_and_composes():
    frames = np.array([[1], [2], [3], [4]], np.float32)
    projection = Projection(np.array([[100, 10, 1]]), np.array([0.5]), context=1, step=2)
    assert projection(frames).ravel().tolist() == [113.5, 124.5, 134.5, 244.5]
    assert projection.then(np.array([[2]]), 1)(frames).ravel().tolist() == [228, 250, 270, 490]
