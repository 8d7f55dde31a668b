"""The network by itself: its inputs, its reach in time, its training and its file."""

import cv2
import numpy as np
import pytest
from safetensors import numpy as safetensors

from silentspeech.errors import InputError
from silentspeech.neural import network as network_module
from silentspeech.neural import training
from silentspeech.neural.blend import Heard, fit_blend
from silentspeech.neural.examples import Example, draw_strip, save_inputs
from silentspeech.neural.inputs import PICTURE, RETINA, Inputs, Layout, Look
from silentspeech.neural.layers import Layers
from silentspeech.neural.network import FILE, Network
from silentspeech.neural.sequence import StateBigram
from silentspeech.neural.settings import NetworkSettings
from silentspeech.progress import listening

STATES = 4
SMALL = NetworkSettings(width=16, epochs=6)


def layout(rate=60.0, streams=0, values=0, look_ahead=0.25):
    return Layout(rate, streams, np.zeros(values, np.float32), np.ones(values, np.float32), look_ahead)


def noise(frames, seed=0, streams=2, values=3):
    random = np.random.default_rng(seed)
    pictures = random.integers(256, size=(streams, frames, *PICTURE), dtype=np.uint8)
    return Inputs(random.normal(size=(frames, values)).astype(np.float32), pictures)


def untrained(rate=60.0, look_ahead=0.25):
    own = layout(rate, 2, 3, look_ahead)
    bigram = StateBigram.estimate([np.arange(STATES)], STATES)
    return Network(own, Layers(own, 16, STATES), np.zeros(STATES, np.float32), bigram)


def some_states(random):
    return random.integers(STATES, size=12).repeat(random.integers(6, 12, 12)).astype(np.int32)


def examples(folder, count=8, order=(0, 1, 2, 3)):
    """Each vector shows its frame's state."""
    random, made = np.random.default_rng(0), []
    for number in range(count):
        states, path = some_states(random), folder / f"{order}-{number}.safetensors"
        vectors = np.eye(STATES, dtype=np.float32)[list(order)][states]
        save_inputs(noise(len(states), streams=0)._replace(vectors=vectors), path)
        made.append(Example(path, states, (5, len(states) - 5)))
    return made


