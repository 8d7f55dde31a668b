"""What the benchmarks share: a row of the table, and the timing of a process."""

import compileall
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
GRID = SHARED / "data" / "grid-s1"
RECIPES = os.environ.get("RECIPES", "paper standard neural").split()
"""Those whose accuracy is measured."""
SSI = [sys.executable, "-m", "silentspeech"]
SEED = int(os.environ.get("SEED", "2"))
"""Of the paper-scale task. Defaults were chosen on seeds 0 and 1."""


@dataclass(frozen=True)
class Row:
    """One line of the table. `peer` and `ratio` are empty where nothing is compared."""

    work: str
    product: str
    peer: str = ""
    ratio: str = ""
    headline: bool = False
    """Whether it is one of the waits that the last table sums up."""

    def __str__(self) -> str:
        return f"| {self.work} | {self.product} | {self.peer} | {self.ratio} |"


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


def peer(script: str, *arguments: object) -> Cost:
    """Run one of the peers' scripts."""
    return timed(sys.executable, "-B", SHARED / "bench" / script, *arguments)


def fresh(folder: Path) -> Path:
    """`folder`, without the work of an earlier benchmark, which a run would reuse."""
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def accuracy(references: Path, hypotheses: str) -> float:
    """Word accuracy in per cent of the output of `ssi decode`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hypotheses.tsv"
        path.write_text(hypotheses, "utf-8")
        return json.loads(timed(*SSI, "score", references, path, "--json").output)["accuracy"]


def run_accuracy(out: Path, lm: str = "bigram") -> float:
    """Word accuracy in per cent of a run with one speaker."""
    (speaker,) = json.loads((out / "results.json").read_bytes())["speakers"].values()
    return speaker["language_models"][lm]["scores"]["word"]["accuracy"]


def paper_recipe(task: Path) -> list[object]:
    """The options that run the `paper` recipe on a task folder of the peers."""
    files = {"--lexicon": "lexicon.txt", "--lm-text": "lm.txt", "--phone-classes": "classes.txt"}
    return ["--recipe", "paper", *(part for option, name in files.items() for part in (option, task / name))]


@functools.cache
def paper_task(work: Path) -> Path:
    """The paper-scale task, drawn with the seed `SEED`."""
    need()
    task = work / f"paper-scale-{SEED}"
    if not (task / "recordings.tsv").exists():
        peer("paper-scale/make_features.py", task, SEED)
    return task


@functools.cache
def compile_kernels(work: Path) -> None:
    """Timings are with cached kernels, and with the bytecode that installing a wheel leaves."""
    compileall.compile_dir(Path(__file__).resolve().parents[1] / "pipeline", quiet=1)
    use_every_kernel(work)


def use_every_kernel(work: Path, **environment: str) -> float:
    """The CPU seconds of a small run and a small word study."""
    task, folder = paper_task(work), fresh(work / "small")
    folder.mkdir()
    rows = [line.split("\t") for line in (task / "train.tsv").read_text("utf-8").splitlines()[:60]]
    files = [task / "feats" / f"{key}.htk" for key, _ in rows]
    sentences = (f"{key}\t{text}\t{file}\n" for (key, text), file in zip(rows, files, strict=True))
    words = (f"{number}\tword{number % 4}\t{file}\n" for number, file in enumerate(files[:12]))
    for name, lines in (("sentences", sentences), ("words", words)):
        (folder / f"{name}.tsv").write_text("id\ttext\tfeatures\n" + "".join(lines), "utf-8")
    commands = (
        ("run", folder / "sentences.tsv", folder / "run", "--lexicon", task / "lexicon.txt"),
        ("words", folder / "words.tsv", folder / "standard"),
        ("words", folder / "words.tsv", folder / "paper", "--recipe", "paper"),
    )
    return sum(timed(*SSI, *command, "--jobs", 1, **environment).cpu for command in commands)
