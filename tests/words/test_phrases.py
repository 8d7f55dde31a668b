"""Phrases at a webcam: real recordings, enrolled once, from files and live."""

import json
import shutil
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from silentspeech import (
    InputError,
    LiveRecogniser,
    Voice,
    WordModel,
    decode,
    enrol,
    load_recipe,
    read_corpus,
    recognise_words,
)
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import write_corpus
from silentspeech.words.uses import MAX_USES

ENROLLED = 14


def frames_of(row):
    return np.concatenate([block.frames for block in recording_stream(row, "lips").blocks()])


def filmed(path, frames, rate=25):
    with av.open(str(path), "w") as container:
        height, width = frames[0].shape
        video = container.add_stream("rawvideo", rate, width=width, height=height, pix_fmt="gray")
        for frame in frames:
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "gray")))
    return path


def resting(frame, count, change=lambda frame, time: frame):
    random = np.random.default_rng(0)
    drawn = (change(frame, number / 25) + random.normal(0, 1, frame.shape) for number in range(count))
    return np.array([one.clip(0, 255) for one in drawn], np.uint8)


@pytest.fixture(scope="module")
def sittings(shared):
    rows = read_corpus(shared / "data" / "webcam-phrases")
    return {number: [row for row in rows if row.session == str(number)] for number in range(1, 8)}


def enrolled(rows, folder):
    write_corpus(folder / "enrolled.tsv", rows)
    enrol(folder / "enrolled.tsv", folder / "model", jobs=1)
    return folder / "model"


def test_phrases_are_spoken_in_the_language_of_their_enrolment(sittings, tmp_path):
    texts = "guten morgen", "ich habe durst", "vielen dank"
    write_corpus(
        table := tmp_path / "de.tsv", [replace(a, text=b) for a, b in zip(sittings[1], texts, strict=False)]
    )
    enrol(table, tmp_path / "model", load_recipe("standard", {"language": "de"}), jobs=1)
    decode(tmp_path / "model", table, speak=tmp_path / "said", jobs=1)
    said = (tmp_path / "said" / f"{sittings[1][1].id}.wav").stat().st_size
    german, english = (abs(len(Voice(language).say(texts[1])) - said) for language in ("de", "en"))
    assert german < english / 4


@pytest.fixture(scope="module")
def model(sittings, tmp_path_factory):
    """The first sitting's background shakes more than the mouth moves."""
    return enrolled(sittings[1][:ENROLLED], tmp_path_factory.mktemp("phrases"))


@pytest.fixture(scope="module")
def statics(sittings, model):
    frontend = WordModel.load(model).frontend
    return [frontend.statics(row, {}).values for row in sittings[2]]


def test_one_take_serves_in_other_light_and_other_phrases_are_not_spoken(sittings, model, tmp_path):
    write_corpus(table := tmp_path / "later.tsv", rows := sittings[2] + sittings[4])
    found, known = decode(model, table, jobs=1), {row.text for row in sittings[1][:ENROLLED]}
    own = [(found[row.id], row.text) for row in rows if row.text in known]
    assert np.mean([one.words == (text,) for one, text in own]) > 0.95
    assert np.mean([one.verdict == "sure" for one, _ in own]) > 0.6
    assert all(found[row.id].words == (row.text,) for row in rows if found[row.id].verdict == "sure")
    strangers = [found[row.id].confidence for row in rows if row.text not in known]
    assert np.mean(strangers) < 0.4 < 0.85 < np.mean([one.confidence for one, _ in own])


def test_any_rest_and_a_stray_movement_change_nothing(sittings, model, tmp_path):
    row = sittings[2][3]
    frames = frames_of(row)
    twitch = frames_of(sittings[2][9])[40:44]
    long = [resting(frames[0], 100), twitch, resting(frames[0], 100), frames, resting(frames[-1], 2000)]
    [ranking] = recognise_words(model, [filmed(tmp_path / "long.avi", np.concatenate(long))], jobs=1).values()
    assert (ranking[0].word, ranking.verdict) == (row.text, "sure")


def shifted(frame, time):
    return cv2.warpAffine(frame, np.array([[1, 0, 0], [0, 1, 3 * np.sin(6 * time)]]), (100, 50), None, 1, 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame, time: frame,
        shifted,
        lambda frame, time: frame * (1 - 0.6 * np.exp(-(((np.arange(100) - 70 * time + 50) / 25) ** 2))),
        lambda frame, time: 0 * frame,
    ],
    ids=["still", "nod", "shadow", "dark"],
)
def test_what_is_no_speech_has_no_text_unless_it_is_scored(sittings, model, tmp_path, ssi, change):
    clip = filmed(tmp_path / "clip.avi", resting(frames_of(sittings[3][0])[-1], 75, change))
    line = json.loads(ssi("decode", model, clip, "--json").out)
    assert (line["text"], line["verdict"], line["alternatives"]) == ("", "nothing", [])
    scored = json.loads(ssi("decode", model, clip, "--json", "--split", "train").out)
    assert scored["text"] and scored["verdict"] == "nothing"


