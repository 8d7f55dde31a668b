"""On GRID: what 30 sentences win back of what a new session costs. RECIPES names the recipes to try."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from common import GRID, RECIPES, Row, fresh, need
from regions import REGION, accuracy

import silentspeech
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import write_corpus

SENTENCES = 30


class Session(NamedTuple):
    gain: float
    black: float
    shift: tuple[int, int]
    degrees: float
    zoom: float
    tempo: float


SESSIONS = {
    "dim and fast": Session(0.7, 20, (4, 3), 3, 1, 1.15),
    "bright and slow": Session(1.2, -10, (-3, -4), -4, 1, 0.85),
    "near and faster": Session(0.8, 0, (-5, 2), 2, 1.05, 1.2),
}
"""The network loses so few words in one session that chance would decide its share."""


def write_session(folder: Path, rows: Sequence[Recording], session: Session) -> Path:
    """A table of `rows` as the session has them."""
    matrix = cv2.getRotationMatrix2D((47.5, 31.5), session.degrees, session.zoom)
    matrix[:, 2] += session.shift
    changed = []
    for row in rows:
        (folder / row.id).mkdir(parents=True)
        frames = (frame for block in recording_stream(row, "lips").blocks() for frame in block.frames)
        for number, frame in enumerate(frames):
            moved = cv2.warpAffine(frame, matrix, (96, 64), borderMode=cv2.BORDER_REPLICATE)
            lit = cv2.convertScaleAbs(moved, None, session.gain, session.black)
            cv2.imwrite(f"{folder}/{row.id}/{number}.bmp", lit)
        extra = {"lips_rate": str(25 * session.tempo)}
        changed.append(replace(row, streams={"lips": folder / row.id}, session="new", extra=extra))
    write_corpus(folder / "recordings.tsv", changed)
    return folder / "recordings.tsv"


def measure(work: Path) -> Iterator[Row]:
    need()
    folder, rows = fresh(work / "adaptation"), silentspeech.read_corpus(GRID)
    few, first = [row for row in rows if row.split == "train"][::25][:SENTENCES], folder / "first.tsv"
    write_corpus(first, [row for row in rows if row not in few])
    changed = few + [row for row in rows if row.split == "test"]
    tables = {name: write_session(folder / name, changed, session) for name, session in SESSIONS.items()}
    for recipe in RECIPES:
        given, model = {"lexicon": GRID / "lexicon.txt", "lips.region": REGION}, folder / recipe
        silentspeech.train(first, model, silentspeech.load_recipe(recipe, given))
        own, found = accuracy(model, first), {}
        for name, table in tables.items():
            silentspeech.adapt(model, table, adapted := fresh(folder / "adapted"))
            found[name] = accuracy(model, table), accuracy(adapted, table)
        found["all three"] = tuple(np.mean(list(found.values()), axis=0))
        for name, (before, after) in found.items():
            won = (
                f"{(after - before) / (own - before):.0%} of the loss won back" if own > before else "no loss"
            )
            fall = f"{own:.2f}% falls to {before:.2f}%"
            yield Row(f"a new session, `{recipe}`, {name}", f"{after:.2f}%", fall, won)
