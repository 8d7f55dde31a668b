from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmm_cases import align, all_paths, random_triphones, state_logs
from silentspeech.errors import InputError
from silentspeech.hmm.alignment import spoken_variants
from silentspeech.hmm.building import flat_start, single_gaussians
from silentspeech.hmm.graph import CENTRE, SOURCE, TARGET, phone_graph
from silentspeech.hmm.model import SHORT_PAUSE, SILENCE
from silentspeech.hmm.utterance import Segment

VARIANTS = {"one": [("a",), ("b",)], "two": [("a", "b"), ("b",), ("b", "a", "a")], "three": [("b",)]}


@given(
    st.integers(0, 999),
    st.lists(st.sampled_from(list(VARIANTS)), max_size=3),
    st.integers(0, 9),
    st.booleans(),
)
def test_viterbi_equals_brute_force(seed, words, length, cross_word):
    rng = np.random.default_rng(seed)
    model, frames = random_triphones(rng, cross_word), rng.normal(size=(length, 2)).astype(np.float32)
    best = max(all_paths(model, VARIANTS, words, frames), default=None)
    for found in (
        align(model, VARIANTS, words, frames),
        align(model, VARIANTS, words, 0 * frames, state_logs(model.mixtures, frames)),
    ):
        if best is None:
            assert found is None
            continue
        assert found.log_likelihood == pytest.approx(best[0], abs=1e-4)
        assert tuple(found.states) == best[1]
        assert [word.label for word in found.words] == words
        assert [phone.start for phone in found.phones] + [length] == [0] + [
            phone.end for phone in found.phones
        ]


def levels():
    """Silence at 0, `a` at 10 and `b` at 20."""
    means = np.repeat([0, 10, 20], 3)[:, None].astype(np.float32)
    model = flat_start(["a", "b"], np.zeros(1), np.ones(1), 0.01)
    return replace(model, mixtures=single_gaussians(means, np.ones_like(means)))


def test_pronunciations_and_pauses_are_chosen():
    frames = np.repeat([0, 20, 0, 10, 20, 20, 0], [3, 4, 2, 3, 3, 3, 3])[:, None].astype(np.float32)
    found = align(levels(), VARIANTS, ["one", "two", "three"], frames)
    assert found.words == (Segment("one", 3, 7), Segment("two", 9, 15), Segment("three", 15, 18))
    assert [phone.label for phone in found.phones][:6] == ["sil", "b", "sp", "a", "b", "b"]
    assert spoken_variants(levels(), found) == [(3,), (2, 3), (3,)]


def test_a_path_far_outside_the_beam_is_found_on_retrying():
    frames = np.zeros((12, 1), np.float32)
    frames[3:9] = -500
    assert align(levels(), {"w": [("b",)]}, ["w"], frames - 500).words[0].label == "w"


def test_a_context_that_the_model_lacks_is_avoided():
    model = levels()
    model.units[SILENCE, 2, SILENCE] = -1
    frames = np.repeat([0, 10, 0], 3)[:, None].astype(np.float32)
    assert [phone.label for phone in align(model, VARIANTS, ["one"], frames).phones].count("b") == 1
    assert align(model, {"one": [("a",)]}, ["one"], frames) is None


@given(
    st.lists(
        st.lists(st.lists(st.integers(2, 4), min_size=1, max_size=3).map(tuple), min_size=1, max_size=3),
        max_size=4,
    )
)
def test_short_pauses_are_never_in_a_row_or_at_an_edge(words):
    rows = phone_graph(words)
    pauses = rows[rows[:, CENTRE] == SHORT_PAUSE]
    assert not set(pauses[:, TARGET]) & set(pauses[:, SOURCE])
    assert set(rows[~np.isin(rows[:, SOURCE], rows[:, TARGET]), CENTRE]) == {SILENCE}
    assert set(rows[~np.isin(rows[:, TARGET], rows[:, SOURCE]), CENTRE]) == {SILENCE}
    for earlier, later in pairwise(range(len(rows))):
        assert rows[earlier, SOURCE] not in rows[later:, TARGET]


@pytest.mark.parametrize(
    ("lexicon", "width", "message"),
    [
        ({}, 1, "'w' has no pronunciation"),
        ({"w": [("z",)]}, 1, "phone 'z'"),
        ({"w": [("a",)]}, 2, "of 1 values"),
    ],
)
def test_what_does_not_fit_the_model_is_named(lexicon, width, message):
    with pytest.raises(InputError, match=message):
        align(levels(), lexicon, ["w"], np.zeros((20, width), np.float32))
