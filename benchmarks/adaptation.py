"""On GRID: what 30 sentences win back of what a new session costs. RECIPES names the recipes to try."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
from common import GRID, RECIPES, Row, fresh, need
from regions import REGION, accuracy

import silentspeech
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import write_corpus

SENTENCES = 30
GAIN, BLACK, SHIFT, DEGREES, TEMPO = 0.7, 20, (4, 3), 3, 1.15


def write_session(folder: Path) -> tuple[Path, Path]:
    """A table without the adaptation clips, and one of them and the test clips as a new session has them."""
    rows = silentspeech.read_corpus(GRID)
    few = [row for row in rows if row.split == "train"][::25][:SENTENCES]
    matrix = cv2.getRotationMatrix2D((47.5, 31.5), DEGREES, 1)
    matrix[:, 2] += SHIFT
    changed = []
    for row in few + [row for row in rows if row.split == "test"]:
        (folder / row.id).mkdir(parents=True, exist_ok=True)
        frames = (frame for block in recording_stream(row, "lips").blocks() for frame in block.frames)
        for number, frame in enumerate(frames):
            moved = cv2.warpAffine(frame, matrix, (96, 64), borderMode=cv2.BORDER_REPLICATE)
            cv2.imwrite(f"{folder}/{row.id}/{number}.bmp", cv2.convertScaleAbs(moved, None, GAIN, BLACK))
        extra = {"lips_rate": str(25 * TEMPO)}
        changed.append(replace(row, streams={"lips": folder / row.id}, session="new", extra=extra))
    write_corpus(folder / "first.tsv", [row for row in rows if row not in few])
    write_corpus(folder / "new.tsv", changed)
    return folder / "first.tsv", folder / "new.tsv"


def measure(work: Path) -> Iterator[Row]:
    need()
    folder = fresh(work / "adaptation")
    first, new = write_session(folder)
    for name in RECIPES:
        recipe = silentspeech.load_recipe(name, {"lexicon": GRID / "lexicon.txt", "lips.region": REGION})
        silentspeech.train(first, folder / name, recipe)
        silentspeech.adapt(folder / name, new, folder / f"{name}-adapted")
        own, before = accuracy(folder / name, first), accuracy(folder / name, new)
        after = accuracy(folder / f"{name}-adapted", new)
        won = f"{(after - before) / (own - before):.0%} of the loss won back"
        yield Row(
            f"a new session, `{name}`", f"{after:.1f}%", f"{own:.1f}% falls to {before:.1f}%", won, "70%"
        )
