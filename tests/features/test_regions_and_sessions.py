import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faces import REGION, face, mismatch, moved, settings, take
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.features.cutter import glimpse
from silentspeech.features.frontend import Frontend, Pose
from silentspeech.features.region_picture import region_picture
from silentspeech.features.registration import Template
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.workers import SERIAL
from silentspeech.runtime.workspace import claim
from silentspeech.training.feature_store import FeatureStore

POSE = Pose(6, -4, 4, 1.05)
CLOSE = (0.3, 0.3, 0.5, 0.015)


def near(found, expected, tolerance=CLOSE):
    return (np.abs(np.subtract(found, expected)) <= tolerance).all()


def holds(region, left, top, right, bottom):
    x, y, width, height = region
    return x <= left and y <= top and x + width >= right and y + height >= bottom


def frames_of(recording, name="lips"):
    return np.concatenate([block.frames for block in recording_stream(recording, name).blocks()])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return take(tmp_path_factory.mktemp("home"), "home", face(), session="1")


@pytest.fixture(scope="module")
def frontend(home):
    return Frontend.fit([home], settings())


@given(st.floats(-15, 15), st.floats(-12, 12), st.floats(-10, 10), st.floats(0.9, 1.12), st.floats(0.6, 1.1))
def test_a_pose_is_found_whatever_the_lighting(dx, dy, degrees, scale, gain):
    reference = face(1)[0]
    image = (moved(reference, dx, dy, degrees, scale) * gain).astype(np.uint8)
    assert near(Template(reference, REGION).locate(image).pose, (dx, dy, degrees, scale))


def test_what_is_not_alike_is_not_located(frontend):
    noise = np.random.default_rng(0).integers(0, 256, (96, 128), np.uint8)
    for image in (noise, np.zeros_like(noise), np.full_like(noise, 128)):
        assert frontend.locate("lips", image) == (Pose(), 0)


@pytest.mark.parametrize("session", ["2", ""])
@pytest.mark.parametrize("zoom", [1, 3])
def test_a_moved_recording_is_put_back(tmp_path, session, zoom):
    frames, pose = face(zoom=zoom), POSE._replace(dx=6 * zoom, dy=-4 * zoom)
    still, away = take(tmp_path, "still", frames), take(tmp_path, "away", frames, pose, session=session)
    region = tuple(zoom * value + 1 for value in REGION)
    corrected, plain = (Frontend.fit([still], settings(region, correct)) for correct in (True, False))
    expected = plain.statics(still, {}).values
    assert mismatch(plain.statics(away, plain.place([away])["away"]).values, expected) > 1
    assert mismatch(corrected.statics(away, corrected.place([away])["away"]).values, expected) < 0.1
    np.testing.assert_array_equal(corrected.statics(still, {}).values, expected)


def test_a_region_pushed_out_of_the_frame_still_gives_features(frontend, home):
    for pose in (Pose(500, 0), Pose(-500, -500), Pose(40, 30)):
        assert frontend.statics(home, {"lips": pose}).values.shape == (40, 30)


def test_sessions_are_reported_against_the_first_even_without_correction(tmp_path, home):
    later = [take(tmp_path, f"b{n}", face(phase=n), POSE, session="2") for n in range(3)]
    blank = take(tmp_path, "blank", np.zeros((5, 96, 128), np.uint8), session="2")
    rows = [home, *later, blank]
    first, second = Frontend.fit(rows, settings(correct_pose=False)).survey(rows)
    assert (first.session, second.session, second.recordings, second.located) == ("1", "2", 4, 3)
    assert near(first.pose, Pose()) and near(second.pose, POSE)
    assert second.spread < 0.5


def test_test_recordings_do_not_place_training_ones(tmp_path, frontend, home):
    tests = [take(tmp_path, f"t{n}", face(), POSE, session="1", split="test") for n in range(2)]
    placements = frontend.place([home, *tests])
    assert placements["home"] == frontend.place([home])["home"]
    assert near(placements["t0"]["lips"], POSE)


@pytest.mark.parametrize("shifts", [(-5, 0, 5), (-5, 0, 0, 0, 5)])
def test_lips_that_wander_within_a_session_are_located_one_by_one(tmp_path, frontend, home, shifts):
    rows = [take(tmp_path, f"b{n}", face(), (dx,), session="2") for n, dx in enumerate(shifts)]
    values = frontend.statics(rows[0], frontend.place(rows)[rows[0].id]).values
    assert mismatch(values, frontend.statics(home, {}).values) < 0.1


@pytest.mark.parametrize("session", ["2", ""])
def test_another_view_is_left_unmoved_with_a_warning(tmp_path, frontend, caplog, session):
    other = take(
        tmp_path, "b", np.random.default_rng(0).integers(0, 256, (9, 96, 128), np.uint8), session=session
    )
    values = frontend.statics(other, frontend.place([other])["b"]).values
    np.testing.assert_array_equal(values, frontend.statics(other, {"lips": Pose()}).values)
    assert caplog.text.count("do not resemble") == 1


def test_a_job_that_reuses_features_still_warns_of_them(tmp_path, frontend, caplog):
    other = take(tmp_path, "b", np.random.default_rng(0).integers(0, 256, (9, 96, 128), np.uint8))
    for job in (1, 2, 3):
        with claim(tmp_path / "out", "run") as workspace:
            store = FeatureStore(Cache(workspace.work), SERIAL)
            for _ in range(2):
                store.utterances(frontend, store.place(frontend, [other]), {"b": ()})
            store.cache.prune()
        assert caplog.text.count("do not resemble") == job


