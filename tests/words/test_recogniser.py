from dataclasses import replace

import numpy as np
import pytest

from silentspeech.words.adaptation import adapt_references
from silentspeech.words.differences import measure
from silentspeech.words.exemplar import Exemplar
from silentspeech.words.recogniser import WordRecogniser, fuse
from silentspeech.words.results import Accuracy
from silentspeech.words.settings import WordSettings
from silentspeech.words.timing import moving_span, stretch

METHODS = [WordSettings.preset("paper"), WordSettings()]


def gesture(word, random, frames=40, noise=0.3):
    waves = np.sin(np.outer(np.linspace(0, np.pi, frames), [1, 2, 3]))
    shape = np.random.default_rng(word).normal(size=(3, 4))
    return (waves @ shape + random.normal(0, noise, (frames, 4))).astype(np.float32)


def lists(count, streams, words=10, seed=0):
    random = np.random.default_rng(seed)
    return [
        Exemplar(f"w{word}", str(name), {stream: make(word, random) for stream, make in streams.items()})
        for name in range(count)
        for word in range(words)
    ]


def accuracy(recogniser, examples):
    return np.mean([recogniser.rank(example.statics)[0].word == example.word for example in examples])


def test_fusion_is_the_papers_weighted_sum():
    assert fuse({"tongue": np.array([10.0]), "lips": np.array([20.0])}, 0.7) == pytest.approx([13])


def test_the_interval_is_over_lists_and_the_pooled_share_over_takes():
    found = Accuracy.of([("a", True), ("a", True), ("a", True), ("a", False), ("b", True), ("b", False)])
    # The lists score 75 and 50, so σ is 17.68 and 1.96 σ / √2 is 24.5.
    assert (found.mean, found.margin95, found.pooled) == pytest.approx((62.5, 24.5, 400 / 6))
    assert Accuracy.of([("a", True)]).margin95 is None


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("telling", ["tongue", "lips"])
def test_cross_validation_favours_the_stream_that_tells_words_apart(telling, count):
    streams = {"tongue": lambda _, random: gesture(0, random, noise=2.5)}
    streams |= {"lips": streams["tongue"], telling: lambda word, random: gesture(word, random, noise=2.5)}
    weight = WordRecogniser(lists(count, streams, 20), WordSettings(), 60).weight
    assert weight > 0.7 if telling == "tongue" else weight < 0.3


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("settings", METHODS)
def test_every_word_is_ranked_once(settings, count):
    recogniser = WordRecogniser(lists(count, {"tongue": gesture}), settings, 60)
    tests = lists(1, {"tongue": gesture}, seed=1)
    assert accuracy(recogniser, tests) == 1
    words, distances = zip(*recogniser.rank(tests[0].statics), strict=True)
    assert sorted(words) == [example.word for example in tests]
    assert list(distances) == sorted(distances)


def test_long_rest_around_a_word_does_no_harm():
    def resting(low, high):
        def make(word, random):
            rests = [random.normal(0, 0.1, (random.integers(low, high), 4)) for _ in range(2)]
            return np.concatenate([rests[0], gesture(word, random, noise=0.1), rests[1]], dtype=np.float32)

        return {"tongue": make}

    recogniser = WordRecogniser(lists(3, resting(15, 25)), WordSettings(), 60)
    assert accuracy(recogniser, lists(2, resting(15, 300), seed=1)) == 1


@pytest.mark.parametrize("settings", METHODS)
@pytest.mark.parametrize("words", [1, 3])
@pytest.mark.parametrize("frames", [1, 2, 9])
def test_takes_that_are_short_or_never_vary_give_finite_distances(settings, words, frames):
    still = dict.fromkeys(("tongue", "lips"), lambda *_: np.ones((frames, 2), np.float32))
    references = lists(3, still, words)
    with np.errstate(divide="raise", invalid="raise"):
        ranking = WordRecogniser(adapt_references(references, references[:1], 60), settings, 60).rank(
            references[0].statics
        )
    assert np.isfinite([match.distance for match in ranking]).all()


@pytest.mark.parametrize("settings", METHODS)
def test_adaptation_helps_words_that_it_has_not_seen(settings):
    mixing = np.eye(4) * 0.6 + np.random.default_rng(3).normal(0, 0.2, (4, 4))
    aloud = lists(3, {"tongue": gesture}, 20)
    silent = [
        replace(e, statics={"tongue": stretch((e.statics["tongue"] @ mixing + 2).astype(np.float32), 50)})
        for e in lists(1, {"tongue": gesture}, 20, seed=1)
    ]
    adapted = adapt_references(aloud, silent[:6], 60)
    assert len(adapted[0].statics["tongue"]) == 50
    assert accuracy(WordRecogniser(aloud, settings, 60), silent[6:]) < 0.7
    assert accuracy(WordRecogniser(adapted, settings, 60), silent[6:]) > 0.9


def test_measures_of_a_known_movement():
    # Rest, 10 mm out and back at 20 mm a second, rest. A tenth of the squared peak is left at 3.16 mm.
    x = np.interp(np.arange(300) / 100, [1, 1.5, 2], [0, 10, 0]).astype(np.float32)[:, None]
    still = np.random.default_rng(0).normal(0, 50, (300, 8)).astype(np.float32)
    span = moving_span({"tongue": x, "lips": still}, 100)
    assert (span.start, span.stop) == pytest.approx((116, 184), abs=2)
    expected = {"duration": 0.69, "tongue extent": 10, "tongue speed": 20}
    assert measure({"tongue": x}, 100) == pytest.approx(expected, rel=0.09)
