"""A run is never lost, and redoes only what it must."""

import errno
import signal
import subprocess
import sys

import pytest

import silentspeech
import synthetic
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.runtime.workspace import claim
from synthetic import edit, tree


@pytest.fixture
def command(tmp_path):
    table = synthetic.write_corpus(tmp_path)
    return lambda out: [
        "run",
        table,
        tmp_path / out,
        "--lexicon",
        tmp_path / "lexicon.txt",
        "--recipe",
        "paper",
    ]


def redone(outcome):
    """The kinds of stage that were not reused."""
    assert outcome.status == 0, outcome.err
    lines = [line.split() for line in outcome.err.splitlines() if not line.endswith("reused")]
    return {words[0] for words in lines if "sentences" in words} & {"Training", "Tuning", "Decoding"}


def disturb(path):
    write_parameters(path, read_parameters(path).values[::-1], 60)


def test_exactly_what_depends_on_a_change_is_redone(command, ssi, tmp_path):
    assert redone(ssi(*command("out"))) == {"Training", "Tuning", "Decoding"}
    first = tree(tmp_path / "out")
    (tmp_path / "features" / "s0_000.htk").touch()
    assert redone(ssi(*command("out"))) == set()
    assert tree(tmp_path / "out") == first
    assert (
        redone(ssi("run", tmp_path, tmp_path / "out", "--recipe", tmp_path / "out" / "recipe.yaml")) == set()
    )

    disturb(tmp_path / "features" / "s0_050.htk")
    assert redone(ssi(*command("out"))) == {"Decoding"}
    assert redone(ssi(*command("out"), "--set", "search.beam=2")) == {"Tuning", "Decoding"}
    disturb(tmp_path / "features" / "s0_000.htk")
    assert "Training" in redone(ssi(*command("out")))
    edit(tmp_path / "recordings.tsv", "s0_001\tann\ttrain\t", "s0_001\tann\ttrain\tbas ")
    assert "Training" in redone(ssi(*command("out")))
    assert ssi(*command("afresh")).status == 0
    assert tree(tmp_path / "out") == tree(tmp_path / "afresh")


@pytest.mark.parametrize(("stop", "after"), [("kill", "Tuning"), ("interrupt", "Training")])
def test_a_stopped_run_resumes_to_the_uninterrupted_result(command, ssi, tmp_path, stop, after):
    assert ssi(*command("whole")).status == 0
    arguments = [sys.executable, "-m", "silentspeech", *command("out")]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as child:
        next(line for line in child.stderr if line.startswith(after))
        child.kill() if stop == "kill" else child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stderr.read()
    assert child.returncode != 0
    assert not tree(tmp_path / "out")
    assert ("Training" in redone(ssi(*command("out")))) == (after == "Training")
    assert tree(tmp_path / "out") == tree(tmp_path / "whole")


def test_a_full_disk_or_bad_input_loses_no_earlier_result(command, ssi, tmp_path, monkeypatch):
    assert ssi(*command("out")).status == 0
    earlier = tree(tmp_path / "out")

    def full(self, folder):
        raise OSError(errno.ENOSPC, "No space left on device", str(folder))

    with monkeypatch.context() as patch:
        patch.setattr(silentspeech.Model, "save", full)
        done = ssi(*command("out"), "--set", "normalise=true")
    assert done.status == 1
    assert "No space left" in done.err
    assert tree(tmp_path / "out") == earlier
    assert redone(ssi(*command("out"), "--set", "normalise=true")) <= {"Decoding"}

    earlier = tree(tmp_path / "out")
    for name in ("s0_000", "s0_007", "s0_042", "s0_050"):
        (tmp_path / "features" / f"{name}.htk").write_bytes(name.encode() * 10)
    done = ssi(*command("out"))
    assert done.status == 1
    assert "4 problems" in done.err
    assert all(name in done.err for name in ("s0_000", "s0_007", "s0_042", "s0_050"))
    assert tree(tmp_path / "out") == earlier


def test_damaged_work_is_not_taken_for_finished(command, ssi, tmp_path):
    assert ssi(*command("out")).status == 0
    whole = tree(tmp_path / "out")
    for pattern in ("*.htk", "*.mmf"):
        path = next((tmp_path / "out" / ".ssi").rglob(pattern))
        path.write_bytes(path.read_bytes()[:200])
    assert redone(ssi(*command("out"))) == {"Training"}
    assert tree(tmp_path / "out") == whole


def test_a_second_run_into_one_folder_is_refused(command, ssi, tmp_path):
    with claim(tmp_path / "out", "run"):
        done = ssi(*command("out"))
    assert done.status == 1
    assert "Another job" in done.err


def test_nothing_of_someone_elses_is_overwritten_or_deleted(command, ssi, tmp_path):
    (tmp_path / "out" / "ann").mkdir(parents=True)
    for name in ("results.json", "notes.txt", "ann/notes.txt"):
        (tmp_path / "out" / name).write_text("theirs")
    done = ssi(*command("out"))
    assert done.status == 1
    assert "results.json" in done.err
    (tmp_path / "out" / "results.json").rename(tmp_path / "out" / "theirs.json")
    assert ssi("features", tmp_path, tmp_path / "out").status == 0
    theirs = tree(tmp_path / "out")
    assert len(theirs) == 3 + 54 + 1  # with features.tsv
    assert ssi(*command("out")).status == ssi(*command("out"), "--set", "seed=1").status == 0
    assert theirs.items() < tree(tmp_path / "out").items()


def test_corrected_pronunciations_are_not_lost_to_the_next_run(command, ssi, tmp_path):
    edit(tmp_path / "lexicon.txt", "mal m a l\n", "")
    arguments = *command("out"), "--language", "fr"
    assert ssi(*arguments).status == ssi(*arguments).status == 0
    generated = tmp_path / "out" / "generated-pronunciations.txt"
    generated.write_text("mal m a\n")
    assert "holds your edits to generated-pronunciations.txt" in ssi(*arguments).err
    assert "would replace" in ssi(*arguments, "--lexicon", tmp_path / "out/ann/model/lexicon.txt").err
    assert generated.read_text() == "mal m a\n"
    generated.rename(tmp_path / "corrected.txt")
    assert ssi(*arguments).status == 0
