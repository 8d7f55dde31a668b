"""An output folder loses nobody's model or edits, and offers no model that is out of date."""

import pytest

import recorded
import synthetic
from silentspeech.corpus.recording import Recording
from silentspeech.features.placed import source_stamp
from synthetic import edit, tree


def corpus(folder, speakers, seed=0):
    table = synthetic.write_corpus(folder, speakers, (16, 3, 3), seed)
    return table, "--lexicon", folder / "lexicon.txt", "--recipe", "paper"


@pytest.mark.parametrize("command", ["train", "run"])
@pytest.mark.parametrize("names", [("ann", "bob"), ("default", "default")])
def test_a_second_persons_model_never_replaces_the_first(ssi, tmp_path, command, names):
    first, second = (corpus(tmp_path / str(seed), [name], seed) for seed, name in enumerate(names))
    assert ssi(command, first[0], tmp_path / "out", *first[1:]).status == 0
    models = {name: content for name, content in tree(tmp_path / "out").items() if name.endswith(".mmf")}
    done = ssi(command, second[0], tmp_path / "out", *second[1:])
    assert models.items() <= tree(tmp_path / "out").items()
    assert ("would be lost" in done.err) == ((command, names[1]) != ("run", "bob"))
    assert ssi(command, first[0], tmp_path / "out", *first[1:]).status == 0


def test_the_model_of_a_speaker_who_has_left_is_used_only_when_named(ssi, tmp_path):
    table, *options = corpus(tmp_path, ["ann"])
    assert ssi("run", table, tmp_path / "out", *options).status == 0
    (tmp_path / "renamed.tsv").write_text(table.read_text().replace("\tann\t", "\tanna\t"))
    assert ssi("run", tmp_path / "renamed.tsv", tmp_path / "out", *options).status == 0
    done = ssi("decode", tmp_path / "out", table)
    assert done.status == 1 and "ann in" in done.err and "left over" in done.err
    assert ssi("decode", tmp_path / "out/ann/model", table).status == 0
    assert ssi("decode", tmp_path / "out", tmp_path / "features/s0_000.htk").status == 0


def test_a_rerun_loses_no_edit_to_any_file_that_it_wrote(ssi, tmp_path):
    table, *options = corpus(tmp_path, ["ann"])
    assert ssi("run", table, tmp_path / "out", *options).status == 0
    for name in ("ann/model/lexicon.txt", "tables/accuracy.csv", "recipe.yaml"):
        path = tmp_path / "out" / name
        ours = path.read_bytes()
        edit(path, "a", "A")
        before, done = tree(tmp_path / "out"), ssi("run", table, tmp_path / "out", *options)
        assert done.status == 1 and f"your edits to {name}" in done.err
        assert tree(tmp_path / "out") == before
        path.write_bytes(ours)
    path.unlink()
    assert ssi("run", table, tmp_path / "out", *options).status == 0

    speak = "decode", tmp_path / "out", table, "--split", "test", "--speak", tmp_path / "spoken"
    assert ssi(*speak).status == ssi(*speak).status == 0
    theirs = next((tmp_path / "spoken").glob("*.wav"))
    theirs.write_bytes(b"a recording of their own")
    assert ssi(*speak).status == 1
    assert theirs.read_bytes() == b"a recording of their own"


def test_recordings_that_change_places_count_as_changed_whatever_their_sizes_and_times(tmp_path, monkeypatch):
    for seed, name in enumerate("ab"):
        recorded.write_images(tmp_path / name, recorded.moving(3, seed=seed))
    monkeypatch.setattr("silentspeech.features.placed.file_stamp", lambda paths: "as a network drive has it")
    row = Recording("a", streams={"lips": tmp_path / "a"})
    before = source_stamp(None, row)
    for old, new in ("at", "ba", "tb"):
        (tmp_path / old).rename(tmp_path / new)
    assert source_stamp(None, row) != before
