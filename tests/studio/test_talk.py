import itertools
import shutil
import threading
import time
from dataclasses import replace

from silentspeech import Model, decode, read_corpus
from silentspeech.corpus.table import write_corpus
from silentspeech.progress import track
from silentspeech.studio.job import BackgroundWork

BOTH = "tongue,lips"
MILK, COFFEE, CAT = "je voudrais du lait", "merci pour un café", "voici le chat"


def test_the_report_keeps_test_sentences_out_but_they_can_be_said(talker, said):
    rows = read_corpus(talker.root)
    tested = next(row for row in rows if row.split == "test")
    rows[rows.index(tested)] = replace(tested, text="la moule et l'agneau")  # no training word has its "gn"
    write_corpus(talker.folder.table, rows)
    for name in ("lm.txt", "lexicon.txt"):
        (talker.root / name).unlink()
    assert talker.work("train")["outcome"].startswith("Trained")
    assert "sandbox" in talker.request("GET", "/report").headers["content-security-policy"]
    measured, talking = (Model.load(talker.root / part / "s1") for part in ("runs", "models"))
    assert ["moule" in model.language_model().vocabulary for model in (measured, talking)] == [
        False,
        True,
    ]
    assert "agneau" in talking.lexicon and "agneau" not in measured.lexicon
    with talker.open("talk", BOTH) as page:
        assert page.play(said(MILK, rest=1.5))[-1]["text"] == MILK


def test_a_corrected_sentence_is_kept_and_adapted_to(talker, said):
    with talker.open("talk", BOTH) as page:
        assert "no sentence to keep" in page.ask("keep", MILK)["text"]
        *partials, final = page.play(said(MILK, start=40, rest=1.5))
        assert {reply["type"] for reply in partials} == {"partial"}
        assert [word["word"] for word in final["words"]] == MILK.split() and final["alternatives"]
        assert page.ask("keep", "je voudrais du thé") == {"type": "kept"}
        page.play(said(COFFEE, start=50))
        assert page.ask("discard")["words"] == page.ask("end")["words"] == []
    kept = read_corpus(talker.root)[-1]
    assert (kept.text, kept.session) == ("je voudrais du thé", talker.state()["settings"]["session"])
    [found] = decode(talker.root / "models" / "s1", list(kept.streams.values())).values()
    assert found.words == tuple(MILK.split())

    assert talker.work("adapt")["outcome"].startswith("Adapted")
    assert talker.state()["model"]["origin"] == "Adapted"
    with talker.open("talk", BOTH) as page:
        assert page.play(said(COFFEE, rest=1.5))[-1]["text"] == COFFEE


def test_a_name_is_recognised_once_it_is_added(talker, said):
    def readings():
        with talker.open("talk", BOTH) as page:
            final = page.play(said(CAT, rest=1.5))[-1]
        return [final["text"], *final["alternatives"]]

    assert talker.request("POST", "/api/phrases", json={"text": "voici Lecha"}).status_code == 200
    assert "voici lecha" in readings()
    assert "holds no word" in talker.request("POST", "/api/phrases", json={"text": "?!"}).text
    assert (
        talker.request("DELETE", "/api/phrases", json={"text": "voici Lecha"}).json()["settings"]["phrases"]
        == []
    )
    assert "voici lecha" not in readings()


def test_talking_training_and_practising_say_what_is_missing(studio, trained):
    for place, activity, streams, remedy in (
        (studio, "talk", "lips", "go to Train"),
        (studio, "talk", "", "no camera"),
        (studio, "practise", "lips", "needs references"),
        (trained, "talk", "lips", "takes tongue and lips"),
    ):
        with place.open(activity, streams) as page:
            assert remedy in page.greeting["text"]
    assert "Record some first" in studio.request("POST", "/api/job/train").text
    assert "needs a trained model" in studio.request("POST", "/api/job/adapt").text


def test_recorded_words_can_be_practised_and_talked_with(studio, said):
    studio.set(material="words")
    with studio.open("record", BOTH) as page:
        for turn, (word, text) in enumerate({"lait": MILK, "café": COFFEE, "chat": CAT}.items()):
            page.take(word, said(text, start=10 * turn))
    with studio.open("practise", BOTH) as page:
        page.tell("start")
        page.play([frame._replace(time=n / 60) for n in range(60) for frame in said(MILK)[:2]])
        assert "No movement" in page.ask("stop", "lait")["text"]
        for turn, text in enumerate((MILK, CAT), 1):
            page.tell("start")
            page.play(said(text, start=10 * turn))
            result = page.ask("stop", "lait")
    assert result["ranking"][0]["word"] == "chat" and len(result["ranking"]) == 3
    with studio.open("practise", BOTH) as page:
        assert page.greeting["history"] == result["history"] == [True, False]

    shutil.copytree(studio.root / "words" / "default", studio.root / "model")
    with studio.open("talk", BOTH) as page:
        final = page.play(said(COFFEE, rest=1.5))[-1]
    assert (final["text"], sorted(final["alternatives"])) == ("café", ["chat", "lait"])


def test_a_job_shows_its_progress_and_can_be_stopped():
    job, halfway = BackgroundWork(), threading.Event()

    def work():
        for step in track(itertools.count(), "Counting", 10):
            if step == 5:
                halfway.set()

    job.start(work)
    halfway.wait()
    assert job.status()["task"] == "Counting" and job.status()["done"] >= 5
    job.stop()
    while job.status()["running"]:
        time.sleep(0.01)
    assert job.status()["outcome"].startswith("Stopped")
