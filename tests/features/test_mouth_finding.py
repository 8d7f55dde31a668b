import json
import logging

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faces import REGION, face, mismatch, moved, portrait, settings, take, talking
from silentspeech.checks.recording import examine
from silentspeech.checks.views import cameras
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.crops import sample
from silentspeech.features.face import find_mouth
from silentspeech.features.face_tracker import FaceTracker
from silentspeech.features.frontend import Frontend

FINDING = settings(None, even_light=True)


def filmed(frame, size, degrees=0.0, zoom=1.0, shift=(0, 0), about=(185, 125)):
    """What a camera of `size` (width, height) sees with the point `about` in its middle, and that map."""
    matrix = cv2.getRotationMatrix2D(about, degrees, zoom)
    matrix[:, 2] += np.divide(size, 2) - about + shift
    return cv2.warpAffine(frame, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), matrix


def changes(frontend, row):
    values = frontend.statics(row, {}).values
    return values - values.mean(axis=0)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return take(tmp_path_factory.mktemp("home"), "home", talking())


@pytest.fixture(scope="module")
def frontend(home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    Frontend.fit([home], FINDING).save(folder)
    return Frontend.load(folder)


@pytest.mark.parametrize("who", ["astronaut", "admiral"])
@pytest.mark.parametrize("degrees, zoom, gain", [(0, 1, 1), (-30, 0.9, 0.2), (90, 1.2, 1)])
def test_the_mouth_is_found_on_other_faces_tilted_and_dim(who, degrees, zoom, gain):
    image, mouth, eyes = portrait(who)
    seen, matrix = filmed((image * gain).astype(np.uint8), (320, 300), degrees, zoom, about=eyes)
    x, y, width, height = find_mouth(seen)
    apart = zoom * (mouth[1] - eyes[1])
    assert np.linalg.norm(matrix @ (*mouth, 1) - (x + width / 2, y + height / 2)) < 0.25 * apart
    assert apart < max(width, height) < 1.7 * apart


def test_no_mouth_is_found_in_what_is_no_face():
    noise = np.random.default_rng(0).integers(0, 256, (96, 128), np.uint8)
    assert not any(
        map(find_mouth, [noise, face(1)[0], np.zeros((1, 1), np.uint8), np.zeros((50, 900), np.uint8)])
    )


@given(st.floats(0.5, 9), st.floats(-3.2, 3.2), st.sampled_from([(1, 1), (-1, 1), (1, -1)]), st.booleans())
def test_a_sample_of_a_ramp_has_the_ramps_values_however_it_lies_in_memory(scale, angle, steps, turned):
    rows, columns = np.indices((203, 201))
    ramp = np.rint(0.5 * columns + 0.7 * rows).astype(np.uint8)
    stored = ramp[:: steps[0], :: steps[1]].copy(order="F" if turned else "C")[:: steps[0], :: steps[1]]
    factor = scale * np.exp(1j * angle)
    points = 101 + 99j + factor * (np.arange(6) + 1j * np.arange(4)[:, None])
    expected = 0.5 * points.real + 0.7 * points.imag
    np.testing.assert_allclose(sample(stored, factor, 101 + 99j, (4, 6)), expected, atol=1.6)


@pytest.mark.parametrize(
    "size, degrees, zoom, mirrored", [((300, 520), 12, 1.9, False), ((420, 240), -40, 1.1, True)]
)
def test_a_swaying_camera_of_another_size_and_light_gives_the_same_features(
    tmp_path, frontend, home, size, degrees, zoom, mirrored
):
    frames = [
        filmed(frame // 2, size, degrees + n / 5, zoom * (1 + n / 400), (n, 9 * np.sin(n / 4)))[0]
        for n, frame in enumerate(talking())
    ]
    row = take(tmp_path, "a", [frame[:, ::-1] for frame in frames] if mirrored else frames)
    assert mismatch(changes(frontend, row), changes(frontend, home)) < 0.3


def test_a_phones_video_on_its_side_is_read_as_it_is_shown(tmp_path, frontend, home):
    with av.open(str(tmp_path / "a.mp4"), "w") as video:
        stream = video.add_stream("libx264", 60, {"crf": "16", "preset": "ultrafast"}, width=640, height=480)
        stream.set_display_rotation(-90)
        for frame in talking():
            stored = np.rot90(filmed(frame, (480, 640), zoom=2.5)[0]).copy()
            video.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "gray")))
        video.mux(stream.encode())
    row = Recording("a", streams={"lips": tmp_path / "a.mp4"}, extra={"lips_offset": "2"})
    assert frontend.statics(row, {}).start == 2
    assert mismatch(changes(frontend, row), changes(frontend, home)) < 0.3


