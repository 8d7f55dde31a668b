import pytest

from silentspeech.hmm.utterance import Segment
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.words.beside import choose


def answer(text, verdict, confidence):
    return Hypothesis((Segment(text, 0, 1),), verdict=verdict, confidence=confidence)


@pytest.mark.parametrize(
    ("sentence", "phrase", "expected"),
    [
        (("a", "sure", 0.8), ("b", "unsure", 0.85), ("a", "sure", ["b"])),
        (("a", "unsure", 0.5), ("b", "sure", 0.9), ("b", "sure", ["a"])),
        (("a", "unsure", 0.5), ("b", "unsure", 0.2), ("a", "unsure", ["b"])),
        (("a", "unsure", None), ("b", "unsure", 0.7), ("b", "unsure", ["a"])),
        (("a", "unsure", None), ("b", "unsure", 0.2), ("a", "unsure", ["b"])),
        (("a", "sure", 0.8), ("b", "sure", 0.9), ("b", "unsure", ["a"])),
        (("help me", "sure", 0.8), ("Help me!", "sure", 0.9), ("Help me!", "sure", [])),
        (("a", "nothing", 0.0), ("b", "unsure", 0.6), ("b", "unsure", [])),
        (("a", "nothing", 0.0), ("b", "unsure", 0.1), ("a", "nothing", [])),
        (("a", "unsure", 0.1), ("b", "unsure", 0.3), ("a", "unsure", ["b"])),
        (("a", "unsure", 0.1), ("b", "nothing", 0.0), ("a", "unsure", [])),
        (("a", "nothing", 0.0), ("b", "nothing", 0.0), ("a", "nothing", [])),
    ],
)
def test_the_surer_of_sentence_and_phrase_answers(sentence, phrase, expected):
    chosen = choose(answer(*sentence), answer(*phrase), 3)
    assert (*chosen.words, chosen.verdict, [text for (text,) in chosen.alternatives]) == expected
