"""Enrolled phrases and a sentence model in one folder, which the studio's trained model provides."""

import heapq
import shutil
from dataclasses import replace

import pytest

from silentspeech import LiveRecogniser, Model, WordModel, decode, enrol, read_corpus
from silentspeech.corpus.table import write_corpus
from silentspeech.live.sources import recorded
from silentspeech.simulate.corpus import simulate_words

PHRASES = ["appelez mon docteur", "bonjour tout le monde", "ouvrez vite la porte", "chauffe ma chambre"]


@pytest.fixture(scope="module")
def both(trained, tmp_path_factory):
    folder, sizes = tmp_path_factory.mktemp("both"), dict.fromkeys(("tongue", "lips"), (48, 36))
    rows = read_corpus(
        simulate_words(folder, PHRASES, systems=["fixed"], modes=["silent"], repetitions=2, sizes=sizes)
    )
    shutil.copytree(next(trained.root.glob("models/*")), folder / "model")
    write_corpus(folder / "first.tsv", [row for row in rows if row.repetition == "1"])
    enrol(folder / "first.tsv", folder / "model", jobs=1)
    return folder / "model", [row for row in rows if row.repetition == "2"]


def test_decode_gives_phrases_and_sentences(trained, both, tmp_path):
    model, phrases = both
    rows = [replace(row, split="", session="") for row in (*phrases, *read_corpus(trained.root)[:4])]
    write_corpus(tmp_path / "recordings.tsv", rows)
    found = decode(model, tmp_path, jobs=1)
    assert [" ".join(found[row.id].words) for row in rows] == [row.text for row in rows]
    assert [found[row.id].is_phrase for row in rows] == 4 * [True] + 4 * [False]


def test_live_gives_phrases_and_sentences(said, both):
    model, phrases = both
    recogniser = LiveRecogniser(Model.load(model), phrases=WordModel.load(model / "phrases"))
    phrase = heapq.merge(*(recorded(path, stream) for stream, path in phrases[0].streams.items()))
    finals = []
    for frames in (phrase, said("il faut du lait")):
        results = [
            result for time, stream, image in frames for result in recogniser.push(stream, time, image)
        ]
        finals += [result for result in (*results, recogniser.end()) if result.final and result.words]
    assert [result.text for result in finals] == [phrases[0].text, "il faut du lait"]
    assert not finals[0].segments and finals[1].segments and all(len(result.take) for result in finals)
