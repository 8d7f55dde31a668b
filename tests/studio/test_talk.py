import io
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from silentspeech import Voice, decode, enrol, read_corpus
from silentspeech.live.sources import recorded
from silentspeech.studio import catalogue, speech
from silentspeech.studio.enrolment import phrase_model
from silentspeech.words.uses import Uses

BOTH = "tongue,lips"
MILK, COFFEE, CAT = "je voudrais du lait", "merci pour un café", "voici le chat"


def test_a_corrected_sentence_is_kept_whatever_is_mouthed_after_it(talker, said):
    with talker.open("talk", BOTH) as page:
        assert page.ask("keep", MILK)["message"]["key"] == "refused.nothing-to-keep"
        *partials, final = page.play(said(MILK, start=40, rest=2))
        assert {reply["type"] for reply in partials} == {"partial"}
        assert [word["word"] for word in final["words"]] == MILK.split() and final["alternatives"]
        page.tell("hold", id=final["id"])
        later = [
            page.play(said(text, start=50 + 10 * n, rest=2))[-1] for n, text in enumerate([CAT, COFFEE, CAT])
        ]
        assert page.ask("keep", "je voudrais du thé", id=final["id"])["type"] == "kept"
        assert page.ask("keep", CAT, id=later[0]["id"])["type"] == "problem"  # memory stays bounded
        page.play(said(COFFEE, start=90)[:60])
        page.tell("discard")
        assert page.ask("end") == {"type": "nothing"}
    kept = read_corpus(talker.root)[-1]
    assert (kept.text, kept.session) == ("je voudrais du thé", talker.state()["settings"]["session"])
    [found] = decode(talker.root / "models" / "s1", list(kept.streams.values())).values()
    assert found.words == tuple(MILK.split())


def test_a_name_is_pronounced_corrected_taught_and_removed(talker, said):
    def readings():
        with talker.open("talk", BOTH) as page:
            final = page.play(said(CAT, rest=2))[-1]
        return [final["text"], *final["alternatives"]]

    def word():
        return talker.request("GET", "/api/names").json()[0]["words"][0]

    def hear():
        return talker.request("POST", "/api/pronunciation", json={"text": "zorglub"}).content

    assert "holds no word" in talker.request("POST", "/api/names", json={"text": "?!"}).text
    talker.request("POST", "/api/names", json={"text": "Zorglub"}).raise_for_status()
    by_rule, phones = hear(), word()["phones"]
    assert talker.request("PUT", "/api/pronunciation", json={"word": "zorglub", "sound": "/q/"}).is_error
    talker.request("PUT", "/api/pronunciation", json={"word": "zorglub", "sound": "le chat"})
    assert word()["phones"] != phones and by_rule.startswith(b"RIFF") and hear() != by_rule
    assert word()["takes"] is None

    with talker.open("record", BOTH) as page:
        for turn, start in enumerate(["je voudrais", "il faut", "tu as", "merci pour"]):
            frames = said(f"{start} le chat", start=10 * turn)
            page.tell("start-name", f"{start} Zorglub", time=frames[0].time)
            page.play(frames)
            assert page.ask("stop", time=frames[-1].time)["take"]["material"] == "names"
    assert word()["takes"] == 4 and "voici zorglub" in readings()
    talker.set(names=[])
    assert "voici zorglub" not in readings()


