import itertools
import shutil
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from silentspeech import Model, read_corpus
from silentspeech.corpus.table import write_corpus
from silentspeech.progress import track
from silentspeech.runtime.workspace import claim
from silentspeech.studio.assessment import most_instructive, understanding
from silentspeech.studio.job import BackgroundWork
from silentspeech.studio.models import ModelNotes

BOTH = "tongue,lips"
MILK = "je voudrais du lait"


def talks(tab):
    return next(model for model in tab.state()["models"] if model["talks"])


def test_training_leaves_out_bad_takes_learns_no_other_text_and_keeps_the_earlier_model(talker, said):
    rows = read_corpus(talker.root)
    tested = next(row for row in rows if row.split == "test")
    damaged, unreadable = [row for row in rows if row.split == "train"][-2:]
    rows[rows.index(tested)] = replace(tested, text="la moule et l'agneau")  # no training word has its "gn"
    rows[rows.index(unreadable)] = replace(unreadable, text="merci 漢字")
    write_corpus(talker.folder.table, rows)
    damaged.streams["lips"].write_bytes(damaged.streams["lips"].read_bytes()[:900])
    for name in ("lm.txt", "lexicon.txt"):
        (talker.root / name).unlink()
    other, earlier = talker.other("ben", "fr"), talks(talker)
    for tab, text in ((talker, "Voici du chocolat. Il faut du café."), (other, "Voici un secret.")):
        tab.request("POST", "/api/prompts", {"count": 1}, content=text.encode())

    assert talker.work("train")["key"] == "job.trained"
    left_out = {take["text"]: take["flags"] for take in talker.state()["left_out"]}
    assert (left_out[damaged.text], left_out["merci 漢字"]) == (["damaged"], ["unpronounceable"])
    assert "sandbox" in talker.request("GET", "/report").headers["content-security-policy"]
    measured, talking = (Model.load(talker.root / part / "s1") for part in ("runs", "models"))
    assert "agneau" in talking.language_model().vocabulary and "agneau" not in measured.lexicon
    assert "chocolat" in talking.lexicon and "secret" not in talking.lexicon
    assert [other.state()[key] for key in ("job", "models", "report", "left_out")] == [None, [], False, []]
    with talker.open("record", BOTH) as page:
        assert {"Voici du chocolat.", "Il faut du café."} == {
            one["text"] for one in page.greeting["prompts"][:2]
        }

    talker.record("", said(MILK), BOTH, id=damaged.id)
    talker.request("PATCH", "/api/take", {"id": unreadable.id}, json={"text": unreadable.text})
    assert not {take["id"] for take in talker.state()["left_out"]} & {damaged.id, unreadable.id}

    new, old = talker.state()["models"]
    assert (new["talks"], old["made"]) == (True, earlier["made"])
    talker.request("PUT", "/api/model", {"id": old["id"]})
    assert talks(talker)["made"] == earlier["made"] and len(talker.state()["models"]) == 2
    assert "agneau" not in Model.load(talker.root / "models" / "s1").lexicon


def test_three_takes_are_not_called_a_model_that_understands(studio, said):
    studio.set(language="fr")
    for text in (MILK, "merci pour un café", "voici le chat"):
        studio.record(text, said(text), BOTH)
    assert studio.work("train")["key"] == "job.trained"
    assert [talks(studio)[key] for key in ("level", "more", "minutes")] == ["untested", 97, 10]


def test_a_renamed_speaker_talks_with_the_same_model_and_nobody_else_does(talker, said):
    shutil.copytree(talker.root / "models" / "s1", talker.root / "model")
    other = talker.other("ben")
    assert [model["talks"] for model in other.state()["models"]] == [False]
    other.request("PUT", "/api/model", {"id": "model"})
    assert talks(other)["id"] == "models/ben" and (talker.root / "model" / "model.json").exists()

    talker.request("PATCH", "/api/speaker", json={"name": "Zoé"})
    with replace(talker, name="Zoé").open("talk", BOTH) as page:
        assert page.play(said(MILK, rest=2))[-1]["text"] == MILK
    assert Model.load(talker.root / "models" / "Zoé").speaker == "Zoé"
    with claim(talker.root / "runs" / "Zoé", "run") as workspace:
        assert "s1/model/model.json" in workspace.written()
        workspace.require_free([])  # as the next training does


def test_adapting_tells_before_and_after_and_keeps_the_model_that_it_cannot_better(talker, said):
    talker.record(MILK, said(MILK), BOTH)
    assert talker.work("adapt")["key"] == "job.too-few-to-adapt"
    assert [model["origin"] for model in talker.state()["models"]] == ["trained"]

    talker.set(session="1")
    outcome = talker.work("adapt")
    adapted = outcome["values"]["after"] >= outcome["values"]["before"]
    assert outcome["key"] == ("job.adapted" if adapted else "job.not-adapted")
    assert talks(talker)["origin"] == ("adapted" if adapted else "trained")
    talker.request("PUT", "/api/model", {"id": "models/s1"})
    assert talks(talker)["origin"] == "trained" and len(talker.state()["models"]) == 1 + adapted


@pytest.mark.parametrize(
    ("sentences", "tested", "accuracy", "recorded", "expected"),
    [
        (3, 1, 0, 3, ("untested", 97, 10)),
        (3, 1, 100, 53, ("untested", 47, 5)),
        (120, 12, 31, 120, ("poor", 120, 12)),
        (400, 40, 80, 400, ("fair", 300, 30)),
        (400, 40, 95, 400, ("good", 0, 0)),
    ],
)
def test_the_level_and_what_to_record_next(sentences, tested, accuracy, recorded, expected):
    notes = ModelNotes(origin="trained", made=0, sentences=sentences, tested=tested, accuracy=accuracy)
    told = understanding(notes, recorded)
    assert (told["level"], told["more"], told["minutes"]) == expected


def test_sentences_with_confused_phones_come_first():
    lexicon = {"pa": [("p", "a")], "ta": [("t", "a")], "ka": [("k", "a")]}
    confusions = [("a", "a", 50), ("t", "t", 20), ("p", "b", 9), ("p", "p", 1), ("k", None, 4), ("k", "k", 6)]
    found = most_instructive(["ta ta", "ka ta", "zu", "pa pa"], confusions, lexicon, None)
    assert found == ["pa pa", "ka ta", "ta ta"]


def test_a_jobs_bar_never_goes_back_and_only_its_speaker_stops_it():
    job, waiting, seen = BackgroundWork(), threading.Event(), []

    def work():
        for task in ("Making features", "Screening", "Training: a", "Making features", "Decoding"):
            seen.extend(job.status("anna")["progress"] for _ in track(range(3), task, 3))
        waiting.set()
        for _ in track(itertools.count(), "Counting", 10):
            time.sleep(0.001)

    job.start("anna", "train", work)
    waiting.wait()
    assert seen == sorted(seen) and len(set(seen)) > 10 and 0.85 < seen[-1] < 1
    job.stop("ben")
    time.sleep(0.05)
    assert job.status("anna")["running"] and job.status("ben") is None
    job.stop("anna")
    while job.status("anna")["running"]:
        time.sleep(0.01)
    assert job.status("anna")["outcome"]["key"] == "job.stopped"


def test_a_voice_is_not_made_through_a_model_of_the_first_few_sentences(studio, film):
    studio.set(mode="vocalized")
    for count, text in enumerate(("good morning", "see you"), 1):
        studio.record(text, [*film(np.arange(50 + count) / 30), (0.1, "sound", np.zeros(4800, np.int16))])
        assert studio.work("voice")["key"] == "refused.too-little-sound"
        assert talks(studio)["sentences"] == count
