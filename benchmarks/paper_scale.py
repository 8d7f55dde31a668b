"""Training and decoding at the paper's scale, beside HTK and Kaldi. Draws WORK/accuracy-time.svg."""

import ast
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path

from common import SSI, Row, accuracy, compile_kernels, fresh, need, paper_recipe, paper_task, peer, timed

Curve = list[tuple[float, float]]
"""(CPU seconds, word accuracy) from the narrowest beam to the widest."""

BEAMS = (0.5, 0.7, 1, 1.5, 2.5)


def measure(work: Path) -> Iterator[Row]:
    task, model = paper_task(work), fresh(work / "paper-model")
    compile_kernels(work)
    options = paper_recipe(task)
    training = timed(*SSI, "train", task, model, *options, "--jobs", 1)
    decode = [*SSI, "decode", model, task, "--split", "test"]
    decodes = {beam: timed(*decode, "--jobs", 1, "--set", f"search.beam={beam}") for beam in BEAMS}
    ours = {beam: (cost.cpu, accuracy(task / "test.tsv", cost.output)) for beam, cost in decodes.items()}

    tuning = _tuning_seconds(task, model)
    yield Row(
        "tuning the bigram on 20 sentences",
        f"{tuning:.2f} s",
        "",
        f"{tuning / ours[1][0]:.2f} decodes",
        "< 1",
    )
    loop = timed(*decode, "--jobs", 1, "--lm", "loop")
    speech = _test_seconds(task)
    yield Row(
        "the word loop", f"{loop.cpu:.1f} s", f"speech {speech:.0f} s", f"{speech / loop.cpu:.0f}×", "10×"
    )
    one, two = (timed(*SSI, "run", task, fresh(work / "paper-run"), *options, "--jobs", n) for n in (1, 2))
    ratio = f"{one.wall / two.wall:.2f}×"
    yield Row(
        "whole run, `--jobs 2`, wall", f"{two.wall:.1f} s", f"`--jobs 1` {one.wall:.1f} s", ratio, "1.7×"
    )
    yield Row(
        "peak memory of the whole run", f"{max(one.megabytes, two.megabytes):.0f} MB", target="1,500 MB"
    )

    need("HERest", "HDecode", "gmm-decode-faster")
    trainings, curves = _peers(task, work)
    yield Row(
        f"training, with features, language models and tuning ({training.output.split(', ', 1)[1].strip()})",
        f"{training.cpu:.1f} s",
        ", ".join(f"{name} {seconds:.0f} s" for name, seconds in trainings.items()),
        f"{min(trainings.values()) / training.cpu:.1f}×",
        "5×, aim 10×",
    )
    bar = curves["Kaldi"][-1][1] - 1
    rivals = [(*point, name) for name in ("Kaldi", "HDecode") for point in curves[name] if point[1] >= bar]
    seconds, reached, name = min(rivals)
    yield Row(
        "decoding 180 sentences, bigram",
        f"{ours[1][0]:.2f} s, {ours[1][1]:.1f}%",
        f"{name} {seconds:.1f} s, {reached:.1f}%",
        f"{seconds / ours[1][0]:.1f}×",
        f"4× at {bar:.1f}%, aim 8×",
    )
    curves = {"silent-speech": list(ours.values()), **curves}
    for name, curve in curves.items():
        points = "; ".join(f"{found:.1f}% in {seconds:.1f} s" for seconds, found in curve)
        yield Row(f"narrow to wide beam: {name}", *([points] if name == "silent-speech" else ["", points]))
    (work / "accuracy-time.json").write_text(json.dumps(curves))
    _plot(curves, work / "accuracy-time.svg")


def _peers(task: Path, work: Path) -> tuple[dict[str, float], dict[str, Curve]]:
    """Their training times leave out features, language models and Kaldi's graph."""
    htk = peer("htk_baseline.py", task, fresh(work / "paper-htk"), "--tb", 1500, "--curve").output
    kaldi = peer("kaldi_baseline.py", task, fresh(work / "paper-kaldi")).output
    curves = {"Kaldi": [(float(s), float(a)) for s, a in re.findall(r": ([\d.]+)s, accuracy (\S+)", kaldi)]}
    htk_stages, kaldi_stages = (ast.literal_eval(re.findall(r"^{.*}", t, re.M)[-1]) for t in (htk, kaldi))
    for tool in ("HDecode", "HVite"):
        found = re.findall(rf"^({tool} beam \d+) accuracy (\S+)", htk, re.M)
        curves[tool] = [(htk_stages[stage], float(reached)) for stage, reached in found]
    trainings = {
        name: sum(
            seconds
            for stage, seconds in stages.items()
            if stage.startswith(("mono", "ti", "tri", "mix", "edit"))
        )
        for name, stages in (("HTK", htk_stages), ("Kaldi", kaldi_stages))
    }
    return trainings, curves


def _tuning_seconds(task: Path, folder: Path) -> float:
    """With the building of the search, as in a run."""
    from silentspeech.engines.builtin import BuiltinEngine
    from silentspeech.evaluation.tuning import tune

    from silentspeech import Model, read_corpus
    from silentspeech.experiment.applying import scratch_folder, written_utterances
    from silentspeech.workers import SERIAL

    model, rows = Model.load(folder), [row for row in read_corpus(task) if row.split == "dev"]
    words = {row.id: tuple(row.text.split()) for row in rows}
    parts = model.acoustic, model.lexicon, model.language_models["bigram"], model.recipe.search
    with scratch_folder() as scratch:
        utterances = [one for _, one in written_utterances(model, rows, words, scratch, SERIAL)]
        tune(BuiltinEngine().recogniser(*parts), utterances[:1], "balance")  # loads the kernels
        start = time.process_time()
        tune(BuiltinEngine().recogniser(*parts), utterances, "balance")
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
    for (name, curve), marker in zip(curves.items(), "os^D", strict=True):
        axes.plot(*zip(*curve, strict=True), marker=marker, label=name)
    axes.set(
        xscale="log", xlabel="CPU seconds for 180 sentences", ylabel="Word accuracy, % (simulated features)"
    )
    axes.set_ylim(bottom=55)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None})
