import cv2
import numpy as np
import pytest

TEXTURE = cv2.normalize(
    cv2.GaussianBlur(np.random.default_rng(0).normal(size=(120, 160)), (0, 0), 4),
    None,
    30,
    230,
    cv2.NORM_MINMAX,
).astype(np.uint8)


def moved(dx=0, dy=0, degrees=0, scale=1):
    matrix = cv2.getRotationMatrix2D((79.5, 59.5), degrees, scale)
    matrix[:, 2] += dx, dy
    return cv2.warpAffine(TEXTURE, matrix, (160, 120), borderMode=cv2.BORDER_REFLECT)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, open_studio):
    studio = open_studio(tmp_path_factory.mktemp("studio"), "anna")
    for session, image in (("first", TEXTURE), ("second", moved(dx=20))):
        studio.set(material="words", session=session)
        speech = [np.roll(image, 3 * step, axis=0) for step in range(1, 15)]
        studio.record("le", [(n / 30, "lips", frame) for n, frame in enumerate([image] * 5 + speech)])
    return studio


@pytest.mark.parametrize(
    ("pose", "moves"),
    [
        ({"dx": 1}, []),
        ({"dx": 9, "dy": -7}, ["left", "down"]),
        ({"dx": -9, "dy": 7}, ["right", "up"]),
        ({"degrees": 5}, ["clockwise"]),
        ({"scale": 0.92}, ["closer"]),
    ],
)
def test_the_offset_from_the_first_session_and_the_way_back(recorded, pose, moves):
    with recorded.open("recalibrate") as page:
        [reply] = page.send("lips", 0, moved(**pose))
    assert reply["moves"] == moves
    for name, value in pose.items():
        assert reply[name] == pytest.approx(value, abs=0.01 if name == "scale" else 0.3)


def test_the_reference_is_the_first_sessions_picture(recorded):
    png = recorded.request("GET", "/api/reference", {"stream": "lips"}).content
    assert np.abs(cv2.imdecode(np.frombuffer(png, np.uint8), 0) - TEXTURE.astype(int)).mean() < 2


def test_another_picture_another_size_and_no_reference_are_told_apart(recorded, studio):
    with recorded.open("recalibrate") as page:
        assert page.send("lips", 0, np.full_like(TEXTURE, 90))[0]["type"] == "unmatched"
        assert page.send("lips", 1, cv2.resize(moved(dx=9), (320, 240)))[0]["moves"] == ["left"]
        assert page.send("lips", 2, TEXTURE[:60].copy())[0]["message"]["values"]["then"] == "160×120"
    with studio.open("recalibrate") as page:
        assert page.greeting["message"]["key"] == "refused.no-reference"