def test_a_glimpse_reads_eight_images_a_second_and_no_others(tmp_path):
    row = take(tmp_path, "a", np.arange(200, dtype=np.uint8)[:, None, None].repeat(4, axis=2))
    stream = recording_stream(row, "lips")
    (tmp_path / "a/2.bmp").unlink()
    assert [frame[0, 0] for frame in glimpse(stream, 1)] == [0, 8, 15, 23, 30, 38, 45, 53]


def test_the_proposal_takes_the_mouth_and_leaves_a_flashing_marker(tmp_path):
    frames = face(180)
    frames[60:70, 4:16, 4:24] = 255
    view = Frontend.fit([take(tmp_path, "a", frames)], settings(None)).views["lips"]
    x, y, width, height = view.region
    assert holds(view.region, 46, 37, 82, 59) and holds((16, 16, 96, 64), x, y, x + width, y + height)

    picture = cv2.imdecode(np.frombuffer(region_picture(view, "lips"), np.uint8), cv2.IMREAD_COLOR)
    outline = np.argwhere((picture == (255, 220, 0)).all(axis=2)) * 128 / picture.shape[1]
    np.testing.assert_allclose([*outline.min(0), *outline.max(0)], [y, x, y + height, x + width], atol=1)


def test_the_region_follows_a_swaying_head(tmp_path, home):
    sway = [moved(f, 8 * np.sin(n / 9), 5 * np.sin(n / 7), 4 * np.sin(n / 11)) for n, f in enumerate(face())]
    swaying = take(tmp_path, "sway", sway)
    following, fixed = (Frontend.fit([home], settings(follow=follow)) for follow in (True, False))
    expected = fixed.statics(home, {}).values
    assert mismatch(fixed.statics(swaying, {}).values, expected) > 1
    assert mismatch(following.statics(swaying, {}).values, expected) < 0.15


def test_following_picks_up_again_after_the_head_was_hidden(tmp_path, frontend, home):
    frames = [*face()[:10], *np.zeros((5, 96, 128), np.uint8), *(moved(f, 18, 9) for f in face()[15:])]
    values = Frontend.fit([home], settings(follow=True)).statics(take(tmp_path, "a", frames), {}).values
    assert mismatch(values[15:], frontend.statics(home, {}).values[15:]) < 0.15


def test_a_real_mouth_is_found_in_a_whole_face_and_followed(shared, tmp_path):
    rows = [
        Recording(p.stem, streams={"lips": p}) for p in sorted(shared.glob("data/grid-s1/original/*.mpg"))
    ]
    frontend = Frontend.fit(rows, settings(None, follow=True).model_copy(update={"find_mouth": False}))
    region = frontend.views["lips"].region
    assert holds(region, 140, 205, 180, 230) and region[2] * region[3] < 360 * 288 / 8

    frames = frames_of(rows[0])[15:45]
    still = take(tmp_path, "still", frames)
    swaying = take(tmp_path, "sway", [moved(f, n / 2, -n / 3, n / 6) for n, f in enumerate(frames)])
    assert mismatch(frontend.statics(swaying, {}).values, frontend.statics(still, {}).values) < 0.3


def test_a_real_tongue_is_framed_and_located_inside_a_fan_that_stays(shared):
    row = Recording(
        "a", streams={"tongue": shared / "data/aaa/File156.ult"}, extra={"tongue_geometry": "fan"}
    )
    frontend = Frontend.fit([row], settings())
    region = frontend.views["tongue"].region
    assert holds(region, 90, 45, 220, 140) and region[2] * region[3] < 320 * 240 * 0.6

    frames = frames_of(row, "tongue")[120::6]
    fan = frames.max(axis=0) > 0
    pose = frontend.locate("tongue", np.array([moved(frame, 7, 4, 3) * fan for frame in frames])).pose
    assert near(pose, (7, 4, 3, 1), (1.5, 1.5, 1, 0.03))


def test_the_order_of_a_sessions_rows_does_not_matter(tmp_path):
    rows = [take(tmp_path, f"r{n}", face(12, phase=n)) for n in range(3)]
    assert Frontend.fit(rows, settings()).key == Frontend.fit(rows[::-1], settings()).key


@pytest.mark.parametrize("region", [None, (96, 72, 192, 144)])
def test_huge_frames_are_learnt_from_at_a_smaller_size(tmp_path, monkeypatch, region):
    recording = take(tmp_path, "a", face(60, zoom=3))
    whole = Frontend.fit([recording], settings(region)).views["lips"]
    monkeypatch.setattr("silentspeech.features.fitting._HUGE_PIXELS", 0)
    shrunk = Frontend.fit([recording], settings(region)).views["lips"]
    np.testing.assert_allclose(shrunk.region, whole.region, atol=10)
    match = shrunk.locator.locate(whole.reference)
    np.testing.assert_allclose(match.pose, (0, 0, 0, 1), atol=0.5)
    assert match.likeness > 0.9


def test_in_a_mouth_crop_a_restless_edge_is_not_taken_for_the_mouth(tmp_path):
    frames = face(1).repeat(60, axis=0)
    frames[:, 30:60, :10] = np.random.default_rng(0).integers(0, 256, (60, 1, 1))
    assert Frontend.fit([take(tmp_path, "a", frames)], settings(None)).views["lips"].region == (0, 0, 128, 96)
