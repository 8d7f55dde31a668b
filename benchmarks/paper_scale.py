"""Training and decoding at the paper's scale, beside HTK and Kaldi. Draws WORK/accuracy-time.svg."""

import ast
import json
import math
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from common import (
    SHARED,
    SSI,
    Cost,
    Row,
    accuracy,
    compile_kernels,
    fresh,
    need,
    paper_recipe,
    paper_task,
    peer,
    timed,
)
from paper_accuracy import larger_task

Curve = list[tuple[float, float]]
"""(CPU seconds, word accuracy) from the narrowest beam to the widest."""

BEAMS = (0.6, 1, 1.5, 2.5, 4)
HDECODE_BEAMS = 3
TURNS = 5


def measure(work: Path) -> Iterator[Row]:
    task, model = paper_task(work), work / "paper-model"
    compile_kernels(work)
    options = paper_recipe(task)
    training = _middling(lambda: timed(*SSI, "train", task, fresh(model), *options, "--jobs", 1))
    decode = [*SSI, "decode", model, task, "--split", "test"]
    decodes = {
        beam: _middling(partial(timed, *decode, "--jobs", 1, "--set", f"search.beam={beam}"))
        for beam in BEAMS
    }
    ours = {beam: (cost.cpu, accuracy(task / "test.tsv", cost.output)) for beam, cost in decodes.items()}

    # A command's peak memory starts from this process's, so no model is loaded here.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
        tuning = apart.submit(_tuning_seconds, task, model).result()
    yield Row(
        "tuning the bigram on 20 sentences",
        f"{tuning:.2f} s",
        "",
        f"{tuning / ours[1][0]:.2f} decodes",
    )
    loop = timed(*decode, "--jobs", 1, "--lm", "loop")
    speech = _test_seconds(task)
    yield Row("the word loop", f"{loop.cpu:.1f} s", f"speech {speech:.0f} s", f"{speech / loop.cpu:.0f}×")
    whole = max(
        timed(*SSI, "run", task, fresh(work / "paper-run"), *options, "--jobs", n).megabytes for n in (1, 2)
    )
    yield Row("peak memory of the whole run", f"{whole:.0f} MB")

    need("HERest", "HDecode", "gmm-decode-faster")
    trainings, curves = _peers(task, work)
    yield Row(
        f"training, with features, language models and tuning ({training.output.split(', ', 1)[1].strip()})",
        f"{training.cpu:.1f} s",
        ", ".join(f"{name} {seconds:.0f} s" for name, seconds in trainings.items()),
        f"{min(trainings.values()) / training.cpu:.1f}×",
        headline=True,
    )
    for sentences in (task, larger_task(work)):
        yield _against_htk_model(sentences, model, work / "paper-htk")
    yield _against_decoders([*decode, "--jobs", 1], ours[1][1], curves, work / "paper-kaldi")
    curves = {"silent-speech": list(ours.values()), **curves}
    for name, curve in curves.items():
        points = "; ".join(f"{found:.1f}% in {seconds:.1f} s" for seconds, found in curve)
        yield Row(f"narrow to wide beam: {name}", *([points] if name == "silent-speech" else ["", points]))
    (work / "accuracy-time.json").write_text(json.dumps(curves))
    _plot(curves, work / "accuracy-time.svg")


def _middling(run: Callable[[], Cost]) -> Cost:
    """Of three runs: a few seconds' timing varies by a fifth."""
    return sorted((run() for _ in range(3)), key=lambda cost: cost.cpu)[1]


def _against_decoders(decode: list[object], found: float, curves: dict[str, Curve], kaldi: Path) -> Row:
    """Ours and Kaldi's are timed again, in turns: the machine's pace drifts by half within minutes."""
    bar = curves["Kaldi"][-1][1] - 1
    beams = 1 + next(place for place, (_, reached) in enumerate(curves["Kaldi"]) if reached >= bar)
    logged = re.findall(r"^## decode test \S+ (.*)", (kaldi / "log").read_text("utf-8"), re.M)[:beams]
    commands = [decode, *(["env", "-C", kaldi, *command.split()] for command in logged)]
    rounds = [[timed(*command).cpu for command in commands] for _ in range(TURNS)]
    ours, *theirs = map(median, zip(*rounds, strict=True))
    again = [(seconds, reached) for seconds, (_, reached) in zip(theirs, curves["Kaldi"], strict=False)]
    seconds, name = min(
        (_seconds_for(bar, curve), name) for name, curve in (curves | {"Kaldi": again}).items()
    )
    return Row(
        "decoding 180 sentences, bigram",
        f"{ours:.2f} s, {found:.1f}%",
        f"{name} {seconds:.1f} s for {bar:.1f}%",
        f"{seconds / ours:.1f}×",
        headline=True,
    )


