"""The network by itself: its inputs, its reach in time, its training and its file."""

import hashlib
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from safetensors import numpy as safetensors
from safetensors import safe_open

from silentspeech.errors import InputError
from silentspeech.features.light import even_light
from silentspeech.neural import network as network_module
from silentspeech.neural import training
from silentspeech.neural.batches import AlignedSentence, draw_chunk, save_inputs
from silentspeech.neural.blend import Blend, ScoredSentence, fit_blend
from silentspeech.neural.inputs import CROP_SIZE, INPUT_SIZE, Augmentation, InputSpec, NetworkInput
from silentspeech.neural.layers import LONG_REACH, Layers
from silentspeech.neural.network import FILE, Network
from silentspeech.neural.outputs import Outputs
from silentspeech.neural.sequence import StateBigram
from silentspeech.neural.settings import NetworkSettings
from silentspeech.progress import listening

STATES = 4
OUTPUTS = Outputs(np.arange(STATES, dtype=np.int32), np.eye(STATES, dtype=np.float32))
SMALL = NetworkSettings(width=16, epochs=6)
LONGER = NetworkSettings(width=16, epochs=20)


def spec(rate=60.0, streams=0, values=0, look_ahead=0.25):
    return InputSpec(rate, streams, np.zeros(values, np.float32), np.ones(values, np.float32), look_ahead)


def noise(frames, seed=0, streams=2, values=3):
    random = np.random.default_rng(seed)
    crops = random.integers(256, size=(streams, frames, *CROP_SIZE), dtype=np.uint8)
    return NetworkInput(random.normal(size=(frames, values)).astype(np.float32), crops)


def untrained(rate=60.0, look_ahead=0.25):
    own = spec(rate, 2, 3, look_ahead)
    bigram = StateBigram.estimate([np.arange(STATES)], STATES)
    return Network(
        own,
        Layers(own, LONG_REACH, 16, STATES).eval(),
        OUTPUTS.of_states,
        np.zeros(STATES, np.float32),
        bigram,
    )


def some_states(random):
    return random.integers(STATES, size=12).repeat(random.integers(6, 12, 12)).astype(np.int32)


def sentences(folder, count=8, order=(0, 1, 2, 3), streams=0):
    """Each vector shows its frame's state."""
    random, made = np.random.default_rng(0), []
    for number in range(count):
        states, path = some_states(random), folder / f"{order}-{number}.safetensors"
        vectors = np.eye(STATES, dtype=np.float32)[list(order)][states]
        save_inputs(noise(len(states), streams=streams)._replace(vectors=vectors), path)
        made.append(AlignedSentence(path, states, (5, len(states) - 5)))
    return made


