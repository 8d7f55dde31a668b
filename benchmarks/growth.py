"""Ten times the sentences, a vocabulary of 100,000 words, and a recording of ten minutes."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import SSI, Cost, Row, accuracy, compile_kernels, fresh, paper_recipe, paper_task, timed

from silentspeech import read_corpus
from silentspeech.formats.parameters import read_parameters, write_parameters

WORDS = 100_000
LONG_FRAMES = 10 * 60 * 60


def measure(work: Path) -> Iterator[Row]:
    task, folder = paper_task(work), fresh(work / "growth")
    compile_kernels(work)
    model = folder / "model"
    small = timed(*SSI, "train", task, model, *paper_recipe(task), "--jobs", 1)
    tenfold = _tenfold(task, folder)
    os.sync()  # or the first training would wait for these files to reach the disk
    large, shared = (
        timed(*SSI, "train", tenfold, fresh(folder / "large-model"), *paper_recipe(task), "--jobs", jobs)
        for jobs in (1, 2)
    )
    more, fewer = (f"{_cost(cost)}, {cost.output.split(', ')[1]}" for cost in (large, small))
    ratio = f"{large.cpu / small.cpu:.1f}× the time"
    yield Row("training on 28,000 sentences", more, f"on 2,800: {fewer}", ratio)
    walls = f"{shared.wall:.1f} s", f"`--jobs 1` {large.wall:.1f} s", f"{large.wall / shared.wall:.2f}×"
    yield Row("`--jobs 2`, wall: training on 28,000 sentences", *walls)

    decode = [*SSI, "decode", model, "--jobs", 1]
    wide = timed(*decode, task, "--split", "test", "--lexicon", _large_lexicon(task, folder))
    found = accuracy(task / "test.tsv", wide.output)
    yield Row(f"decoding with {WORDS:,} words", f"{_cost(wide)}, {found:.1f}%")

    table = _long_recording(task, folder)
    long = timed(*decode, table)
    found = accuracy(folder / "long-reference.tsv", long.output)
    yield Row("decoding one recording of ten minutes", f"{_cost(long)}, {found:.1f}%")
    yield Row("aligning it", _cost(timed(*SSI, "align", model, table, folder / "aligned", "--jobs", 1)))
    shutil.rmtree(folder)


def _cost(cost: Cost) -> str:
    return f"{cost.cpu:.1f} s, {cost.megabytes:.0f} MB"


def _tenfold(task: Path, folder: Path) -> Path:
    """Each training recording ten times, with a little noise, so that no two files are the same."""
    random, lines = np.random.default_rng(0), ["id\tsplit\ttext\tfeatures"]
    for row in read_corpus(task):
        source = read_parameters(row.features)
        for copy in range(10 if row.split == "train" else 1):
            name = f"{row.id}-{copy}"
            noise = 0.02 * random.standard_normal(source.values.shape, np.float32)
            write_parameters(folder / "feats" / f"{name}.htk", source.values + noise, source.rate)
            lines.append(f"{name}\t{row.split}\t{row.text}\tfeats/{name}.htk")
    (folder / "tenfold.tsv").write_text("\n".join(lines), "utf-8")
    return folder / "tenfold.tsv"


def _large_lexicon(task: Path, folder: Path) -> Path:
    """The task's words, and made-up ones: the first half of one word with the second half of another."""
    lines = (task / "lexicon.txt").read_text("utf-8").splitlines()
    phones = [line.split()[1:] for line in lines]
    for number, (a, b) in enumerate(
        np.random.default_rng(0).integers(len(phones), size=(WORDS - len(lines), 2))
    ):
        made_up = phones[a][: len(phones[a]) // 2 + 1] + phones[b][len(phones[b]) // 2 :]
        lines.append(" ".join([f"word{number}", *made_up]))
    (folder / "lexicon.txt").write_text("\n".join(lines), "utf-8")
    return folder / "lexicon.txt"


def _long_recording(task: Path, folder: Path) -> Path:
    """Test sentences, one after another."""
    parts, texts = [], []
    for row in read_corpus(task):
        if row.split == "test" and sum(map(len, parts)) < LONG_FRAMES:
            parts.append(read_parameters(row.features).values)
            texts.append(row.text)
    write_parameters(folder / "long.htk", np.concatenate(parts), 60)
    (folder / "long-reference.tsv").write_text(f"long\t{' '.join(texts)}\n", "utf-8")
    (folder / "long.tsv").write_text(f"id\ttext\tfeatures\nlong\t{' '.join(texts)}\tlong.htk\n", "utf-8")
    return folder / "long.tsv"
