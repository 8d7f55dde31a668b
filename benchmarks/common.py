"""What the benchmarks share: a row of the table, and the timing of a process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
SSI = [sys.executable, "-m", "silentspeech"]


@dataclass(frozen=True)
class Row:
    """One line of the table. `peer` and `ratio` are empty where the target is absolute."""

    work: str
    product: str
    peer: str = ""
    ratio: str = ""
    target: str = ""


class Missing(Exception):
    """A peer or data that a benchmark needs is absent."""


@dataclass(frozen=True)
class Cost:
    """What a process took, its children included."""

    cpu: float
    wall: float
    megabytes: float
    output: str


def need(*programs: str) -> None:
    """Stop this benchmark, saying why, unless the shared data and these programs are there."""
    absent = [name for name in programs if not shutil.which(name)] + ["../shared"] * (not SHARED.is_dir())
    if absent:
        raise Missing(", ".join(absent))


def timed(*command: object, **environment: str) -> Cost:
    """Run a command to its end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=os.environ | environment
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, output.read())
