"""What `standard` adds to the paper's training."""

import itertools

import numpy as np
import pytest

import silentspeech
import synthetic
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.training.refinement import MAX_SPLICED, choose_window


def test_a_window_stays_within_200_ms_and_a_bounded_size():
    for width, rate, frames in itertools.product((2, 45, 90, 600), (1, 25, 60, 1000), (100_000, 10**7)):
        window = choose_window(width, rate, frames)
        assert ((window.context + 1) * window.step - 1) / rate <= 0.2
        assert window.size <= max(MAX_SPLICED, 3 * width)
    assert (choose_window(45, 60, 7_000).context, choose_window(45, 60, 10_000).context) == (3, 5)
    assert choose_window(90, 60, 3_000) is None


@pytest.mark.parametrize("engine", ["builtin", "htk"])
def test_twenty_sentences_train_a_projected_model(tmp_path, request, engine):
    if engine == "htk":
        request.getfixturevalue("htk")
    table = synthetic.write_corpus(tmp_path, splits=(20, 4, 10))
    recipe = silentspeech.load_recipe("standard", {"lexicon": tmp_path / "lexicon.txt", "engine": engine})
    (result,) = silentspeech.run(table, tmp_path / "out", recipe).speakers.values()
    assert result.language_models["bigram"].scores["word"].accuracy >= 90
    stages = list(dict.fromkeys(one["stage"] for one in result.training.passes))
    assert stages[-1] == "tied triphones"
    assert result.training.dimensions != 3 * synthetic.DIMENSIONS

    again = silentspeech.decode(tmp_path / "out", table, split="test", lm="bigram")
    assert [" ".join(one.words) for one in again.values()] == [
        one.hypotheses["bigram"] for one in result.sentences
    ]


def test_ready_made_features_at_25_frames_a_second_are_as_accurate_as_at_60(tmp_path):
    table = synthetic.write_corpus(tmp_path, splits=(40, 6, 30), noise=0.2)
    recipe = silentspeech.load_recipe("standard", {"lexicon": tmp_path / "lexicon.txt"})

    def accuracy(out):
        (result,) = silentspeech.run(table, tmp_path / out, recipe).speakers.values()
        assert not result.training.skipped
        return result.language_models["loop"].scores["word"].accuracy

    at_60 = accuracy("60")
    for path in (tmp_path / "features").iterdir():
        values = read_parameters(path).values
        write_parameters(path, values[np.arange(0, len(values), 60 / 25).astype(int)], 25)
    assert accuracy("25") >= at_60 - 2 >= 93
    words = next(iter(silentspeech.align(tmp_path / "25", table, tmp_path / "times").values()))["words"]
    assert words[0][0] == pytest.approx(6.5 / 60, abs=0.06)
