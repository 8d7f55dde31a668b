import pickle
import tracemalloc
from dataclasses import astuple, replace
from itertools import pairwise

import numpy as np
import pytest

from hmm_cases import LEXICON, PHONES, agreement, align, corpus, save, speak
from silentspeech.engines import schedule
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.schedule import train_model
from silentspeech.engines.settings import TrainingSettings
from silentspeech.errors import InputError
from silentspeech.runtime.workers import SERIAL, Threads


def train(data, phones=PHONES, workers=SERIAL, **settings):
    return train_model(
        BuiltinEngine(workers),
        data,
        phones,
        None,
        TrainingSettings.preset("paper").model_copy(update=settings),
    )


def aligned_share(model, data, truth):
    found = BuiltinEngine().align(model, data.utterances, data.lexicon)
    return np.mean(
        [agreement(one.phones, truth[each.id]) for each, one in zip(data.utterances, found, strict=True)]
    )


def states_of(model, phone):
    states = np.unique(model.unit_states[model.units[:, model.phones.index(phone)]])
    return states[states >= 0]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    data, truth = corpus(tmp_path_factory.mktemp("corpus"), 200)
    return data, truth, train(data)


def test_likelihood_rises_pass_by_pass(world):
    passes = world[2].passes
    within = [(one, next_) for one, next_ in pairwise(passes) if one.stage == next_.stage]
    assert len(within) >= 10
    assert all(next_.log_likelihood > one.log_likelihood for one, next_ in within)
    # Seeding and splitting cost some likelihood, which the passes after them win back.
    ends = {each.stage: each.log_likelihood for each in passes}
    assert ends["flat start"] < ends["monophones"] < ends["tied triphones"] < ends["mixtures of 8"]


def test_a_flat_start_finds_the_phones_and_their_contexts(world):
    data, truth, trained = world
    model, sizes = trained.model, np.diff(trained.model.mixtures.offsets)
    assert aligned_share(model, data, truth) > 0.9
    assert not trained.skipped
    assert all(len(states_of(model, phone)) > 3 for phone in PHONES)
    assert max(sizes[states_of(model, phone)].max() for phone in PHONES) == 8
    assert sizes[states_of(model, "sp")].tolist() == [32]
    assert (model.mixtures.variances >= model.variance_floor).all()
    assert np.add.reduceat(model.mixtures.weights, model.mixtures.offsets[:-1]) == pytest.approx(1)


class Copying(Threads):
    """Sends all through pickle, as a cluster does."""

    def map(self, function, shared, items):
        def copy(value):
            return pickle.loads(pickle.dumps(value))

        return (copy(copy(function)(copy(shared), copy(item))) for item in items)


@pytest.mark.parametrize("workers", [Threads(2), Copying()])
def test_the_model_does_not_depend_on_the_workers(world, workers):
    other = train(world[0], workers=workers)
    assert other.passes == world[2].passes
    np.testing.assert_equal(astuple(other.model), astuple(world[2].model))


def test_a_limit_on_the_states_is_kept_and_told(world, caplog):
    most = world[2].model.mixtures.states - 3
    assert train(world[0], max_states=most).model.mixtures.states == most
    assert caplog.text.count(f"has {most} tied states") == 1


@pytest.mark.parametrize("dimensions", [30, 180])
def test_a_small_corpus_gets_a_small_model(tmp_path, dimensions):
    data, truth = corpus(tmp_path, 100, dimensions=dimensions)
    small, large = train(replace(data, utterances=data.utterances[:15])), train(data)
    assert small.passes[-1].states < large.passes[-1].states
    assert small.passes[-1].gaussians < sum(each.frames for each in data.utterances[:15]) / 15
    assert aligned_share(small.model, replace(data, utterances=data.utterances[15:]), truth) > 0.8


@pytest.mark.parametrize(("gaussians", "pause_gaussians"), [(1, 1), (3, 5), (1, 32), (4, 1)])
def test_the_most_gaussians_are_settings(world, gaussians, pause_gaussians):
    model = train(world[0], gaussians=gaussians, pause_gaussians=pause_gaussians).model
    sizes = np.diff(model.mixtures.offsets)
    assert (sizes[states_of(model, "a")].max(), sizes[states_of(model, "sil")].max()) == (
        gaussians,
        pause_gaussians,
    )


def test_each_sentence_trains_the_pronunciation_that_it_has(tmp_path):
    lexicon = {**LEXICON, "either": [("p", "a", "t"), ("p", "u", "k", "i")]}
    data, truth = corpus(tmp_path, 100, lexicon)
    model = train(data).model
    found = BuiltinEngine().align(model, data.utterances, lexicon)
    for utterance, one in zip(data.utterances, found, strict=True):
        said, true = (
            [each.label for each in phones if each.label != "sp"]
            for phones in (one.phones, truth[utterance.id])
        )
        assert said == true


@pytest.mark.parametrize("labelled", [40, 10])
def test_phone_labels_replace_the_flat_start(tmp_path, labelled):
    data, truth = corpus(tmp_path, 40)
    trained = train(replace(data, phone_labels=dict(list(truth.items())[:labelled])))
    assert trained.passes[0].log_likelihood > train(data).passes[0].log_likelihood + 5
    assert aligned_share(trained.model, data, truth) > 0.9


