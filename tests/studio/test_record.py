import cv2
import numpy as np
import pytest
import soundfile

from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus
from silentspeech.studio import settings

SECOND = 500 + np.arange(30) / 30
RATE = 48_000
HELLO = "good morning"


def read(row, stream):
    times, frames = zip(*recording_stream(row, stream).blocks(), strict=True)
    return np.concatenate(times), np.concatenate(frames)


def ids(studio):
    return [row.id for row in read_corpus(studio.root)]


def test_a_take_keeps_its_pictures_and_the_times_of_one_clock(studio, film):
    lips = SECOND + np.random.default_rng(0).uniform(0, 0.004, 30)
    tongue = 500.021 + np.arange(58) / 60
    frames = sorted(film(lips) + film(tongue, "tongue", (32, 40)), key=lambda frame: frame[0])
    zoe = studio.other("Zoé")
    zoe.set(mode="vocalized", system="portable", repetitions={"sentences": 2}, session="first")
    take = zoe.record("=1+1", frames, "tongue,lips")["take"]
    [row] = read_corpus(studio.root)
    assert (take["id"], take["flags"]) == (row.id, ["soundless"])
    labels = row.text, row.speaker, row.mode, row.system, row.repetition, row.session
    assert labels == ("=1+1", "Zoé", "vocalized", "portable", "2", "first")
    assert "\t=1+1" not in (studio.root / "recordings.tsv").read_text("utf-8")
    for stream, sent in (("lips", lips), ("tongue", tongue)):
        times, images = read(row, stream)
        np.testing.assert_allclose(times, sent - lips[0], atol=1e-3)
        originals = np.array([image for _, name, image in frames if name == stream])
        assert np.abs(images - originals.astype(int)).mean() < 2


def test_a_cameras_narrow_range_of_greys_is_widened(studio, film):
    frames = film(SECOND)
    with studio.open("record") as page:
        page.tell("start", HELLO, time=500)
        for time, stream, image in frames:
            page.send(stream, time, (16.5 + image * (219 / 255)).astype(np.uint8), limited=True)
        page.ask("stop", time=501)
    images = read(read_corpus(studio.root)[0], "lips")[1]
    assert np.abs(images - np.array([image for *_, image in frames], int)).mean() < 2


def test_dropped_frames_are_flagged_and_the_flag_is_kept(studio, film):
    saved = studio.record(HELLO, film(np.delete(SECOND, [10, 11])))
    assert not saved["spoilt"] and saved["take"]["flags"] == studio.takes()[0]["flags"] == ["dropped"]


