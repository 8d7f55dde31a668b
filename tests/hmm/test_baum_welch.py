from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from hmm_cases import (
    PHONES,
    all_paths,
    corpus,
    gaussian_logs,
    random_mixtures,
    random_triphones,
    save,
    speak,
    state_logs,
)
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.interface import TrainingSet
from silentspeech.errors import InputError
from silentspeech.formats.parameters import encode_parameters
from silentspeech.hmm.baum_welch import narrowed
from silentspeech.hmm.building import flat_start
from silentspeech.hmm.frames import padded_frames, summing_batches
from silentspeech.hmm.segments import global_moments, path_statistics
from silentspeech.hmm.utterance import Utterance

LEXICON = {"one": [("a",)], "two": [("b", "a")]}


def gaussian_sums(mixtures, frames, posteriors):
    """Occupancy, means and variances from (frames, states) posteriors."""
    owner = np.repeat(np.arange(mixtures.states), np.diff(mixtures.offsets))
    shares = posteriors[:, owner] * np.exp(
        gaussian_logs(mixtures, frames) - state_logs(mixtures, frames)[:, owner]
    )
    occupancy = shares.sum(axis=0)
    means, squares = (shares.T @ frames**power / np.maximum(occupancy, 1e-30)[:, None] for power in (1, 2))
    return occupancy, means, squares - means**2


@pytest.mark.parametrize("seed", range(5))
def test_a_pass_equals_brute_force(tmp_path, seed):
    rng, words = np.random.default_rng(seed), ["one", "two"]
    model = random_triphones(rng)
    takes = [rng.normal(size=(length, 2)).astype(np.float32) for length in (8, 9, 10)]
    posteriors, counts, total = [], [np.zeros_like(matrix) for matrix in model.transitions], 0
    for frames in takes:
        paths = list(all_paths(model, LEXICON, words, frames))
        whole = logsumexp([log for log, _, _ in paths])
        total += whole
        posteriors.append(np.zeros((len(frames), model.mixtures.states)))
        for log, states, taken in paths:
            posteriors[-1][np.arange(len(frames)), states] += np.exp(log - whole)
            for kind, source, target in taken:
                counts[kind][source, target] += np.exp(log - whole)
    posteriors = np.vstack(posteriors)
    occupancy, means, variances = gaussian_sums(model.mixtures, np.vstack(takes), posteriors)

    data = TrainingSet([save(tmp_path, str(len(frames)), words, frames) for frames in takes], LEXICON)
    done = BuiltinEngine().reestimate(model, data)
    new, met = done.model.mixtures, occupancy > 0.2
    assert done.log_likelihood == pytest.approx(total / 27, abs=1e-5)
    assert done.occupancy == pytest.approx(posteriors.sum(axis=0), abs=3e-3)
    assert new.means[met] == pytest.approx(means[met], abs=5e-3)
    assert new.variances[met] == pytest.approx(variances[met], abs=1e-2)
    assert (new.weights * np.repeat(done.occupancy, np.diff(new.offsets))) == pytest.approx(
        occupancy, abs=3e-3
    )
    assert np.array_equal(new.means[occupancy == 0], model.mixtures.means[occupancy == 0])
    for matrix, taken in zip(done.model.transitions, counts, strict=True):
        rows = taken.sum(axis=1) > 0.5
        assert matrix[rows] == pytest.approx(taken[rows] / taken[rows].sum(axis=1, keepdims=True), abs=3e-3)


def trained_mixtures(data):
    engine = BuiltinEngine()
    model = engine.initialise(PHONES, data, 0.01)
    for _ in range(4):
        model = engine.reestimate(model, data).model
    return engine, engine.split_mixtures(model, [3] * model.mixtures.states)


def test_a_band_changes_next_to_nothing(tmp_path):
    data, _ = corpus(tmp_path, 40)
    engine, model = trained_mixtures(data)
    banded, free = engine.reestimate(model, data), BuiltinEngine().reestimate(model, data)
    assert free.log_likelihood - 0.01 < banded.log_likelihood < free.log_likelihood
    assert banded.occupancy == pytest.approx(free.occupancy, rel=0.05)


