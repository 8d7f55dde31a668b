"""The streaming recogniser: accuracy on GRID beside batch; load, delay and memory at the paper's scale."""

import json
import mmap
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle
from pathlib import Path

import cv2
import numpy as np
from common import GRID, SSI, Row, fresh, need, paper_task, timed

from silentspeech import LiveRecogniser, Model, Voice, load_recipe, read_corpus, run
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import read_ready_features
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.features.dct import SIDE, zigzag
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import Movement
from silentspeech.features.settings import StreamSettings
from silentspeech.features.sources import View
from silentspeech.live.sources import recorded

Sizes = Mapping[str, tuple[int, int]]
CAMERAS: Sizes = {"tongue": (240, 320), "lips": (480, 640)}
SMALL: Sizes = dict.fromkeys(CAMERAS, (SIDE, SIDE))
"""For the hour. A frame that was never let go would still add 1.8 GB."""
RATE = 60
SENTENCES = 20
TURN = 30
"""Seconds from one sentence to the next in the hour."""
GAIN = 150
"""Makes a feature of size 1 a few grey levels deep."""


def measure(work: Path) -> Iterator[Row]:
    need()
    given, out = (
        {"lexicon": GRID / "lexicon.txt", "lips.region": [16, 8, 64, 48], "lm.order": 2},
        work / "live-grid",
    )
    found = run(GRID, out, load_recipe("standard", given), jobs=1).speakers["s1"]
    batch = found.language_models["bigram"].scores["word"].accuracy
    live = grid_accuracy(Model.load(out), [row for row in read_corpus(GRID) if row.split == "test"])
    yield Row("live on GRID, bigram", f"{live:.1f}%", f"batch {batch:.1f}%", f"{live - batch:+.1f}")

    # MMI moves the Gaussians, but leaves their number and so the cost of a frame.
    task, model = paper_task(work), fresh(work / "live-model")
    options = ["--lexicon", task / "lexicon.txt", "--lm-text", task / "lm.txt"]
    timed(*SSI, "train", task, model, *options, "--set", "training.mmi_passes=0")
    yield from speed(task, model)
    yield memory(task, model, 60)


def grid_accuracy(model: Model, rows: Sequence[Recording]) -> float:
    """The clips follow one another through one recogniser, which must find the sentence in each."""
    recogniser, errors = LiveRecogniser(model, lm="bigram"), Counts()
    for number, row in enumerate(rows):
        results = [
            result
            for at, stream, image in recorded(row.streams["lips"], "lips")
            for result in recogniser.push(stream, 10 * number + at, image)
        ]
        words = [word for result in (*results, recogniser.end()) if result.final for word in result.words]
        errors += count_errors(row.text.split(), words)
    return errors.accuracy


def speed(task: Path, folder: Path) -> Iterator[Row]:
    """Speech without a break. A key ends each sentence at its last frame: the final decode is delay."""
    model, rows = _filmed(task, folder, CAMERAS)
    recogniser, voice, clock = LiveRecogniser(model, end_at_rest=False), Voice("fr"), count()
    spent, to_text, to_voice, errors = 0.0, [], [], Counts()
    for row in rows:
        for images in _film(row, model):
            at, start = next(clock) / RATE, time.process_time()
            for stream, image in images.items():
                recogniser.push(stream, at, image)
            spent += time.process_time() - start
        result = recogniser.end()
        to_text.append(time.process_time() - start)
        voice.say(result.text)
        to_voice.append(time.process_time() - start)
        errors += count_errors(row.text.split(), result.words)
    load = (spent + sum(to_voice)) / (next(clock) / RATE)
    words = len(model.language_model().vocabulary)
    name = (
        f"live, {words:,} words, 320×240 and 640×480 at {RATE} a second ({errors.accuracy:.1f}%, simulated)"
    )
    yield Row(name, f"{load:.0%} of a core")
    for what, delays in (("final text", to_text), ("voice", to_voice)):
        figures = f"median {1000 * np.median(delays):.0f} ms, longest {1000 * max(delays):.0f} ms"
        yield Row(f"last frame to {what}, CPU time", figures)


def memory(task: Path, folder: Path, minutes: int) -> Row:
    """In a new process: in this one, growth could hide in what earlier work has freed."""
    sentences, resident = json.loads(timed(sys.executable, __file__, task, folder, minutes).output)
    sixth = len(resident) // 6
    return Row(
        f"memory in {minutes} minutes of two {SIDE}×{SIDE} streams with {sentences} sentences",
        f"first sixth {max(resident[:sixth])} MB, last sixth {max(resident[-sixth:])} MB",
    )


def _endure(task: Path, folder: Path, minutes: int) -> tuple[int, list[int]]:
    """The sentences recognised, and the resident megabytes at each second."""
    model, rows = _filmed(task, folder, SMALL)
    recogniser, frames = LiveRecogniser(model, keep_frames=True), []
    for row in rows:
        film = list(_film(row, model))
        frames += film + film[-1:] * (TURN * RATE - len(film))
    sentences, resident = 0, []
    for number, images in zip(range(minutes * 60 * RATE), cycle(frames)):
        for stream, image in images.items():
            results = recogniser.push(stream, number / RATE, image)
            sentences += sum(result.final for result in results if result.words)
        if number % RATE == 0:
            resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20)
    return sentences, resident


@dataclass(frozen=True, eq=False)
class _Filmed(Frontend):
    """The paper-scale front end, for pictures whose DCT coefficients are its features times `GAIN`."""

    def frames(self, statics, mean=None):
        return super().frames(statics / GAIN, None if mean is None else mean / GAIN)


def _filmed(task: Path, folder: Path, sizes: Sizes) -> tuple[Model, list[Recording]]:
    """The model for such pictures, and the sentences to mouth. The pose is measured by a still texture."""
    model, rows = Model.load(folder), read_corpus(task)
    texture = np.random.default_rng(0).integers(88, 168, (24, 32), np.uint8)
    views = {
        stream: View(cv2.resize(texture, shape[::-1]), np.zeros((8, 8), np.float32), (0, 0, *shape[::-1]))
        for stream, shape in sizes.items()
    }
    half = StreamSettings(coefficients=model.frontend.width // 2)
    settings = model.frontend.settings.model_copy(update=dict.fromkeys(sizes, half))
    frontend = _Filmed(settings, views, projection=model.frontend.projection)
    development = (GAIN * read_ready_features(row).values for row in rows if row.split == "dev")
    changes = {"frontend": frontend, "movement": Movement.measure(development, frontend)}
    return replace(model, **changes), [row for row in rows if row.split == "test"][:SENTENCES]


def _film(row: Recording, model: Model) -> Iterator[dict[str, np.ndarray]]:
    for values in GAIN * read_ready_features(row).values:
        images = {}
        for stream, view in model.frontend.views.items():
            coefficients, spectrum = (
                values[model.frontend.columns[stream]],
                np.zeros((SIDE, SIDE), np.float32),
            )
            spectrum[zigzag(len(coefficients))] = coefficients
            change = cv2.resize(cv2.idct(spectrum), view.shape[::-1])
            images[stream] = cv2.convertScaleAbs(change + view.reference)
        yield images


if __name__ == "__main__":
    print(json.dumps(_endure(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
