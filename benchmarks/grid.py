"""GRID speaker 1: the paper's recipe from features to scores, beside HTK's."""

import re
from collections.abc import Iterator
from pathlib import Path

from common import SSI, Row, compile_kernels, fresh, need, paper_recipe, peer, run_accuracy, timed


def measure(work: Path) -> Iterator[Row]:
    need("HERest", "HVite")
    compile_kernels(work)
    task, out = work / "grid", fresh(work / "grid-run")
    peer("grid_features.py", task)
    rows = [
        f"{line}\t{split}\tfeats/{line.split()[0]}.htk\n"
        for split in ("train", "dev", "test")
        for line in (task / f"{split}.tsv").read_text().splitlines()
    ]
    (task / "recordings.tsv").write_text("id\ttext\tsplit\tfeatures\n" + "".join(rows))

    htk = peer("htk_baseline.py", task, fresh(work / "grid-htk"), "--beam", 1000)
    theirs = float(re.findall(r"^bigram .* ([\d.]+)$", htk.output, re.M)[0])
    ours = timed(*SSI, "run", task, out, *paper_recipe(task), "--jobs", 1)
    yield Row(
        "GRID, features to scores and report",
        f"{ours.cpu:.1f} s, {run_accuracy(out):.1f}%",
        f"HTK {htk.cpu:.1f} s, {theirs:.1f}%",
        f"{htk.cpu / ours.cpu:.1f}×",
    )
