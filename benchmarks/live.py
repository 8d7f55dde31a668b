"""The streaming recogniser: accuracy on GRID beside batch; load, delay and memory at the paper's scale."""

import mmap
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, cycle
from pathlib import Path

import cv2
import numpy as np
from common import SHARED, SSI, Row, accuracy, compile_kernels, fresh, need, paper_task, timed

from silentspeech import LiveRecogniser, Model, Voice, decode, read_corpus
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import read_ready_features
from silentspeech.experiment.movement import Movement
from silentspeech.experiment.sources import recorded
from silentspeech.features.dct import SIDE, zigzag
from silentspeech.features.sources import View

SIZES = {"tongue": (240, 320), "lips": (480, 640)}
RATE = 60
SENTENCES = 40
GAIN = 150
"""Makes a feature of size 1 a few grey levels deep."""


def measure(work: Path) -> Iterator[Row]:
    need()
    compile_kernels(work)
    corpus, model = SHARED / "data" / "grid-s1", fresh(work / "live-grid")
    options = ["--lexicon", corpus / "lexicon.txt", "--set", "lips.region=[16,8,64,48]"]
    timed(*SSI, "train", corpus, model, *options)
    yield grid_accuracy(corpus, model, work, "test")

    task, model = paper_task(work), fresh(work / "live-paper")
    timed(*SSI, "train", task, model, "--lexicon", task / "lexicon.txt", "--lm-text", task / "lm.txt")
    yield from speed(task, model, work)
    yield memory(task, model)


def grid_accuracy(corpus: Path, folder: Path, work: Path, split: str) -> Row:
    """The clips follow one another through one recogniser, which must find the sentence in each."""
    rows = [row for row in read_corpus(corpus) if row.split == split]
    recogniser, live = LiveRecogniser(Model.load(folder), lm="bigram"), {}
    for number, row in enumerate(rows):
        results = [
            result
            for at, stream, image in recorded(row.streams["lips"], "lips")
            for result in recogniser.push(stream, 10 * number + at, image)
        ]
        live[row.id] = " ".join(result.text for result in (*results, recogniser.end()) if result.final)
    batch = {key: " ".join(found.words) for key, found in decode(folder, corpus, split=split).items()}
    ours, theirs = _accuracy(rows, live, work), _accuracy(rows, batch, work)
    return Row(
        f"live on GRID {split}, bigram",
        f"{ours:.1f}%",
        f"batch {theirs:.1f}%",
        f"{ours - theirs:+.1f}",
        "within 1",
    )


def speed(task: Path, folder: Path, work: Path) -> Iterator[Row]:
    """A key ends each sentence at its last frame, so the whole final decode counts as delay. CPU times."""
    rows = [row for row in read_corpus(task) if row.split == "test"][:SENTENCES]
    model = _filmed(Model.load(folder), rows)
    recogniser, voice, clock = LiveRecogniser(model, end_at_rest=False), Voice("fr"), count()
    spent, to_text, to_voice, texts = 0.0, [], [], {}
    for row in rows:
        for images in _film(row):
            at, start = next(clock) / RATE, time.process_time()
            for stream, image in images.items():
                recogniser.push(stream, at, image)
            spent += time.process_time() - start
        texts[row.id] = recogniser.end().text
        to_text.append(time.process_time() - start)
        voice.say(texts[row.id])
        to_voice.append(time.process_time() - start)
    load = (spent + sum(to_voice)) / (next(clock) / RATE)
    words, reached = len(model.language_models["bigram"].words) - 2, _accuracy(rows, texts, work)
    name = f"live, {words:,} words, 320×240 and 640×480 at {RATE} a second ({reached:.1f}%, simulated)"
    yield Row(name, f"{load:.0%} of a core", target="50%")
    for what, delays, target in (("final text", to_text, 150), ("voice", to_voice, 300)):
        figures = f"median {1000 * np.median(delays):.0f} ms, longest {1000 * max(delays):.0f} ms"
        yield Row(f"last frame to {what}", figures, target=f"{target} ms")


def memory(task: Path, folder: Path, minutes: int = 60) -> Row:
    rows = [row for row in read_corpus(task) if row.split == "test"][:3]
    recogniser = LiveRecogniser(_filmed(Model.load(folder), rows), keep_frames=True)
    frames = []
    for row in rows:
        frames += _film(row)
        frames += frames[-1:] * 2 * RATE
    resident = []
    for number, images in zip(range(minutes * 60 * RATE), cycle(frames)):
        for stream, image in images.items():
            recogniser.push(stream, number / RATE, image)
        if number % RATE == 0:
            resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20)
    early, late = max(resident[: len(resident) // 6]), max(resident[-len(resident) // 6 :])
    return Row(f"memory in {minutes} minutes, first and last sixth", f"{early} MB, {late} MB", target="flat")


def _accuracy(rows: list[Recording], texts: dict[str, str], work: Path) -> float:
    references = work / "live-references.tsv"
    references.write_text("".join(f"{row.id}\t{row.text}\n" for row in rows), "utf-8")
    return accuracy(references, "".join(f"{key}\t{text}\n" for key, text in texts.items()))


@dataclass(frozen=True, eq=False)
class _Filmed(Model):
    """The paper-scale model, for pictures whose DCT coefficients are its features times `GAIN`."""

    def observations(self, statics, mean=None):
        return super().observations(statics / GAIN, None if mean is None else mean / GAIN)


def _filmed(model: Model, rows: list[Recording]) -> Model:
    views = {
        stream: View(
            _BACKGROUNDS[stream].astype(np.uint8), np.zeros((8, 8), np.float32), (0, 0, *shape[::-1])
        )
        for stream, shape in SIZES.items()
    }
    frontend = replace(model.frontend, sources=views, ready=None)
    movement = Movement.measure((GAIN * read_ready_features(row).values for row in rows), frontend)
    return _Filmed(**vars(model) | {"frontend": frontend, "movement": movement})


def _background(shape: tuple[int, int]) -> np.ndarray:
    """A still texture, by which the pose is measured."""
    cells = np.random.default_rng(0).uniform(88, 168, (24, 32)).astype(np.float32)
    return cv2.resize(cells, shape[::-1])


_BACKGROUNDS = {stream: _background(shape) for stream, shape in SIZES.items()}


def _film(row: Recording) -> Iterator[dict[str, np.ndarray]]:
    for values in GAIN * read_ready_features(row).values:
        images = {}
        for (stream, shape), coefficients in zip(SIZES.items(), np.split(values, 2), strict=True):
            spectrum = np.zeros((SIDE, SIDE), np.float32)
            spectrum[zigzag(len(coefficients))] = coefficients
            images[stream] = cv2.convertScaleAbs(
                cv2.resize(cv2.idct(spectrum), shape[::-1]) + _BACKGROUNDS[stream]
            )
        yield images
