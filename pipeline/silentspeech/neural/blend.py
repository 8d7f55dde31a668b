"""Adding the Gaussians' scores to the network's. With little data the Gaussians are the better of the two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.neural.sequence import StateBigram, mmi

_SCALE = 16.0
"""The factor of the blended scores, so that the language model's factor is about as with Gaussians alone."""
_FLOOR = -200.0
"""The lowest Gaussian score, from a frame's best. The tails are too thin: one frame must not outvote all."""
_TOLERANCE = 0.07
"""Seconds by which a boundary of the alignment may move."""
_BOUNDS = (0.01, 1.0)


class Blend(NamedTuple):
    """The factors that make each kind of score as sure as it deserves to be."""

    network: float
    gaussians: float

    def __call__(self, network: Floats, gaussians: Floats) -> Floats:
        """The scores for the decoder; all are (frames, states)."""
        return np.float32(_SCALE * self.network) * network + np.float32(_SCALE * self.gaussians) * _relative(
            gaussians
        )

    def for_known_words(self) -> "Blend":
        """The fitted factors, moved halfway to `UNTUNED`.

        Where few words are wrong, a few sentences decide the fit: on GRID the ratio of the factors varies
        fourfold from one set of 30 to 50 sentences to the next, which can cost most of a point.
        """
        return Blend(*np.sqrt(np.multiply(self, UNTUNED)).round(4).tolist())

    def for_new_words(self) -> "Blend":
        """The fitted factors, corrected for sentences whose words were seldom met in training.

        There the fit favours the network: it is that one's own criterion, and is blind to the contexts that
        the Gaussians tell apart within an output. This gains about 3 points on held-out MRI and EMG.
        """
        return Blend(round(0.55 * self.network, 4), round(1.6 * self.gaussians, 4))


UNTUNED = Blend(0.3, 0.015)


class ScoredSentence(NamedTuple):
    """A sentence that neither was trained on: both (frames, outputs) scores, and its aligned outputs."""

    network: Floats
    gaussians: Floats
    outputs: Ints


def fit_blend(sentences: Sequence[ScoredSentence], bigram: StateBigram, rate: float) -> Blend:
    """The factors under which the sentences are most probable against their competitors.

    Every frame counts towards that, where the word errors of twenty sentences could not rank two blends.
    """
    from scipy.optimize import minimize

    if not sentences:
        return UNTUNED
    frames, start = sum(len(one.outputs) for one in sentences), np.array(UNTUNED)

    def cost(ratios: Doubles) -> tuple[float, Doubles]:
        total, slopes = 0.0, np.zeros(2)
        for network, gaussians, outputs in sentences:
            scores = Blend(*(ratios * start))(network, gaussians) / np.float32(_SCALE)
            steps = np.arange(len(outputs), dtype=np.int32)
            loss, gradient = mmi(scores, steps, outputs, bigram, round(_TOLERANCE * rate))
            total += loss
            slopes += [np.vdot(gradient, network), np.vdot(gradient, _relative(gaussians))]
        return total / frames, slopes * start / frames

    bounds = [(_BOUNDS[0], _BOUNDS[1] / factor) for factor in UNTUNED]
    found = minimize(cost, np.ones(2), jac=True, bounds=bounds, options={"ftol": 1e-5, "maxfun": 25})
    return Blend(*(float(f"{factor:.2g}") for factor in found.x * start))


def _relative(gaussians: Floats) -> Floats:
    return np.asarray(np.maximum(gaussians - gaussians.max(axis=1, keepdims=True), _FLOOR), np.float32)
