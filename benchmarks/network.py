"""Training the `neural` recipe on GRID, beside release 0.3.0, which is installed from the repository."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from common import GRID, SSI, Missing, Row, accuracy, fresh, need, timed

from silentspeech import read_corpus
from silentspeech.corpus.table import write_corpus

RELEASE = "d518309"
OPTIONS = ["--recipe", "neural", "--lexicon", GRID / "lexicon.txt", "--set", "lips.region=[16,8,64,48]"]
WARM_UP = ["--set", "network.epochs=1"]


def measure(work: Path) -> Iterator[Row]:
    need("git")
    if not find_spec("torch"):
        raise Missing("torch")
    source, installed = Path(__file__).resolve().parents[1], fresh(work / "release")
    release = f"git+{source.as_uri()}@{RELEASE}"
    timed(sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed, release)
    ours, theirs = _trained(work), _trained(work, PYTHONPATH=str(installed))
    figures = (f"{seconds:.0f} s, {found:.1f}%" for seconds, found in (ours, theirs))
    yield Row(
        "training `neural` on GRID",
        next(figures),
        f"release 0.3.0 {next(figures)}",
        f"{theirs[0] / ours[0]:.1f}×",
        headline=True,
    )


def _trained(work: Path, **environment: str) -> tuple[float, float]:
    """CPU seconds, and word accuracy on the test sentences. A small training first compiles the kernels."""
    rows, model, said = read_corpus(GRID), work / "network", work / "said.tsv"
    write_corpus(work / "few.tsv", [row for row in rows if row.split != "test"][::8])
    said.write_text("".join(f"{row.id}\t{row.text}\n" for row in rows if row.split == "test"))
    timed(*SSI, "train", work / "few.tsv", fresh(model), *OPTIONS, *WARM_UP, **environment)
    cost = timed(*SSI, "train", GRID, fresh(model), *OPTIONS, "--jobs", 1, **environment)
    return cost.cpu, accuracy(
        said, timed(*SSI, "decode", model, GRID, "--split", "test", **environment).output
    )
