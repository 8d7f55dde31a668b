"""The standard matcher: one averaged template a word, in a projection learnt from aligned references."""

from collections.abc import Sequence

import numpy as np

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.features.projection import splice
from silentspeech.words.dtw import References, warp
from silentspeech.words.timing import stretch

_LENGTHS = (36, 96)
"""Of a template, in frames. Within these bounds it has `_FRAMES_A_SECOND` for a word of middle length."""
_FRAMES_A_SECOND = 30
_CONTEXT, _STEP = 2, 3
_OWN_MEAN = 0.4
"""The share of a take's mean that is removed: that mean is partly the word, and partly the sensor's slip."""
_CLOCK_SCALE = 4
"""A second from the word's start or end counts as this many standard deviations of a coordinate."""
_EDGE_WEIGHT = 0.4
"""Of the first and last frames against the middle one: they show what came before and after the word."""
_SHRINKAGE = 0.1
_DIRECTIONS = 48
_HALF_WEIGHT_RATIO = 0.3
"""A direction counts half where words differ along it this much, for each unit by which their takes do."""
_RIVALS, _RIVAL_SHARE = 2, 0.75
_PENALTY = 0.15
"""Of a step off the diagonal, where two takes of a word lie about 1 apart in each frame."""
_DURATION_WEIGHT = 0.01
_LEAST_DURATION_SPREAD = 0.03
_KNEE = 2.0
_NOISE_SHARE, _NOISE_FLOOR = 0.7, 0.25
"""Of the noise left in a mean of few takes, this much is taken off a distance, down to this share of it."""


class Templates:
    """One stream's words, at least one of them repeated. Takes get one length; duration is scored apart.

    If `robust`, far frames count less, and a word is not held to blame for few or unsteady takes.
    """

    def __init__(self, words: Sequence[str], takes: Sequence[Floats], rate: float, robust: bool) -> None:
        self.labels = list(dict.fromkeys(words))
        owners = np.array([self.labels.index(word) for word in words])
        lengths = np.array([len(take) for take in takes])
        every = np.concatenate(takes)
        self._mean = every.mean(axis=0)
        length = int(np.clip(np.median(lengths) / rate * _FRAMES_A_SECOND, *_LENGTHS))
        position = np.linspace(0, 1, length, dtype=np.float32)
        self._clock = np.column_stack([position, 1 - position]) * (
            _CLOCK_SCALE * every.std(axis=0).mean() / rate
        )
        weights = 1 - (1 - _EDGE_WEIGHT) * np.square(2 * position - 1)
        self._weights = np.asarray(weights / weights.mean(), np.float32)

        self._durations = _means(np.log(lengths), owners)
        spread = np.square(_deviations(np.log(lengths), owners)).mean()
        self._duration_variance = spread + _LEAST_DURATION_SPREAD**2

        frames = np.array([self._frames(take) for take in takes])
        means = _means(frames, owners)
        overall = _scatter(means - means.mean(axis=(0, 1)))
        rough = _discriminant(_scatter(_deviations(frames, owners)), overall)
        guides, projected = means @ rough, frames @ rough
        for index, owner in enumerate(owners):
            frames[index] = warp(projected[index], guides[owner], "euclidean", _PENALTY) @ frames[index]
        means = _means(frames, owners)
        between = _RIVAL_SHARE * _rival_scatter(means, guides) + (1 - _RIVAL_SHARE) * overall
        self._projection = _discriminant(_scatter(_deviations(frames, owners)), between)
        self._references = References(list(means @ self._projection), "euclidean", _PENALTY)

        counts = np.bincount(owners)
        spreads = _means(
            np.square((frames - means[owners]) @ self._projection).sum(axis=2).mean(axis=1), owners
        )
        noise = np.where(counts > 1, spreads / np.maximum(counts - 1, 1), spreads[counts > 1].mean())
        self._knee = _KNEE if robust else None
        self._noise: Floats = (robust * _NOISE_SHARE * noise).astype(np.float32)

    def distances(self, take: Floats) -> Floats:
        """(labels,) for (T, d) statics. They are logarithms, so a stream that fits no word cannot prevail."""
        frames = self._frames(take) @ self._projection
        shape = self._references.distances(frames, self._weights, self._knee) / len(frames)
        shape = np.maximum(shape - self._noise, _NOISE_FLOOR * shape)
        duration = np.square(np.log(len(take)) - self._durations) / self._duration_variance
        return np.asarray(np.log1p(shape) + _DURATION_WEIGHT * np.log1p(duration), np.float32)

    def _frames(self, take: Floats) -> Floats:
        """(length, 5 d + 2): each frame with its neighbours, and its time from either end."""
        # The median of three removes a tracker's slips of one frame.
        steady = take - self._mean
        before, after = steady[:-2], steady[2:]
        steady[1:-1] = np.minimum(
            np.maximum(steady[1:-1], np.minimum(before, after)), np.maximum(before, after)
        )
        even = stretch(steady, len(self._clock))
        even -= _OWN_MEAN * even.mean(axis=0)
        return np.concatenate(
            [splice(even, _CONTEXT, _STEP), len(take) * self._clock], axis=1, dtype=np.float32
        )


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


def _scatter(differences: Floats) -> Doubles:
    """(d, d): the mean outer product of (..., d) vectors."""
    rows = differences.reshape(-1, differences.shape[-1])
    return np.asarray(rows.T @ rows, np.float64) / len(rows)


def _rival_scatter(means: Floats, guides: Floats) -> Doubles:
    """How each word's (length, d) mean differs from its nearest words', which `guides` find and align."""
    flat = guides.reshape(len(guides), -1)
    products = flat @ flat.T
    nearest = np.argsort(np.diag(products) - 2 * products, axis=1)[:, : 1 + _RIVALS]
    differences = [
        means[word] - warp(guides[rival], guides[word], "euclidean", _PENALTY) @ means[rival]
        for word, rivals in enumerate(nearest)
        for rival in rivals
        if rival != word
    ]
    return _scatter(np.array(differences or 0 * means)) / 2


def _discriminant(within: Doubles, between: Doubles) -> Floats:
    """(d, k): linear discriminant analysis, scaled so that a take lies about 1 from its word's template."""
    size = len(within)
    ridge = (_SHRINKAGE * np.trace(within) + 1e-5 * np.trace(between)) / size + 1e-20
    whitening = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(size))).T
    ratios, directions = np.linalg.eigh(whitening.T @ between @ whitening)
    ratios, directions = ratios[-_DIRECTIONS:].clip(0), directions[:, -_DIRECTIONS:]
    projection = whitening @ directions * np.sqrt(ratios / (ratios + _HALF_WEIGHT_RATIO))
    noise = np.trace(projection.T @ within @ projection)
    return np.asarray(projection / np.sqrt(max(noise, 1e-3)), np.float32)
