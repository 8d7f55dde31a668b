import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.errors import InputError
from silentspeech.features.synchronise import synchronise


def wave(times, hertz=3):
    return times, np.sin(2 * np.pi * hertz * times)[:, None].astype(np.float32)


@given(st.floats(25, 200), st.floats(25, 200), st.floats(0, 0.3))
def test_streams_of_any_rate_and_start_meet_by_time(first, second, delay):
    early, late = np.arange(0, 1, 1 / first), delay + np.arange(0, 1, 1 / second)
    start, values = synchronise({"tongue": wave(early), "lips": wave(late)}, 60)
    assert start == delay
    assert abs(len(values) - 1 - (min(early[-1], late[-1]) - delay) * 60) < 1
    truth = wave(start + np.arange(len(values)) / 60)[1]
    np.testing.assert_allclose(values[1:-1], np.hstack([truth, truth])[1:-1], atol=0.025)


def test_times_rounded_to_milliseconds_leave_the_frames_as_they_are():
    values = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    np.testing.assert_array_equal(
        synchronise({"lips": ((np.arange(100) / 60).round(3), values)}, 60)[1], values
    )


def test_a_gap_is_bridged_without_overshoot():
    times = np.delete(np.arange(100) / 25, np.s_[40:60])
    values = np.where(np.arange(80) % 2, 1, -1).astype(np.float32)[:, None]
    result = synchronise({"lips": (times, values)}, 60)[1]
    assert len(result) == 238
    np.testing.assert_allclose(
        result[94:145, 0], np.interp(np.arange(94, 145) / 60, times, values[:, 0]), atol=1e-6
    )


def test_a_fast_streams_flicker_does_not_alias():
    times = np.arange(240) / 120
    flicker = np.where(np.arange(240) % 2, 1, -1).astype(np.float32)[:, None]
    assert np.abs(synchronise({"tongue": (times, flicker)}, 60)[1]).max() < 1e-6


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_frames_are_enough(count):
    times = np.arange(count) / 30
    result = synchronise({"lips": (times, (60 * times[:, None]).astype(np.float32))}, 60)[1]
    np.testing.assert_allclose(result[:, 0], np.arange(2 * count - 1), atol=1e-5)


def test_streams_that_never_overlap():
    with pytest.raises(
        InputError, match=r"tongue from 0\.000 to 0\.900 s and lips from 5\.000 .* do not overlap"
    ):
        synchronise({"tongue": wave(np.arange(10) / 10), "lips": wave(5 + np.arange(10) / 10)}, 60)


def test_too_many_frames_are_refused_before_they_are_made():
    with pytest.raises(InputError, match="over the limit"):
        synchronise({"lips": wave(np.array([0.0, 7000]))}, 1000)
