from pathlib import Path

import numpy as np
import pytest

from search_cases import babble, spoken_case
from silentspeech.engines.file_decoder import BuiltinFileDecoder
from silentspeech.evaluation.errors import count_errors
from silentspeech.evaluation.tuning import best_order, confirm, tune
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.scoring import GivenEmissions
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.runtime.workers import Threads
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.settings import SearchSettings

SAID = [Utterance(str(n), tuple(f"w{k}" for k in range(150)), Path(), 0) for n in range(2)]


class Bowl:
    """An engine that deletes words as they cost more than `cost`, and inserts them as they cost less."""

    def __init__(self, cost):
        self.cost = cost

    def sweep(self, utterances):
        def decode(weights):
            ratio = np.log2(max(5 * weights.lm_factor - weights.insertion_penalty, 1e-9) / self.cost)
            deleted, inserted = int(min(6 * 2**ratio, 150)), int(min(3 * 2**-ratio, 100))
            words = [*utterances[0].words[deleted:], *["extra"] * inserted]
            return [Hypothesis(tuple(Segment(word, 0, 1) for word in words))] * 2

        return decode


def chosen(tuning):
    return next(
        t.counts
        for t in tuning.trials
        if t.weights == Weights(tuning.best.lm_factor, tuning.best.insertion_penalty)
    )


@pytest.mark.parametrize("goal", ["errors", "balance"])
@pytest.mark.parametrize(
    ("cost", "loop"), [(0.5, False), (8, False), (150, False), (2e4, False), (20, True), (9e3, True)]
)
def test_tuning_finds_the_scale_in_few_trials(cost, loop, goal):
    tuning = tune(Bowl(cost), SAID, goal, loop)
    assert chosen(tuning).errors <= 20
    assert len(tuning.trials) <= (16 if loop else 26)
    if goal == "balance":
        assert abs(chosen(tuning).insertions - chosen(tuning).deletions) <= 4
    if loop:
        assert {trial.weights.lm_factor for trial in tuning.trials} == {1}


def test_balance_is_sought_even_where_errors_are_fewest_elsewhere():
    class Lopsided:
        def sweep(self, utterances):
            def decode(weights):
                step = weights.insertion_penalty / weights.lm_factor
                deleted, inserted = max(round(20 - 4 * step), 0), max(round(6 + 5 * step), 0)
                words = [*utterances[0].words[deleted:], *["extra"] * inserted]
                return [Hypothesis(tuple(Segment(word, 0, 1) for word in words))] * 2

            return decode

    fewest, balanced = (chosen(tune(Lopsided(), SAID, goal)) for goal in ("errors", "balance"))
    assert fewest.deletions - fewest.insertions > 20
    assert (balanced.deletions - balanced.insertions) ** 2 <= balanced.errors


@pytest.mark.parametrize("goal", ["errors", "balance"])
def test_differences_that_chance_explains_move_nothing(goal):
    class Rough:
        """A few more deletions than insertions, and a dip of one error a sentence at the next factor."""

        def sweep(self, utterances):
            def decode(weights):
                step = weights.insertion_penalty / weights.lm_factor
                along = round(2 * np.log2(weights.lm_factor / 32))
                deleted, wrong = max(round(5 - 4 * step), 0), 30 + {0: 0, 1: -1, 2: 0}.get(along, along**2)
                said = utterances[0].words
                words = ["wrong"] * wrong + [*said[wrong:60], *said[60 + deleted :], "extra", "extra"]
                words += ["extra"] * max(round(4 * step), 0)
                return [Hypothesis(tuple(Segment(word, 0, 1) for word in words))] * 2

            return decode

    assert tune(Rough(), SAID, goal).best == tune(None, [], goal).best


def test_the_fewest_errors_win_but_the_loop_only_by_more_than_chance():
    assert best_order({0: 90, 2: 81, 3: 81}) == 3
    assert best_order({0: 78, 2: 81, 3: 83}) == 2
    assert best_order({0: 4, 2: 9, 3: 9}) == 0


def test_without_sentences_there_is_a_default():
    tuning = tune(None, [], "errors")
    assert tuning.trials == []
    assert tuning.best.lm_factor > 1


@pytest.mark.parametrize("scale", [1, 200])
def test_the_built_in_engine_is_tuned_from_a_search_for_each_factor(tmp_path, monkeypatch, scale):
    rng, utterances = np.random.default_rng(0), []
    for number in range(20):
        words, scores = babble(rng, 5, noise=1.7)
        write_parameters(tmp_path / f"{number}.htk", scale * scores, 60)
        utterances.append(Utterance(str(number), words, tmp_path / f"{number}.htk", len(scores)))
    decoder, searches = Decoder(*spoken_case(), SearchSettings()), set()
    search = decoder.search
    monkeypatch.setattr(decoder, "search", lambda *given: searches.add(given[2]) or search(*given))
    recogniser = BuiltinFileDecoder(decoder, GivenEmissions())
    tuning = confirm(recogniser, utterances, tune(recogniser, utterances, "errors"))
    # The scores are true log-likelihoods times `scale`.
    assert scale / 3 < tuning.best.lm_factor < 3 * scale
    assert len(searches) == len({trial.weights.lm_factor for trial in tuning.trials}) <= 10
    found = recogniser.decode(utterances, tuning.best)
    errors = sum(
        count_errors(said.words, heard.words).errors for said, heard in zip(utterances, found, strict=True)
    )
    assert tuning.errors == errors == pytest.approx(chosen(tuning).errors, abs=4)
    assert BuiltinFileDecoder(decoder, GivenEmissions(), Threads(2)).decode(utterances, tuning.best) == found
