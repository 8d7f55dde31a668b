"""A rough aligner: linear discriminants of monophone states, trained from nothing by Viterbi passes.

With one mean for each state and one covariance for all, it needs few sentences, stands a noisy sensor, and
cannot learn a sentence by heart. State 0 is silence; each phone has `STATES` more.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.building import STATES
from silentspeech.hmm.simd.lanes import LANES, broadcast, largest, load, maximum
from silentspeech.kernels import kernel
from silentspeech.runtime.workers import Threads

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

    axes: Floats
    """(values, axes): the few directions in which states differ."""
    means: Floats
    """(axes, states)"""
    biases: Floats

    def scores(self, frames: Floats) -> Floats:
        """(T, states) scores, of which each frame's best is 0."""
        scores: Floats = (frames @ self.axes @ self.means).astype(np.float32, copy=False)
        _make_relative(scores, self.biases)
        return scores


class _Fold(NamedTuple):
    """Some sentences, one after another."""

    frames: Floats
    starts: Longs
    """(sentences + 1,)"""
    chains: Sequence[Ints]


def state_chain(words: Sequence[str], lexicon: Lexicon, phones: Mapping[str, int]) -> Ints:
    """The states of each word's first pronunciation, with silence around each. `phones` count from 0."""
    chain = [0]
    for word in words:
        chain += [1 + STATES * phones[phone] + state for phone in lexicon[word][0] for state in range(STATES)]
        chain.append(0)
    return np.array(chain, np.int32)


def train_discriminants(
    frames: Sequence[Floats], chains: Sequence[Ints], states: int, jobs: int = 1
) -> list[Discriminant]:
    """`FOLDS` discriminants, of which number `i % FOLDS` has not learnt from sentence `i`.

    Each sentence has its (T, values) `frames`, and a `state_chain` of at most T states.
    """
    spread = np.concatenate(frames[:: -(-len(frames) // 50)]).std(axis=0)
    spread[spread <= 1e-6 * spread.max()] = np.inf
    centre, threads = np.mean([one.mean(axis=0) for one in frames], axis=0), Threads(jobs)

    def begin(_: None, number: int) -> tuple[_Fold, Doubles, tuple[Doubles, Doubles]]:
        own = frames[number::FOLDS]
        joined = np.concatenate([frames[0][:0], *own], dtype=np.float32)
        joined -= centre
        joined /= spread
        fold = _Fold(joined, np.cumsum([0, *map(len, own)]), chains[number::FOLDS])
        return fold, (joined.T @ joined).astype(float), _state_sums(fold, joined, _even_path, states)

    def realign(totals: tuple[Doubles, ...], number: int) -> tuple[Discriminant, tuple[Doubles, Doubles]]:
        model, fold = _estimate(*(whole.sum(axis=0) - whole[number] for whole in totals)), folds[number]
        return model, _state_sums(fold, model.scores(fold.frames), lambda *a: best_path(*a)[1], states)

    folds, scatters, sums = zip(*threads.map(begin, None, range(FOLDS)), strict=True)
    for _ in range(_PASSES):
        totals = tuple(map(np.array, (*zip(*sums, strict=True), scatters)))
        found, sums = zip(*threads.map(realign, totals, range(FOLDS)), strict=True)
    return [
        Discriminant(
            axes / spread[:, None], means, (biases - centre / spread @ axes @ means).astype(np.float32)
        )
        for axes, means, biases in found
    ]


def _state_sums(
    fold: _Fold, rows: Floats, align: Callable[[Floats, Ints], Ints], states: int
) -> tuple[Doubles, Doubles]:
    """Each state's count and sum of frames, on the paths that `align` finds from a sentence's `rows`."""
    counts, sums = np.zeros(states), np.zeros((states, fold.frames.shape[1]))
    for (start, end), chain in zip(pairwise(fold.starts.tolist()), fold.chains, strict=True):
        _add_frames(fold.frames[start:end], align(rows[start:end], chain), counts, sums)
    return counts, sums


@kernel(_nrt=False)
def _add_frames(frames: Floats, path: Ints, counts: Doubles, sums: Doubles) -> None:
    for frame in range(len(frames)):
        source, target = frames[frame], sums[path[frame]]
        counts[path[frame]] += 1
        for column in range(len(target)):
            target[column] += source[column]


@kernel(_nrt=False, fastmath=True)
def _make_relative(scores: Floats, biases: Floats) -> None:
    whole = len(biases) // LANES * LANES
    for frame in range(len(scores)):
        row, peaks = scores[frame], broadcast(-1e30)
        for state in range(len(row)):
            row[state] += biases[state]
        for state in range(0, whole, LANES):
            peaks = maximum(peaks, load(row, state))
        best = largest(peaks)
        for state in range(whole, len(row)):
            best = max(best, row[state])
        for state in range(len(row)):
            row[state] = max(row[state] - best, np.float32(_FLOOR))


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
    axes = np.linalg.eigh(means.T * counts @ means).eigenvectors[:, -_DIMENSIONS:]
    means = means @ axes
    parts = whitening @ axes, means.T, (means**2).sum(axis=1) / -2
    return Discriminant._make(np.ascontiguousarray(part, np.float32) for part in parts)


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
