import time

import cv2
import numpy as np
import pytest

from silentspeech.errors import InputError
from silentspeech.live import sources
from silentspeech.live.sources import Frame, Pause, camera, growing, paced


class Clock:
    """Stands in for the `time` module, and runs each of `events` once its moment has come."""

    def __init__(self):
        self.now, self.events = 0.0, {}

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        for moment in [moment for moment in self.events if moment <= self.now]:
            self.events.pop(moment)()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(sources, "time", Clock())
    return sources.time


def bitmap(level):
    return cv2.imencode(".bmp", np.full((8, 8), level, np.uint8))[1].tobytes()


def told(events):
    return ["pause" if isinstance(e, Pause) else (round(e.time * 10), int(e.image[0, 0])) for e in events]


def test_a_folder_is_followed_in_numeric_order_while_it_fills(tmp_path, clock):
    for name in ("9.bmp", "10.bmp", "._9.bmp", "Thumbs.db"):
        (tmp_path / name).write_bytes(bitmap(len(name)))
    clock.events = {
        0.1: lambda: (tmp_path / "11.bmp").write_bytes(bitmap(11)[:-20]),
        0.8: lambda: (tmp_path / "11.bmp").write_bytes(bitmap(11)),
        3.0: lambda: (tmp_path / "13.bmp").write_bytes(bitmap(13)),
    }
    assert told(growing(tmp_path, "lips", 10, 4)) == [(9, 5), (10, 6), (11, 11), "pause", (13, 13), "pause"]


def test_a_new_recording_in_the_folder_comes_after_a_gap(tmp_path, clock):
    for name in ("take_000001_1", "take_000001_2", "take_000002_1"):
        (tmp_path / f"{name}.bmp").write_bytes(bitmap(0))
    steps = np.diff([frame.time for frame in growing(tmp_path, "lips", 10, 0)])
    assert steps[0] == pytest.approx(0.1) and steps[1] > 60


def test_a_damaged_image_is_named_and_left_out(tmp_path, clock, caplog):
    for number in (1, 2, 3):
        (tmp_path / f"{number}.bmp").write_bytes(b"" if number == 2 else bitmap(number))
    assert told(growing(tmp_path, "lips", 10, 0))[:2] == [(1, 1), (3, 3)] and "2.bmp" in caplog.text


def test_a_recording_plays_at_its_own_pace_and_a_slow_machine_is_told_once(clock, caplog):
    frames = [Frame(at, "lips", None) for at in (7, 7.5, 9)]
    assert [clock.now for _ in paced(frames)] == [0, 0.5, 2] and not caplog.text
    assert len([clock.sleep(5) for _ in paced(frames)]) == 3 and caplog.text.count("cannot keep up") == 1


class Device:
    """Gives 500 frames at once, and is then unplugged."""

    def __init__(self, number):
        self.left, self.released = 500 * (number == 0), False

    def isOpened(self):
        return self.left > 0

    def set(self, *_):
        pass

    def read(self):
        self.left -= 1
        return self.left >= 0, np.full((4, 6, 3), 50, np.uint8)

    def release(self):
        self.released = True


def test_a_camera_leaves_frames_out_rather_than_fall_behind_and_its_loss_is_named(monkeypatch, caplog):
    device, got = Device(0), []
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: Device(number) if number else device)
    with pytest.raises(InputError, match="Camera 0 was lost"):
        for frame in camera(0, "lips", (4, 6)):
            got.append(frame.image.shape)
            while not device.released:
                time.sleep(0.001)
    assert set(got) == {(4, 6)} and len(got) < 500 and "frames are left out" in caplog.text
    with pytest.raises(InputError, match="Camera 1 cannot be opened"):
        next(camera(1, "lips", (4, 6)))


def test_a_dark_frame_of_sixteen_bits_stays_dark(tmp_path):
    for number, level in enumerate((4000, 200)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((8, 8), level, np.uint16))
    frames = [one for one in growing(tmp_path, "lips", 10, 0) if isinstance(one, Frame)]
    assert [frame[2].max() for frame in frames] == [250, 12]
