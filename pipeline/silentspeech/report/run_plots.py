"""The plots of a run's report, for one speaker."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from silentspeech.evaluation.errors import Counts
from silentspeech.evaluation.results import LanguageModelResult, Sentence
from silentspeech.features.samples import Samples
from silentspeech.report import plots

NOTHING = "(none)"


def confusions(pairs: Sequence[tuple[str | None, str | None, int]]) -> str:
    """Each row of the matrix adds up to 100."""
    phones = [*sorted({phone for pair in pairs for phone in pair[:2] if phone is not None}), None]
    counts = np.zeros((len(phones), len(phones)))
    for said, heard, count in pairs:
        counts[phones.index(said), phones.index(heard)] = count
    names = [phone or NOTHING for phone in phones]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return plots.heat_map(shares, names, names, ("Said", "Recognised", "Per cent of the row"), gamma=0.5)


def confidence(result: LanguageModelResult, sentences: Sequence[Sentence]) -> str:
    """The reliability of `result`, and for each language model the share spoken against the share right."""
    scored = [one for one in sentences if one.reference]

    def paint(figure: Figure) -> None:
        figure.set_layout_engine("none")
        left, right = figure.subplots(
            1, 2, gridspec_kw={"left": 0.08, "right": 0.98, "bottom": 0.15, "top": 0.91}
        )
        left.set(title="Reliability", xlabel="Confidence, per cent", ylabel="Right, per cent")
        left.plot((0, 100), (0, 100), color=plots.GUIDE, linewidth=0.8)
        measured = {"words": result.calibration, "sentences": result.sentence_calibration}
        for (name, found), colour in zip(measured.items(), plots.COLOURS[4:], strict=False):
            claimed, shares, counts = np.transpose(found.bins if found else np.empty((0, 3)))
            left.plot(100 * claimed, 100 * shares, color=colour, label=name)
            left.scatter(100 * claimed, 100 * shares, 90 * np.sqrt(counts / counts.sum()), colour)
        right.set(title="Sentences", xlabel="Spoken, per cent", ylabel="Exactly right of those, per cent")
        for name, colour in zip(scored[0].confidences, cycle(plots.COLOURS)):
            ranked = sorted(
                scored, key=lambda one: (one.verdicts[name] != "sure", -(one.confidences[name] or 0))
            )
            spoken = np.arange(1, len(ranked) + 1)
            shares = 100 * np.cumsum([one.hypotheses[name] == one.reference for one in ranked]) / spoken
            sure = sum(one.verdicts[name] == "sure" for one in ranked)
            marked = {"marker": "o", "markevery": [sure - 1]} if sure else {}
            right.plot(100 * spoken / len(ranked), shares, color=colour, label=name, **marked)
        for axes in (left, right):
            axes.set(xlim=(-3, 103), ylim=(-3, 103))
            axes.legend(fontsize=7)

    return plots.draw(paint, 9.4, 3.4)


def training_and_tuning(
    passes: Sequence[Mapping[str, Any]], tuning: Mapping[str, Any], losses: Sequence[Mapping[str, Any]]
) -> str:
    """The likelihood by pass, the bigram's development accuracy by setting, and a network's losses."""

    def paint(figure: Figure) -> None:
        figure.set_layout_engine("none")  # automatic layout would double the time
        grid = figure.add_gridspec(
            1, 2 + bool(losses), left=0.08, right=0.98, bottom=0.15, top=0.91, wspace=0.3
        )
        curve = figure.add_subplot(grid[0], title="Training")
        curve.set(xlabel="Pass", ylabel="Log likelihood a frame")
        stages: dict[str, list[tuple[int, float]]] = {}
        for number, one in enumerate((one for one in passes if not one["stage"].endswith("before LDA")), 1):
            stages.setdefault(one["stage"], []).append((number, one["log_likelihood"]))
        for at, (stage, points) in enumerate(stages.items()):
            colour = plots.COLOURS[at % len(plots.COLOURS)]
            curve.plot(*zip(*points, strict=True), "o-", markersize=3, color=colour, label=stage)
        curve.legend(fontsize=7, loc="best")
        curve.locator_params(axis="x", integer=True)
        if tuning["trials"]:
            _surface(figure.add_subplot(grid[1], title="Development accuracy, per cent"), tuning)
        if losses:
            axes = figure.add_subplot(grid[2], title="Network", xlabel="Update", ylabel="Loss a frame")
            for name, colour in zip(("training", "validation"), plots.COLOURS, strict=False):
                axes.plot(
                    *zip(*((at["updates"], at[name]) for at in losses), strict=True), color=colour, label=name
                )
            axes.legend(fontsize=7)

    return plots.draw(paint, 13 if losses else 9.4, 3.4)


def _surface(axes: Axes, tuning: Mapping[str, Any]) -> None:
    def place(weights: Mapping[str, float]) -> tuple[float, float]:
        return float(np.log2(weights["lm_factor"])), weights["insertion_penalty"] / weights["lm_factor"]

    axes.set(xlabel="Language-model factor", ylabel="Insertion penalty / factor")
    x, y = np.transpose([place(trial["weights"]) for trial in tuning["trials"]])
    found = np.array([Counts(**trial["counts"]).accuracy for trial in tuning["trials"]])
    axes.scatter(x, y, 330, found, marker="s", cmap="Blues", vmin=found.max() - 12, vmax=found.max() + 10)
    axes.scatter(*place(tuning["best"]), 400, "none", marker="s", edgecolors=plots.COLOURS[1], linewidths=2)
    for point in zip(x, y, (f"{accuracy:.0f}" for accuracy in found), strict=True):
        axes.text(*point, ha="center", va="center", size=8)
    ticks = np.unique(np.round(x))
    axes.set_xticks(ticks, [f"{2**tick:g}" for tick in ticks])
    axes.margins(0.1, 0.15)


def frames(samples: Samples) -> str:
    """Whole frames with the region, above the region as it is read, above what the coefficients keep."""
    height, width = samples.shape
    tall, across = float(np.clip(height / width, 0.5, 1)), len(samples.frames)
    x, y, wide, high = np.divide(samples.region, (width, height) * 2) * (0.96, 0.96 * tall, 0.96, 0.96 * tall)

    def paint(figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1))
        levels: dict[str, Any] = {"cmap": "gray", "interpolation": "none", "aspect": "auto"}
        scale = {"vmin": samples.crops.min(), "vmax": samples.crops.max()}
        for at, frame in enumerate(samples.frames):
            axes.text(at + 0.48, -0.06, f"{samples.times[at]:.2f} s", ha="center", size=8)
            axes.imshow(frame, extent=(at, at + 0.96, 0.96 * tall, 0), **levels)
            axes.add_patch(Rectangle((at + x, y), wide, high, fill=False, edgecolor=plots.COLOURS[4]))
            for row, image in enumerate((samples.crops[at], samples.kept[at])):
                axes.imshow(image, extent=(at, at + 0.96, tall + row + 0.96, tall + row), **levels, **scale)
        names = "Frame", "Region", f"{samples.coefficients} coefficients"
        for name, middle in zip(names, (tall / 2, tall + 0.5, tall + 1.5), strict=True):
            axes.text(-0.06, middle, name, ha="right", va="center")
        axes.set(xlim=(-0.9, across), ylim=(tall + 2, -0.2))
        axes.set_axis_off()

    return plots.draw(paint, 1.3 * (across + 0.9), 1.3 * (tall + 2.2))
