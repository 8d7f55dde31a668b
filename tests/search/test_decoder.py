from functools import cache

import numpy as np
import pytest
from search_cases import LEXICON, STATES, acoustic_scores, random_language_model, random_model, ranked

from silentspeech.hmm.scoring import GivenScores
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Weights
from silentspeech.search.settings import SearchSettings

UNPRUNED = SearchSettings(beam=1e6)


@cache
def solved(seed, cross_word):
    rng = np.random.default_rng(seed)
    model = random_model(rng, cross_word)
    scores = rng.normal(0, 4, (11, STATES)).astype(np.float32)
    return model, scores, acoustic_scores(model, scores)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize(("seed", "cross_word"), [(0, True), (1, True), (2, True), (3, False)])
def test_the_unpruned_search_equals_brute_force(seed, cross_word, order):
    model, scores, acoustic = solved(seed, cross_word)
    language_model = random_language_model(np.random.default_rng([seed, order]), order)
    decoder = Decoder(model, LEXICON, language_model, UNPRUNED)
    for weights in (Weights(1.0, 0.0), Weights(2.0, 12.0), Weights(0.3, -1.0)):
        expected = ranked(acoustic, language_model, weights)
        found = decoder.decode(scores, GivenScores(), weights, alternatives=3)
        assert (found.score, found.words) == (pytest.approx(expected[0][0], abs=1e-3), expected[0][1])