def test_the_retina_sees_what_opencv_warps():
    picture = cv2.resize(noise(1).pictures[0, 0, :6, :8], PICTURE[::-1], interpolation=cv2.INTER_CUBIC)
    inputs = Inputs(np.zeros((1, 0), np.float32), picture[None, None])
    look = Look(np.array([[1, 0, 0.1], [0, 0.8, 0]]), np.zeros(2))
    seen = layout(streams=1).steps(inputs, np.zeros(6), (look,)).pictures[0, 0]
    matrix = np.array([[1.25, 0, 19.5 - 1.25 * 15.5 + 4], [0, 1, 14.5 - 11.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    theirs = cv2.warpAffine(np.float32(picture), matrix, RETINA[::-1], None, flags, cv2.BORDER_REPLICATE)
    assert seen[..., 0] == pytest.approx((theirs - theirs.mean()) / (theirs.std() + 1), abs=0.02)
    assert not seen[..., 1:].any()


def test_a_strips_labels_stay_with_their_frames_at_any_tempo(tmp_path):
    made, right = examples(tmp_path), []
    for seed in range(10):
        strip = draw_strip(made, layout(values=STATES), 200, (20, 6), np.random.default_rng(seed))
        assert strip.inputs.vectors.shape == (226, STATES, 3)
        shown = strip.inputs.vectors[20 + strip.steps, :, 0]
        right.extend((shown.argmax(axis=1) == strip.states)[shown.any(axis=1)])
    assert np.mean(right) > 0.94


@pytest.mark.parametrize("rate", [12, 25, 60, 81.5, 100])
@pytest.mark.parametrize("seconds", [0.18, 0.25])
def test_it_looks_no_further_ahead_than_it_may(rate, seconds):
    network, inputs, other = untrained(rate, seconds), noise(150), noise(150, 1)
    before, cut = network.scores(inputs), 25 * network.layout.stride - 1
    inputs.vectors[cut:], inputs.pictures[:, cut:] = other.vectors[cut:], other.pictures[:, cut:]
    first_changed = np.flatnonzero((network.scores(inputs) != before).any(axis=1))[0]
    assert 0 < cut - first_changed == network.context[1] <= seconds * rate


def test_a_recording_scores_the_same_in_pieces(monkeypatch):
    network, inputs = untrained(), noise(131)
    whole, first = network.scores(inputs), 100 - network.context[0]
    late = network.scores(Inputs(inputs.vectors[first:], inputs.pictures[:, first:]))
    assert late[100 - first :] == pytest.approx(whole[100:], abs=1e-5)
    monkeypatch.setattr(network_module, "_STEPS_AT_ONCE", 20)
    assert network.scores(inputs) == pytest.approx(whole, abs=1e-5)
    assert [network.scores(noise(frames)).shape for frames in (0, 1)] == [(0, STATES), (1, STATES)]


def test_the_seed_decides_the_result_whatever_the_jobs_and_stops(tmp_path, monkeypatch):
    made, checkpoint = examples(tmp_path, 4), tmp_path / "checkpoint"

    def train(seed=0, jobs=1, checkpoint=None):
        return training.train_network(made, STATES, 60, 0.25, SMALL, seed, jobs, checkpoint).encode()

    def stop(task, done, total):
        if done == 3:
            raise KeyboardInterrupt

    totals = set()
    with listening(lambda task, done, total: totals.add(total)):
        whole = train()
        assert whole == train(jobs=3) != train(seed=1)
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
        return np.mean(np.concatenate(scores).argmax(axis=1) == np.concatenate([one.states for one in made]))

    old, new = examples(tmp_path), examples(tmp_path, order=(1, 0, 2, 3))
    network = training.train_network(old, STATES, 60, 0.25, NetworkSettings(width=16, epochs=20), 0)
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
        fit_blend(list(map(Heard, *pair, paths)), bigram, 60) for pair in ((good, bad), (bad, good))
    )
    assert one.network > 4 * one.gaussians
    assert other.gaussians > 4 * other.network


def test_the_file_gives_back_the_same_scores(tmp_path):
    network = untrained(look_ahead=0.18)
    network.save(tmp_path)
    assert np.array_equal(Network.load(tmp_path).scores(noise(9)), network.scores(noise(9)))


def test_a_file_of_format_1_looks_a_quarter_of_a_second_ahead(tmp_path):
    network, facts = untrained(), '{"format": 1, "rate": 60, "streams": 2, "blend": [1, 0]}'
    (tmp_path / FILE).write_bytes(safetensors.save(safetensors.load(network.encode()), {"network": facts}))
    assert Network.load(tmp_path).context[1] == 15
    assert np.array_equal(Network.load(tmp_path).scores(noise(40)), network.scores(noise(40)))


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: arrays.pop("merge.bias"),
        lambda arrays: arrays["output.bias"].fill(np.nan),
        lambda arrays: arrays["targets"].fill(STATES),
        lambda arrays: arrays.update(log_priors=np.zeros(9, np.float32)),
        None,
    ],
)
def test_a_damaged_file_is_named(tmp_path, change):
    content = untrained().encode()
    if change:
        arrays = safetensors.load(content)
        change(arrays)
        facts = '{"format": 1, "rate": 60, "streams": 2, "blend": [1, 0]}'
        (tmp_path / FILE).write_bytes(safetensors.save(arrays, {"network": facts}))
    else:
        (tmp_path / FILE).write_bytes(content[:-100])
    with pytest.raises(InputError, match=f"{FILE} is damaged"):
        Network.load(tmp_path)
