"""No recording spoils a model in silence. Real lip video, where it is at hand."""

import json
from dataclasses import replace

import numpy as np
import pytest

import recorded
import silentspeech
import synthetic
from silentspeech.corpus.table import write_corpus
from silentspeech.formats.parameters import read_parameters, write_parameters


@pytest.fixture(scope="module")
def grid(shared, tmp_path_factory):
    """110 training, 10 development and 30 test clips, a way to run changed rows, and the clean run."""
    folder, source = tmp_path_factory.mktemp("screening"), shared / "data/grid-s1"
    rows = silentspeech.read_corpus(source / "recordings.tsv")
    counts = {"train": 110, "dev": 10, "test": 30}
    rows = [row for split, n in counts.items() for row in [r for r in rows if r.split == split][::5][:n]]
    settings = {"lexicon": source / "lexicon.txt", "cache": folder / "cache", "lm.order": 2}

    def run(name, changed):
        write_corpus(folder / f"{name}.tsv", changed)
        recipe = silentspeech.load_recipe("standard", settings)
        return silentspeech.run(folder / f"{name}.tsv", folder / name, recipe, jobs=1).speakers["s1"]

    return rows, run, folder, run("clean", rows)


def accuracy(result):
    return result.language_models["bigram"].scores["word"].accuracy


def refilmed(row, folder, change=lambda frames: frames, **fields):
    frames = change(recorded.read_all(row.streams["lips"])[1])
    path = recorded.write_video(folder / f"again-{row.id}.mp4", frames, codec="libx264", pixels="yuv420p")
    return replace(row, streams={"lips": path}, **fields)


def rotated(rows):
    return [replace(row, text=rows[place - 1].text) for place, row in enumerate(rows)]


def test_clean_data_loses_at_most_two_in_a_hundred(grid):
    assert len(grid[3].training.skipped) <= 2


def test_frozen_and_black_clips_and_copies_of_test_clips_are_named_and_do_no_harm(grid, caplog):
    rows, run, folder, _ = grid
    spoilers = (
        lambda frames: frames[30:31].repeat(75, axis=0),
        np.zeros_like,
        lambda frames: np.random.default_rng(frames.sum()).poisson(8, frames.shape).astype(np.uint8),
    )
    bad = [refilmed(row, folder, spoilers[place % 3]) for place, row in enumerate(rows[:110:3])]
    bad += [refilmed(row, folder, id=f"copy-{row.id}", split="train") for row in rows[-5:]]
    good = [row for row in rows if row.id not in {one.id for one in bad}]
    spoilt, without = run("spoilt", bad + good), run("without", good)
    assert spoilt.training.skipped.keys() - without.training.skipped.keys() == {row.id for row in bad}
    assert accuracy(spoilt) >= accuracy(without) - 3
    stored = json.loads((folder / "spoilt/results.json").read_bytes())["speakers"]["s1"]["training"][
        "skipped"
    ]
    assert "frozen or blank" in stored[bad[0].id] and "copy of a test" in stored[bad[-1].id]
    report = (folder / "spoilt/report.html").read_text("utf-8")
    assert all(row.id in caplog.text and row.id in report for row in bad)


def test_texts_on_the_wrong_rows_are_named_and_most_of_them_wrong_is_an_error(grid):
    rows, run, _, _ = grid
    wrong = rotated(rows[:110:10])
    skipped = run(
        "tenth", wrong + [row for row in rows if row.id not in {one.id for one in wrong}]
    ).training.skipped
    assert len(skipped.keys() & {row.id for row in wrong}) >= 9 and len(skipped) <= 12
    order = np.random.default_rng(0).permutation(90)
    with pytest.raises(silentspeech.InputError, match="Most texts of s1"):
        run("most", rotated([rows[place] for place in order]) + rows[90:])


