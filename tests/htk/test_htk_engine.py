"""Each verb of the HTK engine, on real HTK."""

import os
import shlex
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import htk_outputs
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.htk import baum_welch, decoding
from silentspeech.engines.htk.engine import HtkEngine
from silentspeech.engines.htk.programs import TOOLS
from silentspeech.engines.interface import TrainingSet
from silentspeech.errors import InputError
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.hmm.exchange import load_acoustic
from silentspeech.hmm.model import TreeLimits
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.runtime.workers import SERIAL, Threads
from silentspeech.search.settings import SearchSettings
from toy_corpus import LEXICON, PHONES, RATE, speak


@pytest.fixture
def engine(htk, tmp_path):
    return HtkEngine(tmp_path / "l'été $HOME", SERIAL)


@pytest.fixture
def model():
    return load_acoustic(htk_outputs.MODEL)


def test_absent_programs_are_named_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"HERest.*cannot be found.*htk_path.*--engine builtin"):
        HtkEngine(tmp_path / "work", SERIAL, tmp_path)
    assert not (tmp_path / "work").exists()


def test_the_flat_start_is_the_built_in_one_also_for_features_far_from_zero(engine, tmp_path):
    values = np.random.default_rng(0).normal(size=(20_000, 3)) * [1, 1, 0] + [0.5, 3000, 12.34]
    write_parameters(tmp_path / "a.htk", values, RATE)
    data = TrainingSet([Utterance("a", ("l'",), tmp_path / "a.htk", len(values))], LEXICON)
    ours, theirs = (one.initialise(PHONES, data, 0.01) for one in (BuiltinEngine(), engine))
    np.testing.assert_allclose(theirs.mixtures.means, ours.mixtures.means, rtol=1e-3)
    np.testing.assert_allclose(theirs.variance_floor, ours.variance_floor, rtol=1e-3)


def test_seeds_come_from_exactly_the_labelled_frames_and_need_three_examples(engine, tmp_path):
    values = np.tile(np.arange(6.0) * 10, 4)[:, None] + np.repeat([-1, 1, -1, 1], 6)[:, None]
    write_parameters(tmp_path / "a.htk", values, RATE)
    labels = [Segment("e", 6 * n + 1, 6 * n + 4) for n in range(4)] + [
        Segment("E", 3, 6),
        Segment("E", 9, 12),
    ]
    data = TrainingSet([Utterance("a", ("l'",), tmp_path / "a.htk", 24)], LEXICON, {"a": labels})
    flat = engine.initialise(PHONES, data, 0.001)
    seeded = engine.seed(flat, data)
    common, rare = (seeded.unit_states[seeded.phones.index(phone)] for phone in "eE")
    np.testing.assert_allclose(seeded.mixtures.means[common, 0], [10, 20, 30], atol=1e-4)
    np.testing.assert_allclose(seeded.mixtures.variances[common, 0], 1, atol=1e-3)
    assert np.array_equal(seeded.mixtures.means[rare], flat.mixtures.means[rare])


def test_parts_add_up_to_the_built_in_pass_whatever_the_jobs(htk, model, tmp_path, monkeypatch):
    monkeypatch.setattr(baum_welch, "FRAMES_A_PART", 1000)
    data = TrainingSet(speak(tmp_path, 50, seed=2)[0], LEXICON)
    one, two = (HtkEngine(tmp_path / f"{n}", Threads(n)).reestimate(model, data) for n in (1, 2))
    assert len(list((tmp_path / "2").glob("*/part-*.scp"))) > 2
    assert np.array_equal(one.model.mixtures.means, two.model.mixtures.means)
    ours = BuiltinEngine().reestimate(model, data)
    assert one.log_likelihood == pytest.approx(ours.log_likelihood, rel=1e-5)
    np.testing.assert_allclose(one.occupancy, ours.occupancy, rtol=2e-3, atol=1e-2)


def test_a_sentence_that_herest_drops_is_retried_and_else_reported(engine, model, tmp_path, monkeypatch):
    monkeypatch.setattr(baum_welch, "PRUNING", ("-t", "1"))
    said, _ = speak(tmp_path, 12, seed=3, noise=4)
    said[4] = replace(said[4], words=said[4].words * 9)
    assert engine.reestimate(model, TrainingSet(said, LEXICON)).skipped == (said[4].id,)
    (retried,) = tmp_path.glob("*/*/part-2.scp")
    assert len(retried.read_text().split()) > 1


def test_a_pause_that_no_sentence_takes_stays_possible(engine, model, tmp_path):
    said, labels = speak(tmp_path, 30, seed=3, noise=0.1)
    fluent = [one for one in said if all(segment.label != "sp" for segment in labels[one.id])]
    new = engine.reestimate(model, TrainingSet(fluent, LEXICON)).model
    assert all(((a > 0) == (b > 0)).all() for a, b in zip(new.transitions, model.transitions, strict=True))


