import pickle
from contextlib import suppress

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorded import moving, read_all, write_ark, write_rows, write_ult
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import open_stream, read_ready_features, recording_stream
from silentspeech.errors import InputError
from silentspeech.formats.ultrasound import read_ultrasound_parameters


@pytest.mark.parametrize("ending", [".param", "US.txt"])
def test_raw_ultrasound_has_its_own_rate_and_start(tmp_path, ending):
    times, frames = read_all(write_ult(tmp_path / "a.ult", moving(300), "81,5", "0,25", ending))
    assert np.array_equal(frames, moving(300))
    assert times == pytest.approx(0.25 + np.arange(300) / 81.5)


def test_broken_ultrasound_is_named_with_its_cause(tmp_path):
    path = write_ult(tmp_path / "a.ult", moving(3))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"a\.ult is truncated"):
        open_stream(path)
    (tmp_path / "a.param").write_text("NumVectors=24\nPixPerVector=32\n")
    with pytest.raises(InputError, match="lacks FramesPerSec, TimeInSecsOfFirstFrame"):
        open_stream(path)
    (tmp_path / "a.param").unlink()
    with pytest.raises(InputError, match=r"no parameter file.*aUS\.txt"):
        open_stream(path)


def test_the_fan_puts_a_sample_at_its_radius_and_angle(tmp_path):
    spots = [(20, 40), (20, 160), (5, 160), (32, 100)]
    frames = np.zeros((4, 41, 200), np.uint8)
    for frame, (line, sample) in zip(frames, spots, strict=True):
        frame[line, sample - 2 : sample + 3] = 255
    fan = read_all(write_ult(tmp_path / "a.ult", frames), fan=True)[1]
    y, x = np.indices(fan.shape[1:])
    found = np.array([np.average(x - 1j * y, weights=frame) for frame in fan])
    expected = np.array(
        [(20 + j) * (np.sin((k - 20) * 0.05) + 1j * np.cos((k - 20) * 0.05)) for k, j in spots]
    )
    scale = abs(found[1] - found[0]) / 120
    assert abs(found - found[0] - scale * (expected - expected[0])).max() < 1


KEYS = ["NumVectors", "PixPerVector", "FramesPerSec", "TimeInSecsOfFirstFrame", "Angle", "BitsPerPixel"]


@given(
    st.lists(
        st.sampled_from(["8", "0", "-1", "1,5", "nan", "1e999", "", "8=8", "٨"]) | st.just("8"), min_size=4
    )
)
def test_any_parameters_are_usable_or_our_own_error(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "any.param"
    path.write_bytes("\n".join(map("=".join, zip(KEYS, values, strict=False))).encode())
    with suppress(InputError):
        found = read_ultrasound_parameters(path)
        assert min(found.scan_lines, found.samples, found.rate) >= 1 and np.isfinite(found.start)


def write_dicom(path, frames, look="MONOCHROME2", bits=8, **fields):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.UltrasoundMultiFrameImageStorage, "1.2.3"
    data.set_pixel_data(frames, look, bits)
    if fields.pop("compress", False):
        data.compress(pydicom.uid.RLELossless)
    data.update(fields)
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("stored", "how"),
    [
        (moving(3), {"FrameTime": 20}),
        (moving(3), {"CineRate": 50, "compress": True}),
        (~moving(3), {"look": "MONOCHROME1", "FrameTime": 20}),
        (moving(3).astype(np.uint16) << 4, {"bits": 12, "FrameTime": 20}),
        (moving(3).astype(np.uint16) << 4, {"bits": 16, "FrameTimeVector": [20, 20]}),
        (moving(3), {"FrameTimeVector": [0, 0, 20]}),
        (moving(3), {"FrameTimeVector": [0, 0, 0], "CineRate": 50}),
        (np.stack([moving(3)] * 3, axis=-1), {"look": "RGB", "FrameTimeVector": [0, 20, 20]}),
    ],
)
def test_a_dicom_cine_loop(tmp_path, stored, how):
    times, frames = read_all(write_dicom(tmp_path / "IM0001", stored, **how))
    assert np.array_equal(frames, moving(3)) and times == pytest.approx([0, 0.02, 0.04])


