"""Every command and its Python function, on a small and a large input that nothing was tuned to.

A command's time includes starting Python. A function is timed in this process, after its imports.
Learning a voice is timed by the part `studio`.
"""

import json
import logging
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from common import GRID, SHARED, SSI, Row, fresh, need, timed

import silentspeech as ssi
from silentspeech.corpus.streams import open_stream
from silentspeech.corpus.table import write_corpus

SIZES = {
    "small": {"clips": 30, "takes": 10, "sentences": 300, "speakers": 1, "live": 1, "takes of a name": 5},
    "large": {
        "clips": 300,
        "takes": 2000,
        "sentences": 50_000,
        "speakers": 12,
        "live": 40,
        "takes of a name": 20,
    },
}
TAKE_FRAMES = 25
Case = tuple[str, list[object], Callable[[], object]]
"""What is worked on, the command's arguments, and the call that does the same."""


def measure(work: Path) -> Iterator[Row]:
    need()
    logging.getLogger("silentspeech").setLevel(logging.ERROR)
    for size, counts in SIZES.items():
        folder = fresh(work / "commands" / size)
        folder.mkdir(parents=True)
        for group in (_recordings, _sentences, _texts, _words):
            for case in group(folder, counts):
                yield _timed_case(case, folder / "out", warm_up=size == "small")
    yield Row("`ssi demo`", f"{timed(*SSI, 'demo', fresh(work / 'demo'), '--jobs', 1).cpu:.1f} s")
    yield Row("`ssi studio`, from start to stop", f"{_studio(fresh(work / 'empty-studio')):.2f} s")


def _timed_case(case: Case, out: Path, warm_up: bool) -> Row:
    """The command's output is left in `out`."""
    what, arguments, call = case
    for _ in range(1 + warm_up):
        fresh(out)
        start = time.process_time()
        call()
        seconds = time.process_time() - start
    fresh(out)
    cost = timed(*SSI, *arguments)
    # Starting Python is all that parts the two, and in a long job it is lost in the noise.
    function = f"{seconds:.2f} s" if seconds < 0.8 * cost.cpu else "about the same"
    product = f"{cost.cpu:.2f} s; the function {function}"
    return Row(f"`ssi {arguments[0]}`, {what}", product)


def _recordings(folder: Path, counts: dict[str, int]) -> Iterator[Case]:
    """Ultraspeech's flat layout, in which one folder holds every frame of a stream."""
    raw, table, random = folder / "raw", folder / "out/recordings.tsv", np.random.default_rng(0)
    pictures = [cv2.imencode(".bmp", random.integers(0, 256, (24, 32), np.uint8))[1] for _ in range(997)]
    for stream in ("us_capture", "video_capture"):
        (raw / stream).mkdir(parents=True)
        for number, picture in enumerate(islice(cycle(pictures), counts["takes"] * TAKE_FRAMES)):
            take, frame = divmod(number, TAKE_FRAMES)
            (raw / stream / f"take_{take + 1:06}_{frame + 1}.bmp").write_bytes(picture)
    (raw / "prompts.txt").write_text("oui\n" * counts["takes"])
    what = f"{counts['takes']:,} takes in {2 * counts['takes'] * TAKE_FRAMES:,} bitmaps"
    yield what, ["import", "ultraspeech", raw, table], lambda: ssi.import_corpus("ultraspeech", raw, table)
    kept = folder / "takes.tsv"
    write_corpus(kept, ssi.read_corpus(table))
    yield (
        f"{what}, `--quick`",
        ["check", kept, "--quick", "--jobs", 1],
        lambda: ssi.check(kept, quick=True, jobs=1),
    )
    yield f"a table of {counts['takes']:,} takes", ["inspect", kept], lambda: ssi.inspect(kept)


