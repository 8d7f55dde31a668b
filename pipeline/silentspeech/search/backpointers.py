"""The words that paths have finished: dropping those that no longer matter, and reading a path back.

Words that end at the same frame, in the same phone and before the same phone, meet at a junction. Any
word that starts there can follow any of them with its acoustic score unchanged.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Longs
from silentspeech.kernels import kernel


def tidy(trail: NDArray[Any], tips: NDArray[Any], phones: int, margin: float) -> tuple[NDArray[Any], Longs]:
    """The rows on a path to one of the rows `tips`, or within `margin` of one; and the new `tips`."""
    slack = np.full(len(trail) + 1, np.inf)
    slack[tips] = 0
    _spread_slack(trail, slack, np.empty((phones, phones)))
    kept = slack[:-1] <= margin
    moved = np.append(np.cumsum(kept) - 1, -1)
    trail = trail.compress(kept)
    trail["back"] = moved[trail["back"]]
    return trail, moved[tips]


@kernel(_nrt=False)
def _spread_slack(trail: NDArray[Any], slack: NDArray[Any], bar: NDArray[Any]) -> None:
    """From the last frame back, find by how much the best path through each row trails a tip's own."""
    last = len(trail)
    while last:
        first = last
        while first and trail[first - 1].end == trail[last - 1].end:
            first -= 1
            end = trail[first]
            bar[end.last, end.next] = np.inf
        for row in range(first, last):
            end = trail[row]
            bar[end.last, end.next] = min(bar[end.last, end.next], end.score + end.ahead + slack[row])
        for row in range(first, last):
            end = trail[row]
            slack[row] = min(slack[row], max(bar[end.last, end.next] - end.score - end.ahead, 0.0))
            slack[end.back] = min(slack[end.back], slack[row])
        last = first


def read_back(trail: NDArray[Any], tip: int) -> list[int]:
    """The rows of the path that ends in row `tip`, from the start."""
    rows, backs = [], trail["back"]
    while tip >= 0:
        rows.append(tip)
        tip = int(backs[tip])
    return rows[::-1]
