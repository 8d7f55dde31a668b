"""The plot of how triphone coverage grows as prompts are recorded."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from silentspeech.language.selection import Curve

_STYLES = (("#0b5cad", "-"), ("#767676", ":"), ("#c8501e", "--"))


def coverage_plot(curves: Mapping[str, Curve]) -> bytes:
    """A PNG of up to three named curves, against sentences and against time."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_count, by_time = figure.subplots(1, 2, sharey=True)
    for (name, curve), (colour, dashes) in zip(curves.items(), _STYLES, strict=False):
        percent = np.append(0, 100 * curve.coverage)
        by_count.plot(percent, dashes, color=colour, label=name)
        by_time.plot(np.append(0, curve.minutes), percent, dashes, color=colour)
    by_count.set(xlabel="Sentences", ylabel="Cross-word triphones covered (%)", ylim=(0, 100))
    by_time.set(xlabel="Estimated recording time (minutes)")
    by_count.legend(loc="lower right", frameon=False)
    for axes in (by_count, by_time):
        axes.set_xlim(left=0)
        axes.grid(color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=120)
    return content.getvalue()
