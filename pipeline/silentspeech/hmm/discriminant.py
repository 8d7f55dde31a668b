"""A rough aligner: linear discriminants of monophone states, trained from nothing by Viterbi passes.

With one mean for each state and one covariance for all, it needs few sentences, stands a noisy sensor, and
cannot learn a sentence by heart. State 0 is silence; each phone has `STATES` more.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.building import STATES
from silentspeech.kernels import kernel

FOLDS = 8
_PASSES, _DIMENSIONS = 6, 20
_RIDGE = 0.02
"""Added to the covariance, as a share of each value's variance."""
_PRIOR_FRAMES = 10
"""At the mean of all frames, for each state's mean."""
_FLOOR = -8.0
"""Under a frame's best score, so that a few odd frames cannot decide."""


class Discriminant(NamedTuple):
    """Each state's log-likelihood, up to a constant, as an affine map of the frame."""

    weights: Floats
    """(values, states)"""
    biases: Floats

    def scores(self, frames: Floats) -> Floats:
        """(T, states) scores, of which each frame's best is 0."""
        scores = frames @ self.weights + self.biases
        return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), _FLOOR), np.float32)


def state_chain(words: Sequence[str], lexicon: Lexicon, phones: Mapping[str, int]) -> Ints:
    """The states of each word's first pronunciation, with silence around each. `phones` count from 0."""
    chain = [0]
    for word in words:
        chain += [1 + STATES * phones[phone] + state for phone in lexicon[word][0] for state in range(STATES)]
        chain.append(0)
    return np.array(chain, np.int32)


def train_discriminants(frames: Sequence[Floats], chains: Sequence[Ints], states: int) -> list[Discriminant]:
    """`FOLDS` discriminants, of which number `i % FOLDS` has not learnt from sentence `i`.

    Each sentence has its (T, values) `frames`, and a `state_chain` of at most T states.
    """
    spread = np.concatenate(frames[:: -(-len(frames) // 50)]).std(axis=0)
    spread[spread <= 1e-6 * spread.max()] = np.inf
    centre = np.mean([one.mean(axis=0) for one in frames], axis=0)
    standard = [(one - centre) / spread for one in frames]
    paths = [_even_path(one, chain) for one, chain in zip(standard, chains, strict=True)]
    folds = [range(fold, len(frames), FOLDS) for fold in range(FOLDS)]
    joined = [np.concatenate([standard[0][:0], *(standard[i] for i in fold)]) for fold in folds]
    scatters = np.array([own.T @ own for own in joined], np.float64)
    for _ in range(_PASSES):
        taken = [np.concatenate([paths[0][:0], *(paths[i] for i in fold)]) for fold in folds]
        members = [(path == np.arange(states)[:, None]).astype(np.float32) for path in taken]
        sums = np.array([member @ own for member, own in zip(members, joined, strict=True)], np.float64)
        counts = np.array([np.bincount(path, minlength=states) for path in taken], np.float64)
        others = (whole.sum(axis=0) - whole for whole in (counts, sums, scatters))
        found = [_estimate(*statistics) for statistics in zip(*others, strict=True)]
        paths = [best_path(found[i % FOLDS].scores(one), chains[i])[1] for i, one in enumerate(standard)]
    return [
        Discriminant(one.weights / spread[:, None], one.biases - centre / spread @ one.weights)
        for one in found
    ]


def _even_path(frames: Floats, chain: Ints) -> Ints:
    """The states of speech shared evenly over the frames that move, and silence around them."""
    step = min(4, len(frames) - 1)
    speed = np.linalg.norm(frames[step:] - frames[: len(frames) - step], axis=1)
    speed = np.convolve(speed, np.ones(9))[4:-4]
    moved = np.cumsum(np.maximum(speed - np.quantile(speed, 0.2), 0) + 1e-6)
    start, end = np.searchsorted(moved, moved[-1] * np.array([0.04, 0.96])) + step // 2
    path, speech = np.zeros(len(frames), np.int32), chain[chain > 0]
    path[start:end] = speech[np.arange(end - start) * len(speech) // max(end - start, 1)]
    return path


def _estimate(counts: Doubles, sums: Doubles, scatter: Doubles) -> Discriminant:
    within = (scatter - sums.T / np.maximum(counts, 1) @ sums) / max(counts.sum(), 1)
    whitening = np.linalg.inv(np.linalg.cholesky(within + _RIDGE * np.eye(len(within)))).T
    means = sums / (counts + _PRIOR_FRAMES)[:, None] @ whitening
    axes = np.linalg.svd(means * np.sqrt(counts)[:, None], full_matrices=False)[2][:_DIMENSIONS].T
    means = means @ axes
    return Discriminant(
        (whitening @ axes @ means.T).astype(np.float32), (means**2).sum(axis=1, dtype=np.float32) / -2
    )


@kernel(fastmath=True)
def best_path(scores: Floats, chain: Ints) -> tuple[float, Ints]:
    """The score and (T,) states of the best path along a `state_chain`. It may skip silence between words."""
    frames, places = len(scores), len(chain)
    best = np.full((frames, places + 2), -1e30, np.float32)  # two columns stand before the first place
    skip = np.full(places, -1e30, np.float32)
    for place in range(2, places):
        if chain[place - 1] == 0:
            skip[place] = 0
    best[0, 2] = scores[0, chain[0]]
    for frame in range(1, frames):
        before, now, row = best[frame - 1], best[frame], scores[frame]
        for place in range(places):
            reaching = max(before[place + 2], before[place + 1], before[place] + skip[place])
            now[place + 2] = reaching + row[np.uint32(chain[place])]
    path, place = np.empty(frames, np.int32), places - 1
    for frame in range(frames - 1, -1, -1):
        path[frame], before = chain[place], best[frame - 1]
        stay, step, jump = before[place + 2], before[place + 1], before[place] + skip[place]
        place -= 0 if stay >= max(step, jump) else 1 if step >= jump else 2
    return float(best[-1, -1]), path