@pytest.mark.parametrize("spoil", ["texts", "frames"])
def test_adaptation_from_wrong_texts_or_junk_keeps_the_old_model(grid, ssi, tmp_path, spoil):
    rows, _, folder, _ = grid
    noise = np.random.default_rng(0).integers(0, 256, (75, 64, 96), np.uint8)
    few = rows[:110:40]
    bad = rotated(few) if spoil == "texts" else [refilmed(row, tmp_path, lambda _: noise) for row in few]
    write_corpus(tmp_path / "bad.tsv", bad)
    done = ssi("adapt", folder / "clean", tmp_path / "bad.tsv", tmp_path / "new", "--jobs", 1)
    assert "the old model is kept" in done.out and "% before, " in done.out
    for name in ("hmmdefs.mmf", "frontend.json"):
        assert (tmp_path / "new" / name).read_bytes() == (folder / "clean/s1/model" / name).read_bytes()


def test_adaptation_never_learns_from_the_models_test_recordings(grid, ssi, tmp_path):
    rows, _, folder, _ = grid
    disguised = [replace(row, id=f"other-{row.id}", split="train") for row in rows[-6:]]
    arguments = "adapt", folder / "clean", tmp_path / "rows.tsv", tmp_path / "new", "--jobs", 1
    write_corpus(tmp_path / "rows.tsv", disguised)
    done = ssi(*arguments)
    assert done.status == 1 and "No recording is left" in done.err
    write_corpus(tmp_path / "rows.tsv", disguised + rows[1:110:12])
    assert "; 6 left out" in ssi(*arguments).out


def test_the_rest_of_a_long_recording_is_silence_and_a_wrong_text_fits_worse(grid, tmp_path):
    rows, _, folder, _ = grid
    row, other = rows[-1], rows[-20]
    long = refilmed(row, tmp_path, lambda x: np.concatenate([x[:1].repeat(300, 0), x, x[-1:].repeat(300, 0)]))
    write_corpus(
        tmp_path / "rows.tsv", [row, replace(long, id="long"), replace(row, id="wrong", text=other.text)]
    )
    tiers = silentspeech.align(folder / "clean", tmp_path / "rows.tsv", tmp_path / "out", jobs=1)
    own, shifted = (np.array([word[:2] for word in tiers[key]["words"]]) for key in (row.id, "long"))
    assert np.abs(shifted - 12 - own).mean() < 0.15
    assert (tiers["long"]["phones"][0][0], round(tiers["long"]["phones"][-1][1])) == (0, 27)
    fits = dict(line.split() for line in (tmp_path / "out/fit.tsv").read_text().splitlines()[1:])
    assert float(fits["wrong"]) + 0.15 < float(fits[row.id])


def test_streams_that_are_out_of_step_are_left_out(tmp_path):
    lines = ["id|split|text|tongue|lips|lips_offset"]
    for number, row in enumerate(
        silentspeech.read_corpus(synthetic.write_corpus(tmp_path, splits=(18, 3, 0)))
    ):
        values = read_parameters(row.features).values.repeat(4, axis=0)
        for name, part in (("tongue", values[:, :3]), ("lips", values[:, 3:])):
            table = np.column_stack([np.arange(len(part)) / 60, part])
            np.savetxt(tmp_path / f"{name}{number}.csv", table, "%.4f", ",", header="time,a,b,c", comments="")
        lines.append(
            f"r{number}|{row.split}|{row.text}|tongue{number}.csv|lips{number}.csv|{1.6 * (number < 6)}"
        )
    recipe = silentspeech.load_recipe("paper", {"lexicon": tmp_path / "lexicon.txt"})
    table = recorded.write_rows(tmp_path / "two.tsv", *lines)
    skipped = silentspeech.train(table, tmp_path / "model", recipe, jobs=1)["default"].skipped
    assert sorted(skipped) == [f"r{number}" for number in range(6)] and "out of step" in skipped["r0"]


def test_a_recording_many_times_longer_than_its_text_is_left_out(tmp_path):
    table, path = synthetic.write_corpus(tmp_path), tmp_path / "features/s0_003.htk"
    write_parameters(path, np.tile(read_parameters(path).values, (15, 1)), 60)
    recipe = silentspeech.load_recipe("paper", {"lexicon": tmp_path / "lexicon.txt"})
    assert "times longer" in silentspeech.train(table, tmp_path / "model", recipe)["ann"].skipped["s0_003"]
