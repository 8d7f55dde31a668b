"""A few bits by which a recording is known again, also after it has been encoded anew."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.features.streams import Features

_STEP, _STEPS, _COLUMNS, _BITS = 1 / 15, 90, 45, 512
_SECONDS, _DIFFERING = (0.7, 2.5), (0.08, 0.2)
"""The share of their bits in which copies of this length may differ. Takes of a short word are much alike."""


def fingerprint(features: Features) -> str:
    """In hexadecimal, the signs of random projections of how the coefficients change in the first seconds."""
    values = features.coefficients[:, :_COLUMNS].astype(np.float64)
    ticks = features.times[0] + _STEP * np.arange(_STEPS + 2)
    sums = np.cumsum(values - values[0], axis=0)
    changes = np.zeros((_STEPS, _COLUMNS))
    inside = np.count_nonzero(ticks[2:] <= features.times[-1])
    for column, total in enumerate(sums.T):
        changes[:inside, column] = np.diff(np.interp(ticks, features.times, total), 2)[:inside]
    return np.packbits(_planes() @ changes.ravel() > 0).tobytes().hex()


def is_copy(features: Features, fingerprints: Iterable[str]) -> bool:
    """Whether a recording has one of these fingerprints, or nearly. Stillness has no bit set."""
    own = int(fingerprint(features), 16)
    allowed = _BITS * np.interp(features.times[-1] - features.times[0], _SECONDS, _DIFFERING)
    return bool(own) and any((own ^ int(other, 16)).bit_count() <= allowed for other in fingerprints)


@cache
def _planes() -> Doubles:
    # Models store fingerprints, and `RandomState` gives the same numbers in every release of numpy.
    return np.random.RandomState(0).normal(size=(_BITS, _STEPS * _COLUMNS))
