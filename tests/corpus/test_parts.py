"""The columns `start` and `end`, and arrays."""

import numpy as np
import pytest
import soundfile

import recorded
import silentspeech
import synthetic
from silentspeech.corpus import container
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import recording_sound
from silentspeech.corpus.streams import read_ready_features, recording_stream
from silentspeech.formats.parameters import read_parameters, write_parameters

FRAMES = recorded.moving(500)
VIDEO = {"pixels": "yuv420p", "options": {"g": "20", "bf": "2"}}
WRITERS = {
    "a.mp4": lambda path: recorded.write_video(path, FRAMES, codec="libx264", **VIDEO),
    "a.mkv": lambda path: recorded.write_video(path, FRAMES, codec="libx264", **VIDEO),
    "a.avi": lambda path: recorded.write_video(path, FRAMES, codec="mpeg4", **VIDEO),
    "a.ts": lambda path: recorded.write_video(path, FRAMES, codec="libx264", **VIDEO),
    "a.mpg": lambda path: recorded.write_video(path, FRAMES, codec="mpeg2video", pixels="yuv420p"),
    "a.ult": lambda path: recorded.write_ult(path, FRAMES, "25", "0"),
    "a.npy": lambda path: np.save(path, FRAMES),
    "images": lambda path: recorded.write_images(path, FRAMES),
    "a.csv": lambda path: path.write_text("time,x\n" + "".join(f"{n / 25},{n}\n" for n in range(500))),
}


def part(path, start="", end=""):
    return Recording("a", streams={"lips": path}, extra={"lips_rate": "25", "start": start, "end": end})


@pytest.mark.parametrize("name", WRITERS)
def test_a_part_has_the_frames_of_the_whole_on_a_clock_of_its_own(tmp_path, name):
    WRITERS[name](tmp_path / name)
    times, frames = recorded.read_all(recording_stream(part(tmp_path / name), "lips"))
    for start, end, rows in [
        ("0", "1", slice(0, 25)),
        ("0:12,4", "14", slice(310, 350)),
        ("19", "", slice(475, 500)),
    ]:
        own = recorded.read_all(recording_stream(part(tmp_path / name, start, end), "lips"))
        assert np.array_equal(own[1], frames[rows])
        assert own[0] == pytest.approx(times[rows] - rows.start / 25, abs=0.021 if name == "a.mpg" else 1e-6)
    for start, end in [("19", "23"), ("30", "31")]:
        with pytest.raises(silentspeech.InputError, match=r"within the recording|holds no frame"):
            recorded.read_all(recording_stream(part(tmp_path / name, start, end), "lips"))


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.ts"])
def test_the_parts_of_a_video_decode_it_about_once(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    decoded, stamped = [], container._stamped
    monkeypatch.setattr(
        container, "_stamped", lambda *given: (decoded.append(1) or one for one in stamped(*given))
    )
    for start in range(0, 20, 2):
        recorded.read_all(recording_stream(part(tmp_path / name, str(start), str(start + 2)), "lips"))
    assert 500 <= len(decoded) < 1300


def test_sound_and_ready_made_features_have_parts_too(tmp_path):
    sound = np.linspace(-1, 1, 48_000, dtype=np.float32)
    soundfile.write(tmp_path / "a.wav", sound, 16_000, "FLOAT")
    write_parameters(tmp_path / "a.htk", np.arange(300.0)[:, None], 100)
    row = Recording("a", features=tmp_path / "a.htk", extra={"start": "1", "end": "1.5"})
    assert np.array_equal(recording_sound(row, tmp_path / "a.wav"), sound[16_000:24_000])
    assert read_ready_features(row).values.ravel().tolist() == list(range(100, 150))


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ("2|6", "overlaps"),
        ("9|8", "ends at 8 s"),
        ("-1|0", "'start' is '-1'"),
        ("4|later", "'end' is"),
        ("18|25", "ends at 20"),
    ],
)
def test_bad_times_are_refused_before_any_work(ssi, tmp_path, times, cause):
    WRITERS["a.mp4"](tmp_path / "a.mp4")
    table = recorded.write_rows(
        tmp_path / "t.tsv", "id|text|lips|start|end", "a|oui|a.mp4|1|3", f"b|non|a.mp4|{times}"
    )
    done = ssi("run", table, tmp_path / "out", "--language", "fr")
    assert done.status == 1 and cause in done.err and "row 3 (b)" in done.err
    assert not (tmp_path / "out").exists()


def test_decode_takes_parts_npy_files_rows_and_arrays_alike(tmp_path):
    table, model = synthetic.write_corpus(tmp_path), tmp_path / "model"
    silentspeech.train(table, model, silentspeech.load_recipe("paper", {"lexicon": tmp_path / "lexicon.txt"}))
    rows = silentspeech.read_corpus(table)[-3:]
    arrays = [read_parameters(row.features).values for row in rows]
    np.save(tmp_path / "long.npy", np.concatenate(arrays))
    edges = np.cumsum([0, *map(len, arrays)]) / 60
    lines = [f"p{n}|long.npy|{edges[n]}|{edges[n + 1]}" for n in range(3)]
    parts = recorded.write_rows(tmp_path / "parts.tsv", "id|features|start|end", *lines)
    expected = list(silentspeech.decode(model, table, split="test").values())[-3:]
    for inputs in (rows, arrays, parts):
        assert list(silentspeech.decode(model, inputs).values()) == expected
    assert silentspeech.decode(model, arrays[0]) == {"0": expected[0]}
    for bad, cause in [([rows[0], arrays[0]], "all of one kind"), (7, "not int"), (arrays[0][0], "shape")]:
        with pytest.raises(silentspeech.InputError, match=cause):
            silentspeech.decode(model, bad)


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(silentspeech.InputError, match="no array of numbers"):
        read_ready_features(Recording("a", features=tmp_path / "a.npy"))