def test_blocks_whose_shares_are_not_kept_count_alike(tmp_path):
    """A long sentence outruns the kept shares. Its posteriors are sharp, so its best path checks them."""
    data, _ = corpus(tmp_path, 40)
    _, model = trained_mixtures(data)
    rng = np.random.default_rng(0)
    words = rng.choice(list(data.lexicon), 300).tolist()
    frames = speak(rng, words)[0].astype(np.float32)
    long = replace(data, utterances=[save(tmp_path, "long", words, frames)])
    found = BuiltinEngine().align(model, long.utterances, long.lexicon)[0]
    occupancy, means, _ = gaussian_sums(model.mixtures, frames, np.eye(model.mixtures.states)[found.states])
    done = BuiltinEngine().reestimate(model, long)
    assert done.occupancy.sum() == pytest.approx(len(frames), rel=1e-3)
    assert done.model.mixtures.means[occupancy > 50] == pytest.approx(means[occupancy > 50], abs=0.1)


def test_statistics_of_given_paths_are_plain_sums(tmp_path):
    rng = np.random.default_rng(0)
    model = replace(
        flat_start(["a"], np.zeros(19), np.ones(19), 0.01), mixtures=random_mixtures(rng, [1, 2, 20], 19)
    )
    takes = [rng.normal(size=(length, 19)).astype(np.float32) for length in (3000, 1, 2002, 7)]
    paths = [rng.integers(-1, 3, len(frames), np.int32) for frames in takes]
    utterances = [save(tmp_path, str(len(frames)), [], frames) for frames in takes]
    found = path_statistics(model, utterances, paths)
    expected = gaussian_sums(model.mixtures, np.vstack(takes), np.eye(4)[np.concatenate(paths), :3])
    met = expected[0] > 10
    for values, truth in zip((found.occupancy, found.means, found.variances), expected, strict=True):
        assert values[met] == pytest.approx(truth[met], rel=5e-3, abs=5e-3)
    mean, variance = global_moments(utterances)
    assert mean == pytest.approx(np.vstack(takes).mean(axis=0), abs=1e-5)
    assert variance == pytest.approx(np.vstack(takes).var(axis=0), abs=1e-4)


@pytest.mark.parametrize("lengths", [[], [0], [5], [300] * 1000, [36_000, 10, 10, 200_000, 10]])
def test_batches_hold_each_utterance_once(lengths):
    utterances = [Utterance(str(index), (), None, frames) for index, frames in enumerate(lengths)]
    parts = [utterances[part] for part in summing_batches(utterances)]
    assert all(parts)
    assert [each for part in parts for each in part] == utterances


def read(utterance, width=3):
    return next(padded_frames([utterance], width))[1][: utterance.frames, :width]


def make_little_endian(utterance, frames):
    header = np.frombuffer(encode_parameters(frames, 60)[:12], ">i4,>i4,>i2,>i2").astype("<i4,<i4,<i2,<i2")
    utterance.features.write_bytes(header.tobytes() + frames.astype("<f4").tobytes())


def test_files_of_either_byte_order_are_read(tmp_path):
    frames = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    utterance = save(tmp_path, "été", [], frames)
    assert np.array_equal(read(utterance), frames)
    make_little_endian(utterance, frames)
    assert np.array_equal(read(utterance), frames)


@pytest.mark.parametrize("others", [[1, 2], range(5)])
def test_a_pass_is_the_same_for_either_byte_order(tmp_path, others):
    rng = np.random.default_rng(0)
    model, takes = random_triphones(rng), [rng.normal(size=(n, 2)).astype("f4") for n in (9, 12, 1, 10, 11)]
    utterances = [save(tmp_path, str(len(frames)), ["one", "two"], frames) for frames in takes]
    plain = BuiltinEngine().reestimate(model, TrainingSet(utterances, LEXICON))
    for place in others:
        make_little_endian(utterances[place], takes[place])
    mixed = BuiltinEngine().reestimate(model, TrainingSet(utterances, LEXICON))
    assert mixed.skipped == plain.skipped == ("1",)
    assert mixed.log_likelihood == plain.log_likelihood
    assert np.array_equal(mixed.model.mixtures.means, plain.model.mixtures.means)


@pytest.mark.parametrize("last", [32_767, 32_768, 1_000_000])
def test_the_band_of_a_long_recording_is_kept_whole(last):
    assert narrowed(np.array([[-1, last]], np.int32)).tolist() == [[-1, last]]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_no_number_is_named(tmp_path, value):
    frames = np.zeros((5, 3))
    frames[4, 2] = value
    with pytest.raises(InputError, match=r"u\.htk, frame 4"):
        read(save(tmp_path, "u", [], frames))


def test_a_file_of_another_shape_or_none_is_named(tmp_path):
    utterance = save(tmp_path, "u", [], np.zeros((6, 2)))
    with pytest.raises(InputError, match="6 frames of 2 values, where 4 of 3"):
        read(replace(utterance, frames=4))
    utterance.features.unlink()
    with pytest.raises(InputError, match=r"u\.htk"):
        read(utterance)
