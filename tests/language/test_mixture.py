from itertools import product

import numpy as np
import pytest

from silentspeech.formats.arpa import format_arpa, parse_arpa
from silentspeech.language.held_out import find_by_digest, text_digest
from silentspeech.language.mixture import Shares, fit_shares, mix
from silentspeech.language.ngram import estimate, perplexity

WORDS = list("abcdefgh")


def sentences(seed, count, words=WORDS):
    rng = np.random.default_rng(seed)
    return sorted({tuple(rng.choice(words, rng.integers(1, 7)).tolist()) for _ in range(count)})


def oracle(model):
    """P(word | history), by the ARPA format's own rule."""
    table = {
        tuple(model.words[i] for i in ids): (10.0**p, 10.0**b)
        for level in model.orders
        for ids, p, b in zip(
            level.ids, level.log_probabilities.tolist(), level.backoffs.tolist(), strict=True
        )
    }

    def probability(gram):
        return table[gram][0] if gram in table else table.get(gram[:-1], (0, 1))[1] * probability(gram[1:])

    return table, probability


@pytest.mark.parametrize(("seed", "order", "count"), [(0, 2, 400), (1, 3, 12), (2, 4, 60)])
def test_a_mixture_sums_to_one_and_backing_off_never_beats_a_listed_n_gram(seed, order, count):
    text, own = estimate(sentences(seed, count), WORDS, order), sentences(9, 10, WORDS[:5])
    model = mix(text, own, WORDS, {"a", "g", "h"}, Shares(0.5, 0.3, 0.15, 0.05), order)
    table, probability = oracle(parse_arpa(format_arpa(model), "mixture"))
    for history in product(["<s>", *WORDS], repeat=order - 1):
        assert sum(probability((*history, word)) for word in model.words[1:]) == pytest.approx(1, abs=1e-4)
    general, spoken = oracle(text)[1], oracle(estimate(own, WORDS, order))[1]
    for gram in table.keys() - {("<s>",)}:
        wanted = 0.5 * general(gram) + 0.3 * spoken(gram) + 0.075 * (gram[-1] in "gh") + 0.05 / 9
        backed_off = table[gram[:-1]][1] * probability(gram[1:]) if gram[1:] else 0
        assert probability(gram) == pytest.approx(max(wanted, backed_off), rel=1e-4)


def test_shares_follow_what_predicts_held_out_sentences():
    own = sentences(0, 80, WORDS[:4])
    alike, unlike = (estimate(sentences(1, 900, words), WORDS, 2) for words in (WORDS[:4], WORDS[4:]))
    assert fit_shares(alike, own, WORDS, WORDS, WORDS, 2).text > 0.5
    shares = fit_shares(unlike, own, WORDS, WORDS, WORDS, 2)
    assert shares.own > 0.7
    assert shares.text > 0.15
    unseen = sentences(2, 50, WORDS[:4])
    assert perplexity(mix(unlike, own, WORDS, WORDS, shares, 2), unseen) < perplexity(unlike, unseen) / 5


def test_one_unspoken_word_does_not_get_the_share_of_hundreds():
    words = [f"w{n}" for n in range(901)]
    own = [tuple(words[n : n + 3]) for n in range(0, 900, 3)]
    assert fit_shares(None, own[:100], words, words, words, 2).unspoken > 0.5
    assert fit_shares(None, own, words, words, words, 2).unspoken < 0.05


def test_sentences_are_found_by_their_digests():
    assert text_digest("Hello [cough], there!") == text_digest("hello there")
    text = [tuple(line.split()) for line in ("oh no", "go on", "he said it was a fine day today", "go")]
    digests = [text_digest(typed) for typed in ("Oh no! Go on.", "It was a fine day.", "Never said.")]
    assert find_by_digest(text, digests) == {("oh", "no", "go", "on"), ("it", "was", "a", "fine", "day")}
