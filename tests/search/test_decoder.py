import pickle
import tracemalloc
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_cases import (
    LEXICON,
    PHONES,
    STATES,
    acoustic_scores,
    babble,
    random_language_model,
    random_model,
    ranked,
    spoken_case,
)
from silentspeech.errors import InputError
from silentspeech.hmm.scoring import GaussianEmissions, GivenEmissions
from silentspeech.hmm.utterance import Segment
from silentspeech.language.ngram import word_loop
from silentspeech.search import sentence
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.settings import SearchSettings

UNPRUNED, DEFAULT, GIVEN = SearchSettings(beam=1e4), SearchSettings(), GivenEmissions()
WEIGHTS = (Weights(1.0, 0.0), Weights(2.0, 12.0), Weights(0.3, -1.0))


@cache
def solved(seed, cross_word=True):
    rng = np.random.default_rng(seed)
    model = random_model(rng, cross_word)
    scores = rng.normal(0, 4, (11, STATES)).astype(np.float32)
    return model, scores, acoustic_scores(model, scores)


@cache
def trigram_decoder():
    return Decoder(solved(0)[0], LEXICON, random_language_model(np.random.default_rng(0), 3), DEFAULT)


@pytest.mark.parametrize("order", [0, 1, 2, 3, 4])
@pytest.mark.parametrize(("seed", "cross_word"), [(0, True), (1, True), (2, True), (3, False)])
def test_the_unpruned_search_equals_brute_force(seed, cross_word, order):
    model, scores, acoustic = solved(seed, cross_word)
    rng = np.random.default_rng([seed, order])
    language_model = random_language_model(rng, order) if order else word_loop(LEXICON)
    decoder = Decoder(model, LEXICON, language_model, UNPRUNED)
    for weights in WEIGHTS:
        expected = {words: score for score, words in ranked(acoustic, language_model, weights)}
        found = decoder.decode(scores, GIVEN, weights)
        assert found.score == pytest.approx(max(expected.values()), abs=1e-3)
        assert found.score == pytest.approx(expected[found.words], abs=1e-3)


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_alternatives_and_other_weights_agree_with_brute_force(seed, order):
    model, scores, acoustic = solved(seed)
    language_model = random_language_model(np.random.default_rng(seed), order)
    search = Decoder(model, LEXICON, language_model, UNPRUNED).search(scores, GIVEN, WEIGHTS[0])
    found = search.finish(alternatives=2)
    assert [found.words, *found.alternatives] == [
        words for _, words in ranked(acoustic, language_model, WEIGHTS[0])[:3]
    ]
    for (score, _), one in zip(ranked(acoustic, language_model, WEIGHTS[0]), found.n_best, strict=False):
        weighted = WEIGHTS[0].lm_factor * one.lm_score + WEIGHTS[0].insertion_penalty * len(one.words)
        assert (one.acoustic_score, one.acoustic_score + weighted) == pytest.approx(
            (acoustic[one.words], score), abs=1e-3
        )
    assert sum(found.lm_scores) == pytest.approx(found.n_best[0].lm_score)
    assert search.lattice().best(WEIGHTS[0]).segments == found.segments
    other = Weights(1.6, 2.0)
    score, words = ranked(acoustic, language_model, other)[0]
    rescored = search.lattice().best(other)
    assert (rescored.score, rescored.words) == (pytest.approx(score, abs=1e-3), words)


def test_words_have_their_own_frames_and_homophones_share_their_confidence():
    model = spoken_case()[0]
    a, b, c = ([2 * n + 3, 2 * n + 4] for n in range(3))
    lexicon = {"ab": [("p0", "p1")], "abbe": [("p0", "p1")], ".": [("p2",)]}
    states = [0, 0, 1, *a, *b, 2, 2, 2, *c, 0, 1, c[0], *c, 0, 1]
    scores = np.full((len(states), model.mixtures.states), -np.inf)
    scores[np.arange(len(states)), states] = 0
    found = Decoder(model, lexicon, word_loop(lexicon), DEFAULT).decode(scores, GIVEN, Weights(1, 0), 5)
    assert found.segments[1:] == (Segment(".", 10, 12), Segment(".", 14, 17))
    assert (found.segments[0].start, found.segments[0].end) == (3, 7)
    assert {found.words, *found.alternatives} == {("ab", ".", "."), ("abbe", ".", ".")}
    assert found.confidences == pytest.approx((0.5, 1, 1), abs=0.01)


@given(st.integers(0, 99), st.lists(st.integers(0, 60), max_size=8))
def test_streaming_equals_batch(seed, cuts):
    frames = np.random.default_rng(seed).normal(size=(60, 5)).astype(np.float32)
    scorer, decoder = GaussianEmissions(solved(0)[0].mixtures), trigram_decoder()
    frames[-4:] = solved(0)[0].mixtures.means[[0, 0, 2, 2]]
    search = decoder.start(scorer, WEIGHTS[0])
    for start, end in pairwise([0, *sorted(cuts), 60]):
        search.push(frames[start:end])
        search.partial(), search.finish()
    assert search.finish(2) == decoder.decode(frames, scorer, WEIGHTS[0], 2)