def _seconds_for(wanted: float, curve: Curve) -> float:
    """Between a peer's beams, its time is read off the plot: the next wider beam would flatter ours."""
    if curve[0][1] >= wanted:
        return curve[0][0]
    for (fast, low), (slow, high) in pairwise(curve):
        if high >= wanted:
            return fast * (slow / fast) ** ((wanted - low) / (high - low))
    return math.inf


def _against_htk_model(task: Path, model: Path, htk: Path) -> Row:
    """Both through one decoder and bigram, at the weights that ours was tuned to."""
    tuned = json.loads((model / "model.json").read_bytes())["weights"]["bigram"]
    weights = f"htk_weights=[{tuned['lm_factor']},{tuned['insertion_penalty']}]"
    foreign = ["--lexicon", task / "lexicon.txt", "--set", weights]
    common = [task, "--split", "test", "--lm-text", task / "lm.txt", "--set", f"search.beam={BEAMS[-2]}"]
    ours, theirs = (
        timed(*SSI, "decode", path, *common, *options).output
        for path, options in ((model, []), (htk / "m" / "mmf", foreign))
    )
    return Row(
        f"the model's accuracy at a wide beam, {len(ours.splitlines()):,} sentences",
        f"{accuracy(task / 'test.tsv', ours):.1f}%",
        f"HTK's {accuracy(task / 'test.tsv', theirs):.1f}%",
    )


def _peers(task: Path, work: Path) -> tuple[dict[str, float], dict[str, Curve]]:
    """Their training times leave out features, language models and Kaldi's graph."""
    htk = peer("htk_baseline.py", task, fresh(work / "paper-htk"), "--tb", 1500, "--train-only").output
    kaldi = peer("kaldi_baseline.py", task, fresh(work / "paper-kaldi")).output
    (work / "peers.log").write_text(htk + kaldi)
    curves = {
        "Kaldi": [(float(s), float(a)) for s, a in re.findall(r": ([\d.]+)s, accuracy (\S+)", kaldi)],
        "HDecode": _hdecode(task, work / "paper-htk"),
    }
    htk_stages, kaldi_stages = (ast.literal_eval(re.findall(r"^{.*}", t, re.M)[-1]) for t in (htk, kaldi))
    trainings = {
        name: sum(
            seconds
            for stage, seconds in stages.items()
            if stage.startswith(("mono", "ti", "tri", "mix", "edit"))
        )
        for name, stages in (("HTK", htk_stages), ("Kaldi", kaldi_stages))
    }
    return trainings, curves


def _hdecode(task: Path, folder: Path) -> Curve:
    """The script goes on to HVite, which is slower at every accuracy, so it is stopped there."""
    command = [sys.executable, "-B", SHARED / "bench" / "htk_baseline.py", task, folder, "--curve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as script:
        lines = [script.stdout.readline().split() for _ in range(HDECODE_BEAMS)]
        os.killpg(script.pid, signal.SIGKILL)
    return [(float(line[-1]), float(line[-3])) for line in lines]


def _tuning_seconds(task: Path, folder: Path) -> float:
    """With the building of the search, as in a run."""
    from silentspeech import Model, read_corpus
    from silentspeech.evaluation.tuning import tune
    from silentspeech.features.placed import place_all
    from silentspeech.model.recogniser import Recogniser
    from silentspeech.runtime.workers import SERIAL
    from silentspeech.runtime.workspace import scratch_folder

    model, rows = Model.load(folder), [row for row in read_corpus(task) if row.split == "dev"]
    words = {row.id: tuple(row.text.split()) for row in rows}
    placed, bigram = place_all(model.frontend, rows, SERIAL), model.language_model("bigram")
    with scratch_folder() as scratch:
        utterances = [one for _, one in Recogniser(model).write_observations(placed, words, scratch, SERIAL)]
        tune(
            Recogniser(model).file_decoder(bigram, scratch, SERIAL), utterances[:1], "balance"
        )  # loads the kernels
        start = time.process_time()
        tune(Recogniser(model).file_decoder(bigram, scratch, SERIAL), utterances, "balance")
        return time.process_time() - start


def _test_seconds(task: Path) -> float:
    from silentspeech.formats.parameters import read_header

    ids = [line.split("\t")[0] for line in (task / "test.tsv").read_text("utf-8").splitlines()]
    headers = [read_header(task / "feats" / f"{key}.htk") for key in ids]
    return sum(header.frames / header.rate for header in headers)


def _plot(curves: dict[str, Curve], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, curve), marker in zip(curves.items(), "os^", strict=True):
        axes.plot(*zip(*curve, strict=True), marker=marker, label=name)
    axes.set(
        xscale="log", xlabel="CPU seconds for 180 sentences", ylabel="Word accuracy, % (simulated features)"
    )
    axes.set_ylim(bottom=55)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None})
