"""Enrolled phrases: accuracy and verdicts at a webcam, on clips without speech, and the wait for an answer.

The method was chosen on the first four sittings of webcam-phrases, so takes of the last three are held out.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import av
import cv2
import numpy as np
from common import GRID, SHARED, Row, fresh, need, peer

import silentspeech
from silentspeech import LiveRecogniser, WordModel, read_corpus
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import write_corpus
from silentspeech.words.model import Ranking
from silentspeech.words.uses import MAX_USES, Uses

SITTINGS, HELD_OUT = "1234567", "567"
LEFT_OUT = 5
Trial = tuple[Recording, Ranking, bool]
"""A take, what was made of it, and whether its phrase was enrolled."""


def measure(work: Path) -> Iterator[Row]:
    need()
    rows, folder = read_corpus(SHARED / "data" / "webcam-phrases"), work / "phrases"
    folder.mkdir(exist_ok=True)
    singles, pairs = [(one,) for one in SITTINGS], list(combinations(SITTINGS, 2))
    yield accuracy("one sitting", trials(rows, singles, 0, folder))
    yield accuracy("two sittings", trials(rows, pairs, 0, folder))
    yield accuracy("one sitting, spoilt", trials(spoilt(rows, folder), singles, 0, folder))
    yield from verdicts("two sittings", trials(rows, pairs, LEFT_OUT, folder))
    yield from verdicts("one sitting", trials(rows, singles, LEFT_OUT, folder))
    yield from fifty(work, folder)


def enrolled(rows: Sequence[Recording], folder: Path) -> WordModel:
    write_corpus(folder / "enrolled.tsv", [replace(row, split="") for row in rows])
    silentspeech.enrol(folder / "enrolled.tsv", fresh(folder / "model"), jobs=1)
    return WordModel.load(folder / "model")


def trials(
    rows: Sequence[Recording], sittings: Sequence[Sequence[str]], left_out: int, folder: Path
) -> list[Trial]:
    """Enrol each group of `sittings`, less some phrases drawn anew each time, and rank all other takes."""
    random, texts = np.random.default_rng(0), sorted({row.text for row in rows})
    found, statics = [], {}
    for own in sittings:
        known = set(random.permutation(texts)[left_out:])
        model = enrolled([row for row in rows if row.session in own and row.text in known], folder)
        for row in rows:
            if row.session not in own:
                if (key := (model.frontend.key, row.id)) not in statics:
                    statics[key] = model.frontend.statics(row, {}).values
                found.append((row, model.rank(statics[key]), row.text in known))
    return found


def shares(found: Sequence[tuple[Recording, bool]]) -> str:
    held_out = [hit for row, hit in found if row.session in HELD_OUT]
    return f"{np.mean([hit for _, hit in found]):.1%} of {len(found)}; held out {np.mean(held_out):.1%}"


def accuracy(name: str, found: Sequence[Trial]) -> Row:
    """A take that is called `nothing` counts as wrong."""
    right = [(row, one[0].word == row.text and one.verdict != "nothing") for row, one, _ in found]
    return Row(f"19 phrases from {name}: right", shares(right))


def verdicts(name: str, found: Sequence[Trial]) -> Iterator[Row]:
    judged = [(row, one.verdict == "sure", one[0].word == row.text, known) for row, one, known in found]
    for what, hits in (
        ("the other 5 are sure", [(row, sure) for row, sure, _, known in judged if not known]),
        ("sure ones are right", [(row, right) for row, sure, right, _ in judged if sure]),
        ("right ones are sure", [(row, sure) for row, sure, right, _ in judged if right]),
    ):
        yield Row(f"14 phrases from {name}: {what}", shares(hits))


def frames_of(row: Recording) -> np.ndarray:
    return np.concatenate([block.frames for block in recording_stream(row, "lips").blocks()])


def spoilt(rows: Sequence[Recording], folder: Path) -> list[Recording]:
    """Copies at a fifth of the brightness, lit from a side, noisy, flickering, displaced and shaking."""
    random, copies = np.random.default_rng(1), []
    for row in rows:
        frames, path = frames_of(row), folder / f"{row.id}.avi"
        height, width = frames.shape[1:]
        light = random.uniform(0.12, 0.25) * np.exp(random.uniform(-1, 1) * np.linspace(-1, 1, width))
        shift, zoom = random.uniform(-1, 1, 2) * (5, 3), random.uniform(0.92, 1.08)
        with av.open(str(path), "w") as container:
            video = container.add_stream("rawvideo", 25, width=width, height=height, pix_fmt="gray")
            for frame in frames:
                matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 0, zoom * random.normal(1, 0.008))
                matrix[:, 2] += random.normal(shift, 0.6)
                moved = cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
                noise = cv2.GaussianBlur(random.normal(4, 5, frame.shape), (0, 0), 0.8)
                levels = (moved * light * random.normal(1, 0.04) + noise).clip(0, 255).round()
                container.mux(video.encode(av.VideoFrame.from_ndarray(levels.astype(np.uint8), "gray")))
        copies.append(replace(row, streams={"lips": path}))
    return copies


def fifty(work: Path, folder: Path) -> Iterator[Row]:
    """Fifty of GRID's training sentences as phrases. For the timing, other sentences stand in for uses."""
    rows = [row for row in read_corpus(GRID) if row.split == "train"][::15]
    model = enrolled(rows, folder)
    if not (work / "not-speech").exists():
        peer("not_speech.py", work / "not-speech")
    counts = Counter(
        one.verdict for one in silentspeech.recognise_words(folder / "model", work / "not-speech").values()
    )
    yield Row("50 GRID phrases: clips without speech", ", ".join(f"{n} {v}" for v, n in counts.most_common()))

    takes = [model.frontend.statics(row, {}).values for row in rows]
    for number, word in enumerate(model.words):
        for use in range(1, MAX_USES + 1):
            Uses(folder / "model", model.speaker, model.frontend).add(word, takes[number - use])
    start = time.process_time()
    full = WordModel.load(folder / "model")
    yield Row("50 phrases with all their uses: loading", f"{time.process_time() - start:.1f} CPU s")
    for name, own in (("one take each", model), ("all their uses", full)):
        waits = []
        for row in rows[:10]:
            recogniser = LiveRecogniser(own, end_at_rest=False)
            for number, frame in enumerate(frames_of(row)):
                start = time.process_time()
                recogniser.push("lips", number / 25, frame)
            recogniser.end()
            waits.append(1000 * (time.process_time() - start))
        wait = f"{np.median(waits):.0f} ms, at most {max(waits):.0f}"
        yield Row(f"50 phrases with {name}: last frame to answer", wait)