def test_trees_supply_every_triphone_and_mixtures_grow_state_by_state(engine, tmp_path):
    said, labels = speak(tmp_path, 60)
    data = TrainingSet(said, LEXICON, labels)
    expanded = engine.expand(engine.seed(engine.initialise([*PHONES, "zz"], data, 0.01), data), data)
    assert (expanded.units < 0).any()
    tied = engine.tie(expanded, data, [PHONES[:3], ["unknown"]], TreeLimits(20, 10, 1000))
    assert (tied.units >= 0).all()
    assert 3 * len(PHONES) + 6 < tied.mixtures.states < expanded.mixtures.states / 4
    sizes = [1 + state % 3 for state in range(tied.mixtures.states)]
    split = engine.split_mixtures(tied, sizes).mixtures
    assert np.diff(split.offsets).tolist() == sizes
    centres = np.add.reduceat(split.weights[:, None] * split.means, split.offsets[:-1])
    np.testing.assert_allclose(centres, tied.mixtures.means, atol=1e-4)


def test_alignment_takes_the_built_in_path_and_pronunciations(engine, model, tmp_path):
    lexicon = LEXICON | {"œuf": [("2", "e", "E"), *LEXICON["œuf"]]}
    said, _ = speak(tmp_path, 25, seed=4, lexicon=lexicon)
    said.append(replace(said[0], id="too short", words=said[0].words * 9))
    theirs, ours = (one.align(model, said, lexicon) for one in (engine, BuiltinEngine()))
    assert theirs.pop() is None and ours.pop() is None
    for one, other in zip(theirs, ours, strict=True):
        assert (one.words, one.phones) == (other.words, other.phones)
        assert np.array_equal(one.states, other.states)
        assert one.log_likelihood == pytest.approx(other.log_likelihood, abs=0.1)


def test_decoding_widens_its_beam_and_then_admits_that_there_is_no_path(engine, model, tmp_path):
    said, _ = speak(tmp_path, 12, seed=6, noise=3)
    write_parameters(tmp_path / "short.htk", read_parameters(said[0].features).values[:2], RATE)
    said.append(Utterance("short", (), tmp_path / "short.htk", 2))
    bigram = htk_outputs.language_models()["bigram"]
    narrow = engine.file_decoder(model, LEXICON, bigram, SearchSettings(beam=0.004)).decode(
        said, htk_outputs.WEIGHTS
    )
    assert [one.found for one in narrow] == [True] * 12 + [False]
    assert len(next(tmp_path.glob("*/*/HVite-002.scp")).read_text().split()) > 1
    theirs, ours = (
        one.file_decoder(model, LEXICON, bigram, SearchSettings(beam=10)).decode(
            said[:-1], htk_outputs.WEIGHTS
        )
        for one in (engine, BuiltinEngine())
    )
    assert [one.segments for one in theirs] == [one.segments for one in ours]
    # HVite can also put a silence between the last word and the final one, and now and then gains by it.
    gains = [one.score - other.score for one, other in zip(theirs, ours, strict=True)]
    assert min(gains) > -0.2 and np.median(gains) < 0.2


@pytest.mark.parametrize("lm", ["bigram", "loop"])
@pytest.mark.parametrize("tool", ["HDecode", "HVite"])
def test_a_large_vocabulary_goes_to_hdecode_if_it_is_there(htk, model, tmp_path, monkeypatch, lm, tool):
    if not (htk / tool).exists():
        pytest.skip(f"this HTK has no {tool}")
    monkeypatch.setattr(decoding, "LARGE_VOCABULARY", 5)
    for name in {*TOOLS, tool}:
        (tmp_path / name).symlink_to(htk / name)
    lexicon = {word: spellings for word, spellings in LEXICON.items() if word != "sp"}
    said, _ = speak(tmp_path, 10, seed=8, lexicon=lexicon, noise=0.5)
    write_parameters(tmp_path / "short.htk", read_parameters(said[0].features).values[:2], RATE)
    said.insert(3, Utterance("short", (), tmp_path / "short.htk", 2))
    engine = HtkEngine(tmp_path / "work", SERIAL, tmp_path)
    recogniser = engine.file_decoder(model, lexicon, htk_outputs.language_models()[lm], SearchSettings())
    found = recogniser.decode(said, htk_outputs.WEIGHTS)
    assert [(one.words, one.found) for one in found] == [(one.words, bool(one.words)) for one in said]
    assert {log.name.partition("-")[0] for log in tmp_path.glob("work/*/*.log")} == {tool}


def test_a_logged_command_can_be_repeated_by_hand(engine, model, tmp_path, monkeypatch):
    (tmp_path / "audio.cfg").write_text("SOURCEFORMAT = WAV\n")
    with monkeypatch.context() as patch:
        patch.setenv("HCONFIG", os.fspath(tmp_path / "audio.cfg"))
        engine.align(model, speak(tmp_path, 2)[0], LEXICON)
    (log,) = tmp_path.glob("*/001-align/*.log")
    (_, folder), command = map(shlex.split, log.read_text("utf-8").splitlines()[:2])
    first = log.with_suffix(".mlf").read_bytes()
    log.with_suffix(".mlf").unlink()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    assert log.with_suffix(".mlf").read_bytes() == first
