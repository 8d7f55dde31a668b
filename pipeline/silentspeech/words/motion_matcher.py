"""The matcher for motion: cosine DTW on speeds, which needs a single take of a phrase and no steady light."""

from collections.abc import Sequence

import numpy as np

from silentspeech.arrays import Floats, Longs
from silentspeech.features.projection import splice
from silentspeech.words.dtw import References

_DIRECTIONS = 12
_RIDGE = 0.4
"""Of the strongest direction's variance. Less would lift weak directions, which in dim light are noise."""
_ONSET = 0.35
"""A frame moves if its speed stands this share of the way from the take's rest to its `peak`."""
_MARGIN_SECONDS = 0.2
_APART_SECONDS, _STRAY = 1.5, 0.25
"""A movement that lies this far from the others, with under this share of the largest, is no part of it."""
_POSTURE_SECONDS = 0.18
"""Posture is where the mouth is against its average over about this long on each side."""
_CONTEXT_SECONDS = 0.08
_REST = 0.8
"""Each frame gets one more value, this share of the take's `peak`, so that rest matches rest."""
_COHORT, _DECOYS = 32, 16
"""The most takes that are compared with all references, and the most that are played backwards."""


class MotionMatcher:
    """One stream's references, each (T, d) speeds at `rate` frames a second, with any rest around them.

    A distance is relative to the reference's usual one from other phrases, since some lie near everything.
    Takes played backwards serve as decoys: they move as speech does, and are no phrase.
    """

    def __init__(self, words: Sequence[str], takes: Sequence[Floats], rate: float) -> None:
        self.labels, self._rate = list(dict.fromkeys(words)), rate
        moving = np.concatenate([take[active_span(take, rate)] for take in takes])
        variances, directions = np.linalg.eigh((moving.T @ moving).astype(np.float64) / len(moving))
        scales = np.sqrt(variances + _RIDGE * variances[-1] + 1e-20)
        self._projection = (directions / scales)[:, -_DIRECTIONS:].astype(np.float32)

        owners = np.array([self.labels.index(word) for word in words])
        self._members = [np.flatnonzero(owners == owner) for owner in range(len(self.labels))]
        backwards = _spread(np.array([own[0] for own in self._members]), _DECOYS)
        frames = [*map(self._frames, takes), *(self._frames(-takes[index][::-1]) for index in backwards)]
        self._references = References(frames)
        self._lengths = np.array([len(one) for one in frames], np.float32)
        self._decoys = slice(len(takes), None)

        cohort = np.array([*_spread(np.concatenate(self._members), _COHORT), *range(len(takes), len(frames))])
        found = np.array([self._distances(frames[member]) for member in cohort])
        kinds = np.append(owners, len(owners) + np.arange(len(backwards)))
        others = kinds[cohort, None] != kinds
        self._usual = (found * others).sum(axis=0) / others.sum(axis=0) + 1e-6

        found[np.arange(len(cohort)), cohort] = np.inf
        self.trials = np.array([self._by_phrase(row) for row in found])
        """(cohort, labels + decoys): `with_decoys` of some takes and of the decoys, less themselves."""
        self.trial_sources = np.append(owners, owners[backwards])[cohort]
        """(cohort,): the index of the label that each trial is a take of, forwards or backwards."""
        self.sources = np.append(np.arange(len(self.labels)), owners[backwards])
        """(labels + decoys,): the same for each distance of `with_decoys`."""
        self.peaks = np.array([self.peak(take) for take in takes])
        """(takes,): the `peak` of each reference."""

    def distances(self, take: Floats) -> Floats:
        """(labels,) for (T, d) speeds: about 1 from another phrase, and 0 from the take itself."""
        return self.with_decoys(take)[: len(self.labels)]

    def with_decoys(self, take: Floats) -> Floats:
        """The `distances`, followed by those to the decoys."""
        return self._by_phrase(self._distances(self._frames(take)))

    def peak(self, take: Floats) -> float:
        """How fast (T, d) speeds get in the directions in which the references move."""
        return _peak(np.linalg.norm(take[active_span(take, self._rate)] @ self._projection, axis=1))

    def _distances(self, frames: Floats) -> Floats:
        return np.asarray(self._references.distances(frames) / (self._lengths + len(frames)))

    def _by_phrase(self, distances: Floats) -> Floats:
        """A phrase counts by its two nearest references, so that one odd take neither wins nor spoils it."""
        relative = distances / self._usual
        nearest = (np.sort(relative[own])[:2] for own in self._members)
        means = [pair.mean() if np.isfinite(pair[-1]) else pair[0] for pair in nearest]
        return np.append(means, relative[self._decoys]).astype(np.float32)

    def _frames(self, take: Floats) -> Floats:
        """The direction of movement and of posture, each frame with its neighbours, between two of rest."""
        speeds = take[active_span(take, self._rate)] @ self._projection
        path, reach = speeds.cumsum(axis=0), round(3 * _POSTURE_SECONDS * self._rate)
        offsets = np.arange(-reach, reach + 1)
        weights = np.exp(-0.5 * np.square(offsets / (_POSTURE_SECONDS * self._rate)))
        around = path.take(offsets[:, None] + np.arange(len(path)), axis=0, mode="clip")
        posture = path - np.tensordot(weights / weights.sum(), around, 1)
        directions = np.hstack([_direction(speeds), _direction(posture)], dtype=np.float32)
        return splice(directions, 1, max(1, round(_CONTEXT_SECONDS * self._rate)))


def active_span(take: Floats, rate: float, margin: float = _MARGIN_SECONDS) -> slice:
    """The frames of (T, d) speeds from the phrase's first movement to its last, and `margin` seconds more."""
    speeds = np.linalg.norm(take, axis=1)
    rest = np.quantile(speeds, 0.1)
    excess = np.maximum(speeds - rest, 0)
    moving = np.flatnonzero(excess >= _ONSET * _peak(excess))
    bursts = np.split(moving, np.flatnonzero(np.diff(moving) > _APART_SECONDS * rate) + 1)
    sizes = np.array([excess[burst].sum() for burst in bursts])
    kept = np.flatnonzero(sizes >= _STRAY * sizes.max())
    spare = round(margin * rate)
    return slice(max(int(bursts[kept[0]][0]) - spare, 0), int(bursts[kept[-1]][-1]) + 1 + spare)


def _peak(speeds: Floats) -> float:
    """Of (T,) magnitudes, a typical high one: their mean weighted by energy, which rest does not dilute."""
    squares = np.square(speeds, dtype=np.float64)
    return float(np.sqrt(squares @ squares / (squares.sum() + 1e-30)))


def _direction(values: Floats) -> Floats:
    """(T, d) -> (T + 2, d + 1) unit vectors, whose last value grows as the others shrink."""
    padded = np.pad(values, ((1, 1), (0, 1)))
    padded[:, -1] = _REST * _peak(np.linalg.norm(values, axis=1)) + 1e-9
    return np.asarray(padded / np.linalg.norm(padded, axis=1, keepdims=True))


def _spread(indices: Longs, count: int) -> Longs:
    """At most `count` of them, evenly spaced."""
    return np.asarray(indices[np.linspace(0, len(indices) - 1, min(count, len(indices))).round().astype(int)])
