import json

import numpy as np
import pytest
import soundfile

from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError
from silentspeech.studio.channel import SOUND_RATE

SECOND = 500 + np.arange(30) / 30


def read(row, stream):
    times, frames = zip(*recording_stream(row, stream).blocks(), strict=True)
    return np.concatenate(times), np.concatenate(frames)


def test_a_take_keeps_its_pictures_and_the_times_of_one_clock(studio, film):
    lips = SECOND + np.random.default_rng(0).uniform(0, 0.004, 30)
    tongue = 500.021 + np.arange(58) / 60
    frames = sorted(film(lips) + film(tongue, "tongue", (32, 40)), key=lambda frame: frame[0])
    studio.set(speaker="Zoé", mode="vocalized", system="portable", repetition=2, session="first")
    with studio.open("record", "tongue,lips") as page:
        saved = page.take("=1+1", frames)
    [row] = read_corpus(studio.root)
    assert (saved["id"], saved["flags"]) == (row.id, [])
    labels = row.text, row.speaker, row.mode, row.system, row.repetition, row.session
    assert labels == ("=1+1", "Zoé", "vocalized", "portable", "2", "first")
    assert "\t=1+1" not in (studio.root / "recordings.tsv").read_text("utf-8")
    for stream, sent in (("lips", lips), ("tongue", tongue)):
        times, images = read(row, stream)
        np.testing.assert_allclose(times, sent - lips[0], atol=1e-3)
        originals = np.array([image for _, name, image in frames if name == stream])
        assert np.abs(images - originals.astype(int)).mean() < 2


def test_dropped_frames_are_flagged(studio, film):
    with studio.open("record") as page:
        [flag] = page.take("good morning", film(np.delete(SECOND, [10, 11])))["flags"]
    assert flag.startswith("In this take, the lips stream has dropped 2 of 30 frames")


