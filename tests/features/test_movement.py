"""The speed of movement, against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.features.movement import SPAN, speed


@given(st.integers(0, 2**32), st.integers(0, 40), st.integers(1, 9), st.sampled_from([5, 25, 60, 100]))
def test_speed_is_the_distance_between_the_means_of_two_spans(seed, frames, width, rate):
    statics = np.random.default_rng(seed).normal(1000, 1, (frames, width)).astype(np.float32)
    span = max(1, round(SPAN * rate))

    def mean(last):
        return statics[np.arange(last + 1 - span, last + 1).clip(0)].mean(axis=0, dtype=float)

    expected = [np.linalg.norm(mean(frame) - mean(frame - span)) for frame in range(frames)]
    assert speed(statics, rate) == pytest.approx(expected, abs=1e-5)
