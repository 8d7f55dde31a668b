"""Plots as SVG in one style. Their text stays text, so it can be edited and restyled."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
"""Okabe and Ito's, which stay apart in the common kinds of colour blindness."""
GUIDE = "#8a949e"

_MARKERS = "osD^vPX"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GUIDE,
    "axes.titlesize": 10,
    "xtick.color": GUIDE,
    "ytick.color": GUIDE,
    "xtick.labelcolor": "#24292f",
    "ytick.labelcolor": "#24292f",
    "grid.color": "#e6e9ec",
    "legend.frameon": False,
}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_LONGEST_LABEL = 24

Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]
"""By the name in the legend: x and y."""


@dataclass(frozen=True)
class Plot:
    """An `<svg>` element that `draw` made. `name` is that of its file, without a suffix."""

    name: str
    title: str
    svg: str
    note: str = ""


def draw(paint: Callable[[Figure], object], width: float = 6.4, height: float = 3.4) -> str:
    """The `<svg>` element of what `paint` puts on a figure of this size in inches."""
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": "ssi"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        figure = Figure((width, height), layout="constrained")
        paint(figure)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return _NOT_XML.sub(" ", text.getvalue()[text.getvalue().index("<svg") :])


def lines(series: Series, x_label: str, y_label: str) -> str:
    """A line with markers for each series."""

    def paint(figure: Figure) -> None:
        axes = figure.subplots()
        _add_series(axes, series, markersize=4)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(axis="y")
        _add_legend(figure, axes, list(series))

    return draw(paint)


def against_diagonal(panels: Mapping[str, Series], x_label: str, y_label: str) -> str:
    """A scatter plot for each title, with the line on which x and y are equal. All have the same series."""
    across = min(len(panels), 3)
    down = -(-len(panels) // across)

    def paint(figure: Figure) -> None:
        for number, (title, series) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(down, across, number, title=title, xlabel=x_label, ylabel=y_label)
            _add_series(axes, series, linestyle="", markersize=3.5, alpha=0.65, markeredgewidth=0)
            limits = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
            axes.plot(limits, limits, color=GUIDE, linewidth=0.8, zorder=0)
            axes.set(xlim=limits, ylim=limits)
            axes.locator_params(nbins=4)
        _add_legend(figure, figure.axes[0], list(series))

    return draw(paint, 2.7 * across + 1.3, 2.7 * down)


def heat_map(
    values: ArrayLike,
    rows: Sequence[str],
    across: Sequence[str],
    labels: tuple[str, str, str],
    gamma: float = 1,
) -> str:
    """(rows, across) values from 0 up. `labels` name the rows, the columns and the values.

    A `gamma` below one brings out small values.
    """
    cell = min(0.3, 6.5 / max(len(rows), len(across)))
    size = min(9.0, 62 * cell)
    room = 0.45 + size / 110 * max(map(len, map(_shortened, [*rows, *across])))
    width, height = cell * len(across), cell * len(rows)
    total = max(width, 1.5) + room + 1.0, max(height, 1.5) + room + 0.1

    def paint(figure: Figure) -> None:
        # Ticks and automatic layout would cost a second for fifty words; plain text costs a tenth.
        figure.set_layout_engine("none")
        axes = figure.add_axes((room / total[0], room / total[1], width / total[0], height / total[1]))
        image = axes.imshow(
            values, cmap="Blues", norm=PowerNorm(gamma, 0), interpolation="none", aspect="auto"
        )
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
        for at, name in enumerate(rows):
            axes.text(-0.8, at, _shortened(name), ha="right", va="center", size=size)
        for at, name in enumerate(across):
            axes.text(at, len(rows) - 0.2, _shortened(name), ha="center", va="top", rotation=90, size=size)
        figure.text(0.1 / total[0], (room + height / 2) / total[1], labels[0], rotation=90, va="center")
        figure.text((room + width / 2) / total[0], 0.1 / total[1], labels[1], ha="center")
        bar = (room + width + 0.15) / total[0], room / total[1], 0.12 / total[0], 1.5 / total[1]
        figure.colorbar(image, figure.add_axes(bar), label=labels[2])

    return draw(paint, *total)


def pictures(rows: Mapping[str, Sequence[tuple[str, NDArray[Any]]]]) -> str:
    """Named rows of grey images of one size, each with a caption and stretched to full contrast."""
    across, down = max(map(len, rows.values())), len(rows)

    def paint(figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1))
        for y, (name, row) in enumerate(rows.items()):
            axes.text(0, 1.5 * y + 0.17, name, weight="bold")
            for x, (caption, image) in enumerate(row):
                extent = x, x + 0.95, 1.5 * y + 1.2, 1.5 * y + 0.25
                axes.imshow(np.asarray(image), cmap="gray", interpolation="none", extent=extent)
                axes.text(x + 0.475, 1.5 * y + 1.36, caption, ha="center", size=8)
        axes.set(xlim=(0, across), ylim=(1.5 * down, 0))
        axes.set_axis_off()

    return draw(paint, 0.95 * across, 0.95 * 1.5 * down)


def _add_series(axes: Axes, series: Series, **style: Any) -> None:
    for at, (x, y) in enumerate(series.values()):
        marker = _MARKERS[(at + at // len(COLOURS)) % len(_MARKERS)]
        axes.plot(x, y, color=COLOURS[at % len(COLOURS)], marker=marker, **style)


def _add_legend(figure: Figure, axes: Axes, names: Sequence[str]) -> None:
    if len(names) > 1:
        figure.legend(axes.lines[: len(names)], names, loc="outside right upper")


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
