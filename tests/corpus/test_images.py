import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from recorded import moving, read_all, write_images, write_rows
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import open_stream, recording_stream, source_files
from silentspeech.errors import InputError


def test_frames_come_in_numeric_order_and_strays_are_ignored(tmp_path):
    frames = moving(101)
    write_images(tmp_path, frames)
    for stray in ("Thumbs.db", "._1.bmp", ".DS_Store", "preview.png", "desktop.ini"):
        (tmp_path / stray).write_bytes(b"\0junk")
    times, found = read_all(tmp_path)
    assert np.array_equal(found, frames)
    assert times == pytest.approx(np.arange(101) / 60)
    assert len(source_files(Recording("a", streams={"lips": tmp_path}))) == 101


def test_a_missing_frame_leaves_a_gap_in_time(tmp_path):
    write_images(tmp_path, moving(4), [1, 2, 4, 5])
    assert read_all(tmp_path, rate=50)[0] == pytest.approx([0, 0.02, 0.06, 0.08])


def test_a_series_that_lost_its_first_frames_starts_late(tmp_path):
    streams = {
        "tongue": write_images(tmp_path / "t", moving(6)),
        "lips": write_images(tmp_path / "l", moving(3), [4, 5, 6]),
    }
    row = Recording("a", streams=streams)
    assert read_all(recording_stream(row, "lips"))[0] == pytest.approx(
        read_all(recording_stream(row, "tongue"))[0][3:]
    )


def test_a_star_picks_one_recording_out_of_a_shared_folder(tmp_path):
    write_images(tmp_path, moving(11), name="rec_1_{}.bmp")
    write_images(tmp_path, moving(12, seed=1), name="rec_11_{}.bmp")
    assert np.array_equal(read_all(tmp_path / "rec_1_*.bmp")[1], moving(11))
    with pytest.raises(InputError, match="several series"):
        open_stream(tmp_path)


@pytest.mark.parametrize(
    "lines",
    [
        ["2.0", "2.02", "2.07"],
        ["2,0", "2,02", "2,07"],
        ["1 2000", "2 2020", "3 2050", "4 2070"],
        ["Capture 1", "frame;time (ms)", "1;2000", "2;2020", "4;2070"],
        ["1.bmp,2.0", "2.bmp,2.02", "4.bmp,2.07"],
        ["2.0", "2.02", "2.05", "2.07"],
    ],
)
def test_timestamps_place_the_frames(tmp_path, lines):
    write_images(tmp_path, moving(3), [1, 2, 4])
    write_rows(tmp_path / "timestamps.txt", *lines)
    for path in (tmp_path, tmp_path / "*.bmp"):
        assert read_all(path)[0] == pytest.approx([2, 2.02, 2.07])


def test_timestamps_that_do_not_fit_are_refused(tmp_path):
    write_images(tmp_path, moving(3))
    write_rows(tmp_path / "timestamps.txt", "0.1", "0.2")
    with pytest.raises(InputError, match="2 times for 3 images"):
        open_stream(tmp_path)


@given(
    st.sampled_from(["L", "P", "RGB", "RGBA", "1"]), st.integers(3, 9), st.integers(0, 2), st.integers(0, 2)
)
def test_bitmaps_of_any_depth_read_as_opencv_reads_them(tmp_path_factory, mode, width, x, y):
    folder = tmp_path_factory.getbasetemp() / "bitmaps"
    folder.mkdir(exist_ok=True)
    for number, colours in enumerate(
        np.random.default_rng(width).integers(0, 256, (3, 6, width, 3), np.uint8)
    ):
        Image.fromarray(colours).convert(mode).save(folder / f"{number}.bmp")
    expected = np.array([cv2.imread(str(folder / f"{n}.bmp"), cv2.IMREAD_GRAYSCALE) for n in range(3)], int)
    assert (
        abs(read_all(folder, (x, y, width - 2, 3))[1] - expected[:, y : y + 3, x : x + width - 2]).max() <= 1
    )


def test_a_bitmap_stored_from_the_top_is_upright(tmp_path):
    frames = moving(2)
    for path in write_images(tmp_path, frames[:, ::-1]).iterdir():
        content = bytearray(path.read_bytes())
        content[22:26] = (-24).to_bytes(4, "little", signed=True)
        path.write_bytes(content)
    assert np.array_equal(read_all(tmp_path, (1, 2, 5, 7))[1], frames[:, 2:9, 1:6])


def test_sixteen_bit_images_keep_their_scale(tmp_path):
    write_images(tmp_path, moving(2).astype(np.uint16) * 257, name="{}.png")
    assert np.array_equal(read_all(tmp_path)[1], moving(2))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", ["tif", "png", "pgm"])
def test_fewer_bits_in_sixteen_fill_the_range_and_dark_frames_stay_dark(tmp_path, bits, suffix):
    frames = moving(4)
    frames[[0, 1, 3]] //= 20
    stream = open_stream(write_images(tmp_path, frames.astype(np.uint16) << bits - 8, name=f"{{}}.{suffix}"))
    assert np.array_equal(read_all(stream.sparing(np.arange(4) < 2))[1], frames[:2])
    assert np.array_equal(read_all(stream, (0, 0, 4, 2))[1], frames[:, :2, :4])


@pytest.mark.parametrize("white", [15, 100, 255, 1023, 4095, 5000])
@pytest.mark.parametrize("plain", [False, True])
def test_a_pgm_is_scaled_by_its_stated_white_however_dark(tmp_path, white, plain):
    levels = np.linspace(0, white // 5, 12).astype(">u2" if white > 255 else "u1")
    pixels = f"{' '.join(map(str, levels))}\n".encode() if plain else levels.tobytes()
    (tmp_path / "1.pgm").write_bytes(f"P{2 if plain else 5}\n# camera\n4 3\n{white}\n".encode() + pixels)
    assert abs(read_all(tmp_path)[1].ravel() - levels / white * 255).max() <= 1


@pytest.mark.parametrize("name", ["pgm1023", "tif12in16"])
def test_deep_images_of_other_cameras(shared, name):
    frames = read_all(shared / "data/awkward" / name)[1]
    assert (frames.min(), frames.max()) == (24, 255)


def test_a_change_of_size_and_a_region_outside_give_both_sizes(tmp_path):
    write_images(tmp_path, moving(2))
    with pytest.raises(InputError, match=r"20×10 at \(16, 0\).*32×24"):
        read_all(tmp_path, (16, 0, 20, 10))
    write_images(tmp_path, moving(1, (12, 16)), [3])
    with pytest.raises(InputError, match=r"3\.bmp is 16×12, but the first frame is 32×24"):
        read_all(tmp_path)


def test_broken_series_are_named_with_their_cause(tmp_path):
    with pytest.raises(InputError, match="holds no numbered images"):
        open_stream(tmp_path)
    write_images(tmp_path, moving(3))
    (tmp_path / "2.bmp").write_bytes((tmp_path / "2.bmp").read_bytes()[:1200])
    with pytest.raises(InputError, match=r"2\.bmp is truncated"):
        read_all(tmp_path)
    shutil.copy(tmp_path / "1.bmp", tmp_path / "01.bmp")
    with pytest.raises(InputError, match="both frame 1"):
        open_stream(tmp_path)
