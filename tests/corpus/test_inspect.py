import json

import numpy as np
import pytest
from PIL import Image

from recorded import moving, write_ark, write_images, write_rows, write_ult, write_video
from silentspeech import inspect
from silentspeech.formats.parameters import write_parameters
from silentspeech.report.contact_sheet import REGION_COLOUR


def test_frames_shape_and_rate_of_every_kind(tmp_path, ssi):
    write_parameters(tmp_path / "a.htk", np.ones((7, 5)), 60)
    expected = {
        write_video(tmp_path / "a.mkv", moving(7)): (7, [24, 32], 25),
        write_images(tmp_path / "series", moving(7)): (7, [24, 32], 60),
        write_ult(tmp_path / "a.ult", moving(7), "81.5"): (7, [24, 32], 81.5),
        write_rows(tmp_path / "a.csv", "time,x,y", "0,1,2", "0.02,3,4"): (2, [2], 50),
        tmp_path / "a.htk": (7, [5], 60),
    }
    for path, facts in expected.items():
        found = json.loads(ssi("inspect", path, "--json").out)
        assert (found["frames"], found["shape"], found["rate"]) == facts
    assert "frames: 7\nshape: 24, 32\n" in ssi("inspect", tmp_path / "a.ult").out


def test_tables_archives_and_other_text(tmp_path, ssi):
    write_rows(tmp_path / "recordings.tsv", "id|lips|split", "a|a.mkv|test", "b|b.mkv|train", "c|c.mkv|train")
    assert inspect(tmp_path)["split"] == {"test": 1, "train": 2}
    write_ark(tmp_path / "f.ark", {"a": np.ones((3, 2)), "b": np.eye(2)})
    assert inspect(tmp_path / "f.ark") == {"type": "Kaldi features", "entries": 2, "frames": 5, "shape": [2]}
    assert inspect(write_rows(tmp_path / "lexicon.txt", "time t ay m", "to t uw"))["words"] == 2
    (tmp_path / "junk.bin").write_bytes(bytes(range(256)))
    for name in ("junk.bin", "absent.mp4"):
        done = ssi("inspect", tmp_path / name)
        assert done.status == 1 and name in done.err


def test_a_file_of_htks_has_a_type_like_any_other(tmp_path):
    write_parameters(tmp_path / "a.htk", np.ones((3, 2)), 60)
    assert inspect(tmp_path / "a.htk")["type"] == "HTK parameter file"


def test_enrolled_words(tmp_path, ssi):
    for seed, word in enumerate(("oui", "non")):
        write_video(tmp_path / f"{word}.mkv", moving(30, seed=seed))
    table = write_rows(tmp_path / "t.tsv", "id|text|lips", "a|oui|oui.mkv", "b|non|non.mkv")
    assert ssi("enrol", table, tmp_path / "model", "--jobs", 1).status == 0
    found = inspect(tmp_path / "model")
    assert (found["type"], found["inputs"], found["words"]) == ("enrolled words", "lips", 2)


def test_real_samples(shared):
    assert inspect(shared / "data/lia-phon/test.pho")["type"] == "LIA_PHON output"
    ultrasound, video = inspect(shared / "data/aaa/File156.ult"), inspect(shared / "data/tal/088_aud.mp4")
    assert [ultrasound[key] for key in ("frames", "shape", "rate", "start")] == [
        229,
        [63, 256],
        122.586,
        0.59569,
    ]
    assert video["shape"] == [240, 320] and video["rate"] == pytest.approx(60, abs=0.2)
    assert inspect(shared / "data/aaa/File156US.txt")["scan_lines"] == 63
    assert inspect(shared / "data/aaa/File156.wav")["seconds"] == 2.09


def test_a_contact_sheet_shows_the_region(tmp_path, ssi):
    write_video(tmp_path / "a.mkv", moving(30, (48, 60)))
    table, sheet = write_rows(tmp_path / "t.tsv", "id|lips", "a|a.mkv"), tmp_path / "sheet.png"
    assert ssi("inspect", tmp_path / "a.mkv", "--sheet", sheet).status == 0
    assert (
        ssi("inspect", table, "--id", "a", "--sheet", sheet, "--set", "lips.region=[10,5,30,20]").status == 0
    )
    pixels = np.array(Image.open(sheet))
    y, x = np.nonzero((pixels[:218, :244] == REGION_COLOUR).all(axis=2))
    # The first frame is drawn four times its size, from (4, 26).
    assert [x.min(), y.min(), x.max(), y.max()] == pytest.approx([44, 46, 164, 126], abs=2)


def test_a_sheet_replaces_no_other_picture(tmp_path, ssi):
    frame = write_images(tmp_path, moving(3), name="{}.png") / "1.png"
    before = frame.read_bytes()
    assert ssi("inspect", tmp_path, "--sheet", frame).status == 1 and frame.read_bytes() == before
