"""On GRID: what a proposed region costs, and what pose correction wins back."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
from common import GRID, Row, need

import silentspeech
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import read_corpus, write_corpus
from silentspeech.evaluation.errors import count_errors

REGION = [16, 8, 64, 48]
SHIFT, DEGREES = (4.8, 3.6), 4
"""Six pixels, to the right and down."""


def write_moved(folder: Path) -> tuple[Path, Path]:
    """The test clips, shifted and turned, in a table without a session column and in one with it."""
    matrix = cv2.getRotationMatrix2D((47.5, 31.5), DEGREES, 1)
    matrix[:, 2] += SHIFT
    rows = []
    for row in read_corpus(GRID):
        if row.split == "test":
            (folder / row.id).mkdir(parents=True, exist_ok=True)
            frames = (frame for block in recording_stream(row, "lips").blocks() for frame in block.frames)
            for number, frame in enumerate(frames):
                moved = cv2.warpAffine(frame, matrix, (96, 64), borderMode=cv2.BORDER_REPLICATE)
                cv2.imwrite(f"{folder}/{row.id}/{number}.bmp", moved)
            rows.append(replace(row, streams={"lips": folder / row.id}, extra={"lips_rate": "25"}))
    write_corpus(folder / "alone.tsv", rows)
    write_corpus(folder / "session.tsv", [replace(row, session="later") for row in rows])
    return folder / "alone.tsv", folder / "session.tsv"


def train(model: Path, region: list[int] | None, correct: bool) -> Path:
    changes = {
        "lexicon": GRID / "lexicon.txt",
        "normalise": True,
        "lips.region": region,
        "correct_pose": correct,
    }
    silentspeech.train(GRID, model, silentspeech.load_recipe("paper", changes), jobs=1)
    return model


def accuracy(model: Path, table: Path) -> float:
    texts = {row.id: row.text.split() for row in read_corpus(table)}
    found = silentspeech.decode(model, table, split="test", jobs=1)
    counts = [count_errors(texts[key], hypothesis.words) for key, hypothesis in found.items()]
    return 100 - 100 * sum(count.errors for count in counts) / sum(count.n for count in counts)


def measure(work: Path) -> Iterator[Row]:
    need()
    folder = work / "regions"
    alone, session = write_moved(folder / "moved")
    plain, correcting = train(folder / "plain", REGION, False), train(folder / "correcting", REGION, True)
    given = {correct: accuracy(model, GRID) for correct, model in ((False, plain), (True, correcting))}
    for correct, theirs in given.items():
        ours = accuracy(train(folder / f"proposed-{correct}", None, correct), GRID)
        case = f"GRID, proposed region, correct_pose {'on' if correct else 'off'}"
        yield Row(case, f"{ours:.1f}%", f"given region {theirs:.1f}%", f"{ours - theirs:+.1f} points")
    lost = accuracy(plain, alone)
    for case, table in (("each clip alone", alone), ("as a session", session)):
        ours = accuracy(correcting, table)
        won = f"{(ours - lost) / (given[False] - lost):.0%} of the loss won back"
        yield Row(f"GRID moved by 6 pixels and 4°, {case}", f"{ours:.1f}%", f"uncorrected {lost:.1f}%", won)
