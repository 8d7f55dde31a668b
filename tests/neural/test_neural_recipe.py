"""The recipe from a table to words, on a tiny corpus of lip images and tongue points."""

import heapq
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import recorded
import silentspeech
import synthetic
from silentspeech import plugins
from silentspeech.corpus.table import read_corpus
from silentspeech.features.streams import Features
from silentspeech.formats.parameters import read_parameters
from silentspeech.live import sources
from silentspeech.live.recogniser import LiveRecogniser
from silentspeech.model.model import Model
from silentspeech.model.recogniser import Recogniser
from silentspeech.neural.blend import Blend
from silentspeech.neural.inputs import CROP_SIZE
from silentspeech.neural.network import FILE
from silentspeech.training.adaptation import _following_rate

SMALL = {"network.width": 32, "network.epochs": 8, "training.gaussians": 1, "training.pause_gaussians": 2}


def film(folder):
    """Lips at 30 frames a second show every value of the synthetic features; points at 60 show one."""
    y, x = np.indices((24, 32)) + 0.5
    waves = [np.cos(np.pi * a * y / 24) * np.cos(np.pi * b * x / 32) for a in (0, 1, 2) for b in (1, 2)]
    lines = ["id|split|text|lips|tongue"]
    for row in read_corpus(synthetic.write_corpus(folder, splits=(30, 4, 4), noise=0.1)):
        values = np.pad(read_parameters(row.features).values.repeat(2, axis=0), ((12, 12), (0, 0)), "edge")
        images = 90 + 3 * y + 12 * np.tensordot(values[::2], waves, 1)
        recorded.write_video(folder / f"{row.id}.mkv", images.clip(0, 255).astype(np.uint8), rate=30)
        points = "".join(f"{frame / 60},{value},7\n" for frame, value in enumerate(values[:, 0]))
        (folder / f"{row.id}.csv").write_text(f"time,x,y\n{points}")
        lines.append(f"{row.id}|{row.split}|{row.text}|{row.id}.mkv|{row.id}.csv")
    return recorded.write_rows(folder / "recordings.tsv", *lines)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neural")
    table = film(folder)
    view = {"lips.region": [0, 0, 32, 24], "lips.coefficients": 10, "correct_pose": False}
    recipe = silentspeech.load_recipe("neural", {"lexicon": folder / "lexicon.txt", **view, **SMALL})
    results = silentspeech.run(table, folder / "out", recipe, jobs=1)
    return table, folder / "out", results.speakers["default"], recipe


def streamed(row):
    return list(heapq.merge(*(sources.recorded(path, name) for name, path in row.streams.items())))


def test_a_run_and_a_later_decode_find_the_same_right_words(done):
    table, out, result, _ = done
    assert result.language_models["bigram"].scores["word"].accuracy >= 90
    decoded = silentspeech.decode(out, table, split="test", jobs=1)
    assert [" ".join(one.words) for one in decoded.values()] == [
        s.hypotheses["bigram"] for s in result.sentences
    ]


def test_the_results_and_the_report_show_both_losses(done):
    stored = json.loads((done[1] / "results.json").read_text())["speakers"]["default"]["training"]
    first, *_, last = stored["network_losses"]
    assert last["training"] < first["training"] and last["validation"] < first["validation"]
    assert "Loss a frame" in "".join(path.read_text() for path in done[1].rglob("training-1.svg"))


def test_the_network_alone_reads_the_pictures(done):
    model = Model.load(done[1])
    model = replace(model, network=replace(model.network, blend=Blend(0.5, 0)))
    recogniser, rows = Recogniser(model), read_corpus(done[0])[-4:]
    wanted = {model.language_model("bigram"): 0}
    found = [recogniser.recognise(model.frontend.read(row, {}, CROP_SIZE), wanted)[0] for row in rows]
    assert sum(" ".join(one.words) == row.text for one, row in zip(found, rows, strict=True)) >= 3


def test_with_the_slowest_streams_resampling_it_looks_at_most_300_ms_ahead(done):
    model = Model.load(done[1])
    assert 0.2 < model.scorer.context(0)[1] / model.frontend.rate + 3 / 30 <= 0.3


def test_its_rate_follows_a_tempo_as_far_as_its_look_ahead_allows(done):
    model = Model.load(done[1])
    assert [_following_rate(model, tempo) for tempo in (0.7, 0.97, 1.2)] == pytest.approx([55, 60, 72], abs=1)


def test_a_rerun_reuses_the_network(done, caplog):
    table, out, _, recipe = done
    before = synthetic.tree(out)
    with caplog.at_level("INFO", "silentspeech"):
        silentspeech.run(table, out, recipe, jobs=2)
    assert "Training the network on 30 sentences: unchanged, reused" in caplog.messages
    assert synthetic.tree(out)[f"default/model/{FILE}"] == before[f"default/model/{FILE}"]


