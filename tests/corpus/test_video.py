import json
import struct
from fractions import Fraction

import av
import av.filter
import numpy as np
import pytest

from recorded import moving, read_all, write_video
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import open_stream, recording_stream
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
        ("a.asf", H264),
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


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_every_display_matrix_is_applied(tmp_path, swap, signs):
    frames = moving(3) + np.arange(32, dtype=np.uint8) // 2
    path = write_video(tmp_path / "a.mov", frames, codec="png")
    a, b, c, d = (0, *signs, 0) if swap else (signs[0], 0, 0, signs[1])
    content = bytearray(path.read_bytes())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(content)
    y, x = np.indices(frames.shape[1:])
    across, down = a * x + c * y, b * x + d * y  # as ISO 14496-12 defines it
    stream = open_stream(path)
    assert stream.shape == ((32, 24) if swap else (24, 32))
    assert np.array_equal(read_all(stream)[1][:, down - down.min(), across - across.min()], frames)


def write_interlaced(path, fields, order, codec, pixels, options):
    woven = fields[::2].copy()
    late = slice(1 if order == "tff" else 0, None, 2)
    woven[:, late] = fields[1::2, late]
    graph = av.filter.Graph()
    source = graph.add_buffer(None, 32, 32, "gray", time_base=Fraction(1, 25))
    filters = (graph.add("format", pixels), graph.add("setfield", order), graph.add("buffersink"))
    graph.link_nodes(source, *filters).configure()
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, 25, options)
        coder = video.codec_context
        coder.width, coder.height, coder.pix_fmt, coder.field_order = (
            32,
            32,
            pixels,
            2 if order == "tff" else 3,
        )
        for number, values in enumerate(woven):
            frame = av.VideoFrame.from_ndarray(values, "gray")
            frame.pts = number
            graph.vpush(frame)
            container.mux(video.encode(graph.vpull()))
        container.mux(video.encode())
    return path


@pytest.mark.parametrize("order", ["tff", "bff"])
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.avi", ("mpeg2video", "yuv420p", {"flags": "+ildct+ilme", "qmax": "2"})),
        ("a.ts", ("libx264", "yuv420p", {"flags": "+ildct", "qp": "4"})),
        ("a.mp4", ("libx264", "yuv420p", {"flags": "+ildct", "qp": "4"})),
        ("a.mkv", ("ffv1", "gray", {})),
        ("a.mov", ("v210", "yuv422p10le", {})),
        ("a.mov", ("rawvideo", "uyvy422", {})),
    ],
)
def test_each_field_of_interlaced_video_is_a_frame(tmp_path, order, name, how):
    fields = (np.arange(16)[:, None, None] * 10 + np.arange(32) * 2 + np.zeros((32, 1))).astype(np.uint8)
    stream = open_stream(write_interlaced(tmp_path / name, fields, order, *how))
    times, found = read_all(stream)
    assert close(found, fields)
    assert stream.rate == 50 and times == pytest.approx(np.arange(16) / 50)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.h264", "libx264"), ("a.m2v", "mpeg2video"), ("a.m4v", "mpeg4")]
)
def test_a_bare_stream_has_the_rate_that_it_states(tmp_path, name, codec):
    stream = open_stream(write_video(tmp_path / name, moving(9), rate=60, codec=codec, pixels="yuv420p"))
    assert stream.rate == 60 and read_all(stream)[0] == pytest.approx(np.arange(9) / 60)