def test_a_face_that_leaves_is_still_and_out_of_view_until_it_returns(tmp_path, frontend, home, caplog):
    frames = talking(60)
    frames[:4], frames[15:30] = 128, cv2.resize(face(1)[0], (400, 360))
    frames[30:] = [moved(frame, 60, 40) for frame in frames[30:]]
    found = frontend.read(take(tmp_path, "a", frames), {})
    assert found.in_view[4:15].all() and found.in_view[45:].all()
    assert not found.in_view[:4].any() and not found.in_view[15:30].any()
    assert not np.ptp(found.coefficients[14:30], axis=0).any() and not np.ptp(found.coefficients[:5], 0).any()
    expected = frontend.read(take(tmp_path, "b", talking(60)), {}).coefficients
    assert mismatch(found.coefficients[45:] - found.coefficients[4], expected[45:] - expected[4]) < 0.3
    assert "no mouth was found in" in caplog.text


def test_lips_below_the_frame_are_out_of_view_though_the_eyes_are_followed():
    tracker, image = FaceTracker(), portrait()[0]
    seen = [tracker.follow(n / 30, filmed(image, (240, 200), shift=(0, 3 * n))[0]) for n in range(30)]
    assert all(seen[:20]) and not any(seen[27:])


def test_a_near_face_takes_over_from_a_bystander():
    tracker, alone = FaceTracker(), filmed(portrait("admiral")[0], (480, 300), zoom=0.3, shift=(150, 0))[0]
    both = alone.copy()
    both[:, :240] = filmed(portrait()[0], (240, 300), zoom=1.3)[0]
    assert tracker.follow(0, alone).centre.real > 300
    assert [tracker.follow(n / 5, both) for n in range(1, 12)][-1].centre.real < 200


def test_a_recording_without_a_face_is_out_of_view_and_check_says_so(tmp_path, frontend, home):
    empty, small = take(tmp_path, "empty", face(8)), take(tmp_path, "small", talking(8)[:, :220, 70:300])
    assert not frontend.read(empty, {}).in_view.any()
    seen = cameras([home, small], FINDING)
    checked = [examine(row, cameras=seen) for row in (home, small, empty)]
    assert checked[0].sizes == checked[1].sizes
    assert ["no mouth" in str(one.problems) for one in checked] == [False, False, True]


def test_live_rows_equal_a_files_once_they_are_read_again(frontend, home):
    frames = [(n / 60, "lips", frame) for n, frame in enumerate(talking())]
    live = frontend.live()
    for time, stream, image in frames:
        live.feed(stream, time, image)
    live = live.relocated(frames)
    rows = [*(live.feed(stream, time, image) for time, stream, image in frames), live.drain()]
    expected = frontend.read(home, {})
    np.testing.assert_allclose(np.vstack([one.coefficients for one in rows]), expected.coefficients, atol=1)
    assert sum(one.found["lips"].sum() for one in rows if len(one)) == len(expected)


def test_live_rows_come_while_nobody_is_there(frontend):
    live = frontend.live()
    rows = [live.feed("lips", n / 30, np.zeros((90, 160), np.uint8)) for n in range(45)]
    assert sum(map(len, rows)) > 45 and not any(one.in_view.any() for one in rows)


def test_without_a_face_it_is_said_and_a_point_chooses_the_region(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    row = take(
        tmp_path, "a", np.concatenate([face(), face() // 2 + 60, np.full((40, 96, 64), 99, np.uint8)], 2)
    )
    assert not Frontend.fit([row], settings(None)).views["lips"].face and "lips.point" in caplog.text
    for x in (64, 192):
        left, _, width, _ = Frontend.fit([row], settings(None, point=(x, 48))).views["lips"].region
        assert left < x - 15 and x + 15 < left + width and width < 128
    with pytest.raises(InputError, match=r"lips\.point.*inside"):
        Frontend.fit([row], settings(None, point=(400, 48)))


def test_a_point_on_the_mouth_keeps_the_face_and_one_elsewhere_overrules_it(home):
    for point, followed in ((portrait()[1], True), ((330, 300), False)):
        assert Frontend.fit([home], settings(None, point=point)).views["lips"].face == followed


@pytest.mark.parametrize("size", [(320, 240), (96, 72)])
def test_a_fixed_view_at_another_resolution_is_scaled_also_by_a_first_version(tmp_path, size):
    home = take(tmp_path, "home", face())
    Frontend.fit([home], settings()).save(tmp_path)
    stored = json.loads((tmp_path / "frontend.json").read_text())
    del stored["settings"]["even_light"], stored["settings"]["find_mouth"], stored["streams"]["lips"]["face"]
    (tmp_path / "frontend.json").write_text(json.dumps(stored | {"version": 1}))
    frontend = Frontend.load(tmp_path)
    assert not frontend.settings.even_light

    frames = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in face()]
    other = take(tmp_path, "other", frames)
    assert mismatch(changes(frontend, other), changes(frontend, home)) < 0.1
    live = frontend.live({})
    rows = np.vstack([*(live.push("lips", n / 60, frame) for n, frame in enumerate(frames)), live.flush()])
    assert mismatch(rows, frontend.statics(home, {}).values) < 0.1
    assert not examine(other, {"lips": (*REGION[:2], 90, 70)}, cameras=cameras([home], settings())).problems