ENCODER = """
import torch
from silentspeech import plugins

class Mine(torch.nn.Module):
    def __init__(self, channels, height, width):
        super().__init__()
        self.register_buffer("gain", torch.tensor(2.0), persistent=False)
        self.filters, self.norm = torch.nn.Conv2d(channels, 5, 8, 8), torch.nn.BatchNorm2d(5)

    def forward(self, pictures):
        return self.norm(self.filters(self.gain * pictures)).view(len(pictures), -1)

@plugins.encoder("mine")
def mine(*shape):
    return Mine(*shape)
"""


def test_a_users_encoder_learns_and_runs_only_where_it_is_named(done, tmp_path, monkeypatch):
    table, _, _, recipe = done
    monkeypatch.setattr(plugins, "_registered", {})
    (tmp_path / "mine.py").write_text(ENCODER)
    plugins.load_plugins(tmp_path / "mine.py")
    own = recipe.model_copy(update={"network": recipe.network.model_copy(update={"encoder": "mine"})})
    results = silentspeech.run(table, tmp_path / "out", own, jobs=2)
    assert results.speakers["default"].language_models["bigram"].scores["word"].accuracy >= 90
    learnt = Model.load(tmp_path / "out").network.layers.encoders[0].module
    assert learnt.filters.out_channels == 5 and learnt.norm.running_mean.abs().max() > 0
    plugins._registered.clear()
    with pytest.raises(silentspeech.InputError, match=r"^The encoder 'mine' is a plug-in that is not loaded"):
        Model.load(tmp_path / "out")


def test_it_aligns_and_adapts(done, tmp_path):
    table, out, result, _ = done
    tiers = silentspeech.align(out, table, tmp_path / "aligned", split="test", jobs=1)
    assert [" ".join(w for *_, w in one["words"]) for one in tiers.values()] == [
        s.reference for s in result.sentences
    ]
    few = table.with_name("few.tsv")
    few.write_text("".join(table.read_text().splitlines(keepends=True)[:3]))
    silentspeech.adapt(out, few, tmp_path / "adapted", jobs=1)
    assert Model.load(tmp_path / "adapted").network.encode() != Model.load(out).network.encode()


def test_live_rows_and_words_are_those_of_the_file(done):
    model, row = Model.load(done[1]), read_corpus(done[0])[-1]
    live, frames = model.frontend.live(crop_size=CROP_SIZE), streamed(row)
    rows = Features.join([*(live.feed(stream, time, image) for time, stream, image in frames), live.drain()])
    whole = model.frontend.read(row, {}, CROP_SIZE)
    assert np.allclose(rows.times, whole.times)
    # A pixel may round to the next log level. The coefficients spread over hundreds.
    assert np.allclose(rows.coefficients, whole.coefficients, atol=0.5)
    assert np.allclose(rows.crops["lips"].astype(int), whole.crops["lips"], atol=1)
    assert np.array_equal(rows.crops["lips"][0], model.frontend.crops(row, {}, CROP_SIZE)["lips"][1][0])

    recogniser = LiveRecogniser(model, lm="bigram", end_at_rest=False)
    partial = [one.words for time, stream, image in frames for one in recogniser.push(stream, time, image)]
    assert partial[-1][:2] == tuple(row.text.split()[:2])
    assert recogniser.end().text == row.text


def test_it_works_from_ready_made_features(tmp_path, done, ssi):
    table = synthetic.write_corpus(tmp_path)
    recipe = silentspeech.load_recipe("neural", {"lexicon": tmp_path / "lexicon.txt", **SMALL})
    result = silentspeech.run(table, tmp_path / "out", recipe, jobs=1).speakers["ann"]
    assert result.language_models["bigram"].scores["word"].accuracy >= 90

    switched = ssi("decode", tmp_path / "out", table, "--set", "network.enabled=false")
    assert (switched.status, "trained with a network" in switched.err) == (1, True)
    shutil.copy(done[1] / "default" / "model" / FILE, tmp_path / "out" / "ann" / "model")
    mixed = ssi("decode", tmp_path / "out", table)
    assert (mixed.status, "belongs to another model" in mixed.err) == (1, True)


def test_without_torch_the_install_command_comes_before_any_work(done, ssi, tmp_path, monkeypatch):
    table, out, *_ = done
    monkeypatch.setitem(sys.modules, "torch", None)
    neural = tmp_path / "out", "--recipe", "neural"
    for command in (("run", table, *neural), ("demo", *neural), ("decode", out, table)):
        outcome = ssi(*command)
        assert (outcome.status, 'pip install ".[neural]"' in outcome.err) == (1, True)
    assert not (tmp_path / "out").exists()


def test_the_other_recipes_import_neither_torch_nor_safetensors():
    modules = ", ".join(f"silentspeech.api.{name}" for name in ("run", "decode", "adapt", "listen"))
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"torch", "safetensors"}.isdisjoint(loaded.split())
