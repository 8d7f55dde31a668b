"""The standard matcher: one averaged template a word, in a projection learnt from aligned references."""

from collections.abc import Sequence

import numpy as np

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.features.projection import splice
from silentspeech.words.dtw import References, warp
from silentspeech.words.timing import stretch

_LENGTHS = (24, 96)
"""Of a template, in frames. Within these bounds it has `_FRAMES_A_SECOND` for a word of middle length."""
_FRAMES_A_SECOND = 30
_CONTEXT, _STEP = 2, 2
_CLOCK_SCALE = 12
"""A second from the word's start or end counts as this many standard deviations of a coordinate."""
_SHRINKAGE = 0.1
_DIRECTIONS = 48
_PENALTY = 0.3
"""Of a step off the diagonal, where two takes of a word lie about 1 apart in each frame."""
_DURATION_WEIGHT = 0.02
_LEAST_DURATION_SPREAD = 0.03


class Templates:
    """One stream's words, at least one of them repeated. Takes get one length; duration is scored apart."""

    def __init__(self, words: Sequence[str], takes: Sequence[Floats], rate: float) -> None:
        self.labels = list(dict.fromkeys(words))
        owners = np.array([self.labels.index(word) for word in words])
        lengths = np.array([len(take) for take in takes])
        every = np.concatenate(takes)
        self._mean = every.mean(axis=0)
        self._tick = _CLOCK_SCALE * float(every.std(axis=0).mean()) / rate
        self._length = int(np.clip(np.median(lengths) / rate * _FRAMES_A_SECOND, *_LENGTHS))

        self._durations = _means(np.log(lengths), owners)
        spread = np.square(_deviations(np.log(lengths), owners)).mean()
        self._duration_variance = spread + _LEAST_DURATION_SPREAD**2

        frames = np.array([self._frames(take) for take in takes])
        projection = _discriminant(frames, owners)
        guides, projected = _means(frames, owners) @ projection, frames @ projection
        for index, owner in enumerate(owners):
            frames[index] = warp(projected[index], guides[owner], "euclidean", _PENALTY) @ frames[index]
        self._projection = _discriminant(frames, owners)
        self._references = References(list(_means(frames, owners) @ self._projection), "euclidean", _PENALTY)

    def distances(self, take: Floats) -> Floats:
        """(labels,) for (T, d) statics. They are logarithms, so a stream that fits no word cannot prevail."""
        shape = self._references.distances(self._frames(take) @ self._projection) / self._length
        duration = np.square(np.log(len(take)) - self._durations) / self._duration_variance
        return np.asarray(np.log1p(shape) + _DURATION_WEIGHT * np.log1p(duration), np.float32)

    def _frames(self, take: Floats) -> Floats:
        """(length, 5 d + 2): each frame with its neighbours, and its time from either end."""
        before, now, after = np.split(splice(take - self._mean, 1), 3, axis=1)
        # The median of three removes a tracker's slips of one frame.
        steady = np.clip(now, np.minimum(before, after), np.maximum(before, after))
        clock = np.linspace(0, len(take) * self._tick, self._length, dtype=np.float32)
        return np.column_stack([splice(stretch(steady, self._length), _CONTEXT, _STEP), clock, clock[::-1]])


def _means(values: Floats | Doubles, owners: Longs) -> Floats:
    """(words, ...): the mean of each word's rows of (takes, ...) values."""
    members = np.equal.outer(np.arange(owners.max() + 1), owners).astype(np.float32)
    return np.asarray(np.tensordot(members / members.sum(axis=1, keepdims=True), values, 1), np.float32)


def _deviations(values: Floats | Doubles, owners: Longs) -> Floats:
    """How the takes of repeated words differ from their word's mean, scaled to an unbiased variance."""
    counts = np.bincount(owners)[owners]
    repeated = counts > 1
    scale = np.sqrt(counts[repeated] / (counts[repeated] - 1)).astype(np.float32)
    return np.asarray(((values - _means(values, owners)[owners])[repeated].T * scale).T, np.float32)


def _discriminant(frames: Floats, owners: Longs) -> Floats:
    """(d, k) for aligned (takes, length, d) frames: LDA in which each frame of each word is a class."""
    size = frames.shape[2]
    deviations = _deviations(frames, owners).reshape(-1, size)
    within = (deviations.T @ deviations).astype(np.float64) / len(deviations)
    between = np.cov(_means(frames, owners).reshape(-1, size), rowvar=False)
    ridge = (_SHRINKAGE * np.trace(within) + 1e-5 * np.trace(between)) / size + 1e-20
    whitening = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(size))).T
    ratios, directions = np.linalg.eigh(whitening.T @ between @ whitening)
    ratios, directions = ratios[-_DIRECTIONS:].clip(0), directions[:, -_DIRECTIONS:]
    # A direction counts as far as words, and not takes, differ along it.
    projection = whitening @ directions * np.sqrt(ratios / (ratios + 1))
    noise = np.trace(projection.T @ within @ projection)
    return np.asarray(projection / np.sqrt(max(noise, 1e-3)), np.float32)