def test_a_bare_stream_that_states_no_rate_takes_the_rows(tmp_path):
    streams = {"lips": write_video(tmp_path / "a.mjpeg", moving(3), codec="mjpeg", pixels="yuvj420p")}
    with pytest.raises(InputError, match="lips_rate"):
        recording_stream(Recording("a", streams=streams), "lips")
    stream = recording_stream(Recording("a", streams=streams, extra={"lips_rate": "50"}), "lips")
    assert read_all(stream)[0] == pytest.approx([0, 0.02, 0.04])


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", "0"), ("libx264", "2"), ("mpeg4", "0")])
def test_a_cut_avi_starts_at_its_first_key_frame(tmp_path, codec, b_frames):
    quality = {"qp": "4", "b_strategy": "0", "sc_threshold": "0"} if codec == "libx264" else {"qmax": "2"}
    how = {"codec": codec, "pixels": "yuv420p", "options": {"g": "10", "bf": b_frames, **quality}}
    whole = write_video(tmp_path / "a.avi", moving(30), **how)
    with av.open(str(whole)) as old, av.open(str(tmp_path / "cut.avi"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.time_base = Fraction(1, 25)
        for number, packet in enumerate([packet for packet in old.demux() if packet.size][3:]):
            packet.stream, packet.pts, packet.dts = stream, number, number
            new.mux(packet)
    times, found = read_all(tmp_path / "cut.avi")
    assert close(found, moving(30)[10:]) and times == pytest.approx(np.arange(7, 27) / 25)


@pytest.mark.parametrize("options", [{"movflags": "frag_keyframe+empty_moov"}, {"use_editlist": "0"}])
def test_b_frames_do_not_delay_a_video_without_an_edit_list(tmp_path, options):
    whole, path = write_video(tmp_path / "a.mp4", moving(12), **H264), tmp_path / "b.mp4"
    with av.open(str(whole)) as old, av.open(str(path), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    assert read_all(path)[0] == pytest.approx(np.arange(12) / 25)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_that_starts_late_stays_late(tmp_path, name):
    times = 0.5 + np.arange(12) / 25
    assert read_all(write_video(tmp_path / name, moving(12), times, **H264))[0] == pytest.approx(times)


def test_a_change_of_size_is_scaled_and_a_turn_refused(tmp_path):
    frames = moving(4)
    parts = {
        "a": frames,
        "large": frames.repeat(2, 1).repeat(2, 2),
        "turned": frames.transpose(0, 2, 1).copy(),
    }
    coded = {n: write_video(tmp_path / f"{n}.h264", part, **H264).read_bytes() for n, part in parts.items()}
    (tmp_path / "b.h264").write_bytes(coded["a"] + coded["large"] + coded["a"])
    assert close(read_all(tmp_path / "b.h264")[1], np.tile(frames, (3, 1, 1)))
    (tmp_path / "b.h264").write_bytes(coded["a"] + coded["turned"])
    with pytest.raises(InputError, match="turns from 32×24 to 24×32"):
        read_all(tmp_path / "b.h264")


def test_twelve_bits_in_sixteen_fill_the_range(tmp_path):
    frames = moving(3)
    frames[0] //= 20
    path = write_video(
        tmp_path / "a.mkv", frames.astype(np.uint16) << 4, pixels="gray16le", source="gray16le"
    )
    assert np.array_equal(read_all(path)[1], frames)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("interlaced.avi", (24, [48, 64], 59.9401, 0)),
        ("raw60.h264", (10, [48, 64], 60, 0)),
        ("cut.avi", (30, [48, 64], 30, 0.3)),
        ("frag.mp4", (10, [48, 64], 30, 0)),
        ("resize.webm", (75, [64, 96], 25, 0)),
    ],
)
def test_videos_of_other_tools(shared, ssi, name, expected):
    found = json.loads(ssi("inspect", shared / "data/awkward" / name, "--json").out)
    assert (found["frames"], found["shape"], found["rate"], found["start"]) == expected
    assert found["longest_step"] == pytest.approx(1 / found["rate"], abs=1e-5)


def test_pictures_of_other_tools(shared):
    plain, mirrored, fields = (
        read_all(shared / "data/awkward" / name)[1] for name in ("plain.mp4", "hflip.mp4", "interlaced.avi")
    )
    assert np.array_equal(mirrored, plain[:, :, ::-1])
    assert abs(fields - np.arange(24)[:, None, None] * 10).max() <= 2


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