@pytest.mark.parametrize(
    ("mode", "loudness", "flags"),
    [
        ("silent", 3000, ["voiced"]),
        ("silent", 0, []),
        ("vocalized", 3000, []),
        ("vocalized", 0, ["soundless"]),
    ],
)
def test_voice_in_a_silent_take_is_flagged(studio, film, mode, loudness, flags):
    at = np.arange(RATE) / RATE
    vowel = sum(np.sin(2 * np.pi * 120 * k * at) / k for k in range(1, 12)) * ((at > 0.3) & (at < 0.7))
    sound = (loudness * vowel + np.random.default_rng(0).normal(0, 10, len(at))).astype(np.int16)
    studio.set(mode=mode)
    assert studio.record(HELLO, [*film(SECOND), (500.05, "sound", sound)])["take"]["flags"] == flags
    stored, rate = soundfile.read(read_corpus(studio.root)[0].audio, dtype="int16")
    assert rate == RATE and np.array_equal(stored[RATE // 20 :], sound)


def test_a_stub_is_refused_and_the_good_take_kept(studio, film):
    good = studio.record(HELLO, film(SECOND))["take"]["id"]
    assert studio.record(HELLO, film(SECOND[:11]))["message"]["key"] == "refused.take-too-short"
    assert ids(studio) == [good] == [path.name for path in (studio.root / "takes").iterdir()]


@pytest.mark.parametrize("fault", ["stalled", "stalled for good", "blank", "still"])
def test_a_spoilt_take_is_flagged_and_replaces_nothing(studio, film, fault):
    good = studio.record(HELLO, film(SECOND))["take"]["id"]
    noise = np.random.default_rng(0).integers(0, 14, (30, 96, 128), np.uint8)
    resting = film([0], shape=(96, 128))[0][2].clip(0, 250)
    frames = {
        "stalled": film(np.r_[SECOND, SECOND + 2]),
        "stalled for good": film(SECOND),
        "blank": [(time, "lips", image) for time, image in zip(SECOND, noise, strict=True)],
        "still": [(time, "lips", resting + image // 3) for time, image in zip(SECOND, noise, strict=True)],
    }[fault]
    saved = studio.record(HELLO, frames, overrun=2 * (fault == "stalled for good"))
    assert saved["spoilt"] and fault.split()[0] in saved["take"]["flags"]
    assert ids(studio) == [good] and [take["id"] for take in studio.takes(removed=True)] == [
        saved["take"]["id"]
    ]


def test_a_take_without_one_of_its_cameras_does_not_tie_the_speaker_to_the_other(studio, film):
    refusal = studio.record(HELLO, film(SECOND), "tongue,lips")["message"]
    assert refusal == {"key": "refused.no-frames", "values": {"stream": "tongue"}}
    lost = sorted(film(np.r_[SECOND, SECOND + 1]) + film(SECOND[:9] + 0.01, "tongue"), key=lambda one: one[0])
    assert studio.record(HELLO, lost, "tongue,lips")["spoilt"] and not studio.folder.table.exists()
    whole = sorted(film(SECOND) + film(SECOND + 0.01, "tongue"), key=lambda one: one[0])
    assert not studio.record(HELLO, whole, "tongue,lips")["spoilt"]
    with studio.open("record") as page:
        assert page.greeting["message"]["values"] == {"streams": ["tongue", "lips"]}


def test_a_camera_may_change_its_resolution_but_not_its_view(studio, film):
    frames = film(SECOND)
    doubled = [(time, stream, cv2.resize(image, (128, 96))) for time, stream, image in frames[15:]]
    assert studio.record(HELLO, frames[:15] + doubled)["take"]["flags"] == []
    images = read(read_corpus(studio.root)[0], "lips")[1]
    assert np.abs(images - np.array([image for *_, image in frames], int)).mean() < 4
    with studio.open("record") as page:
        page.tell("start", HELLO)
        [problem] = page.play(film([1]) + film([2], shape=(48, 96)))
    assert problem["message"]["key"] == "refused.view-changed"
    assert not studio.record("odd", film(SECOND, shape=(95, 127)))["spoilt"]
    wide = studio.record(HELLO, film(SECOND, shape=(48, 96)))
    assert wide["spoilt"] and wide["take"]["flags"] == ["other-view"]


def test_a_replaced_or_removed_take_can_be_brought_back(studio, film):
    first, second = (studio.record(HELLO, film(SECOND)) for _ in range(2))
    old, new = first["take"]["id"], second["take"]["id"]
    assert (second["replaced"], ids(studio)) == (old, [new])
    studio.request("PUT", "/api/take", {"id": old})
    assert ids(studio) == [old] and [take["id"] for take in studio.takes(removed=True)] == [new]
    studio.request("DELETE", "/api/take", {"id": old})
    assert studio.takes() == [] and not studio.folder.table.exists() and not studio.prompts()[HELLO]
    assert studio.request("GET", "/api/take", {"id": old, "stream": "lips"}).status_code == 200
    studio.request("PUT", "/api/take", {"id": new})
    assert ids(studio) == [new] and not list(studio.root.rglob("*.bak"))


def test_after_midnight_a_running_studio_is_in_a_new_session(studio, film, monkeypatch):
    studio.set(session="Monday")
    with studio.open("record") as page:
        page.take(HELLO, film(SECOND))
        monkeypatch.setattr(settings, "today", lambda: "2099-01-01")
        later = page.take(HELLO, film(SECOND + 2))
    assert [row.session for row in read_corpus(studio.root)] == ["Monday", "2099-01-01"]
    assert not later["replaced"] and studio.prompts()[HELLO]

    monday = read_corpus(studio.root)[0].id
    again = studio.record("", film(SECOND), id=monday)
    assert (again["replaced"], again["take"]["text"], len(ids(studio))) == (monday, HELLO, 2)


def test_a_word_and_a_sentence_of_one_word_have_their_own_takes_and_repetitions(studio, film):
    (studio.root / "prompts.tsv").write_text("text\nyes\n")
    studio.record("yes", film(SECOND))
    studio.set(material="words", words=["yes", "no"])
    assert studio.prompts() == {"yes": False, "no": False}
    assert not studio.record("yes", film(SECOND))["replaced"] and len(ids(studio)) == 2
    studio.set(repetitions={"words": 2})
    assert not studio.prompts()["yes"]
    studio.set(material="sentences")
    assert studio.prompts() == {"yes": True}


def test_words_are_in_the_speakers_language(studio):
    lists = {}
    for language in ("en-GB", "fr", "de"):
        studio.set(language=language, material="words")
        lists[language] = list(studio.prompts())
    assert (lists["en-GB"][0], lists["fr"][0], lists["de"]) == ("the", "le", [])
    assert {"en", "fr", "de", "pt-br"} < studio.request("GET", "/api/languages").json().keys()


def test_a_discarded_empty_or_abandoned_take_leaves_nothing(studio, film):
    with studio.open("record") as page:
        kept = page.take(HELLO, film(SECOND))["take"]["id"]
        assert page.take("=1+1", [], overrun=1)["message"]["key"] == "refused.no-frames"
        page.tell("start", "=1+1")
        page.play(film(SECOND + 2))
        page.tell("discard")
        page.tell("start", "=1+1")
        page.play(film(SECOND + 4))
    assert ids(studio) == [kept] == [path.name for path in (studio.root / "takes").iterdir()]


def test_a_take_that_was_never_stopped_is_dropped_and_recording_goes_on(studio, film):
    with studio.open("record") as page:
        page.tell("start", HELLO)
        [problem] = page.play(film([0, 121, 122]))
        assert problem["message"]["key"] == "refused.take-too-long"
        assert page.take(HELLO, film(SECOND))["type"] == "saved"


def test_a_table_from_elsewhere_is_extended_and_its_original_kept(tmp_path, open_studio, film):
    original = "Séance 1\r\nid;text;lips;note\r\na;été;vidéo\\a.mp4;très bien\r\n".encode("cp1252")
    (tmp_path / "recordings.csv").write_bytes(original)
    [before], studio = read_corpus(tmp_path), open_studio(tmp_path, "default")
    studio.record("le", film(SECOND))
    assert read_corpus(tmp_path)[0] == before and read_corpus(tmp_path)[1].text == "le"
    assert [copy.read_bytes() for copy in tmp_path.glob("*.bak")] == [original]


def test_prompts_are_picked_from_a_text_in_any_common_encoding(studio):
    studio.set(language="fr")
    sentences, home = ["J'ai très soif.", "Où est le médecin ?", "Merci."], studio.speaker.home
    studio.request("POST", "/api/prompts", {"count": 2}, content=" ".join(sentences).encode("utf-16"))
    assert len(studio.prompts()) == 2 and set(studio.prompts()) < set(sentences)
    (home / "prompts.tsv").write_text("text\nedited by hand\n")
    studio.request("POST", "/api/prompts", {"count": 2}, content=" ".join(sentences).encode())
    assert any("edited by hand" in path.read_text() for path in home.glob("*.bak"))
    for content in (b"", b"?!"):
        refusal = studio.request("POST", "/api/prompts", {"count": 2}, content=content)
        assert refusal.status_code == 400 and str(studio.root) not in refusal.text
    assert studio.state()["prompts"] == 2
