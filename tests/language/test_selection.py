import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.language.prompts import prompt_candidates
from silentspeech.language.selection import Candidates, least_time, most_triphones
from silentspeech.language.text import Normaliser

texts = st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=15)


def triphones(*sentences):
    return {f"#{sentence}#"[i : i + 3] for sentence in sentences for i in range(len(sentence))}


@given(texts)
def test_the_papers_choice_equals_a_naive_greedy(sentences):
    naive, covered = [], set()
    while covered != triphones(*sentences):
        naive.append(max(range(len(sentences)), key=lambda n: len(triphones(sentences[n]) - covered)))
        covered |= triphones(sentences[naive[-1]])
    assert most_triphones(Candidates(sentences), len(naive)) == naive


@pytest.mark.parametrize("pick", [most_triphones, least_time])
@given(texts, st.integers(1, 20), st.floats(4, 60) | st.just(np.inf))
def test_a_choice_uses_its_count_or_its_time(pick, sentences, count, seconds):
    candidates = Candidates(sentences)
    chosen = pick(candidates, count, seconds)
    left = seconds - candidates.seconds[chosen].sum()
    assert len(set(chosen)) == len(chosen) <= count
    assert left > -1e-5
    assert len(chosen) == count or (np.delete(candidates.seconds, chosen) > left).all()
    covered = [len(triphones(*(sentences[n] for n in chosen[: end + 1]))) for end in range(len(chosen))]
    assert candidates.curve(chosen).coverage * len(triphones(*sentences)) == pytest.approx(covered)


def test_a_sentence_made_redundant_gives_way():
    # The first looks best alone, but the next two hold all of it.
    sentences = ["abcdefghijkl", "abcdefghxyz", "uvwefghijkl", "mn"]
    assert most_triphones(Candidates(sentences), 3) == [0, 1, 2]
    assert sorted(least_time(Candidates(sentences), 3)) == [1, 2, 3]


def test_gain_is_counted_for_each_second():
    candidates = Candidates(["abcdefg" + "a" * 60, "hijklm"])
    assert (most_triphones(candidates, 1), least_time(candidates, 1)) == ([0], [1])


def test_duplicates_and_what_cannot_be_read_aloud_are_dropped():
    good = ["Il a 3 € (ou 5 %) !", "« L’été… déjà ? »"]
    bad = [
        "il a trois euros ou 5%",
        "Voir www.a.org",
        "a = b",
        "Super 😀",
        "[rires] oui",
        "chère·s",
        "- Oui.",
        "…",
    ]
    assert list(prompt_candidates(good + bad, Normaliser("fr"))) == good
