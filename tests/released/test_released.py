"""What users stored with a release still opens, whole.

Each archive was written by the release that it is named after, from simulated recordings, and never changes.
It holds a studio folder with a take, a run, and a trained and an adapted model; a `neural` model; enrolled
words with their recordings; and `recognised.json`, which is what that release made of them.
"""

import json
import tarfile
from pathlib import Path

import pytest

import silentspeech
from silentspeech.studio import models, names, prompts, training
from silentspeech.studio.folder import Folder
from silentspeech.studio.speaker import Speaker

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


def recognised(stored, name):
    return json.loads((stored / "recognised.json").read_bytes())[name]


@pytest.mark.parametrize("name", ["studio/runs/s1", "studio/models/s1", "studio/adapted/s1", "neural"])
def test_a_model_finds_the_same_words_with_the_same_score(stored, name):
    decoded = silentspeech.decode(stored / name, stored / "studio", lm="bigram", jobs=1)
    for key, (text, score) in recognised(stored, name).items():
        assert (" ".join(decoded[key].words), decoded[key].score) == (text, pytest.approx(score, rel=0.01))
        assert decoded[key].verdict == "unsure"  # it has no thresholds


@pytest.mark.parametrize("name", ["studio/models/s1", "neural"])
def test_a_model_can_be_adapted(stored, name):
    silentspeech.adapt(stored / name, stored / "studio", stored / "new", jobs=1)
    assert silentspeech.Model.load(stored / "new").lexicon == silentspeech.Model.load(stored / name).lexicon


def test_enrolled_words_are_as_near_as_they_were(stored):
    found = silentspeech.recognise_words(stored / "enrolled", stored / "words", jobs=1)
    for key, (word, distance) in recognised(stored, "enrolled").items():
        assert (found[key][0].word, found[key][0].distance) == (word, pytest.approx(distance, abs=0.01))


def test_a_run_is_repeated_from_its_recipe_in_its_folder_and_compared(stored):
    run, table = stored / "studio/runs/s1", stored / "studio/.ssi/training.tsv"
    assert silentspeech.compare(run, run)["s1"].sentences == 2
    results = silentspeech.run(stored / "studio", run, silentspeech.load_recipe(run / "recipe.yaml"), jobs=1)
    assert len(results.speakers["s1"].sentences) == 2
    assert silentspeech.read_corpus(table)


def test_a_studio_keeps_its_takes_prompts_and_settings(stored):
    for _ in ("migrated", "opened again"):
        speaker = Speaker.named(Folder(stored / "studio"), "s1")
        profile, talking = speaker.profile, models.talking(speaker)
        assert (len(speaker.rows()), len(prompts.picked(speaker))) == (17, 3)
        assert (profile.language, profile.names, profile.confirm) == ("fr", ["bonjour docteur"], True)
        assert models.listed(speaker).keys() == {"models/s1", "adapted/s1"}
        assert talking.path == speaker.place("models") and training.report(speaker).exists()
        assert "docteur" in names.sentence_model(speaker).lexicon