def test_a_dicom_without_times_or_frames_says_so(tmp_path):
    with pytest.raises(InputError, match="tongue_rate"):
        open_stream(write_dicom(tmp_path / "a.dcm", moving(3)))
    row = Recording(
        "a", streams={"tongue": tmp_path / "a.dcm"}, extra={"tongue_rate": "10", "tongue_offset": "1,5"}
    )
    assert read_all(recording_stream(row, "tongue"))[0] == pytest.approx([1.5, 1.6, 1.7])
    with pytest.raises(InputError, match="promises 90000 frames"):
        open_stream(write_dicom(tmp_path / "b.dcm", moving(3), FrameTime=20, NumberOfFrames=90_000))


@pytest.mark.parametrize("name", ["ybr422", "deflated", "palette8_in_words", "vector_one_zero"])
def test_cine_loops_of_other_scanners(shared, name):
    path = shared / f"data/awkward/{name}.dcm"
    stored = pydicom.dcmread(path).pixel_array
    times, frames = read_all(path)
    assert abs(frames - (stored @ [0.299, 0.587, 0.114] if stored.ndim == 4 else stored * 1.0)).max() <= 1
    assert times == pytest.approx(np.arange(6) / 50)


@pytest.mark.parametrize(("bits", "scale"), [(8, 1), (8, 257), (16, 257), (16, 1)])
def test_a_palette_of_eight_or_sixteen_bits(tmp_path, bits, scale):
    fields = {}
    for colour in ("Red", "Green", "Blue"):
        fields[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, bits]
        fields[f"{colour}PaletteColorLookupTableData"] = (
            (np.arange(255, -1, -1) * scale).astype("<u2").tobytes()
        )
    path = write_dicom(tmp_path / "a.dcm", moving(3), "PALETTE COLOR", FrameTime=20, **fields)
    assert np.array_equal(read_all(path)[1], ~moving(3))


def test_a_kaldi_file_of_one_entry_serves_only_that_id(tmp_path):
    write_ark(tmp_path / "f.ark", {"a": np.ones((3, 2))})
    for name in ("f.ark", "f.scp"):
        assert read_ready_features(Recording("a", features=tmp_path / name)).values.shape == (3, 2)
        with pytest.raises(InputError, match=r"no entry 'b'.*such as 'a'"):
            read_ready_features(Recording("b", features=tmp_path / name))


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"text": True},
        *({"compression": name} for name in ("kSpeechFeature", "kTwoByteAuto", "kOneByteAuto")),
    ],
)
def test_kaldi_features_by_key(tmp_path, how):
    matrices = {
        key: np.random.default_rng(n).normal(size=(n, 4)).astype("f4") for key, n in (("a", 9), ("b", 12))
    }
    write_ark(tmp_path / "f.ark", matrices, **how)
    for name in ("f.ark", "f.scp"):
        found = read_ready_features(Recording("b", features=tmp_path / name, extra={"features_rate": "100"}))
        assert found.rate == 100 and found.values == pytest.approx(matrices["b"], abs=0.05)
    with pytest.raises(InputError, match="no entry 'c'"):
        read_ready_features(Recording("c", features=tmp_path / "f.scp"))


def test_kaldi_commands_and_pickles_are_refused(tmp_path):
    write_rows(tmp_path / "f.scp", "a").write_text("a copy-feats ark:f.ark ark:- |\n")
    with pytest.raises(InputError, match="never run"):
        read_ready_features(Recording("a", features=tmp_path / "f.scp"))
    (tmp_path / "f.ark").write_bytes(b"a PKL" + pickle.dumps(np.ones((2, 2))))
    with pytest.raises(InputError, match="no Kaldi archive"):
        read_ready_features(Recording("a", features=tmp_path / "f.ark"))
