"""The words, phones and files that HTK wrappers stumble on, through `ssi run` on both engines."""

import json
import re
import shutil
import struct
import subprocess

import numpy as np
import pytest
from praatio import textgrid

import silentspeech
from silentspeech.formats.labels import Label, format_mlf, read_labels
from silentspeech.formats.parameters import TICKS, read_parameters, write_parameters
from silentspeech.formats.table import write_table
from silentspeech.formats.transcripts import read_transcripts
from silentspeech.hmm.model import SILENCE
from toy_corpus import LEXICON, RATE, speak

UNTIDY = ";;; comment\r\n\r\nl' 2\r\nl'(2) 2\r\nnever zz e\r\nrare rr e\r\n"
"""A phone that training never meets, and one that it meets twice."""
TRAIN, DEV, TEST = 90, 4, 12


def save_otherwise(path, values, form):
    """Little-endian, compressed, or with a checksum."""
    order, code, frames, body = ">", 9, len(values), values.astype(">f4").tobytes()
    if form == 0:
        order, body = "<", values.astype("<f4").tobytes()
    elif form == 1:
        scales, offsets = np.full(values.shape[1], 1000, ">f4"), np.zeros(values.shape[1], ">f4")
        code, frames = 9 + 0o2000, frames + 4
        body = scales.tobytes() + offsets.tobytes() + np.round(1000 * values).astype(">i2").tobytes()
    else:
        code, body = 9 + 0o10000, body + b"\0\0"
    width = values.shape[1] * (2 if form == 1 else 4)
    path.write_bytes(struct.pack(f"{order}iihH", frames, round(TICKS / RATE), width, code) + body)