def test_a_short_recording_is_named_and_left_out(tmp_path, caplog):
    data, _ = corpus(tmp_path, 20)
    short = save(tmp_path, "brief", ["api"], np.zeros((14, 8)))
    empty = save(tmp_path, "empty", ["a"], np.zeros((0, 8)))
    trained = train(replace(data, utterances=[short, *data.utterances, empty]))
    assert list(trained.skipped) == ["brief", "empty"]
    assert "brief is left out of training: it has 14 frames, and its sentence needs 15" in caplog.text
    assert "higher frame rate" in trained.skipped["brief"]
    assert trained.passes == train(data).passes
    with pytest.raises(InputError, match=r"no recording to train on. brief: .* higher frame rate"):
        train(replace(data, utterances=[short]))


def test_a_pass_names_the_sentence_without_a_path(world, tmp_path):
    data, _, trained = world
    short = save(tmp_path, "brief", ["api"], np.zeros((9, 8)))
    done = BuiltinEngine().reestimate(trained.model, replace(data, utterances=[short, data.utterances[0]]))
    assert done.skipped == ("brief",)
    assert done.occupancy.sum() == pytest.approx(data.utterances[0].frames, rel=1e-3)


@pytest.mark.parametrize("value", [0, 0.1, 4080])
def test_a_feature_that_never_varies_is_floored(tmp_path, value):
    data, truth = corpus(tmp_path, 30, change=lambda frames: np.insert(frames, 2, value, axis=1))
    model = train(data).model
    assert model.mixtures.variances[:, 2].min() == model.variance_floor[2] >= 1
    assert aligned_share(model, data, truth) > 0.85


def test_blank_recordings_train_without_a_fault(tmp_path):
    data, _ = corpus(tmp_path, 5, change=np.zeros_like)
    assert np.isfinite(train(data).model.mixtures.means).all()


def test_rare_and_unseen_phones_keep_the_flat_start(tmp_path, caplog):
    data, _ = corpus(tmp_path, 30)
    lexicon = {**LEXICON, "ax": [("a", "x")], "az": [("a", "z")]}
    rng = np.random.default_rng(0)
    rare = [save(tmp_path, name, ["ax"], speak(rng, ["ax"], lexicon)[0]) for name in ("x1", "x2")]
    data = replace(data, utterances=[*data.utterances, *rare], lexicon=lexicon)
    model = train(data, [*PHONES, "x", "z"]).model
    flat = BuiltinEngine().initialise(PHONES, data, 0.01).mixtures
    for phone in "xz":
        assert (model.mixtures.means[model.mixtures.offsets[states_of(model, phone)]] == flat.means[0]).all()
    assert "Phones that no training sentence has: z." in caplog.text
    assert "Phones with fewer than 3 examples in training: x." in caplog.text
    assert align(model, lexicon, ["az"], speak(rng, ["ax"], lexicon)[0].astype(np.float32)) is not None


def test_the_early_sample_has_even_the_rarest_phone(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "EARLY_FRAMES", 500)
    data, _ = corpus(tmp_path, 100)
    lexicon, rng = {**LEXICON, "ax": [("a", "x")]}, np.random.default_rng(0)
    rare = [save(tmp_path, f"x{take}", ["ax"], speak(rng, ["ax"], lexicon)[0]) for take in range(3)]
    training = schedule.Training(
        BuiltinEngine(), replace(data, utterances=[*data.utterances, *rare], lexicon=lexicon)
    )
    model = training.monophones([*PHONES, "x", "z"])
    assert not np.isin(
        model.mixtures.means[states_of(model, "x")], model.mixtures.means[states_of(model, "z")]
    ).any()


def test_ten_minutes_train_and_align_in_bounded_memory(tmp_path):
    data, _ = corpus(tmp_path, 30)
    rng = np.random.default_rng(0)
    words = rng.choice(list(LEXICON), 2300).tolist()
    frames, truth = speak(rng, words)
    assert len(frames) > 36_000
    long = save(tmp_path, "long", words, frames)
    train(data)  # so that compiling is not measured
    tracemalloc.start()
    trained = train(replace(data, utterances=[*data.utterances, long]), gaussians=2, pause_gaussians=2)
    found = BuiltinEngine().align(trained.model, [long], LEXICON)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not trained.skipped
    assert agreement(found.phones, truth) > 0.9
    assert peak < 500e6  # all states at all frames would take 6 GB


def test_mixtures_are_floored_at_a_share_of_the_average_variance(world):
    data, _, trained = world
    single = train(data, gaussians=1, pause_gaussians=1, variance_floor=0.0).model
    paths = BuiltinEngine().align(single, data.utterances, data.lexicon)
    average = single.mixtures.variances[np.concatenate([path.states for path in paths])].mean(axis=0)
    assert trained.model.mixtures.variances.min(axis=0) == pytest.approx(0.8 * average, rel=0.05)
    assert (single.variance_floor < 0.5 * average).all()


def test_a_second_pass_for_the_trees_fits_the_sentences_better(world):
    once, twice = (
        next(one for one in trained.passes if one.stage == "tied triphones")
        for trained in (train(world[0], tree_passes=1, gaussians=1, pause_gaussians=1), world[2])
    )
    assert twice.log_likelihood > once.log_likelihood
