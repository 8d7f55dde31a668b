import json
import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from faces import REGION, bitmaps, face, mismatch, settings, take
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.dct import zigzag
from silentspeech.features.deltas import add_derivatives
from silentspeech.features.frontend import Frontend, Pose
from silentspeech.features.projection import Projection
from silentspeech.formats.parameters import write_parameters

VALUES = np.random.default_rng(0).normal(5, 1, (20, 6)).astype(np.float32)


def plain(frames, region):
    x, y, width, height = region
    method = cv2.INTER_AREA if height > 64 else cv2.INTER_LINEAR
    crops = frames[:, y : y + height, x : x + width].astype(np.float32)
    return np.array([cv2.dct(cv2.resize(crop, (64, 64), interpolation=method))[zigzag(30)] for crop in crops])


def ready(folder, name="a", values=VALUES, rate=100, kind="USER"):
    write_parameters(folder / f"{name}.htk", values, rate, kind)
    return Recording(name, features=folder / f"{name}.htk")


def points(folder, name, header="x,y", swap=1):
    rows = "".join(f"{i / 50},{','.join(map(str, (i, -2 * i)[::swap]))}\n" for i in range(26))
    (folder / f"{name}.csv").write_text(f"time,{header}\n{rows}")
    return Recording(name, streams={"tongue": folder / f"{name}.csv"})


@pytest.fixture(scope="module")
def lips(tmp_path_factory):
    return take(tmp_path_factory.mktemp("lips"), "a", face())


@pytest.mark.parametrize(("zoom", "region", "error"), [(1, REGION, 1e-4), (5, (161, 119, 320, 240), 0.04)])
def test_statics_equal_the_plain_loop(tmp_path, zoom, region, error):
    frames = face(20, zoom)
    recording = take(tmp_path, "a", frames)
    statics = Frontend.fit([recording], settings(region, False)).statics(recording, {}).values
    assert mismatch(statics, plain(frames, region)) < error


def test_a_real_video_gives_the_plain_scripts_features(shared):
    video = shared / "data/grid-s1/mouth/bbaf2n.mp4"
    capture = cv2.VideoCapture(str(video))
    rows = plain(np.array([capture.read()[1][..., 1] for _ in range(75)]), (16, 8, 64, 48))
    expected = CubicSpline(np.arange(75) / 25, rows)(np.arange(178) / 60)
    recording = Recording("a", streams={"lips": video})
    frontend = Frontend.fit([recording], settings((16, 8, 64, 48), False))
    frames = frontend.frames(frontend.statics(recording, {}).values)
    assert (frames.shape, frontend.kind) == ((178, 90), "USER_D_A")
    assert mismatch(frames[:, :30], expected - expected.mean(axis=0)) < 0.05


def test_two_streams_meet_by_time(tmp_path, lips):
    tongue = bitmaps(tmp_path / "tongue", face(40)[::2])
    extra = {"tongue_rate": "30", "tongue_offset": "0.1"}
    both = Recording("b", streams={"tongue": tongue, **lips.streams}, extra=extra)
    frontend = Frontend.fit([both], settings(correct_pose=False))
    start, values = frontend.statics(both, {})
    assert (start, frontend.frames(values).shape) == (0.1, (34, 180))
    assert mismatch(values[:, frontend.columns["lips"]], plain(face(), REGION)[6:]) < 1e-4
    whole = plain(face(), frontend.views["tongue"].region)
    assert mismatch(values[:, frontend.columns["tongue"]], whole[:34]) < 0.05


def test_points_serve_as_they_are_and_go_by_name(tmp_path):
    frontend = Frontend.fit([points(tmp_path, "a")], settings())
    values = frontend.statics(points(tmp_path, "b", "y,x", -1), {}).values
    np.testing.assert_allclose(values, np.outer(np.arange(31) * 50 / 60, [1, -2]), atol=1e-4)
    with pytest.raises(InputError, match="columns x, z, but the training recordings have x, y"):
        frontend.statics(points(tmp_path, "c", "x,z"), {})


