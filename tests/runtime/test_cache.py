import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import silentspeech
import synthetic
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.notes import collecting_warnings


def test_a_result_is_made_once_and_its_warnings_come_once_in_each_job(tmp_path, caplog):
    made = []

    def compute():
        made.append(1)
        logging.getLogger("silentspeech").warning("odd")
        return 7

    for cache in (Cache(tmp_path), Cache(tmp_path)):
        caplog.clear()
        assert [cache.value("sum", [3, 4], compute) for _ in range(2)] == [7, 7]
        assert caplog.messages == ["odd"]
    assert made == [1]


def test_failed_work_leaves_nothing_and_pruning_keeps_what_the_job_used(tmp_path):
    earlier, cache = Cache(tmp_path), Cache(tmp_path)
    for number in (1, 2):
        earlier.value("sum", number, lambda: "old")
    with pytest.raises(ZeroDivisionError), collecting_warnings():
        cache.value("sum", 3, lambda: 1 / 0)
    cache.value("sum", 1, lambda: "new")
    cache.prune()
    assert [cache.value("sum", number, lambda: "new") for number in (1, 2, 3)] == ["old", "new", "new"]


def test_a_key_follows_the_code_that_a_stage_imports_and_no_other(tmp_path):
    shutil.copytree(
        Path(silentspeech.__file__).parent, tmp_path / "silentspeech", ignore=lambda *_: ["__pycache__"]
    )
    code = "from silentspeech.runtime.cache import code_digest as f; print(f('.features.placed'))"

    def key_after_editing(name):
        with (tmp_path / "silentspeech" / name).open("a") as file:
            file.write("EDITED = True\n")
        return subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(tmp_path)}
        )

    first = key_after_editing("search/beam.py")
    assert key_after_editing("hmm/trees.py") == first
    assert key_after_editing("features/dct.py") != first


def test_runs_share_a_cache_and_neither_prunes_the_others_work(tmp_path, ssi):
    table = synthetic.write_corpus(tmp_path)
    common = (
        "--lexicon",
        tmp_path / "lexicon.txt",
        "--recipe",
        "paper",
        "--set",
        f"cache={tmp_path / 'cache'}",
    )
    assert "reused" not in ssi("run", table, tmp_path / "a", *common).err
    assert "reused" not in ssi("run", table, tmp_path / "b", *common, "--set", "normalise=true").err
    steps = [
        line for line in ssi("run", table, tmp_path / "c", *common).err.splitlines() if "sentences" in line
    ]
    assert len(steps) >= 3
    assert all(line.endswith("reused") for line in steps)
