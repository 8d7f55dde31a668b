import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from silentspeech import InputError, load_recipe, read_corpus, study_words
from silentspeech.corpus.frames import Block
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import write_corpus
from silentspeech.features.settings import FeatureSettings
from silentspeech.formats.parameters import write_parameters
from silentspeech.words.jackknife import Fold, Sitting, run_fold
from silentspeech.words.lists import labelled
from silentspeech.words.settings import WordSettings
from silentspeech.words.takes import WordRecording


def decisions(out):
    with (out / "decisions.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def movement(word, random, frames=20):
    shape = np.random.default_rng(word).normal(size=(2, 3))
    return np.sin(np.outer(np.linspace(0, np.pi, frames), [1, 2])) @ shape + random.normal(
        0, 0.05, (frames, 3)
    )


def point_rows(folder, words=("a", "b", "c"), lists=3, frames=20, **columns):
    random, rows = np.random.default_rng(len(list(folder.iterdir()))), []
    for repetition in range(1, lists + 1):
        for number, word in enumerate(words):
            path = folder / f"{'_'.join(columns.values())}{repetition}{number}.csv"
            values = np.column_stack([np.arange(frames) / 60, movement(number, random, frames)])
            np.savetxt(path, values, delimiter=",", header="time,x,y,z", comments="")
            rows.append(Recording(path.stem, word, {"tongue": path}, repetition=str(repetition), **columns))
    return rows


def study(folder, rows):
    write_corpus(folder / "recordings.tsv", rows)
    return study_words(folder, folder / "out", jobs=1)


def test_the_command_fills_the_papers_tables(drawn, tmp_path, ssi):
    done = ssi("words", drawn, tmp_path, "--jobs", 2)
    assert done.status == 0
    assert all(part in done.out for part in ("Table 2", "Table 3", "Table 4", "adapted", "SIMULATED"))
    rows, found = {row.id: row for row in read_corpus(drawn)}, decisions(tmp_path)
    assert list(found[0]) == ["id", "reference", "streams", "recognised"]
    assert len({(d["id"], d["reference"], d["streams"]) for d in found}) == len(found) == 36 * 2 * 3

    results = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert results["simulated"] and len(results["cells"]) == 12
    for cell in results["cells"]:
        right = [
            d["recognised"] == rows[d["id"]].text
            for d in found
            if (rows[d["id"]].mode, d["reference"], d["streams"])
            == (cell["test"], cell["reference"], cell["streams"])
        ]
        assert cell["accuracy"]["mean"] == pytest.approx(100 * np.mean(right))
        assert cell["streams"] != "both" or np.mean(right) > 0.8
    (adaptation,) = results["adaptations"]
    assert (adaptation["words"], adaptation["before"]["takes"], adaptation["after"]["takes"]) == (3, 9, 9)
    assert next(r["ratio"] for r in results["ratios"] if r["measure"] == "duration") > 1.05
    assert all(
        50 < share <= 100 for fold in results["folds"] for share in fold["explained_variance"].values()
    )
    plots = {path.stem for path in (tmp_path / "plots").iterdir()}
    assert {"movement", "weight", "eigenimages", "confusions-silent-vocalized"} <= plots
    assert load_recipe(tmp_path / "recipe.yaml").tongue.basis == "eigen"


@pytest.mark.parametrize("method", ["nearest", "templates"])
@pytest.mark.parametrize("fold", [Fold("silent", "silent", "0"), Fold("silent", "vocalized")])
def test_the_list_under_test_informs_nothing(method, fold):
    def outcome(seed):
        random, other = np.random.default_rng(0), np.random.default_rng(seed)
        takes = []
        for mode, name, word in np.ndindex(2, 3, 12):
            changed = (mode, name) == (1, 0) and word > 5
            noise = random.normal(0, 40, (2, 12, 6, 6)) + other.normal(0, 60, (2, 12, 6, 6)) * changed
            images = (np.random.default_rng(word).normal(128, 12, noise.shape) + noise).clip(0, 255)
            streams = {
                s: Block(np.arange(12) / 60, images[n].astype(np.uint8))
                for n, s in enumerate(["tongue", "lips"])
            }
            label = f"w{other.integers(12) if changed else word}"
            takes.append(
                WordRecording(f"{mode}{name}{word}", label, ("vocalized", "silent")[mode], str(name), streams)
            )
        settings = WordSettings(method=method, adaptation_words=2)
        return run_fold(Sitting("s", "", takes, FeatureSettings(), settings, 0), fold)

    first, second = outcome(1), outcome(2)
    assert first.trials[6:12] != second.trials[6:12]
    assert first.trials[:6] == second.trials[:6]
    assert first.weight == second.weight
    np.testing.assert_array_equal(first.eigenimages["lips"].components, second.eigenimages["lips"].components)
    kept = {trial.id for trial in first.trials[:6]}
    assert [t for t in first.adapted if t.id in kept] == [t for t in second.adapted if t.id in kept]


def test_an_uneven_corpus_gets_the_cells_that_it_can_fill(tmp_path):
    rows = point_rows(tmp_path, speaker="x", system="fixed", mode="vocalized")[:-1]
    rows += point_rows(tmp_path, "abcd", lists=1, speaker="x", system="fixed", mode="silent")
    rows += point_rows(tmp_path, lists=1, speaker="x", system="portable", mode="silent")
    results = study(tmp_path, rows)
    assert {(c.streams, c.system, c.test, c.reference): c.accuracy.pooled for c in results.cells} == {
        ("tongue", "fixed", "vocalized", "vocalized"): 100,
        ("tongue", "fixed", "vocalized", "silent"): 100,
        ("tongue", "fixed", "silent", "vocalized"): 75,
    }
    assert "x_portable_silent10" in results.notes[0] and "x_fixed_silent13" in results.notes[1]
    assert not results.adaptations and not results.simulated


def test_ready_made_features_without_mode_or_repetition(tmp_path):
    random = np.random.default_rng(0)
    rows = [Recording(f"r{n}", "abc"[n % 3], features=tmp_path / f"{n}.htk") for n in range(9)]
    for number, row in enumerate(rows):
        write_parameters(row.features, movement(number % 3, random).astype(np.float32), 100)
    (cell,) = study(tmp_path, rows).cells
    assert (cell.streams, cell.accuracy.lists, cell.accuracy.mean) == ("features", 3, 100)


def test_words_and_speakers_stay_text(tmp_path):
    words = ["<script>alert(1)</script>", "=1+1", r"$\frac{$", "語\x01"]
    study(tmp_path, point_rows(tmp_path, words, speaker="<b>"))
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;b&gt;" in page
    assert "'=1+1" in {row["recognised"] for row in decisions(tmp_path / "out")}


def test_spellings_of_a_word_are_one_and_sessions_can_count_anew():
    said = [("Été", "mon"), ("à", "mon"), ("été.", "tue"), ("a", "tue"), ("Été", "wed")]
    rows = labelled(
        [Recording(str(n), text, session=day, repetition="1") for n, (text, day) in enumerate(said)]
    )
    assert [row.text for row in rows] == ["Été", "à", "Été", "a", "Été"]
    assert [row.repetition for row in rows] == ["mon/1", "mon/1", "tue/1", "tue/1", "wed/1"]
    halves = labelled([Recording(day, day, session=day, repetition="1") for day in ("mon", "tue")])
    assert {row.repetition for row in halves} == {"1"}


def test_texts_that_stand_side_by_side_in_the_lists_are_different_words(caplog):
    lists = [["asa", "aSa", "en", "en"], ["asa", "aSa", "en", "En"], ["asa", "aSa", "en", "en"]]
    rows = labelled(
        [
            Recording(f"{n}{at}", text, repetition=str(n))
            for n, own in enumerate(lists)
            for at, text in enumerate(own)
        ]
    )
    assert [row.text for row in rows] == lists[0] * 3
    assert "Read 'En' as 'en'." in caplog.text


def test_a_mistyped_repetition_does_not_silently_become_a_list(tmp_path):
    rows = point_rows(tmp_path)
    for index, typed in ((0, "01"), (1, "1.0"), (3, "\N{FULLWIDTH DIGIT TWO}"), (8, "n/a")):
        rows[index] = replace(rows[index], repetition=typed)
    results = study(tmp_path, rows)
    assert [fold.held_out_list for fold in results.folds] == ["1", "2", "3", "n/a"]
    (note,) = results.notes
    assert "default 'n/a'" in note


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[:3], "nothing to compare"),
        (lambda rows: [replace(rows[0], text=""), *rows[1:]], r"row 2 \(10\) has no text"),
        (lambda rows: [replace(rows[0], repetition=""), *rows[1:]], "has no repetition"),
        (lambda rows: [replace(rows[0], streams=rows[3].streams), *rows[1:]], "its own reference"),
        (
            lambda rows: [replace(rows[0], streams={"lips": rows[0].streams["tongue"]}), *rows[1:]],
            "share no stream",
        ),
        (lambda rows: rows[4].streams["tongue"].unlink() or rows, r"\(21\).*missing"),
    ],
)
def test_a_bad_corpus_is_refused_with_its_cause(tmp_path, spoil, message):
    with pytest.raises(InputError, match=message):
        study(tmp_path, spoil(point_rows(tmp_path)))


def test_a_recording_too_long_for_a_word_is_refused(tmp_path):
    with pytest.raises(InputError, match="2,001 frames"):
        study(tmp_path, point_rows(tmp_path, "a", lists=2, frames=2001))


def test_someone_elses_report_stays(tmp_path):
    rows = point_rows(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html"):
        study(tmp_path, rows)
    assert (tmp_path / "out" / "report.html").read_text() == "mine"
