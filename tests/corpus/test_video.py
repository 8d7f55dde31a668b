import struct

import numpy as np
import pytest

from recorded import moving, read_all, write_video
from silentspeech.corpus.streams import open_stream
from silentspeech.errors import InputError

H264 = {"codec": "libx264", "pixels": "yuv420p", "options": {"qp": "4"}}


def close(found, expected, levels=2):
    return found.shape == expected.shape and abs(found.astype(int) - expected).mean() < levels


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.mp4", H264),
        ("a.avi", H264),
        ("a.ts", H264),
        ("a.mkv", {}),
        ("a.avi", {"codec": "rawvideo", "pixels": "bgr24"}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p", "options": {"qmax": "2"}}),
        ("a.mkv", {"pixels": "yuv420p10le"}),
        ("l'été $1: x.mkv", {}),
    ],
)
def test_common_videos_give_their_frames_and_times(tmp_path, name, how):
    frames = moving(12)
    stream = open_stream(write_video(tmp_path / name, frames, **how))
    times, found = read_all(stream)
    assert close(found, frames)
    assert times == pytest.approx(np.arange(12) / 25)
    assert np.array_equal(read_all(stream, (3, 5, 7, 9))[1], found[:, 5:14, 3:10])


def test_colour_and_sixteen_bits_become_grey_levels(tmp_path):
    frames = moving(3)
    colour = np.stack([frames, 255 - frames, frames // 2], axis=-1)
    path = write_video(tmp_path / "c.mkv", colour, pixels="bgr0", source="rgb24")
    assert close(read_all(path)[1], colour @ [0.299, 0.587, 0.114], 1)
    path = write_video(
        tmp_path / "d.mkv", frames.astype(np.uint16) * 257, pixels="gray16le", source="gray16le"
    )
    assert close(read_all(path)[1], frames, 1)


@pytest.mark.parametrize(("name", "how"), [("a.mkv", {}), ("a.mp4", H264)])
def test_a_variable_frame_rate_gives_the_true_times(tmp_path, name, how):
    times = [0, 0.04, 0.05, 0.2, 0.23, 0.3]
    assert read_all(write_video(tmp_path / name, moving(6), times, **how))[0] == pytest.approx(times)


def test_a_header_that_overstates_its_frames_is_not_believed(tmp_path):
    path = write_video(tmp_path / "a.avi", moving(10))
    content = bytearray(path.read_bytes())
    for mark, offset in ((b"avih", 24), (b"strh", 40)):
        assert struct.unpack_from("<I", content, content.index(mark) + offset) == (10,)
        struct.pack_into("<I", content, content.index(mark) + offset, 2_000_000_000)
    path.write_bytes(content)
    assert np.array_equal(read_all(path)[1], moving(10))


def test_a_video_past_the_limits_is_refused_before_it_is_decoded(tmp_path):
    with pytest.raises(InputError, match="7,200 seconds"):
        open_stream(write_video(tmp_path / "a.mkv", moving(120), range(0, 12_000, 100)))


def test_a_phone_held_upright_gives_upright_frames(tmp_path):
    frames = moving(3)
    path = write_video(tmp_path / "a.mp4", frames, **H264)
    content = bytearray(path.read_bytes())
    # The track's matrix takes (x, y) to (-y, x): with y downwards, a quarter turn clockwise.
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(content)
    assert open_stream(path).shape == (32, 24)
    assert close(read_all(path)[1], np.rot90(frames, -1, axes=(1, 2)))


@pytest.mark.parametrize(("name", "how"), [("a.mp4", H264), ("a.avi", {}), ("a.mkv", {})])
def test_a_truncated_video_is_refused(tmp_path, name, how):
    path = write_video(tmp_path / name, moving(40), **how)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="truncated"):
        read_all(path)


def test_metadata_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.avi", moving(3))
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "été!".encode("cp1252")))
    assert np.array_equal(read_all(path)[1], moving(3))


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "other.mkv", moving(3))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    with pytest.raises(InputError, match="no known format"):
        open_stream(tmp_path / "a.mp4")


def test_real_videos(shared):
    times, frames = read_all(shared / "data/grid-s1/original/bbaf2n.mpg")
    assert frames.shape == (75, 288, 360) and times == pytest.approx(np.arange(75) / 25)
