import shutil

import numpy as np
import pytest

from recorded import moving, write_ark, write_images, write_rows, write_ult, write_video
from silentspeech import check, load_recipe, read_corpus
from silentspeech.api.check import SAMPLE
from silentspeech.checks.quick import quick_problems
from silentspeech.checks.recording import examine
from silentspeech.corpus.recording import Recording
from silentspeech.formats.parameters import write_parameters


def test_every_problem_is_listed_at_once_with_its_row(tmp_path, ssi):
    def video(name, frames=None, **how):
        return write_video(
            tmp_path / f"{name}.mkv", moving(25, seed=sum(name.encode())) if frames is None else frames, **how
        )

    for name in ("good", "word", "short", "split", "fine"):
        video(name)
    shutil.copy(tmp_path / "good.mkv", tmp_path / "copy.mkv")
    cut = video("cut")
    cut.write_bytes(cut.read_bytes()[:5000])
    (tmp_path / "zero.mkv").touch()
    (tmp_path / "hollow").mkdir()
    (tmp_path / "bare.ult").write_bytes(bytes(768))
    write_ult(tmp_path / "torn.ult", moving(50)).write_bytes(bytes(1000))
    video("big", moving(25, (64, 64)))
    video("dark", np.zeros((25, 24, 32), np.uint8))
    video("stuck", moving(25)[[0] * 25])
    video("gap", times=[n / 25 + 0.4 * (n > 9) for n in range(25)])
    expected = {
        "split|oui|split.mkv|tset": "the split is 'tset'",
        "gone|oui|gone.mkv": "gone.mkv is missing",
        "zero|oui|zero.mkv": "zero.mkv is empty",
        "hollow|oui|hollow": "no numbered images",
        "cut|oui|cut.mkv": "cut.mkv is truncated",
        "bare|oui|bare.ult": "no parameter file",
        "torn|oui|torn.ult": "torn.ult is truncated",
        "copy|non|copy.mkv|test": "the same as t.tsv, row 2 (good)",
        "word|ouii|word.mkv": "'ouii' is not in lexicon.txt. Did you mean \"oui\"?",
        f"short|{'oui ' * 10}|short.mkv": "58 frames, and its sentence needs 66",
        "big|oui|big.mkv": "are 64×64, but those of t.tsv, row 2 (good) are 32×24",
        "dark|oui|dark.mkv": "blank in 25 of 25",
        "stuck|oui|stuck.mkv": "frozen in 25 of 25",
        "gap|oui|gap.mkv": "dropped 10 of 35 frames; the longest gap is 0.44 s, from 0.36 s on",
    }
    table = write_rows(
        tmp_path / "t.tsv",
        "id|text|lips|split",
        "good|oui|good.mkv|train",
        *expected,
        "fine|non|fine.mkv|test",
    )
    done = ssi(
        "check", table, "--lexicon", write_rows(tmp_path / "lexicon.txt", "oui w i", "non n o"), "--jobs", 2
    )
    *lines, verdict = done.out.splitlines()
    assert (done.status, verdict) == (1, "Checked 15 recordings: 13 errors, 1 warning.")
    for row, cause in enumerate(expected.values(), 3):
        [line] = [line for line in lines if line.partition(": ")[2].startswith(f"t.tsv, row {row} ")]
        assert cause in line


def faults(frames, tmp_path):
    found = examine(Recording("a", streams={"lips": write_images(tmp_path, frames)})).problems
    return [(problem.severity, problem.message) for problem in found]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda frames: 128, "blank in 20 of 300 frames, from 4.17 to 4.48 s"),
        (lambda frames: frames[250], "frozen in 20 of 300 frames, from 4.17 to 4.48 s"),
        (lambda frames: frames[250:270, ::-1], "changes abruptly at 4.17 s"),
    ],
)
def test_a_passing_fault_is_a_warning_with_its_time(tmp_path, damage, cause):
    frames = moving(300)
    frames[250:270] = damage(frames)
    [(severity, message)] = faults(frames, tmp_path)
    assert severity == "warning" and cause in message


def test_a_scanner_slower_than_its_recorder_and_pure_speckle_are_no_fault(tmp_path):
    assert faults(moving(30).repeat(2, axis=0), tmp_path / "doubled") == []
    assert (
        faults(np.random.default_rng(0).integers(0, 256, (30, 24, 32), np.uint8), tmp_path / "speckle") == []
    )