def test_phrases_that_were_said_aloud_are_played_as_recorded(studio, said):
    studio.set(material="phrases", mode="vocalized", phrases=["milk", "coffee"])
    for phrase, text, pitch in (("milk", MILK, 130), ("coffee", COFFEE, 190)):
        frames = said(text)
        at = np.arange(round(48_000 * frames[-1].time)) / 48_000
        vowel = sum(np.sin(2 * np.pi * pitch * k * at) / k for k in range(1, 12)) * np.hanning(len(at)) ** 4
        sound = (6000 * vowel + np.random.default_rng(0).normal(0, 10, len(at))).astype(np.int16)
        blocks = [(at[n], "sound", sound[n : n + 4800]) for n in range(0, len(at), 4800)]
        studio.record(phrase, [*frames, *blocks], BOTH)
    assert studio.work("voice")["key"] == "job.voice-of-phrases" and studio.state()["voice"]["made"]
    studio.request("PATCH", "/api/speaker", json={"name": "P7"}).raise_for_status()
    studio.name = "P7"
    assert studio.work("voice")["key"] == "job.voice-of-phrases"

    def pitch_of(tab, text):
        samples, rate = soundfile.read(
            io.BytesIO(tab.request("POST", "/api/speech", json={"text": text}).content)
        )
        return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)

    assert [pitch_of(studio, text) for text in ("milk", "coffee")] == pytest.approx([130, 190], abs=3)
    studio.set(voice="espeak-ng")
    for tab in (studio, studio.other("ben")):
        assert pitch_of(tab, "coffee") != pytest.approx(190, abs=3)


def test_a_voice_is_given_the_timing_only_of_its_own_speakers_uncorrected_sentence(talker, said, monkeypatch):
    timed = []
    voice = SimpleNamespace(say=lambda text, segments, features: timed.append(len(segments)) or b"")
    monkeypatch.setattr(speech, "voice_of", lambda *_, **__: voice)
    with talker.open("talk", BOTH) as page:
        final = page.play(said(MILK, rest=2))[-1]
    for tab, text in ((talker, MILK), (talker, CAT), (talker.other("ben"), MILK)):
        tab.request("POST", "/api/speech", json={"text": text, "id": final["id"]})
    assert timed == [4, 0, 0]


def test_phrases_are_recognised_beside_sentences_and_a_confirmed_use_is_kept(talker, said):
    phrases = {"Du lait !": MILK, "Un café ?": COFFEE, "Le chat.": CAT}
    talker.set(material="phrases", phrases=list(phrases))
    for phrase, text in phrases.items():
        talker.record(phrase, said(text), BOTH)
    talker.set(phrases=[*phrases, "Abîmée"])
    damaged = talker.record("Abîmée", said(MILK), BOTH)["take"]["id"]
    (talker.root / "takes" / damaged / "lips.mp4").write_bytes(b"damaged")
    with talker.open("talk", BOTH) as page:
        assert page.greeting["unread"] == ["Abîmée"]
        final = page.play(said(CAT, rest=2))[-1]
        assert {final["text"], *final["alternatives"]} & {"Le chat."}
        for picked in ("Du lait !", "Le chat.", "Le chat."):  # the first is a slip
            page.tell("confirm", picked, id=final["id"])
        assert page.play(said("il faut une pomme", start=20, rest=2))[-1]["text"] == "il faut une pomme"
    model = phrase_model(talker.speaker)
    uses = Uses(talker.speaker.home / "phrases", model.speaker, model.frontend)
    assert [word for word, _ in uses.read(phrases)] == ["Le chat."]
    assert len(talker.takes()) == 34  # no picture of the conversation is stored


def test_the_mouth_is_found_in_a_face_or_marked_by_a_tap(studio, shared, film):
    face = next(recorded(shared / "data" / "grid-s1" / "face" / "bbaf2n.mp4", "lips")).image
    with studio.open("aim") as page:
        [reply] = page.send("lips", 0, face)
    x, y, width, height = np.divide(reply["box"], face.shape[::-1] * 2)
    assert reply["found"] == "face" and 0.3 < x + width / 2 < 0.6 and 0.6 < y + height / 2 < 0.85
    with studio.open("aim") as page:
        assert page.play(film([0]))[0]["found"] == "none"
    studio.set(point=[30, 20])
    with studio.open("aim") as page:
        [reply] = page.play(film([0]))
    x, y, width, height = reply["box"]
    assert x < 30 < x + width and y < 20 < y + height and studio.speaker.recipe().lips.point == (30, 20)


