"""On GRID: what a hand-held camera costs, and what dim light does."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from common import GRID, SSI, Row, accuracy, fresh, need, peer, run_accuracy, timed

from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus, write_corpus


def run(table: Path, out: Path, *options: str) -> float:
    timed(*SSI, "run", table, fresh(out), "--lexicon", GRID / "lexicon.txt", "--jobs", 1, *options)
    return run_accuracy(out)


def write_dimmed(folder: Path) -> Path:
    """The test clips at a third of their brightness, and compressed again."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [row for row in read_corpus(GRID) if row.split == "test"]
    for row in rows:
        with av.open(str(folder / f"{row.id}.mp4"), "w") as video:
            stream = video.add_stream("libx264", 25, {"crf": "12", "preset": "veryfast"}, width=96, height=64)
            for block in recording_stream(row, "lips").blocks():
                for frame in np.rint(block.frames / 3).astype(np.uint8):
                    video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
            video.mux(stream.encode())
    write_corpus(
        folder / "dim.tsv", [replace(row, streams={"lips": folder / f"{row.id}.mp4"}) for row in rows]
    )
    return folder / "dim.tsv"


def measure(work: Path) -> Iterator[Row]:
    need()
    dimmed = write_dimmed(work / "dim")
    for even in ("true", "false"):
        out = work / f"even-{even}"
        lit = run(GRID, out, "--set", f"even_light={even}")
        found = timed(*SSI, "decode", out, dimmed, "--split", "test", "--lm", "bigram", "--jobs", 1).output
        dim = accuracy(out / "s1" / "test.reference.tsv", found)
        case = f"GRID at a third of its brightness, even_light={even}"
        yield Row(case, f"{dim:.1f}%", f"undimmed {lit:.1f}%", f"{dim - lit:+.1f} points")

    for name, options in (("hand", ()), ("still", ("--still",))):
        if not (work / name / "recordings.tsv").exists():
            peer("handheld.py", work / name, *options)
    held, still = (run(work / name / "recordings.tsv", work / f"{name}-run") for name in ("hand", "still"))
    points = f"{held - still:+.1f} points"
    yield Row("GRID's faces, hand-held", f"{held:.1f}%", f"untouched {still:.1f}%", points)
