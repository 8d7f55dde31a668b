"""Kernels are compiled once where they can be kept, and run where they cannot."""

import os
import subprocess
import sys

import numba
import pytest

from silentspeech import kernels

RAMP = """
import numpy as np
from silentspeech.kernels import kernel
from lab import steps
from lab.steps import FIRST

@kernel()
def ramp(count):
    values = np.empty(count, np.int64)
    for place in range(count):
        values[place] = FIRST + place * steps.step()
    return values
"""
STEPS = """
from silentspeech.kernels import kernel

FIRST = {first}

@kernel()
def step():
    return {step}
"""
PROGRAM = """
import logging, sys
logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
{first}
from lab.ramp import ramp
{before}
print(ramp(3).tolist(), "scipy.linalg" in sys.modules)
"""
COMPILING = "Compiling numerical kernels; this happens once.\n"


@pytest.fixture
def lab(tmp_path):
    """A package with a kernel that uses a constant and a kernel of another file."""
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "ramp.py").write_text(RAMP)
    (tmp_path / "lab" / "steps.py").write_text(STEPS.format(first=0, step=2))
    return tmp_path / "lab"


def run(lab, before="", first="", **changes):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | changes
    command = [sys.executable, "-B", "-c", PROGRAM.format(before=before, first=first)]
    return subprocess.check_output(command, text=True, cwd=lab.parent, env=environment)


def test_a_kept_kernel_runs_without_the_compiler_until_something_in_it_changes(lab):
    assert run(lab) == COMPILING + "[0, 2, 4] True\n"
    assert run(lab) == f"[0, 2, 4] {numba.version_info.short > kernels._NEWEST_TESTED}\n"
    (lab / "steps.py").write_text(STEPS.format(first=0, step=3))
    assert run(lab) == COMPILING + "[0, 3, 6] True\n"
    (lab / "steps.py").write_text(STEPS.format(first=1, step=3))
    assert run(lab) == COMPILING + "[1, 4, 7] True\n"


def test_a_later_numba_caches_kernels_by_its_public_interface_alone(lab):
    later = {"first": "import silentspeech.kernels as k; k._NEWEST_TESTED = (0, 0)"}
    assert run(lab, **later) == COMPILING + "[0, 2, 4] True\n"
    assert run(lab, **later) == "[0, 2, 4] True\n"
    (lab / "steps.py").write_text(STEPS.format(first=1, step=3))
    assert run(lab, **later) == COMPILING + "[1, 4, 7] True\n"


def test_a_change_two_imports_away_is_noticed(lab):
    (lab / "steps.py").write_text("from lab.deep import FIRST, step")
    for first, step in ((0, 2), (1, 3)):
        (lab / "deep.py").write_text(STEPS.format(first=first, step=step))
        assert run(lab) == COMPILING + f"{[first, first + step, first + 2 * step]} True\n"


@pytest.mark.skipif(os.name == "nt", reason="the user's cache folder cannot be moved on Windows")
def test_a_kernel_runs_where_no_folder_can_be_written(lab):
    blocked = lab / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too
    notice, result = run(lab, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).splitlines()
    assert "Set NUMBA_CACHE_DIR" in notice
    assert result == "[0, 2, 4] True"


def test_a_kernel_runs_when_its_cache_fails_later(lab):
    spoil = "import shutil; shutil.rmtree('lab/__pycache__'); open('lab/__pycache__', 'w').close()"
    *_, notice, result = run(lab, spoil).splitlines()
    assert "Set NUMBA_CACHE_DIR" in notice
    assert result == "[0, 2, 4] True"