def _sentences(folder: Path, counts: dict[str, int]) -> Iterator[Case]:
    """Clips from all over GRID, with a drawn split, a proposed region and generated pronunciations."""
    everything, table, out, run = ssi.read_corpus(GRID), folder / "clips.tsv", folder / "out", folder / "run"
    chosen = np.random.default_rng(0).choice(len(everything), counts["clips"], replace=False)
    rows = [replace(everything[index], split="") for index in chosen]
    write_corpus(table, rows)
    recipe, english, one = (
        ssi.load_recipe("standard", {"language": "en"}),
        ["--language", "en"],
        ["--jobs", 1],
    )
    what = f"{len(rows)} clips"
    yield what, ["check", table, *english, *one], lambda: ssi.check(table, recipe, jobs=1)
    yield what, ["features", table, out, *one], lambda: ssi.write_features(table, out, jobs=1)
    yield what, ["train", table, out, *english, *one], lambda: ssi.train(table, out, recipe, jobs=1)
    yield what, ["run", table, out, *english, *one], lambda: ssi.run(table, out, recipe, jobs=1)
    shutil.copytree(out, fresh(run))
    yield f"{what}, again", ["run", table, run, *english, *one], lambda: ssi.run(table, run, recipe, jobs=1)
    yield what, ["decode", run, table, *one], lambda: ssi.decode(run, table, jobs=1)
    yield what, ["align", run, table, out, *one], lambda: ssi.align(run, table, out, jobs=1)
    yield what, ["adapt", run, table, out, *one], lambda: ssi.adapt(run, table, out, jobs=1)
    vary = {"training.gaussians": [4, 8]}
    yield (
        f"{what}, two settings",
        ["sweep", table, out, "--vary", "training.gaussians=4,8", *english, *one],
        lambda: ssi.sweep(table, out, vary, recipe, jobs=1),
    )
    yield (
        f"one clip among {len(rows)}, with a model",
        ["view", table, rows[0].id, out / "clip.mp4", "--model", run],
        lambda: ssi.view(table, rows[0].id, out / "clip.mp4", model=run),
    )
    yield (
        f"a model of {what}",
        ["pronounce", run, "Nina"],
        lambda: ssi.Model.load(run).pronounce("Nina"),
    )
    named = folder / "named.tsv"
    takes = [row for row in everything if row.text.endswith("please") and row.split == "train"]
    takes = takes[: counts["takes of a name"]]
    write_corpus(named, [replace(row, text=row.text.replace("please", "pleas")) for row in takes])
    yield f"{len(takes)} takes", ["teach", run, named, out, *one], lambda: ssi.teach(run, named, out, jobs=1)
    yield f"a model of {what}", ["export", run, out], lambda: ssi.export(run, out)
    yield f"a model of {what}", ["inspect", run], lambda: ssi.inspect(run)
    tested = len(json.loads((run / "results.json").read_bytes())["speakers"]["s1"]["sentences"])
    yield f"{tested} test sentences", ["compare", run, run], lambda: ssi.compare(run, run)

    frames = folder / "frames"
    frames.mkdir(exist_ok=True)
    for take, row in enumerate(rows[: counts["live"]]):
        images = (image for block in open_stream(row.streams["lips"]).blocks() for image in block.frames)
        for number, image in enumerate(images):
            (frames / f"{take}_{number}.bmp").write_bytes(cv2.imencode(".bmp", image)[1])
    yield (
        f"{3 * counts['live']} s of bitmaps",
        ["live", run, frames, "--rate", 25, "--wait", 0],
        lambda: list(ssi.listen(run, [frames], rate=25, wait=0)),
    )


def _texts(folder: Path, counts: dict[str, int]) -> Iterator[Case]:
    """Common Voice's English. The defaults were chosen on its French."""
    lines = (SHARED / "data/text/en.txt").read_text("utf-8").splitlines()
    lines = lines[:: len(lines) // counts["sentences"]][: counts["sentences"]]
    text, out, what = folder / "text.txt", folder / "out", f"{len(lines):,} sentences"
    text.write_text("\n".join(lines), "utf-8")
    recipe, english = ssi.load_recipe("standard", {"language": "en"}), ["--language", "en"]
    yield what, ["prompts", text, out, *english], lambda: ssi.choose_prompts(text, out, recipe)
    yield what, ["lexicon", text, *english], lambda: ssi.make_lexicon(text, recipe)
    yield (
        f"{what}, trigram",
        ["lm", text, "--lm", "trigram", *english],
        lambda: ssi.make_language_model(text, recipe, "trigram"),
    )

    random, said, heard = np.random.default_rng(0), folder / "said.tsv", folder / "heard.tsv"
    for path, kept in ((said, 1), (heard, 0.8)):
        texts = (" ".join(w for w in line.split() if random.random() < kept) for line in lines)
        path.write_text("".join(f"s{number}\t{words}\n" for number, words in enumerate(texts)), "utf-8")
    yield what, ["score", said, heard], lambda: ssi.score(said, heard)


def _words(folder: Path, counts: dict[str, int]) -> Iterator[Case]:
    """Coretta's tracked tongues, from the last speaker back."""
    rows = ssi.read_corpus(SHARED / "data/tongue-words")
    speakers = sorted({row.speaker for row in rows})[-counts["speakers"] :]
    rows = [row for row in rows if row.speaker in speakers]
    table, out, model, one = folder / "words.tsv", folder / "out", folder / "enrolled", ["--jobs", 1]
    write_corpus(table, rows)
    what = f"{len(rows)} words"
    yield what, ["words", table, out, *one], lambda: ssi.study_words(table, out, jobs=1)
    yield what, ["enrol", table, out, *one], lambda: ssi.enrol(table, out, jobs=1)
    shutil.copytree(out, fresh(model))
    yield (
        f"{what}, enrolled",
        ["decode", model, table, *one],
        lambda: ssi.recognise_words(model, table, jobs=1),
    )


def _studio(folder: Path) -> float:
    """CPU seconds."""
    command = [*SSI, "studio", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        server.stdout.readline()
        server.send_signal(signal.SIGTERM)
        _, server.returncode, usage = os.wait4(server.pid, 0)
    return usage.ru_utime + usage.ru_stime
