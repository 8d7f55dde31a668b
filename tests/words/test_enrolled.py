import json
import shutil
from dataclasses import replace

import pytest

from silentspeech import InputError, WordModel, enrol, read_corpus, recognise_words
from silentspeech.corpus.table import write_corpus


@pytest.fixture(scope="module")
def table(drawn):
    rows = [row for row in read_corpus(drawn) if row.mode == "silent"]
    write_corpus(
        path := drawn.with_name("split.tsv"), [replace(r, split="test" * (r.repetition == "3")) for r in rows]
    )
    return path


@pytest.fixture(scope="module")
def model(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrolled")
    enrol(table, folder / "first", jobs=1)
    return (folder / "first").rename(folder / "moved")


def test_decode_gives_the_word_and_its_runners_up(table, model, ssi):
    assert len(json.loads((model / "words.json").read_text("utf-8"))["references"]) == 12
    tests = [row for row in read_corpus(table) if row.split == "test"]
    assert ssi("decode", model, table, "--split", "test").out == "".join(f"{r.id}\t{r.text}\n" for r in tests)
    files = tests[0].streams.values()
    _, *words = ssi("decode", model, *files, "--n-best", 3).out.split()
    line = json.loads(ssi("decode", model, *files, "--json").out)
    assert words == [line["text"], *line["alternatives"][:2]] and words[0] == tests[0].text
    assert line["distances"] == sorted(line["distances"]) and len(line["distances"]) == 5
    assert ssi("decode", model, *files, "--set", "normalise=false").status == 2


def test_each_speaker_gets_their_own_words_from_one_take_each(table, tmp_path, ssi):
    rows = [replace(row, speaker="../x" if n % 2 else "y") for n, row in enumerate(read_corpus(table)[:6])]
    write_corpus(tmp_path / "recordings.tsv", rows)
    assert (
        ssi("enrol", tmp_path, tmp_path / "model", "--recipe", "paper").out == "y: 3 words\n../x: 3 words\n"
    )
    assert WordModel.load(tmp_path / "model", "../x").words == tuple(row.text for row in rows[1::2])
    ranked = recognise_words(tmp_path / "model", tmp_path)
    assert {key: ranking[0].word for key, ranking in ranked.items()} == {row.id: row.text for row in rows}


def test_a_missing_stream_is_an_error(table, model, tmp_path):
    row = read_corpus(table)[0]
    write_corpus(tmp_path / "recordings.tsv", [replace(row, streams={"lips": row.streams["lips"]})])
    with pytest.raises(InputError, match="tongue and lips"):
        recognise_words(model, tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "later release"),
        ({"references": []}, "damaged"),
        ({"references": [{"word": "a", "frames": 3}]}, "does not fit"),
        ({"settings": {"method": "other"}}, "damaged"),
    ],
)
def test_a_later_or_damaged_folder_is_refused(model, tmp_path, change, message):
    path = shutil.copytree(model, tmp_path / "copy") / "words.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | change))
    with pytest.raises(InputError, match=message):
        WordModel.load(path.parent)