@pytest.mark.parametrize(
    ("count", "cells", "severity"),
    [
        (60, {}, None),
        (30, {"lips_rate": "30"}, None),
        (45, {}, "warning"),
        (20, {}, "error"),
        (60, {"lips_offset": "5"}, "error"),
    ],
)
def test_streams_are_compared_by_time(tmp_path, count, cells, severity):
    streams = {
        "tongue": write_images(tmp_path / "t", moving(60)),
        "lips": write_images(tmp_path / "l", moving(count)),
    }
    found = examine(Recording("a", streams=streams, extra=cells)).problems
    assert [p.severity for p in found if "out of step" in p.message] == [severity] * bool(severity)
    assert len(found) == bool(severity)


def test_a_scanner_that_starts_late_by_design_is_in_step(tmp_path):
    streams = {
        "tongue": write_ult(tmp_path / "a.ult", moving(200), start="0.97"),
        "lips": write_video(tmp_path / "a.mkv", moving(75)),
    }
    found = examine(Recording("a", streams=streams))
    assert found.problems == [] and found.seconds == pytest.approx(2.96 - 0.97)


def test_a_region_outside_the_frame_gives_both_sizes(tmp_path):
    write_video(tmp_path / "a.mkv", moving(9))
    recipe = load_recipe(changes={"lips.region": [16, 8, 64, 48]})
    [problem] = check(write_rows(tmp_path / "t.tsv", "id|lips", "a|a.mkv"), recipe, jobs=1).problems
    assert "64×48" in problem.message and "32×24" in problem.message


def test_ready_features_are_checked_too(tmp_path):
    for name, values in {
        "a": np.ones((9, 4)),
        "b": np.zeros((9, 4)),
        "c": np.ones((9, 5)),
        "d": [[np.nan]],
    }.items():
        write_parameters(tmp_path / name, values, 60)
    found = check(write_rows(tmp_path / "t.tsv", "id|features", "a|a", "b|b", "c|c", "d|d"), jobs=1).problems
    assert len(found) == 2 and "(d)" in found[0].message and "frame 0" in found[0].message
    assert "(c)" in found[1].message and "5 USER values" in found[1].message


def test_a_quick_check_reads_every_header_and_says_what_it_left(tmp_path, ssi):
    count = 2 * SAMPLE
    for number in range(count):
        write_ult(tmp_path / f"{number}.ult", moving(3, seed=number) * (number != 1))
    (tmp_path / "3.ult").write_bytes(b"cut")
    table = write_rows(tmp_path / "t.tsv", "id|tongue", *(f"r{n}|{n}.ult" for n in range(count)))
    quick, whole = ssi("check", table, "--quick").out, ssi("check", table).out
    assert "(r3)" in quick and "(r1)" not in quick and f"only {SAMPLE} of them" in quick
    assert whole.count("(r3)") == whole.count("(r1)") == 1 and "only" not in whole


def test_only_a_whole_copy_counts_as_the_same_recording(tmp_path):
    frames = moving(5)
    for name in ("train", "copy"):
        write_images(tmp_path / name, frames)
    write_images(tmp_path / "near", np.concatenate([frames[:4], frames[:1]]))
    rows = [
        "id|lips|split",
        "a|train|train",
        "b|train|dev",
        "copy|copy|test",
        "near|near|test",
        "path|train|test",
    ]
    found = quick_problems(read_corpus(write_rows(tmp_path / "t.tsv", *rows)))
    assert len(found) == 2 and "(copy)" in found[0] and "(path)" in found[1]


def test_entries_of_one_kaldi_archive_are_different_recordings(tmp_path):
    write_ark(tmp_path / "f.ark", {"a": np.ones((3, 2)), "b": np.eye(2), "c": np.ones((3, 2))})
    rows = ["id|features|split", "a|f.ark|train", "b|f.ark|test", "c|f.ark|test"]
    [found] = quick_problems(read_corpus(write_rows(tmp_path / "t.tsv", *rows)))
    assert "(c)" in found


def test_grid_clips_that_begin_grey_and_no_others(shared):
    grey = {
        "bbizzn",
        "brwa4p",
        "brwg8p",
        "bwwuzn",
        "lgbf8n",
        "lrarzn",
        "pbio7a",
        "pbwx1s",
        "prii9a",
        "sbbh4p",
        "sran9s",
    }
    rows = [
        row for n, row in enumerate(read_corpus(shared / "data/grid-s1")) if row.id in grey or n % 20 == 0
    ]
    assert {row.id for row in rows if examine(row).problems} == grey
