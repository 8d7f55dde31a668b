import tracemalloc
from functools import cache

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.evaluation import errors as edit_distance
from silentspeech.evaluation.calibration import calibration
from silentspeech.evaluation.errors import Counts, count_errors, edit_path
from silentspeech.evaluation.levels import score_levels
from silentspeech.evaluation.statistics import paired_difference, pooled_score
from silentspeech.hmm.utterance import Segment
from silentspeech.search.hypothesis import Hypothesis

sentences = st.text("abcd", max_size=9)


@cache
def cheapest(said, heard):
    if not said or not heard:
        return 7 * len(said + heard)
    pair = cheapest(said[1:], heard[1:]) + 10 * (said[0] != heard[0])
    return min(pair, 7 + cheapest(said[1:], heard), 7 + cheapest(said, heard[1:]))


@given(sentences, sentences)
def test_the_path_is_a_cheapest_one(said, heard):
    path, counts = edit_path(said, heard), count_errors(said, heard)
    assert ["".join(step[side] or "" for step in path) for side in (0, 1)] == [said, heard]
    assert 10 * counts.substitutions + 7 * (counts.deletions + counts.insertions) == cheapest(said, heard)


@given(st.text("abc", max_size=60), st.text("abc", max_size=30))
def test_a_matrix_in_blocks_gives_the_path_of_the_whole_one(reference, hypothesis):
    whole = edit_path(reference, hypothesis)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edit_distance, "_BLOCK_CELLS", 64)
        patch.setattr(edit_distance, "_CHECKPOINTS", 3)
        assert edit_path(reference, hypothesis) == whole


def test_a_long_sentence_never_holds_its_whole_matrix():
    reference = [str(n) for n in range(5000)]
    tracemalloc.start()
    counts = count_errors(reference, ["x", *reference[:2000], "y", *reference[2001:-2]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == Counts(5000, 1, 2, 1) and peak < 10e6  # the whole matrix takes 100 MB


def test_plain_cases_equal_jiwer():
    said, heard = "the cat sat on the mat", "a cat on the red mat"
    theirs = jiwer.process_words(said, heard)
    ours = count_errors(said.split(), heard.split())
    assert ours == Counts(6, theirs.substitutions, theirs.deletions, theirs.insertions)


def test_homophones_and_phones_are_scored_by_pronunciation():
    lexicon = {"ver": [("v", "E", "R")], "vert": [("v", "E", "R")], "mer": [("m", "E", "R")]}
    pairs = [(["ver", "mer"], ["vert", "vert"])]
    found = {level: score.accuracy for level, score in score_levels(pairs, lexicon)[0].items()}
    assert found == pytest.approx({"word": 0, "homophones_merged": 50, "phone": 500 / 6})
    assert ("m", "v", 1) in score_levels(pairs, lexicon)[1]


def test_the_interval_is_a_bootstrap_over_sentences():
    random = np.random.default_rng(1)
    words = random.integers(3, 12, 150)
    errors = random.binomial(words, random.uniform(0, 0.6, 150))
    draws = random.integers(150, size=(5000, 150))
    plain = np.percentile(100 - 100 * errors[draws].sum(1) / words[draws].sum(1), [2.5, 97.5])
    score = pooled_score([Counts(int(n), int(e)) for n, e in zip(words, errors, strict=True)])
    assert score.ci95 == pytest.approx(plain, abs=0.4)


def test_the_paired_test_equals_the_sign_test_for_equal_gains():
    first, second = [Counts(5, 1)] * 7 + [Counts(5)] * 13, [Counts(5)] * 19 + [Counts(5, 1)]
    found = paired_difference(first, second)
    assert found.gain == pytest.approx(6)
    assert found.p_value == pytest.approx(2 * 9 / 256, abs=0.01)  # seven or eight heads in eight
    assert paired_difference(first, first).p_value == 1


def test_calibration_by_hand():
    heard = Hypothesis(tuple(Segment(word, 0, 1) for word in "abxd"), confidences=(0.9, 0.9, 0.9, 0.25))
    found = calibration([("abcd", heard)])
    assert found.expected_error == pytest.approx((abs(2.7 - 2) + abs(0.25 - 1)) / 4)
    assert calibration([("a", Hypothesis())]) is None


def test_the_interval_of_six_sentences_seldom_misses_the_truth():
    """Plain percentiles miss it about one time in nine."""
    errors = np.random.default_rng(0).binomial(12, 0.3, (300, 6))
    intervals = [pooled_score([Counts(12, int(wrong)) for wrong in row]).ci95 for row in errors]
    assert np.mean([low <= 70 <= high for low, high in intervals]) > 0.92