@pytest.mark.parametrize(
    ("mode", "loudness", "flagged"), [("silent", 3000, 1), ("silent", 0, 0), ("vocalized", 3000, 0)]
)
def test_voice_in_a_silent_take_is_flagged(studio, film, mode, loudness, flagged):
    at = np.arange(SOUND_RATE) / SOUND_RATE
    vowel = sum(np.sin(2 * np.pi * 120 * k * at) / k for k in range(1, 12)) * ((at > 0.3) & (at < 0.7))
    sound = (loudness * vowel + np.random.default_rng(0).normal(0, 10, len(at))).astype(np.int16)
    studio.set(mode=mode)
    with studio.open("record") as page:
        saved = page.take("good morning", [*film(SECOND), (500.05, "sound", sound)])
    assert ["voicing" in flag for flag in saved["flags"]] == [True] * flagged
    stored, _ = soundfile.read(read_corpus(studio.root)[0].audio, dtype="int16")
    assert np.array_equal(stored[SOUND_RATE // 20 :], sound)


def test_a_retake_replaces_the_row_of_its_session_and_keeps_the_files(studio, film):
    with studio.open("record") as page:
        first, second = (page.take("good morning", film(SECOND + at))["id"] for at in (0, 2))
        studio.set(session="later")
        third = page.take("good morning", film(SECOND + 4))["id"]
    assert [row.id for row in read_corpus(studio.root)] == [second, third]
    assert (studio.root / "takes" / first / "lips.mp4").exists()
    assert not list(studio.root.glob("*.bak"))


def test_recording_goes_on_another_day_in_a_new_session(studio, open_studio, film):
    studio.set(speaker="anna", session="Monday", confirm=True)
    with studio.open("record") as page:
        page.take("good morning", film(SECOND))
    stored = json.loads((studio.root / "studio.json").read_text())
    stored["profiles"][0]["day"] = "2020-01-01"
    (studio.root / "studio.json").write_text(json.dumps(stored))

    again = open_studio(studio.root)
    settings = again.state()["settings"]
    assert (settings["speaker"], settings["confirm"], settings["session"]) == ("anna", True, settings["day"])
    for change, recorded in (({}, True), ({"repetition": 2}, False), ({"speaker": "ben"}, False)):
        again.set(**change)
        with again.open("record") as page:
            assert [prompt["recorded"] for prompt in page.greeting["prompts"]] == [recorded, False, False]


def test_a_discarded_empty_or_abandoned_take_leaves_nothing(studio, film):
    with studio.open("record") as page:
        kept = page.take("good morning", film(SECOND))["id"]
        assert "next to no frames" in page.take("=1+1", [])["text"]
        page.tell("start", "=1+1")
        page.play(film(SECOND + 2))
        page.tell("discard")
        assert "next to no frames" in page.take("=1+1", [])["text"]
        page.tell("start", "=1+1")
        page.play(film(SECOND + 4))
    assert [row.id for row in read_corpus(studio.root)] == [kept]
    assert [path.name for path in (studio.root / "takes").iterdir()] == [kept]


def test_a_take_that_was_never_stopped_is_dropped_and_recording_goes_on(studio, film):
    with studio.open("record") as page:
        page.tell("start", "good morning")
        [problem] = page.play(film([0, 121, 122]))
        assert "limit of 120 seconds" in problem["text"]
        assert page.take("good morning", film(SECOND))["type"] == "saved"


def test_cameras_unlike_the_speakers_first_are_refused(studio, film):
    with studio.open("record") as page:
        page.take("good morning", film(SECOND))
        page.tell("start", "=1+1")
        [refusal] = page.play(film([600], shape=(96, 128)))
    assert "128×96" in refusal["text"] and "64×48" in refusal["text"]
    with studio.open("record", "tongue,lips") as page:
        assert "recorded with lips" in page.greeting["text"]


def test_a_table_from_elsewhere_is_extended_and_its_original_kept(tmp_path, open_studio, film):
    original = "Séance 1\r\nid;text;lips;note\r\na;été;vidéo\\a.mp4;très bien\r\n".encode("cp1252")
    (tmp_path / "recordings.csv").write_bytes(original)
    [before], studio = read_corpus(tmp_path), open_studio(tmp_path)
    studio.set(material="words")
    with studio.open("record") as page:
        assert page.greeting["prompts"][0] == {"text": "le", "recorded": False}
        page.take("le", film(SECOND))
    assert read_corpus(tmp_path)[0] == before and read_corpus(tmp_path)[1].text == "le"
    assert [copy.read_bytes() for copy in tmp_path.glob("*.bak")] == [original]


def test_prompts_are_picked_from_a_text_in_any_common_encoding(studio):
    studio.set(language="fr")
    sentences = ["J'ai très soif.", "Où est le médecin ?", "Merci."]
    picked = studio.request(
        "POST", "/api/prompts", {"count": 2}, content=" ".join(sentences).encode("utf-16")
    )
    assert picked.json()["prompts"] == 2 and set(studio.folder.prompts()) < set(sentences)
    assert "good morning" in next(studio.root.glob("prompts.tsv.*.bak")).read_text()
    (studio.root / "prompts.tsv").write_text("text\nedited by hand\n")
    studio.request("POST", "/api/prompts", {"count": 2}, content=" ".join(sentences).encode())
    assert any("edited by hand" in path.read_text() for path in studio.root.glob("*.bak"))
    refusal = studio.request("POST", "/api/prompts", {"count": 2}, content=b"")
    assert refusal.status_code == 400 and str(studio.root) not in refusal.text
    assert studio.state()["prompts"] == 2


@pytest.mark.parametrize("change", [{"speaker": " "}, {"speaker": "a\tb"}, {"repetition": 0}, {"colour": 1}])
def test_a_bad_setting_is_refused_and_changes_nothing(studio, change):
    before = studio.state()
    assert next(iter(change)) in studio.set(**change).text and studio.state() == before


def test_each_speaker_keeps_their_own_voice(studio):
    studio.set(speaker="anna", voice="anna.onnx")
    assert studio.set(speaker="ben").json()["settings"]["voice"] == ""
    assert studio.set(speaker="anna").json()["settings"]["voice"] == "anna.onnx"


def test_damaged_settings_are_named(tmp_path, open_studio):
    (tmp_path / "studio.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"studio\.json is damaged or from a newer version"):
        open_studio(tmp_path)