def test_ready_statics_lose_their_mean_and_gain_derivatives(tmp_path):
    frontend = Frontend.fit([ready(tmp_path, kind="MFCC_E")], settings())
    assert (frontend.rate, frontend.kind, frontend.dimensions) == (100, "MFCC_E_D_A", 18)
    np.testing.assert_allclose(
        frontend.frames(VALUES), add_derivatives(VALUES - VALUES.mean(axis=0)), atol=1e-5
    )
    np.testing.assert_allclose(frontend.frames(VALUES, np.ones(6))[:, :6], VALUES - 1)


@pytest.mark.parametrize(
    ("kind", "width", "statics"), [("USER_D_A", 6, 2), ("USER_D", 6, 3), ("MFCC_E_D_N", 5, 2)]
)
def test_a_files_own_derivatives_stay_as_they_are(tmp_path, kind, width, statics):
    values = VALUES[:, :width]
    recording = ready(tmp_path, values=values, kind=kind)
    frontend = Frontend.fit([recording], settings())
    frames = frontend.frames(frontend.statics(recording, {}).values)
    np.testing.assert_array_equal(frames[:, statics:], values[:, statics:])
    np.testing.assert_allclose(frames[:, :statics], (values - values.mean(axis=0))[:, :statics], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "told"),
    [({"rate": 60}, "at 60 frames"), ({"kind": "USER_D"}, "6 USER_D"), ({"values": VALUES[:, :4]}, "4 USER")],
)
def test_other_ready_features_are_refused(tmp_path, change, told):
    frontend = Frontend.fit([ready(tmp_path)], settings())
    with pytest.raises(
        InputError, match=f"b.htk holds .*{told}.* training is on 6 USER values a frame at 100"
    ):
        frontend.statics(ready(tmp_path, "b", **change), {})


def test_other_streams_and_proportions_are_refused(tmp_path, lips):
    frontend, large = (
        Frontend.fit([lips], settings()),
        take(tmp_path, "large", face(3, 2)[:, :128], session="2"),
    )
    for attempt in (lambda: frontend.statics(large, {}), lambda: frontend.crops(large, {}, (8, 8))):
        with pytest.raises(InputError, match=r"large.* 256×128, but .* 128×96"):
            attempt()
    with pytest.raises(InputError, match="has tongue, but training is on lips"):
        frontend.statics(Recording("t", streams={"tongue": lips.streams["lips"]}), {})
    with pytest.raises(InputError, match="has ready-made features, but training is on lips"):
        frontend.statics(ready(tmp_path), {})
    with pytest.raises(InputError, match="has lips, but training is on ready-made features"):
        Frontend.fit([ready(tmp_path)], settings()).statics(lips, {})
    with pytest.raises(InputError, match=r"2 values, but .*128×96"):
        frontend.statics(Recording("p", streams={"lips": points(tmp_path, "p").streams["tongue"]}), {})
    with pytest.raises(InputError, match="p has tongue, but a has lips"):
        Frontend.fit([lips, points(tmp_path, "p")], settings())


def test_a_region_outside_the_frame(lips):
    with pytest.raises(InputError, match=r"lips\.region.* 64×48 at \(100, 8\).* 128×96"):
        Frontend.fit([lips], settings((100, 8, 64, 48)))


@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_blank_or_very_short_recording_gives_the_whole_frame(tmp_path, count):
    blank = take(tmp_path, "a", np.zeros((count, 20, 30), np.uint8))
    frontend = Frontend.fit([blank], settings(None))
    assert frontend.views["lips"].region == (0, 0, 30, 20)
    np.testing.assert_array_equal(frontend.frames(frontend.statics(blank, {}).values), np.zeros((count, 90)))


