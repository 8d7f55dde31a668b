import csv
import json

import numpy as np
import pytest

import recorded
import silentspeech
import synthetic
from silentspeech.evaluation.statistics import holm
from silentspeech.formats.parameters import read_parameters
from silentspeech.report.tables import ReportTable, p_value


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The tongue holds the speech, and the lips little but noise. Two speakers, with two sessions each."""
    folder, lines = tmp_path_factory.mktemp("sweep"), ["id|speaker|session|split|text|tongue|lips"]
    for number, row in enumerate(
        silentspeech.read_corpus(synthetic.write_corpus(folder, ("ann", "bob"), (18, 3, 3)))
    ):
        values = read_parameters(row.features).values
        for name, part in (("t", values), ("l", np.random.default_rng(number).normal(size=values.shape))):
            table = np.column_stack([np.arange(len(part)) / 60, part])
            np.savetxt(
                folder / f"{name}{number}.csv", table, "%.4f", ",", header="time,a,b,c,d,e,f", comments=""
            )
        lines.append(
            f"{row.id}|{row.speaker}|{number % 2}|{row.split}|{row.text}|t{number}.csv|l{number}.csv"
        )
    return (
        recorded.write_rows(folder / "two.tsv", *lines),
        "--lexicon",
        folder / "lexicon.txt",
        "--recipe",
        "paper",
    )


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_folds_test_every_row_once_and_a_rerun_trains_nothing(corpus, ssi, tmp_path):
    arguments = "sweep", corpus[0], tmp_path, *corpus[1:], "--vary", "streams=tongue,lips", "--folds", 2
    assert ssi(*arguments).status == 0
    tongue, lips = read(tmp_path / "sweep.csv")
    assert (tongue["streams"], tongue["p_value"], lips["streams"]) == ("tongue", "", "lips")
    assert (
        float(tongue["accuracy_low"]) > 60 > float(lips["accuracy_high"])
        and 0 < float(lips["p_value"]) < 0.001
    )
    rows = silentspeech.read_corpus(corpus[0])
    score = silentspeech.score(tmp_path / "rows/1/test.reference.tsv", tmp_path / "rows/1/test.tsv")
    assert (score.sentences, score.n) == (len(rows), sum(len(row.text.split()) for row in rows))
    assert score.accuracy == pytest.approx(float(tongue["accuracy"]), abs=0.01)
    compared = json.loads(
        ssi("compare", tmp_path / "rows/1/test.tsv", tmp_path / "rows/2/test.tsv", "--json").out
    )
    assert compared["all"]["gain"] == pytest.approx(float(lips["gain"]), abs=0.01)
    steps = [
        line for line in ssi(*arguments).err.splitlines() if line.startswith(("Training on", "Decoding"))
    ]
    assert len(steps) >= 16 and all(line.endswith("reused") for line in steps)


def test_a_learning_curve_and_settings_of_the_search_share_their_stages(corpus, tmp_path, caplog):
    vary = {"split.train_sentences": [6, 18], "search.beam": [1, 2], "derivatives": [1]}
    recipe = silentspeech.load_recipe("paper", {"lexicon": corpus[2], "streams": "tongue"})
    with caplog.at_level("INFO", "silentspeech"):
        results = silentspeech.sweep(corpus[0], tmp_path, vary, recipe, jobs=1)
    trained = [message for message in caplog.messages if message.startswith("Training on")]
    assert [one for one in trained if "reused" not in one] == [
        f"Training on {n} sentences" for n in (6, 6, 18, 18)
    ]
    assert [list(row.speakers) for row in results.rows] == [["ann", "bob"]] * 4
    assert (tmp_path / "plots/curve-1.svg").exists()


@pytest.mark.parametrize("column", ["speaker", "session"])
def test_each_value_of_a_column_is_left_out_in_turn(corpus, ssi, tmp_path, column):
    done = ssi("sweep", corpus[0], tmp_path, *corpus[1:], "--fold-by", column, "--set", "streams=tongue")
    assert "Run 2 of 2" in done.err and ("Speaker ann" in done.err) == (column == "session")
    assert len((tmp_path / "rows/1/test.tsv").read_text().splitlines()) == 48


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--vary", "stream=tongue,lips"], 2, "Did you mean 'streams'"),
        (["--vary", "streams=tongue,teeth"], 2, "teeth"),
        (["--vary", "seed"], 2, "with its values"),
        (["--vary", f"seed={','.join(map(str, range(201)))}", "--folds", 5], 2, "1,005 runs"),
        (["--vary", "split.train_sentences=5,500"], 1, "ann has 18"),
        (["--fold-by", "day"], 1, "column 'day'"),
        (["--fold-by", "session", "--folds", 3], 1, "too few for 3 folds"),
    ],
)
def test_a_mistake_is_named_before_any_work(corpus, ssi, tmp_path, options, status, cause):
    done = ssi("sweep", corpus[0], tmp_path / "out", *corpus[1:], *options)
    assert done.status == status and cause in done.err
    assert not (tmp_path / "out").exists()


def test_holms_correction_is_that_worked_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_table_gives_spreadsheets_numbers_and_latex_a_label():
    rows = [["50%", "85.5 (-3.1 to 87.6)", "2.0%", p_value(5e-5)], ["=1", "–", "3%", p_value(0.5)]]
    table = ReportTable("scores", "Table II. Scores", ["Text", "Words", "Share", "p"], rows)
    assert list(csv.reader(table.csv()[1:].splitlines())) == [
        ["Text", "Words", "Words, low", "Words, high", "Share (%)", "p"],
        ["50%", "85.5", "-3.1", "87.6", "2.0", "5e-05"],
        ["'=1", "", "", "", "3", "0.5000"],
    ]
    assert r"\caption{Scores.}" + "\n" + r"\label{tab:scores}" in table.latex()


def test_a_session_without_texts_is_no_fold(ssi, tmp_path):
    lines = synthetic.write_corpus(tmp_path, splits=(18, 3, 3)).read_text().splitlines()
    rows = [f"{line}\t{number % 2}" for number, line in enumerate(lines[1:])]
    lines = [f"{lines[0]}\tsession", *rows, "swallow\tann\t\t\tswallow.htk\t9"]
    (tmp_path / "recordings.tsv").write_text("\n".join(lines))
    options = "--lexicon", tmp_path / "lexicon.txt", "--recipe", "paper", "--fold-by", "session"
    assert "Run 2 of 2" in ssi("sweep", tmp_path, tmp_path / "out", *options).err


def test_the_language_no_is_norwegian(tmp_path):
    (tmp_path / "recipe.yaml").write_text("language: no\n")
    assert silentspeech.load_recipe(str(tmp_path / "recipe.yaml")).language == "no"
