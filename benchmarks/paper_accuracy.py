"""The recipes on 1,000 more sentences of the paper-scale task. Its own 180 cannot rank gains of a point."""

import random
import runpy
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import RECIPES, SEED, SHARED, SSI, Row, fresh, need, paper_recipe, run_accuracy, timed

SOURCE = SHARED / "bench" / "paper-scale"
SENTENCES, WORDS = 1000, range(7, 15)


def measure(work: Path) -> Iterator[Row]:
    task = larger_task(work)
    for name in RECIPES:
        out = fresh(work / "paper-accuracy")
        timed(*SSI, "run", task, out, *paper_recipe(task), "--recipe", name, "--set", "lm.order=2")
        yield Row(f"{SENTENCES:,} more paper-scale sentences, `{name}`", f"{run_accuracy(out):.1f}%")


def larger_task(work: Path) -> Path:
    """The task with the same training and development recordings, and other test sentences."""
    need()
    task = work / f"paper-scale-{SEED}-more"
    if not (task / "recordings.tsv").exists():
        timed(sys.executable, "-B", __file__, fresh(work / "more-texts"), task)
    return task


def draw(texts: Path, task: Path) -> None:
    """The sentences are taken out of the language model's text, and leave all their words in it."""
    texts.mkdir()
    for name in ("train.tsv", "dev.tsv", "lexicon.txt", "classes.txt"):
        shutil.copyfile(SOURCE / name, texts / name)
    lines = (SOURCE / "lm.txt").read_text("utf-8").splitlines()
    trained = {line.split("\t")[1] for line in (SOURCE / "train.tsv").read_text("utf-8").splitlines()}
    counts = Counter(word for line in lines for word in line.split())
    usable = [line for line in set(lines) - trained if len(line.split()) in WORDS]
    usable = sorted(line for line in usable if all(counts[word] > 2 for word in line.split()))
    random.Random(0).shuffle(usable)
    chosen = dict.fromkeys(usable[:SENTENCES])
    (texts / "test.tsv").write_text("".join(f"m{n}\t{line}\n" for n, line in enumerate(chosen)), "utf-8")
    (texts / "lm.txt").write_text("".join(f"{line}\n" for line in lines if line not in chosen), "utf-8")
    simulate = runpy.run_path(str(SOURCE / "make_features.py"))["main"]
    simulate.__globals__["HERE"] = texts
    simulate(task, SEED)


if __name__ == "__main__":
    draw(*map(Path, sys.argv[1:]))