def test_a_still_take_is_named_at_enrolment_and_a_still_face_does_not_say_it(sittings, tmp_path, caplog):
    clip = filmed(tmp_path / "still.avi", resting(frames_of(sittings[1][0])[-1], 75))
    rows = [*sittings[1][:3], replace(sittings[1][3], streams={"lips": clip})]
    assert decode(enrolled(rows, tmp_path), [clip], jobs=1)["still"].verdict == "nothing"
    assert f"Hardly any movement is seen in {rows[3].id}." in caplog.text


@pytest.mark.parametrize("rate", [15, 30])
def test_a_camera_of_another_rate_serves(sittings, model, tmp_path, rate):
    row = sittings[2][3]
    frames = frames_of(row)[np.arange(0, 99, 25 / rate).round().astype(int)]
    assert decode(model, [filmed(tmp_path / "clip.avi", frames, rate)], jobs=1)["clip"].words == (row.text,)


def test_a_hidden_mouth_is_never_sure(model, statics):
    phrases, seen = WordModel.load(model), np.ones(len(statics[3]), bool)
    assert phrases.rank(statics[3], seen).verdict == "sure"
    seen[50] = False
    assert phrases.rank(statics[3], seen).verdict == "unsure"
    assert phrases.rank(statics[3], 0 * seen > 0).verdict == "nothing"


def test_a_whole_face_is_enrolled_by_its_mouth_and_may_leave_the_frame(shared, tmp_path):
    rows = [
        replace(row, split="") for row in read_corpus(shared / "data" / "grid-s1" / "faces.tsv")[::100][:5]
    ]
    folder, frames = enrolled(rows, tmp_path), frames_of(rows[2])
    moved = [cv2.resize(frame[:, :-30][:, ::-1], None, fx=0.8, fy=0.8) // 2 for frame in frames]
    gone = [*frames[:40], *np.full_like(frames[40:], 90)]
    clips = {"moved": moved, "gone": gone, "empty": gone[40:]}
    found = decode(folder, [filmed(tmp_path / f"{name}.avi", clip) for name, clip in clips.items()], jobs=1)
    assert (found["moved"].words, found["moved"].verdict) == ((rows[2].text,), "sure")
    assert found["gone"].verdict != "sure" and found["empty"].verdict == "nothing"


def test_live_finds_each_phrase_of_a_run_and_its_flow_is_that_of_the_file(sittings, model, statics):
    phrases, rows = WordModel.load(model), sittings[2][:4]
    clips = [frames_of(row) for row in rows]
    live = phrases.frontend.live(step=0.1)
    flow = np.concatenate(
        [*(live.push("lips", n / 25, frame) for n, frame in enumerate(clips[0])), live.flush()]
    )
    assert flow[2:] == pytest.approx(statics[0][:-2], abs=1e-3)

    recogniser, results = LiveRecogniser(phrases), []
    run = np.concatenate([part for clip in clips for part in (clip, resting(clip[-1], 40))])
    for number, frame in enumerate(run):
        results += recogniser.push("lips", number / 25, frame)
    spoken = [result for result in results if result.final and result.words]
    assert [result.text for result in spoken] == [row.text for row in rows]
    assert sum(result.verdict == "sure" for result in spoken) >= 3
    assert phrases.rank(spoken[0].take)[0].word == rows[0].text


def test_confirmed_uses_are_kept_within_a_bound_and_outlive_enrolling_anew(
    sittings, model, statics, tmp_path
):
    shutil.copytree(model, tmp_path / "model")
    phrases, word = WordModel.load(tmp_path / "model"), sittings[2][0].text
    other_way = statics[16]  # nothing like the enrolled take
    assert phrases.rank(other_way).verdict != "sure"
    for _ in range(MAX_USES + 2):
        phrases.confirm(word, other_way)
    assert len(list((tmp_path / "model" / "uses").iterdir())) == MAX_USES
    again = WordModel.load(enrolled(sittings[1][:6], tmp_path))
    for one in (phrases, again):
        assert one.rank(other_way)[0] == (word, pytest.approx(0, abs=0.01))
    for text, take in ((word, 0 * other_way), ("unknown", other_way), (word, other_way[:, :5])):
        with pytest.raises(InputError):
            phrases.confirm(text, take)


def test_a_damaged_use_is_passed_over(model, statics, tmp_path, caplog):
    phrases = WordModel.load(shutil.copytree(model, tmp_path / "model"))
    phrases.confirm(phrases.words[0], statics[0])
    next((tmp_path / "model" / "uses").iterdir()).write_bytes(b"cut short")
    assert WordModel.load(tmp_path / "model").rank(statics[1]) == WordModel.load(model).rank(statics[1])
    assert "left out" in caplog.text


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_phrases_always_ask(sittings, tmp_path, count):
    folder = enrolled(sittings[1][:count], tmp_path)
    [found] = decode(folder, [sittings[2][0].streams["lips"]], jobs=1).values()
    assert (found.words, found.verdict, found.confidence) == ((sittings[2][0].text,), "unsure", None)


def test_a_shaking_close_up_of_many_pixels_stays_whole(sittings, tmp_path):
    rows = [
        replace(
            row,
            streams={"lips": filmed(tmp_path / f"{row.id}.avi", frames_of(row).repeat(2, 1).repeat(2, 2))},
        )
        for row in sittings[1][:8]
    ]
    assert WordModel.load(enrolled(rows, tmp_path)).frontend.views["lips"].region[2] > 100
