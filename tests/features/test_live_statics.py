import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faces import bitmaps, face, mismatch, moved, settings, take
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend, Pose
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import Tracks
from silentspeech.features.synchronise import synchronise

POINTS = Frontend(FeatureSettings(), {"tongue": Tracks(("x", "y")), "lips": Tracks(("x", "y"))})
POINT = np.zeros(2, np.float32)


@given(st.floats(10, 400), st.floats(10, 130), st.floats(0, 0.9), st.integers(0, 1000))
def test_live_equals_batch_at_any_rates_with_jitter_and_drops(first, second, jitter, seed):
    random, streams = np.random.default_rng(seed), {}
    for name, rate in (("tongue", first), ("lips", second)):
        count = int(rate * 0.8)
        times = random.uniform(0, 0.1) + (np.arange(count) + jitter * random.random(count)) / rate
        times = times[random.random(count) > 0.05]
        streams[name] = times, random.normal(size=(len(times), 2)).astype(np.float32)
    frames = sorted(
        (time, name, tuple(row))
        for name, series in streams.items()
        for time, row in zip(*series, strict=True)
    )
    live = POINTS.live()
    rows = [live.push(name, time, np.array(row)) for time, name, row in frames] + [live.flush()]
    start, expected = synchronise(streams, 60)
    assert live.start == start
    np.testing.assert_allclose(np.vstack(rows), expected, atol=1e-5)


@pytest.mark.parametrize("lips", [{}, {"follow": True}, {"basis": "eigen", "coefficients": 5}])
@pytest.mark.parametrize("placement", [{"lips": Pose()}, {"lips": Pose(3, -2, 2)}])
def test_live_images_equal_the_file_and_come_promptly(tmp_path, placement, lips):
    frames = face(20, zoom=3)
    recording = Recording("a", streams={"lips": bitmaps(tmp_path / "a", frames)}, extra={"lips_rate": "25"})
    frontend = Frontend.fit([recording], settings((96, 72, 192, 144), **lips))
    live, buffer, rows = frontend.live(placement), frames[0].copy(), []
    for number, frame in enumerate(frames):
        buffer[:] = frame
        rows.append(live.push("lips", number / 25, buffer))
    late = live.flush()
    assert len(late) <= 3 * 60 / 25
    # Bitmaps are warped bottom-up, which rounds a few pixels the other way: 0.02 each. OpenCV 4 also
    # rounds positions to 1/32 of a pixel, so there many more differ.
    tolerance = 1 if cv2.__version__.startswith("4.") else 0.1
    np.testing.assert_allclose(
        np.vstack([*rows, late]), frontend.statics(recording, placement).values, atol=tolerance
    )


def test_live_input_places_itself_once_the_camera_shows_something(tmp_path):
    home = take(tmp_path, "home", face(60))
    frontend = Frontend.fit([home], settings())
    live = frontend.live()
    frames = [*np.zeros((31, 96, 128), np.uint8), *(moved(frame, 6, 3, 4) for frame in face(60))]
    rows = np.vstack([*(live.push("lips", n / 60, frame) for n, frame in enumerate(frames)), live.flush()])
    np.testing.assert_allclose(live.placement["lips"], (6, 3, 4, 1), atol=0.4)
    assert mismatch(rows[31:], frontend.statics(home, {}).values) < 0.1
    with pytest.raises(InputError, match=r"64×64, but .* 128×96"):
        live.push("lips", 9, np.zeros((64, 64), np.uint8))
    with pytest.raises(InputError, match="tongue stream, but training is on lips"):
        live.push("tongue", 9, frames[0])


def test_memory_stays_flat():
    live, held = POINTS.live(), []
    tracemalloc.start()
    for number in range(600):
        live.push("tongue", number / 60, POINT)
        live.push("lips", number / 60, POINT)
        if number in (299, 599):
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 20_000


def test_a_repeated_frame_is_passed_over_and_a_stalled_stream_is_named():
    live = POINTS.live()
    for time in (0, 0, 1 / 60, 0):
        live.push("tongue", time, POINT)
        live.push("lips", time, POINT)
    assert len(live.flush()) == 2
    with pytest.raises(InputError, match="lips stream has had no frame for 70 s"):
        live.push("tongue", 70, POINT)
