import itertools
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.errors import InputError
from silentspeech.formats.arpa import parse_arpa
from silentspeech.language.ngram import estimate, perplexity, restrict, word_loop
from silentspeech.language.phrases import add_words

texts = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), max_size=12)


def probability(model, *gram):
    """By the definition of the ARPA format."""
    table = {
        tuple(model.words[i] for i in ids): (10.0 ** float(p), 10.0 ** float(b))
        for level in model.orders
        for ids, p, b in zip(level.ids, level.log_probabilities, level.backoffs, strict=True)
    }
    weight = 1.0
    while gram not in table:
        weight, gram = weight * table.get(gram[:-1], (0, 1))[1], gram[1:]
    return weight * table[gram][0]


def assert_normalised(model):
    for context in itertools.product(("<s>", *model.words[2:]), repeat=len(model.orders) - 1):
        shares = [probability(model, *context, word) for word in model.words[1:]]
        assert sum(shares) == pytest.approx(1, abs=1e-4)
        assert min(shares) > 0


def test_a_bigram_worked_by_hand():
    # Too few counts to estimate discounts: 1/2 from a count of one, 1 from two. Words follow 1 (a), 1 (b)
    # and 2 (</s>) others, so P(b) = (1 - 1/2) / 4 + (2 / 4) / 3.
    model = estimate([["a", "b"], ["a"]], "ab", 2)
    assert probability(model, "b") == pytest.approx(7 / 24)
    assert probability(model, "a", "b") == pytest.approx(1 / 4 + 7 / 48)
    assert probability(model, "<s>", "a") == pytest.approx(1 / 2 + 7 / 48)


def test_the_trigram_equals_the_formulas_of_chen_and_goodman():
    random = np.random.default_rng(0)
    sentences = [[f"w{n % 150}" for n in random.zipf(1.5, 5)] for _ in range(300)]
    vocabulary = {word for sentence in sentences for word in sentence}
    marked = [("<s>", *sentence, "</s>") for sentence in sentences]
    counts = {3: Counter(s[i : i + 3] for s in marked for i in range(len(s) - 2))}
    counts[2] = Counter(gram[1:] for gram in counts[3]) + Counter(s[:2] for s in marked)
    counts[1] = Counter(gram[1:] for gram in counts[2])

    def expected(gram):
        if not gram:
            return 1 / (len(vocabulary) + 1)
        level, n = counts[len(gram)], Counter(counts[len(gram)].values())
        taken = [0] + [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
        if not (after := [count for other, count in level.items() if other[:-1] == gram[:-1]]):
            return expected(gram[1:])
        spare = sum(taken[min(count, 3)] for count in after)
        return (level[gram] - taken[min(level[gram], 3)] + spare * expected(gram[1:])) / sum(after)

    model = estimate(sentences, vocabulary, 3)
    for gram in itertools.product(["<s>", "w1", "w9"], ["w1", "w7"], ["w2", "w11", "</s>"]):
        assert probability(model, *gram) == pytest.approx(expected(gram), rel=1e-4)


@given(texts, st.integers(1, 3))
def test_estimates_sum_to_one_even_with_words_outside_the_vocabulary(sentences, order):
    assert_normalised(estimate(sentences, "abce", order))


@given(texts, st.integers(2, 3))
def test_a_restricted_model_sums_to_one(sentences, order):
    model = restrict(estimate(sentences, "abcd", 3), "abx", order)
    assert model.words == ("<s>", "</s>", "a", "b", "x")
    assert_normalised(model)


def test_a_model_from_elsewhere_keeps_its_bigrams_in_any_case():
    text = "\\data\\\nngram 1=5\nngram 2=1\n\\1-grams:\n-99 <s>\n-.6 </s>\n-.6 A -.2\n-.6 B\n-.6 <unk>\n"
    model = parse_arpa(text + "\\2-grams:\n-.3 A B\n\\end\\\n", "a.arpa")
    assert probability(restrict(model, "abc"), "a", "b") == pytest.approx(10**-0.3)
    with pytest.raises(InputError, match="none of the lexicon's words"):
        restrict(model, "xy")


def test_perplexity_skips_unknown_words():
    model = estimate([["a", "b"], ["a"], ["b", "b", "a"]], "ab", 3)
    grams = [("<s>", "a"), ("<s>", "a", "b"), ("a", "b", "</s>"), ("b",), ("b", "</s>")]
    found = perplexity(model, [["a", "b"], ["z", "b"]])
    assert found == pytest.approx(np.prod([probability(model, *gram) for gram in grams]) ** -0.2)
    assert perplexity(word_loop("abc"), [["a"]]) == pytest.approx(4)


LEXICON = {"call": [("k", "ao", "l")], "me": [("m", "iy")], "now": [("n", "aw")]}


@pytest.mark.parametrize("order", [2, 3])
def test_an_added_phrase_becomes_likely_and_the_rest_stays(order):
    model = estimate([["call", "me", "now"], ["call", "me"]] * 9, LEXICON, order)
    wider = add_words(model, ["doctor", "lee"], [("call", "doctor", "lee")])
    assert_normalised(wider)
    assert probability(wider, "doctor", "lee") > 0.25
    assert probability(wider, "call", "doctor") > 0.02
    assert probability(wider, "call", "me") > 0.9 * probability(model, "call", "me")


def test_the_spellings_of_a_word_add_up_as_worked_by_hand():
    unigrams = {"<s>": 1e-99, "</s>": 0.2, "The": 0.1, "the": 0.3, "cat": 0.4}
    bigrams = {"<s> The": 0.7, "The cat": 0.9, "the cat": 0.5}
    backoffs = {"<s>": 0.3 / 0.9, "The": 0.1 / 0.6, "the": 0.5 / 0.6}
    lines = ["\\data\\", "ngram 1=5", "ngram 2=3", "\\1-grams:"]
    lines += [f"{np.log10(p)} {word} {np.log10(backoffs.get(word, 1))}" for word, p in unigrams.items()]
    lines += ["\\2-grams:", *(f"{np.log10(p)} {pair}" for pair, p in bigrams.items()), "\\end\\"]
    model = restrict(parse_arpa("\n".join(lines), ""), ["the", "cat"])
    assert 10 ** model.orders[0].log_probabilities[1:] == pytest.approx([0.2, 0.4, 0.4])
    # After <s>: 0.7 for `The`, and 0.3 / 3 for `the` by back-off. After either: (0.9 + 3 × 0.5) / 4.
    assert 10 ** model.orders[1].log_probabilities == pytest.approx([0.8, 0.6])


@pytest.mark.parametrize("order", [2, 3])
def test_a_model_in_mixed_case_is_nearly_as_good_as_one_in_lower_case(shared, order):
    path = shared / "data/text/en.txt"
    typed = [re.findall(r"[A-Za-z']+", line) for line in path.read_text("utf-8").splitlines()[::5]]
    lower = [[word.lower() for word in words] for words in typed]
    train = [n for n in range(len(typed)) if n % 10]
    mixed, plain = (
        estimate([text[n] for n in train], {word for n in train for word in text[n]}, order)
        for text in (typed, lower)
    )
    found, best = (perplexity(model, lower[::10]) for model in (restrict(mixed, plain.words), plain))
    assert found < 1.05 * best
