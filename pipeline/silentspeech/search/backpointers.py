"""The backpointer table of the words that paths have finished: its pruning, and the backtrace.

Words that end at the same frame, in the same phone and before the same phone, meet at a junction. Any
word that starts there can follow any of them with its acoustic score unchanged.
"""

import numpy as np

from silentspeech.arrays import Doubles, Longs
from silentspeech.kernels import kernel
from silentspeech.search.buffers import Records


def prune_backpointers(
    backpointers: Records, leaves: Records, phones: int, margin: float
) -> tuple[Records, Longs]:
    """The rows on a path to one of the rows `leaves`, or within `margin` of one; and the new `leaves`."""
    slack = np.full(len(backpointers) + 1, np.inf)
    slack[leaves] = 0
    _spread_slack(backpointers, slack, np.empty((phones, phones)))
    kept = slack[:-1] <= margin
    moved = np.append(np.cumsum(kept) - 1, -1)
    backpointers = backpointers.compress(kept)
    backpointers["back"] = moved[backpointers["back"]]
    return backpointers, moved[leaves]


@kernel(_nrt=False)
def _spread_slack(backpointers: Records, slack: Doubles, bar: Doubles) -> None:
    """From the last frame back, find by how much the best path through each row is behind a leaf's own."""
    last = len(backpointers)
    while last:
        first = last
        while first and backpointers[first - 1].end == backpointers[last - 1].end:
            first -= 1
            end = backpointers[first]
            bar[end.last, end.next] = np.inf
        for row in range(first, last):
            end = backpointers[row]
            bar[end.last, end.next] = min(bar[end.last, end.next], end.score + end.lookahead + slack[row])
        for row in range(first, last):
            end = backpointers[row]
            slack[row] = min(slack[row], max(bar[end.last, end.next] - end.score - end.lookahead, 0.0))
            slack[end.back] = min(slack[end.back], slack[row])
        last = first


def backtrace(backpointers: Records, leaf: int) -> list[int]:
    """The rows of the path that ends in row `leaf`, from the start."""
    rows, backs = [], backpointers["back"]
    while leaf >= 0:
        rows.append(leaf)
        leaf = int(backs[leaf])
    return rows[::-1]
