"""What `standard` adds to the paper's training."""

import itertools

import pytest

import silentspeech
import synthetic
from silentspeech.training.refinement import MAX_SPLICED, choose_window


def test_a_window_stays_within_200_ms_and_a_bounded_size():
    for width, rate, frames in itertools.product((2, 45, 90, 600), (1, 25, 60, 1000), (100_000, 10**7)):
        window = choose_window(width, rate, frames)
        assert window.context * window.step / rate < 0.2
        assert window.size <= max(MAX_SPLICED, 3 * width)
    assert (choose_window(45, 60, 7_000).context, choose_window(45, 60, 10_000).context) == (3, 5)
    assert choose_window(90, 60, 10_000) is None


@pytest.mark.parametrize("engine", ["builtin", "htk"])
def test_twenty_sentences_train_a_projected_model(tmp_path, request, engine):
    if engine == "htk":
        request.getfixturevalue("htk")
    table = synthetic.write_corpus(tmp_path, splits=(20, 4, 10))
    recipe = silentspeech.load_recipe("standard", {"lexicon": tmp_path / "lexicon.txt", "engine": engine})
    (result,) = silentspeech.run(table, tmp_path / "out", recipe).speakers.values()
    assert result.language_models["bigram"].scores["word"].accuracy >= 90
    stages = list(dict.fromkeys(one["stage"] for one in result.training.passes))
    assert stages[2:4] == ["tied triphones, before LDA", "monophones"]

    again = silentspeech.decode(tmp_path / "out", table, split="test", lm="bigram")
    assert [" ".join(one.words) for one in again.values()] == [
        one.hypotheses["bigram"] for one in result.sentences
    ]
