"""Features from image streams: damage, reruns and Ctrl-C."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from faces import bitmaps, face, moved
from recorded import write_rows, write_video
from silentspeech.features.frontend import Frontend
from silentspeech.formats.parameters import read_parameters
from synthetic import edit, tree

BUSY = """
import sys, threading
from silentspeech.cli.main import main
from silentspeech.features.frontend import Frontend

def statics(*_):
    print("reading", file=sys.stderr, flush=True)
    threading.Event().wait()

Frontend.read = statics
main()
"""


@pytest.fixture
def table(tmp_path):
    for number in range(4):
        bitmaps(tmp_path / f"r{number}", face(20, phase=number))
    return write_rows(tmp_path / "recordings.tsv", "id|lips|session", *(f"r{n}|r{n}|1" for n in range(4)))


@pytest.fixture
def read(monkeypatch):
    """The ids of the recordings that are read in full."""
    ids, statics = [], Frontend.read

    def noted(self, recording, *rest):
        ids.append(recording.id)
        return statics(self, recording, *rest)

    monkeypatch.setattr(Frontend, "read", noted)
    return ids


@pytest.mark.parametrize("basis", ["dct", "eigen"])
def test_damaged_recordings_are_all_named_and_the_others_written(ssi, table, tmp_path, basis):
    shutil.rmtree(tmp_path / "r0")
    (tmp_path / "r2" / "9.bmp").write_bytes((tmp_path / "r2" / "9.bmp").read_bytes()[:2000])
    done = ssi("features", table, tmp_path / "out", "--set", f"lips.basis={basis}")
    assert done.status == 1
    assert all(part in done.err for part in ("2 problems", "r0 is missing", "9.bmp is truncated"))
    assert sorted(tree(tmp_path / "out")) == ["r1.htk", "r3.htk"]


def test_a_rerun_makes_only_what_is_missing_or_changed(ssi, table, tmp_path, read):
    def redone(*options, out="out"):
        read.clear()
        given = "--recipe", "paper", "--set", "lips.region=[32,24,64,48]"
        assert ssi("features", table, tmp_path / out, *given, *options).status == 0
        return sorted(read)

    assert len(redone()) == 4
    assert redone() == []
    (tmp_path / "out" / "r0.htk").unlink()
    (tmp_path / "out" / "r1.htk").write_bytes(b"cut")
    shutil.copy(tmp_path / "r2" / "1.bmp", tmp_path / "r2" / "5.bmp")
    assert redone() == ["r0", "r1", "r2"]
    shutil.copy(tmp_path / "r3" / "1.bmp", tmp_path / "r3" / "21.bmp")
    assert redone() == ["r3"]
    redone(out="afresh")
    assert tree(tmp_path / "out") == tree(tmp_path / "afresh")
    assert len(redone("--set", "normalise=true")) == 4


def test_a_run_reads_again_only_the_images_that_a_change_bears_on(ssi, tmp_path, read):
    splits, rows = ["train"] * 4 + ["dev", "test", "test"], []
    for number, split in enumerate(splits):
        bitmaps(tmp_path / f"r{number}", face(24, phase=number))
        rows.append(f"r{number}|r{number}|{split}|{'a b' if number % 2 else 'b a'}{' a' * (number > 4)}")
    table = write_rows(tmp_path / "recordings.tsv", "id|lips|split|text", *rows)
    (tmp_path / "lexicon.txt").write_text("a a\nb b\n")

    def redone(*options):
        read.clear()
        given = "--recipe", "paper", "--lexicon", tmp_path / "lexicon.txt", "--set", "correct_pose=true"
        done = ssi("run", table, tmp_path / "out", *given, *options)
        assert done.status == 0, done.err
        return sorted(read), "Training on 4 sentences\n" in done.err

    assert redone() == ([f"r{number}" for number in range(7)], True)
    shutil.copy(tmp_path / "r6" / "1.bmp", tmp_path / "r6" / "5.bmp")
    assert redone() == (["r6"], False)
    (tmp_path / "r1" / "1.bmp").touch()
    assert redone() == (["r1"], False)
    edit(table, "train\ta b", "train\tb b")
    assert redone("--set", "normalise=true") == ([], True)


def test_bitmaps_are_located_as_a_video_of_them_is(ssi, tmp_path):
    frames = face(24, zoom=3)
    shifted = np.array([moved(frame, 11, -7, 3) for frame in frames])
    bitmaps(tmp_path / "first", frames)
    bitmaps(tmp_path / "images", shifted)
    write_video(tmp_path / "video.avi", shifted, rate=60)
    rows = "first|first|train", "images|images|test", "video|video.avi|test"
    table = write_rows(tmp_path / "recordings.tsv", "id|lips|split", *rows)
    assert ssi("features", table, tmp_path / "out", "--set", "lips.region=[97,71,192,144]").status == 0
    first, images, video = (
        read_parameters(tmp_path / "out" / f"{name}.htk").values for name in ("first", "images", "video")
    )
    assert np.linalg.norm(images - video) < 0.002 * np.linalg.norm(video)
    assert np.linalg.norm(images - first) < 0.1 * np.linalg.norm(first)


def test_a_lack_of_memory_is_a_message(ssi, table, tmp_path, monkeypatch):
    monkeypatch.setattr(Frontend, "read", lambda *_: np.empty(1 << 60, np.uint8))
    done = ssi("features", table, tmp_path / "out")
    assert done.status == 1
    assert "Memory ran out" in done.err


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C is sent as a signal")
def test_ctrl_c_does_not_wait_for_busy_threads(ssi, table, tmp_path):
    arguments = ["features", table, tmp_path / "out", "--jobs", "2"]
    with subprocess.Popen(
        [sys.executable, "-c", BUSY, *arguments], stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            next(line for line in child.stderr if line.startswith("reading"))
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 130
        finally:
            child.kill()
        assert "Traceback" not in child.stderr.read()
    assert ssi(*arguments).status == 0
    assert sorted(tree(tmp_path / "out")) == ["features.tsv", *(f"r{number}.htk" for number in range(4))]


def test_edits_to_the_table_of_features_are_not_lost(ssi, table, tmp_path):
    assert ssi("features", table, tmp_path / "out").status == 0
    edit(tmp_path / "out" / "features.tsv", "r1\t", "mine\t")
    assert "your edits to features.tsv" in ssi("features", table, tmp_path / "out").err
    assert "mine" in (tmp_path / "out" / "features.tsv").read_text()
