"""Clustering tied states into the network's outputs."""

import numpy as np
import pytest

from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.utterance import Alignment, Segment
from silentspeech.neural.outputs import choose_outputs

PHONES = ("sil", "sp", "a", "b", "c")
MEANS = [0, 5, 5.1, 9, 9.1, 5, 7]
"""Of one-state phones: silence, `a` after sil, a, b and c, then `b` and `c`."""


def model():
    units = np.zeros((5, 5, 5), np.int32)
    units[:, 2], units[:, 3], units[:, 4] = np.array([1, 1, 2, 3, 4])[:, None], 5, 6
    means = np.array(MEANS, np.float32)[:, None]
    mixtures = Mixtures(np.arange(8, dtype=np.int32), np.ones(7, np.float32), means, np.ones_like(means))
    states = np.arange(7, dtype=np.int32)[:, None]
    return AcousticModel(PHONES, units, states, np.zeros(7, np.int32), (), mixtures, np.ones(1, np.float32))


def sentence(frames):
    said = [("sil", 0), ("a", 1), ("b", 5), ("sp", 0), ("a", 3), ("sil", 0)]
    phones = tuple(Segment(phone, n * frames, (n + 1) * frames) for n, (phone, _) in enumerate(said))
    return Alignment((), phones, np.repeat([state for _, state in said], frames), 0.0)


@pytest.mark.parametrize(("frames", "expected"), [(10, [0, 1, 1, 1, 1, 2, 3]), (80, [0, 1, 1, 2, 2, 3, 4])])
def test_a_phones_states_divide_by_their_means_as_far_as_the_frames_allow(frames, expected):
    assert choose_outputs(model(), [sentence(frames)]).of_states.tolist() == expected


def test_outputs_share_their_phone_and_their_neighbours_across_a_pause():
    features = choose_outputs(model(), [sentence(80)]).features
    shared = features @ features.T
    assert shared[1, 2] == 2  # `a`, and `a` at its position
    assert shared[2, 2] == 4  # and b on the left, and silence on the right
    assert shared[1, 3] == shared[4, 4] == 0


def test_an_outputs_score_is_that_of_its_best_state():
    scores = np.array([[0, 1, 2, 4, 3, 5, 6]], np.float32)
    assert choose_outputs(model(), [sentence(80)]).best_scores(scores).tolist() == [[0, 2, 4, 5, 6]]
