"""The sequence criterion: maximum mutual information, without lattices.

It compares the aligned sequence of states, whose boundaries may move a little, with every sequence that
a bigram of states allows. So the network is not held to the Gaussians' boundaries, and it learns most
from the sounds that a search would confuse.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Floats, Ints
from silentspeech.kernels import kernel

_LEAK = 1e-4
"""The weight of a jump to any state, so that no sequence is impossible."""
_LOWEST = -40.0
"""The floor of a score, from its frame's best, so that no likelihood is zero."""


class StateBigram(NamedTuple):
    """State `s` is followed by `targets[offsets[s]:offsets[s + 1]]`. Staying in a state is free."""

    offsets: Ints
    targets: Ints
    probabilities: Floats

    @classmethod
    def estimate(cls, alignments: Iterable[Ints], states: int) -> "StateBigram":
        """From the state at each frame of some sentences."""
        pairs = [
            (path[:-1].astype(np.int64) * states + path[1:])[path[:-1] != path[1:]] for path in alignments
        ]
        found, counts = np.unique(np.concatenate(pairs), return_counts=True)
        sources, targets = np.divmod(found, states)
        return cls(
            np.searchsorted(sources, np.arange(states + 1)).astype(np.int32),
            targets.astype(np.int32),
            (counts / np.bincount(sources, counts, states)[sources]).astype(np.float32),
        )

    def arcs(self) -> tuple[Ints, Ints, Floats]:
        """Sources, targets and probabilities. A state's arcs lie apart, so that no sum waits for the last."""
        sources = np.arange(len(self.offsets) - 1, dtype=np.int32).repeat(np.diff(self.offsets))
        order = np.argsort(np.arange(len(sources)) - self.offsets[sources], kind="stable")
        return sources[order], self.targets[order], self.probabilities[order]

    def require(self, states: int) -> None:
        """Refuse arrays that the kernels would read or write beyond."""
        offsets, targets, probabilities = self
        shapes = offsets.shape == (states + 1,) and targets.shape == probabilities.shape == (targets.size,)
        if (
            not shapes
            or (offsets[0], offsets[-1]) != (0, targets.size)
            or (np.diff(offsets) < 0).any()
            or ((targets < 0) | (targets >= states)).any()
        ):
            raise ValueError("its bigram does not fit its states")


def mmi(
    scores: Floats, steps: Ints, states: Ints, bigram: StateBigram, tolerance: int
) -> tuple[float, Floats]:
    """Minus the log posterior of the aligned sequence, up to a constant, and its gradient by `scores`.

    Args:
        scores: (steps, states) log-likelihoods.
        steps: (frames,) the row of `scores` that scores each frame.
        states: (frames,) the alignment.
        tolerance: Frames by which its boundaries may move.
    """
    likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _LOWEST), dtype=np.float32)
    gradient = np.zeros_like(likelihoods)
    changes = np.append(True, states[1:] != states[:-1])
    runs, frames = np.cumsum(changes, dtype=np.int32) - 1, np.arange(len(states))
    first, last = (runs.take(frames + shift, mode="clip") for shift in (-tolerance, tolerance))
    last[0], first[-1] = 0, runs[-1]
    denominator = _denominator(likelihoods, steps, bigram.arcs(), gradient)
    return denominator - _numerator(likelihoods, steps, states[changes], first, last, gradient), gradient


@kernel(fastmath=True)
def _denominator(
    likelihoods: Floats, steps: Ints, arcs: tuple[Ints, Ints, Floats], gradient: Floats
) -> float:
    """The log of the sum over all paths. Adds each state's posterior to `gradient`."""
    sources, targets, probabilities = arcs
    count = likelihoods.shape[1]
    leak, total = np.float32(_LEAK / count), 0.0
    forward, scales = np.empty((len(steps), count), np.float32), np.empty(len(steps), np.float32)
    before = np.full(count, 1 / count, np.float32)
    for frame in range(len(steps)):
        now, scores, mass = forward[frame], likelihoods[steps[frame]], np.float32(0)
        for state in range(count):
            now[state] = before[state] + leak
        for arc in range(len(sources) if frame else 0):
            now[np.uint32(targets[arc])] += before[np.uint32(sources[arc])] * probabilities[arc]
        for state in range(count):
            now[state] *= scores[state]
            mass += now[state]
        scale = scales[frame] = np.float32(1) / mass
        for state in range(count):
            before[state] = now[state] = now[state] * scale
        total += np.log(mass)

    backward, onward = np.ones(count, np.float32), np.empty(count, np.float32)
    for frame in range(len(steps) - 1, -1, -1):
        now, scores, out = forward[frame], likelihoods[steps[frame]], gradient[steps[frame]]
        scale, jump = scales[frame], np.float32(0)
        for state in range(count):
            out[state] += now[state] * backward[state]
            onward[state] = backward[state] * scores[state] * scale
            jump += onward[state]
        for state in range(count):
            backward[state] = onward[state] + leak * jump
        for arc in range(len(sources)):
            backward[np.uint32(sources[arc])] += probabilities[arc] * onward[np.uint32(targets[arc])]
    return total


@kernel()
def _numerator(
    likelihoods: Floats, steps: Ints, sequence: Ints, first: Ints, last: Ints, gradient: Floats
) -> float:
    """The log of the sum over the paths at `sequence[first[t]:last[t] + 1]` at frame t.

    Subtracts each state's posterior from `gradient`.
    """
    forward, scales = np.zeros((len(steps), len(sequence))), np.empty(len(steps))
    for frame in range(len(steps)):
        now, before = forward[frame], forward[frame - 1]
        for place in range(first[frame], last[frame] + 1):
            reaching = before[place] + (before[place - 1] if place else 0.0) if frame else 1.0
            now[place] = reaching * likelihoods[steps[frame], sequence[place]]
        scales[frame] = now[first[frame] : last[frame] + 1].sum()
        now[first[frame] : last[frame] + 1] /= scales[frame]

    onward = np.zeros(len(sequence) + 1)
    onward[-1] = 1
    for frame in range(len(steps) - 1, -1, -1):
        for place in range(first[frame], last[frame] + 1):
            backward, state = onward[place] + onward[place + 1], sequence[place]
            gradient[steps[frame], state] -= forward[frame, place] * backward
            onward[place] = backward * likelihoods[steps[frame], state] / scales[frame]
        onward[last[frame] + 1 :] = 0
    return float(np.log(scales).sum())