def test_every_job_says_what_it_lacks(studio, trained):
    for tab, activity, streams, key in (
        (studio, "talk", "lips", "no-model"),
        (studio, "talk", "", "no-camera"),
        (studio, "practise", "lips", "no-words"),
        (trained, "talk", "lips", "other-cameras"),
    ):
        with tab.open(activity, streams) as page:
            assert page.greeting["message"]["key"] == f"refused.{key}"
    for job, key in {"train": "no-sentences", "adapt": "nothing-to-adapt", "voice": "nothing-aloud"}.items():
        assert studio.request("POST", f"/api/job/{job}").json()["key"] == f"refused.{key}"


def test_recorded_words_can_be_practised_and_talked_with(studio, said):
    studio.set(material="words")
    for word, text in {"lait": MILK, "café": COFFEE, "chat": CAT}.items():
        studio.record(word, said(text), BOTH)
    with studio.open("practise", BOTH) as page:
        page.tell("start")
        page.play([frame._replace(time=n / 60) for n in range(60) for frame in said(MILK)[:2]])
        assert page.ask("stop", "lait")["message"]["key"] == "refused.no-movement"
        for turn, text in enumerate((MILK, CAT), 1):
            page.tell("start")
            page.play(said(text, start=10 * turn))
            result = page.ask("stop", "lait")
    assert result["ranking"][0]["word"] == "chat" and len(result["ranking"]) == 3
    with studio.open("practise", BOTH) as page:
        assert page.greeting["history"] == result["history"] == [True, False]

    shutil.copytree(studio.root / "words" / "anna", studio.root / "model")
    with studio.open("talk", BOTH) as page:
        final = page.play(said(COFFEE, rest=2))[-1]
    assert (final["text"], sorted(final["alternatives"])) == ("café", ["chat", "lait"])


def test_phrases_outlast_a_flagged_take_and_the_naming_of_their_speaker(studio, film):
    tab = studio.other("default")
    tab.set(material="phrases", phrases=["milk", "coffee", "tea"])
    for phrase, frames in (("milk", 40), ("coffee", 50)):
        tab.record(phrase, film(np.arange(frames) / 30))
    first = tab.speaker.rows()[0]
    catalogue.enter(tab.speaker, replace(first, extra={**first.extra, catalogue.FLAGS: "voiced"}))
    assert sorted(phrase_model(tab.speaker).words) == ["coffee", "milk"]
    tab.request("PATCH", "/api/speaker", json={"name": "P7"}).raise_for_status()
    tab.name = "P7"
    assert phrase_model(tab.speaker).speaker == "default"  # by which its confirmed uses are found
    tab.record("tea", film(np.arange(60) / 30))
    assert len(phrase_model(tab.speaker).words) == 3


def test_words_that_a_studio_of_format_1_enrolled_can_still_be_practised(studio, film):
    studio.set(material="words")
    for word, frames in (("milk", 40), ("coffee", 50)):
        studio.record(word, film(np.arange(frames) / 30))
    enrol(studio.root, words := studio.root / "words" / "anna", jobs=1)
    (words / ".ssi" / "enrolled-from.txt").write_bytes("rows of Zoé".encode())
    with studio.open("practise") as page:
        assert page.greeting.get("words") == ["milk", "coffee"], page.greeting


def test_the_commands_read_french_phrases_as_french(studio, film, tmp_path):
    phrases = ["je voudrais de la soupe et du pain", "il est dans le jardin avec les enfants"]
    studio.set(material="phrases", phrases=phrases)
    for n, phrase in enumerate(phrases):
        take = studio.record(phrase, film(np.arange(60 + 15 * n) / 30))["take"]["id"]
    enrol(studio.root, tmp_path / "phrases", jobs=1)  # with no language named
    found = decode(tmp_path / "phrases", studio.root, speak=tmp_path / "said", jobs=1)[take]
    sizes = {language: len(Voice(language).say(found.words[0])) for language in ("en", "fr")}
    size = (tmp_path / "said" / f"{take}.wav").stat().st_size
    assert abs(size - sizes["fr"]) < abs(size - sizes["en"])
