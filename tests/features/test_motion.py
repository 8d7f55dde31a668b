import cv2
import numpy as np
import pytest

from silentspeech.features.motion import CELLS, flow_reach, fold, optical_flow

RATE = 25
Y, X = np.indices((64, 96), np.float32)
SKIN = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, X.shape).astype(np.float32), (0, 0), 3)
SKIN = 120 + 25 * SKIN / SKIN.std()


def filmed(right, down, light=lambda t: 1, frames=12):
    moved = (
        cv2.remap(SKIN, X - right(t), Y - down(t), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT) * light(t)
        for t in range(frames)
    )
    return np.array([frame.clip(0, 255).round() for frame in moved], np.uint8)


def jaw(t):
    return np.float32(0.5 * t) * (Y > 32)


def test_a_jaw_moves_against_the_face_at_its_true_speed():
    flow = optical_flow(filmed(lambda t: 0, jaw), RATE)[4:8]
    assert flow.shape == (4, *CELLS, 2)
    relative = flow[:, 5:7].mean(axis=(0, 1, 2)) - flow[:, 1:3].mean(axis=(0, 1, 2))
    assert relative == pytest.approx([0, 0.5 * RATE / 96], abs=0.035)


@pytest.mark.parametrize(
    ("shake", "light"),
    [(0, lambda t: 0.3), (0, lambda t: 1 - 0.3 * (t % 2)), (0, lambda t: 0.4 + X / 120), (1.5, lambda t: 1)],
    ids=["dim", "flicker", "side light", "shaking"],
)
def test_light_and_shaking_hardly_change_it(shake, light):
    plain = optical_flow(filmed(lambda t: 0, jaw), RATE)
    changed = optical_flow(filmed(lambda t: shake * (t % 2), jaw, light), RATE)
    assert np.linalg.norm(changed - plain) < 0.25 * np.linalg.norm(plain)


@pytest.mark.parametrize("rate", [8, 25, 60])
def test_a_row_depends_only_on_the_frames_within_reach(rate):
    crops, reach = filmed(lambda t: 0, lambda t: jaw(t % 7), frames=280), flow_reach(rate)
    part = optical_flow(crops[250 - reach : 260 + reach], rate)[reach:-reach]
    assert part == pytest.approx(optical_flow(crops, rate)[250:260], abs=1e-4)


def test_folding_makes_a_mirror_image_alike():
    crops = filmed(lambda t: np.float32(0.3 * t) * (X > 60), jaw)
    mirrored = fold(optical_flow(crops[:, :, ::-1].copy(), RATE))
    assert mirrored == pytest.approx(fold(optical_flow(crops, RATE)), abs=0.005)


@pytest.mark.parametrize("frames", [0, 1, 5])
def test_a_blank_picture_is_still(frames):
    flow = optical_flow(np.zeros((frames, 10, 10), np.uint8), RATE)
    assert len(flow) == frames and np.abs(flow).sum() < 1e-3