def test_eigen_statics_are_the_principal_components_of_the_crops(lips):
    frontend = Frontend.fit([lips], settings(basis="eigen", coefficients=3))
    times, images = frontend.crops(lips, {}, (64, 64))["lips"]
    flat = images.reshape(len(times), -1)
    left, singular, _ = np.linalg.svd(flat - flat.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(abs(frontend.statics(lips, {}).values), abs(left * singular)[:, :3], atol=0.05)


@pytest.mark.parametrize("placement", [{}, {"lips": Pose(3, 2, 1)}])
def test_memory_does_not_grow_with_the_frames(tmp_path, placement):
    recording = take(tmp_path, "a", face(1, 5))
    for number in range(2, 1201):
        (tmp_path / f"a/{number}.bmp").hardlink_to(tmp_path / "a/1.bmp")
    frontend = Frontend.fit([recording], settings((160, 120, 320, 240)))
    tracemalloc.start()
    assert len(frontend.statics(recording, placement).values) == 1200
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1200 * 640 * 480 / 20


def test_the_key_changes_with_the_statics_only(tmp_path, lips):
    other = take(tmp_path, "b", face(person=1))

    def key(recording=lips, **changes):
        return Frontend.fit([recording], settings(**changes)).key

    assert key() == key(normalise=False)
    assert key(correct_pose=False) == key(other, correct_pose=False)
    changes = (
        {"rate": 50},
        {"region": (0, 0, 64, 48)},
        {"follow": True},
        {"basis": "eigen"},
        {"coefficients": 9},
    )
    assert len({key(), key(other), key(correct_pose=False), *(key(**change) for change in changes)}) == 8


def test_saving_and_sending_change_nothing(tmp_path, lips):
    both = replace(lips, streams=points(tmp_path, "p").streams | lips.streams)
    projection = Projection(
        np.random.default_rng(0).normal(size=(4, 21)), np.ones(4), 1, 2, derivatives=False
    )
    frontend = replace(Frontend.fit([both], settings(basis="eigen", coefficients=5)), projection=projection)
    expected = frontend.frames(frontend.statics(both, {}).values)
    frontend.save(tmp_path / "model")
    for copy in (Frontend.load(tmp_path / "model"), pickle.loads(pickle.dumps(frontend))):
        assert (copy.key, copy.kind, copy.dimensions, copy.reach) == (frontend.key, "USER", 4, 2)
        np.testing.assert_array_equal(copy.frames(copy.statics(both, {}).values), expected)


def test_a_damaged_or_newer_front_end_is_refused(tmp_path, lips):
    Frontend.fit([lips], settings()).save(tmp_path)
    described, arrays = tmp_path / "frontend.json", tmp_path / "frontend.npz"
    description, content = json.loads(described.read_text()), arrays.read_bytes()
    for broken in (content[:200], b"", content[:500] + b"\xff" * 9 + content[509:]):
        arrays.write_bytes(broken)
        with pytest.raises(InputError, match="is damaged"):
            Frontend.load(tmp_path)
    np.savez(arrays, lips_reference=np.array([{}], object))
    with pytest.raises(InputError, match="is damaged"):
        Frontend.load(tmp_path)
    arrays.write_bytes(content)
    for key in description:
        described.write_text(json.dumps(description | {key: [7]}))
        with pytest.raises(InputError, match=r"has version \[7\]" if key == "version" else "is damaged"):
            Frontend.load(tmp_path)


def test_ready_features_load_no_image_library(tmp_path):
    Frontend.fit([ready(tmp_path)], settings()).save(tmp_path)
    script = """
import sys
from pathlib import Path
from silentspeech.corpus.recording import Recording
from silentspeech.features.frontend import Frontend
frontend, row = Frontend.load(Path()), Recording("a", features=Path("a.htk"), session="1")
frontend.frames(frontend.statics(row, frontend.place([row])["a"]).values)
print(frontend.survey([row]), sorted({"cv2", "av", "scipy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "[] []"