def test_an_augmented_crop_is_what_opencv_warps():
    picture = cv2.resize(noise(1).crops[0, 0, :6, :8], CROP_SIZE[::-1], interpolation=cv2.INTER_CUBIC)
    inputs = NetworkInput(np.zeros((1, 0), np.float32), picture[None, None])
    augmentation = Augmentation(np.array([[1, 0, 0.1], [0, 0.8, 0]]), np.ones(24 * 32))
    seen = replace(spec(streams=1), detrend=False).steps(inputs, np.zeros(6), (augmentation,)).crops[0, 0]
    matrix = np.array([[1.25, 0, 19.5 - 1.25 * 15.5 + 4], [0, 1, 14.5 - 11.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    theirs = cv2.warpAffine(np.float32(picture), matrix, INPUT_SIZE[::-1], None, flags, cv2.BORDER_REPLICATE)
    assert seen[..., 0] == pytest.approx((theirs - theirs.mean()) / (theirs.std() + 1), abs=0.02)
    assert not seen[..., 1:].any()


@pytest.mark.parametrize("light", [1 / 3, np.linspace(0.3, 1, CROP_SIZE[1])], ids=["dim", "from the side"])
def test_light_hardly_changes_the_input(light):
    face = 160 + (noise(3).crops[0].astype(float) - 128) / 2
    plain, lit = (
        spec(streams=1).steps(
            NetworkInput(np.zeros((3, 0), np.float32), even_light(np.uint8(face * gain))[None]), np.zeros(6)
        )
        for gain in (1, light)
    )
    assert plain.crops[..., 0].std() > 0.8
    assert (lit.crops - plain.crops)[..., 0].std() < 0.3


def test_a_chunks_labels_stay_with_their_frames_at_any_tempo(tmp_path):
    made, right = sentences(tmp_path), []
    for seed in range(10):
        chunk = draw_chunk(made, spec(values=STATES), 200, (20, 6), np.random.default_rng(seed))
        assert chunk.inputs.vectors.shape == (226, STATES, 3)
        shown = chunk.inputs.vectors[20 + chunk.steps, :, 0]
        right.extend((shown.argmax(axis=1) == chunk.outputs)[shown.any(axis=1)])
    assert np.mean(right) > 0.94


@pytest.mark.parametrize("rate", [12, 25, 60, 81.5, 100])
@pytest.mark.parametrize("seconds", [0.18, 0.25])
def test_it_looks_no_further_ahead_than_it_may(rate, seconds):
    network, inputs, other = untrained(rate, seconds), noise(150), noise(150, 1)
    before, cut = network.scores(inputs), 25 * network.spec.stride - 1
    inputs.vectors[cut:], inputs.crops[:, cut:] = other.vectors[cut:], other.crops[:, cut:]
    first_changed = np.flatnonzero((network.scores(inputs) != before).any(axis=1))[0]
    assert 0 < cut - first_changed == network.context[1] <= seconds * rate


def test_a_recording_scores_the_same_in_pieces(monkeypatch):
    network, inputs = untrained(), noise(131)
    whole, first = network.scores(inputs), 100 - network.context[0]
    late = network.scores(NetworkInput(inputs.vectors[first:], inputs.crops[:, first:]))
    assert late[100 - first :] == pytest.approx(whole[100:], abs=1e-5)
    monkeypatch.setattr(network_module, "_STEPS_AT_ONCE", 20)
    assert network.scores(inputs) == pytest.approx(whole, abs=1e-5)
    assert [network.scores(noise(frames)).shape for frames in (0, 1)] == [(0, STATES), (1, STATES)]


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_seed_decides_the_result_whatever_the_stops(tmp_path, monkeypatch, bfloat16):
    if bfloat16 and not training._has_bfloat16():
        pytest.skip("this processor has no bfloat16")
    monkeypatch.setattr(training, "_has_bfloat16", lambda: bfloat16)
    made, checkpoint = sentences(tmp_path, 4, streams=1), tmp_path / "checkpoint"

    def train(seed=0, checkpoint=None):
        return training.train_network(
            made, made[:1], OUTPUTS, LONG_REACH, 60, 0.25, SMALL, seed, checkpoint
        ).encode()

    def stop(task, done, total):
        if done == 3:
            raise KeyboardInterrupt

    totals = set()
    with listening(lambda task, done, total: totals.add(total)):
        whole = train()
        assert whole == train() != train(seed=1)
        monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
        with listening(stop), pytest.raises(KeyboardInterrupt):
            train(checkpoint=checkpoint)
        assert train(checkpoint=checkpoint) == whole
        assert min(totals) == max(totals) - 3
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    assert train(checkpoint=checkpoint) == whole


def test_fine_tuning_follows_a_change_and_leaves_the_original(tmp_path, monkeypatch):
    def accuracy(network, made):
        scores = [network.scores(training.load_inputs(one.inputs)) for one in made]
        return np.mean(np.concatenate(scores).argmax(axis=1) == np.concatenate([one.outputs for one in made]))

    old, new = sentences(tmp_path), sentences(tmp_path, order=(1, 0, 2, 3))
    network = training.train_network(old, (), OUTPUTS, LONG_REACH, 60, 0.25, LONGER, 0)
    monkeypatch.setattr(training, "_TUNING_RATE", 0.05)
    tuned = training.fine_tune(network, new, 0)
    assert accuracy(tuned, new) > 0.8
    assert tuned.layers.output.weight.equal(network.layers.output.weight)
    assert accuracy(network, old) > 0.8 > 0.65 > accuracy(network, new)


def test_the_blend_leans_on_the_scores_that_tell_more():
    random = np.random.default_rng(0)
    paths = [some_states(random) for _ in range(8)]
    good, bad = (
        [np.float32(size * np.eye(STATES)[path] + random.normal(size=(len(path), STATES))) for path in paths]
        for size in (1, 0)
    )
    bigram = StateBigram.estimate(paths, STATES)
    one, other = (
        fit_blend(list(map(ScoredSentence, *pair, paths)), bigram, 60) for pair in ((good, bad), (bad, good))
    )
    assert one.network > 4 * one.gaussians
    assert other.gaussians > 4 * other.network


def test_a_fitted_blend_is_corrected_for_the_kind_of_words():
    fitted = Blend(0.3, 0.06)
    assert fitted.for_known_words() == (0.3, 0.03)
    assert fitted.for_new_words() == (0.165, 0.096)


def test_the_file_gives_back_the_same_scores(tmp_path):
    network = untrained(look_ahead=0.18)
    network.save(tmp_path)
    assert np.array_equal(Network.load(tmp_path).scores(noise(9)), network.scores(noise(9)))


def test_importing_training_and_scoring_change_no_global_setting(tmp_path):
    code = f"""
import pathlib, sys, torch
sys.path.insert(0, {str(Path(__file__).parent)!r})
def settings():
    return torch.get_num_threads(), torch.backends.cudnn.deterministic, torch.get_rng_state().tolist()
torch.set_num_threads(3)
before = settings()
import hashlib, test_network as t
t.training._CHUNK_STEPS = {training._CHUNK_STEPS}
made = t.sentences(pathlib.Path({str(tmp_path)!r}))
network = t.training.train_network(made, made, t.OUTPUTS, t.LONG_REACH, 60, 0.25, t.SMALL, 0)
network.scores(t.training.load_inputs(made[0].inputs))
print(before == settings(), hashlib.sha256(network.encode()).hexdigest())
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    made = sentences(tmp_path)
    here = training.train_network(made, made, OUTPUTS, LONG_REACH, 60, 0.25, SMALL, 0).encode()
    assert printed.split() == ["True", hashlib.sha256(here).hexdigest()]


def test_both_losses_fall_and_are_kept(tmp_path):
    made = sentences(tmp_path)
    training.train_network(made[:6], made[6:], OUTPUTS, LONG_REACH, 60, 0.25, LONGER, 0).save(tmp_path)
    first, *_, last = Network.load(tmp_path).losses
    assert first.updates < last.updates
    assert last.training < first.training - 0.1
    assert last.validation < first.validation - 0.1


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: arrays.pop("merge.bias"),
        lambda arrays: arrays["output.bias"].fill(np.nan),
        lambda arrays: arrays["targets"].fill(STATES),
        lambda arrays: arrays["state_outputs"].fill(STATES),
        lambda arrays: arrays.update(log_priors=np.zeros(9, np.float32)),
        None,
    ],
)
def test_a_damaged_file_is_named(tmp_path, change):
    untrained().save(tmp_path)
    content = (tmp_path / FILE).read_bytes()
    with safe_open(tmp_path / FILE, "numpy") as file:
        facts = file.metadata()
    if change:
        arrays = safetensors.load(content)
        change(arrays)
    (tmp_path / FILE).write_bytes(safetensors.save(arrays, facts) if change else content[:-100])
    with pytest.raises(InputError, match=f"{FILE} is damaged"):
        Network.load(tmp_path)