def test_running_out_of_buffers_changes_nothing(monkeypatch):
    scores = np.random.default_rng(0).normal(0, 4, (700, STATES))
    unbounded = trigram_decoder().decode(scores, GIVEN, WEIGHTS[1])
    monkeypatch.setattr(sentence, "_FIRST_TOKENS", 2)
    monkeypatch.setattr(sentence, "_FIRST_BACKPOINTERS", 2)
    assert len(unbounded.words) > 50
    assert trigram_decoder().decode(scores, GIVEN, WEIGHTS[1]) == unbounded


def test_words_appear_before_the_sentence_ends():
    model, lexicon, language_model = spoken_case()
    words, scores = babble(np.random.default_rng(0), 6, noise=0.1)
    search = Decoder(model, lexicon, language_model, DEFAULT).start(GIVEN, Weights(1, 0))
    assert search.partial() == ()
    search.push(scores[: 2 * len(scores) // 3])
    assert search.partial()[:2] == words[:2]
    search.push(scores[2 * len(scores) // 3 :])
    assert search.partial() == search.finish().words == words


def test_memory_hardly_grows_over_a_long_recording():
    search = Decoder(*spoken_case(), DEFAULT).start(GIVEN, Weights(1, 0))
    words, scores = babble(np.random.default_rng(0), 40, noise=0.2)
    search.push(scores)
    tracemalloc.start()
    for _ in range(40):
        search.push(scores)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100 * 40 * len(scores)
    assert search.finish().words == 41 * words


@pytest.mark.parametrize("scale", [0.2, 5, 500])
def test_the_default_beam_finds_the_best_path_at_any_scale(scale):
    rng, weights = np.random.default_rng(1), Weights(scale, 0)
    narrow, wide = (Decoder(*spoken_case(), settings) for settings in (DEFAULT, SearchSettings(beam=5)))
    sentences = [scale * babble(rng, 4, noise=1.2)[1] for _ in range(6)]
    same = [narrow.decode(x, GIVEN, weights).words == wide.decode(x, GIVEN, weights).words for x in sentences]
    assert all(same)


def test_a_search_that_loses_the_end_is_widened():
    model, lexicon, language_model = spoken_case()
    decoder = Decoder(model, lexicon, language_model, DEFAULT)
    scores = babble(np.random.default_rng(0), 3, noise=0.1)[1][:-10]
    scores[10:, :2] -= 30
    search = decoder.start(GIVEN, Weights(1, 0))
    search.push(scores)
    assert not search.finish().found
    assert decoder.decode(scores, GIVEN, Weights(1, 0)).found


@pytest.mark.parametrize("frames", [0, 1])
def test_too_few_frames_for_a_silence_give_an_empty_hypothesis(frames):
    assert trigram_decoder().decode(np.zeros((frames, STATES)), GIVEN, WEIGHTS[0], 3) == Hypothesis(
        found=False
    )


def test_a_decoder_can_be_sent_to_another_process():
    model, scores, _ = solved(0)
    sent = trigram_decoder(), GaussianEmissions(model.mixtures)
    here, there = (
        d.decode(scores[:, :5], s, WEIGHTS[1]) for d, s in (sent, pickle.loads(pickle.dumps(sent)))
    )
    assert here == there


def test_a_phone_that_the_model_lacks_is_named():
    lexicon = {**LEXICON, "zoo": [("z", "a")]}
    with pytest.raises(InputError, match=r"no phone 'z'.*'zoo'"):
        Decoder(solved(0)[0], lexicon, word_loop(lexicon), DEFAULT)
    with pytest.raises(InputError, match="No word of the language model"):
        Decoder(solved(0)[0], lexicon, word_loop(["other"]), DEFAULT)


def test_a_word_without_its_triphones_is_named_and_the_rest_are_decoded(caplog):
    model, scores, acoustic = solved(0)
    units = model.units.copy()
    units[:, PHONES.index("b"), PHONES.index("a")] = units[:, PHONES.index("a"), PHONES.index("b")] = -1
    units[PHONES.index("b"), PHONES.index("a")] = -1
    language_model = word_loop(LEXICON)
    found = Decoder(replace(model, units=units), LEXICON, language_model, UNPRUNED).decode(
        scores, GIVEN, WEIGHTS[1]
    )
    assert "3 word(s), such as 'ab'" in caplog.text
    assert found.words in acoustic
    assert found.words and set(found.words) <= {"abc", "sil"}


def test_a_phone_that_can_be_skipped_is_refused():
    model = solved(0)[0]
    transitions = [matrix.copy() for matrix in model.transitions]
    transitions[3][0, -1] = 0.1
    with pytest.raises(InputError, match="'b' can be passed without a frame"):
        Decoder(replace(model, transitions=tuple(transitions)), LEXICON, word_loop(LEXICON), DEFAULT)


def test_a_lattice_stays_small_where_all_words_fit_alike(monkeypatch):
    model, lexicon, bigram = spoken_case()
    scores = np.random.default_rng(0).normal(0, 0.3, (80, model.mixtures.states)).astype(np.float32)
    scores[5:-5, :3] = -9  # silence does not fit
    search = Decoder(model, lexicon, bigram, SearchSettings(beam=4)).search(scores, GIVEN, Weights(1, 0))
    sizes, build = [], sentence.Lattice
    monkeypatch.setattr(
        sentence, "Lattice", lambda rows, *rest: sizes.append(len(rows)) or build(rows, *rest)
    )
    found = search.finish(1)
    monkeypatch.setattr(sentence, "_NARROWINGS", (1,))
    assert search.finish(1).words == found.words and found.alternatives
    assert sizes[0] <= 2800 < sizes[1]
