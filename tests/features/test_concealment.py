import cv2
import numpy as np
import pytest

from faces import bitmaps, portrait, settings, take, talking
from silentspeech.corpus.recording import Recording
from silentspeech.features.face import find_mouth
from silentspeech.features.frontend import Frontend
from silentspeech.features.region_picture import region_picture
from silentspeech.features.samples import sample_frames

WHOLE = (0, 0, 400, 360)


def detail(image):
    """The steepest step between neighbouring pixels, as a share of the range of grey."""
    return max(np.abs(np.diff(image.astype(float), axis=axis)).max() for axis in (0, 1)) / 255


def around(image, point, shape=(360, 400)):
    x, y = np.multiply(point, image.shape[::-1]) // shape[::-1]
    return image[y - 5 : y + 5, x - 16 : x + 16]


def picture_of(frontend, stream):
    content = np.frombuffer(region_picture(frontend.views[stream], stream), np.uint8)
    return cv2.imdecode(content, cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize("basis", ["dct", "eigen"])
def test_of_a_whole_face_in_the_region_only_the_mouth_is_sharp(tmp_path, basis):
    row, (_, mouth, eyes) = take(tmp_path, "a", talking(40)), portrait()
    frontend = Frontend.fit([row], settings(WHOLE, basis=basis, coefficients=10 if basis == "eigen" else 900))
    (shown,) = sample_frames(frontend, row, {})
    assert find_mouth(talking(1)[0]) and detail(around(talking(1)[0], eyes)) > 0.2
    for frame in shown.frames:
        assert detail(around(frame, eyes)) < 0.04 and detail(around(frame, mouth)) > 0.2
    assert max(map(detail, [*shown.crops, *shown.kept])) < 0.16
    assert detail(picture_of(frontend, "lips")[8:-8, 8:-8]) < 0.04


def test_a_face_that_is_not_found_is_nowhere_sharp(tmp_path):
    row = take(tmp_path, "a", talking(10)[:, :, :190].copy())  # half a face
    (shown,) = sample_frames(Frontend.fit([row], settings(None)), row, {})
    assert max(map(detail, shown.frames)) < 0.08 and max(map(detail, shown.crops)) < 0.16


def test_a_followed_mouth_is_shown_and_stored_without_the_eyes(tmp_path):
    frames, (_, _, (_, y)) = talking(10), portrait()
    marked = frames.copy()
    marked[:, : y + 6] = cv2.add(marked[:, : y + 6].reshape(-1, 400), 25).reshape(10, -1, 400)
    rows = take(tmp_path, "a", frames), take(tmp_path, "b", marked)
    plain, other = (Frontend.fit([row], settings(None)) for row in rows)
    assert plain.views["lips"].face
    assert abs(plain.views["lips"].reference[:8].mean() - other.views["lips"].reference[:8].mean()) < 8
    (shown,) = sample_frames(plain, rows[0], {})
    assert min(map(detail, shown.crops)) > 0.2 and detail(shown.frames[0][:14]) < 0.1


def test_a_name_burnt_into_ultrasound_is_illegible_even_within_the_region(tmp_path):
    frames = np.random.default_rng(0).integers(40, 60, (10, 240, 320), np.uint8)
    for frame in frames:
        cv2.putText(frame, "NAME 1961-04-12", (90, 120), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    row = Recording("a", streams={"tongue": bitmaps(tmp_path / "a", frames)})
    frontend = Frontend.fit([row], settings())
    (shown,) = sample_frames(frontend, row, {})
    images = [*shown.frames, *shown.crops, *shown.kept, picture_of(frontend, "tongue")[8:-8, 8:-8]]
    assert detail(frames[0]) > 0.5 and max(map(detail, images)) < 0.15
    assert frontend.views["tongue"].reference.max() < 150  # no stroke is left


def test_a_model_keeps_no_detail_far_from_the_region(tmp_path):
    _, (x, y), eyes = portrait()
    frontend = Frontend.fit([take(tmp_path, "a", talking(10))], settings((x - 24, y - 14, 48, 32)))
    reference = frontend.views["lips"].reference
    assert detail(around(reference, eyes)) < 0.03 and detail(around(reference, (x, y))) > 0.1