def write_corpus(folder):
    """Returns the test sentences by id."""
    said, labels = speak(folder, 3 * TRAIN, noise=0.5)
    said = list({one.words: one for one in said}.values())[: TRAIN + DEV + TEST]
    rare, _ = speak(folder, 2, seed=1, lexicon={"rare": [("rr", "e")]})
    rows = [
        ("rare", "rare rare", rare[0].features, "train"),
        ("too short", "3e " * 20, rare[1].features, "train"),
    ]
    for number, one in enumerate(said):
        split = "train" if number < TRAIN else "dev" if number < TRAIN + DEV else "test"
        name = "../x" if number == TRAIN + DEV else one.id
        rows.append((name, " ".join(one.words).replace("aujourd'", "aujourd’"), one.features, split))
    for number, (_, _, path, _) in enumerate(rows):
        values = read_parameters(path).values
        save_otherwise(path, np.column_stack([values, np.full(len(values), 7.7)]), number % 3)
    header = ("id", "text", "features", "split", "speaker")
    write_table(folder / "recordings.tsv", header, [(i, t, p.name, s, "../é") for i, t, p, s in rows])
    entries = [f"{word}\t{' '.join(phones)}" for word in LEXICON for phones in LEXICON[word]]
    (folder / "lexicon.txt").write_bytes((UNTIDY + "\r\n".join(entries)).encode())
    period = round(TICKS / RATE)
    timed = {
        one.id: [Label(s.label, s.start * period, s.end * period) for s in labels[one.id]]
        for one in said[:60]
    }
    (folder / "phones.mlf").write_bytes(format_mlf(timed).replace("\n", "\r\n\r\n").encode())
    return {row[0]: one.words for row, one in zip(rows[2:], said, strict=True) if row[3] == "test"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus") / "l'été de $HOME"
    return folder, write_corpus(folder)


@pytest.fixture(scope="module", params=["builtin", "htk"])
def engine(request):
    if request.param == "htk":
        request.getfixturevalue("htk")
    return request.param


@pytest.fixture(scope="module", params=["paper", "standard"])
def finished(corpus, engine, tmp_path_factory, request):
    """The output folder of a run. Its parent holds nothing else."""
    out = tmp_path_factory.mktemp(engine) / "résultats d'$x"
    changes = {
        "lexicon": corpus[0] / "lexicon.txt",
        "engine": engine,
        "training.gaussians": 2,
        "training.pause_gaussians": 2,
    }
    silentspeech.run(corpus[0], out, silentspeech.load_recipe(request.param, changes), jobs=1)
    return out


def decoded(ssi, tmp_path, *arguments):
    done = ssi("decode", *arguments, "--jobs", 1)
    assert done.status == 0, done.err
    (tmp_path / "decoded.tsv").write_text(done.out, "utf-8")
    return read_transcripts(tmp_path / "decoded.tsv")


def test_every_word_is_trained_decoded_and_printed_as_a_word(finished, corpus):
    assert {word for words in corpus[1].values() for word in words} == set(LEXICON)
    for lm in ("bigram", "loop"):
        (path,) = finished.glob(f"*/test.{lm}.tsv")
        assert read_transcripts(path) == corpus[1]


def test_nothing_lands_outside_and_no_two_names_differ_only_in_case(finished):
    assert list(finished.parent.iterdir()) == [finished]
    paths = [str(path) for path in finished.rglob("*")]
    assert len({path.lower() for path in paths}) == len(paths)


def test_rare_and_unseen_phones_and_short_recordings_are_reported(finished):
    told = "\n".join(json.loads((finished / "results.json").read_bytes())["notes"])
    assert re.search("zz.*fallback", told)
    assert re.search("too short.*higher frame rate", told)
    model = silentspeech.Model.load(finished).acoustic
    assert (model.units >= 0).all()
    assert model.mixtures.variances.min() > 0


def test_a_phone_of_two_examples_keeps_its_flat_start(finished):
    model = silentspeech.Model.load(finished).acoustic

    def centres(phone):
        own = model.mixtures.select(
            model.unit_states[model.units[SILENCE, model.phones.index(phone), SILENCE]]
        )
        return np.add.reduceat(own.weights[:, None] * own.means, own.offsets[:-1])

    np.testing.assert_allclose(centres("rr"), centres("zz"), atol=1e-4)
    assert abs(centres("e") - centres("zz")).max() > 1


def test_a_model_of_either_engine_decodes_and_aligns_on_the_other(
    finished, corpus, engine, htk, ssi, tmp_path
):
    options = ("--split", "test", "--engine", "htk" if engine == "builtin" else "builtin")
    assert decoded(ssi, tmp_path, finished, corpus[0], *options) == corpus[1]
    assert ssi("align", finished, corpus[0], tmp_path / "times", *options, "--jobs", 1).status == 0
    grid = textgrid.openTextgrid(str(tmp_path / "times" / "%2E.%2Fx.TextGrid"), includeEmptyIntervals=False)
    assert tuple(entry.label for entry in grid.getTier("words").entries) == corpus[1]["../x"]
    phones = [entry.label for entry in grid.getTier("phones").entries]
    assert phones[0] == phones[-1] == "sil" and "sp sp" not in " ".join(phones)


def test_an_export_decodes_with_plain_hvite_and_comes_back(finished, corpus, ssi, tmp_path, request):
    done = ssi(
        "export", finished, tmp_path / "for htk", "--corpus", corpus[0], "--split", "test", "--jobs", 1
    )
    assert done.status == 0, done.err
    assert decoded(ssi, tmp_path, tmp_path / "for htk", tmp_path / "for htk" / "recordings.tsv") == corpus[1]
    request.getfixturevalue("htk")
    subprocess.run(done.out, shell=True, check=True)
    printed = read_labels(tmp_path / "for htk" / "bigram.mlf")
    assert [tuple(label.name for label in labels) for labels in printed.values()] == list(corpus[1].values())


def test_an_export_without_recordings_says_what_hvite_still_needs(finished, ssi, tmp_path):
    told = ssi("export", finished, tmp_path / "bare").err
    assert "files.scp" in told and "--corpus" in told
    assert ("transformed" in told) == bool(silentspeech.Model.load(finished).frontend.projection)


def test_supplied_labels_seed_the_phones(corpus, engine, ssi, tmp_path):
    options = ("--recipe", "paper", "--engine", engine, "--lexicon", corpus[0] / "lexicon.txt", "--jobs", 1)
    changes = (
        f"phone_labels={corpus[0] / 'phones.mlf'}",
        "training.gaussians=1",
        "training.pause_gaussians=1",
    )
    done = ssi("train", corpus[0], tmp_path / "model", *options, *(f"--set={change}" for change in changes))
    assert done.status == 0, done.err
    assert decoded(ssi, tmp_path, tmp_path / "model", corpus[0], "--split", "test") == corpus[1]


def run(ssi, folder, out, *options):
    return ssi(
        "run", folder, out, "--recipe", "paper", "--lexicon", folder / "lexicon.txt", "--jobs", 1, *options
    )


@pytest.mark.parametrize(
    ("addition", "message"),
    [("bare\nnaked", r"(?s)row 18: 'bare'.*row 19: 'naked'"), (None, r"(?s)row \d+.*'rare'.*row \d+.*'3e'")],
)
def test_all_faulty_and_missing_words_are_listed_before_training(
    corpus, engine, ssi, tmp_path, addition, message
):
    folder = shutil.copytree(corpus[0], tmp_path / "corpus")
    text = (folder / "lexicon.txt").read_text("utf-8")
    (folder / "lexicon.txt").write_text(
        f"{text}\n{addition}" if addition else re.sub("(?m)^(rare|3e).*", "", text), "utf-8"
    )
    done = run(ssi, folder, tmp_path / "out", "--engine", engine)
    assert done.status == 1 and re.search(message, done.err)
    assert not list(tmp_path.rglob("*.mmf"))


def test_a_value_that_is_not_a_number_is_named_with_file_and_frame(corpus, engine, ssi, tmp_path):
    folder = shutil.copytree(corpus[0], tmp_path / "corpus")
    path = folder / "take $1 'é' 0.htk"
    values = read_parameters(path).values
    values[5, 2] = np.nan
    write_parameters(path, values, RATE)
    done = run(ssi, folder, tmp_path / "out", "--engine", engine)
    assert done.status == 1 and f"{path.name}, frame 5" in done.err


def test_without_htk_there_is_one_message_before_any_recording_is_read(corpus, ssi, tmp_path):
    folder = shutil.copytree(corpus[0], tmp_path / "corpus")
    (folder / "take $1 'é' 0.htk").write_bytes(b"damaged, but found only by reading it")
    done = run(ssi, folder, tmp_path / "out", "--engine", "htk", f"--set=htk_path={tmp_path}")
    assert done.status == 1 and done.err.count("cannot be found") == 1
    assert not list((tmp_path / "out").rglob("*.htk"))


def test_a_tool_that_fails_is_named_with_its_error_and_log_and_nothing_follows(corpus, htk, ssi, tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in ("HCompV", "HInit", "HERest", "HHEd"):
        (tmp_path / "bin" / tool).symlink_to(htk / tool)
    (tmp_path / "bin" / "HVite").symlink_to(htk / "HHEd")  # a real program, which refuses HVite's options
    done = run(ssi, corpus[0], tmp_path / "out", "--engine", "htk", f"--set=htk_path={tmp_path / 'bin'}")
    found = re.search(
        r"HVite failed with HTK error \d{4} .*\nIts command and output are in (.*)\.\n.+\n$", done.err
    )
    assert done.status == 1 and found
    logs = sorted((tmp_path / "out").rglob("*.log"))
    assert str(logs[-1]) == found[1] and "ERROR" in logs[-1].read_text("utf-8")
    assert not (tmp_path / "out" / "results.json").exists()
