"""A model's features as a voice reads them: on the sound's clock, at any frame rate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.special import logsumexp

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.features.deltas import add_derivatives
from silentspeech.features.streams import Features
from silentspeech.hmm.building import STATES
from silentspeech.neural.layers import one_thread
from silentspeech.synthesis.networks import STRIDE, ArticulationNetwork
from silentspeech.synthesis.pitch import FRAME_RATE

_RATE = 60
"""Rows a second. Derivatives are taken at this rate, whatever the model's is."""
_AROUND = 30
"""Frames of rest on each side of the speech that count towards its mean."""


@dataclass(frozen=True, eq=False)
class Articulation:
    """The statics, and then their deltas."""

    start: float
    """The time of the first row, in frames of sound."""
    rows: Floats
    """(T, values)"""

    @classmethod
    def of(cls, features: Features, origin: float = 0.0) -> Self:
        """For a sound that starts at `origin` seconds on the features' clock."""
        times = features.times
        clock = np.arange(times[0], times[-1] + 1e-6, 1 / _RATE)
        statics = Features.on_clock([Features(times, features.coefficients)], clock, _RATE).coefficients
        return cls((times[0] - origin) * FRAME_RATE, add_derivatives(statics, 1))

    def centred(self, start: float, end: float) -> Self:
        """With the statics less their mean around the speech of these frames, however long the rest is."""
        places = np.array([start - _AROUND, end + _AROUND]) - self.start
        first, last = (places * _RATE / FRAME_RATE).clip(0, len(self.rows) - 1).astype(int)
        mean = self.rows[first : last + 1].mean(axis=0)
        mean[len(mean) // 2 :] = 0
        return replace(self, rows=self.rows - mean)

    def at(self, times: Doubles, network: ArticulationNetwork) -> Floats:
        """(times, values) in the network's units. Times are in frames; the first and last rows go on."""
        places = ((times - self.start) * _RATE / FRAME_RATE).clip(0, len(self.rows) - 1)
        before, share = places.astype(int), (places % 1)[:, None].astype(np.float32)
        rows = self.rows[before] * (1 - share) + self.rows[np.ceil(places).astype(int)] * share
        scaled: Floats = rows / network.scale.numpy()
        return scaled

    def evidence(self, start: int, stop: int, network: ArticulationNetwork) -> Floats:
        """(frames, states) for the frames `start:stop`: each state's log posterior less its log prior."""
        steps = self.at(np.arange(start + STRIDE / 2, stop + STRIDE, STRIDE, dtype=np.float64), network)
        with torch.inference_mode(), one_thread():
            ratios: Floats = (network(torch.from_numpy(steps)).log_softmax(1) - network.log_prior).numpy()
        return ratios[: stop - start]


def agreement(evidence: Floats, states: Longs, network: ArticulationNetwork) -> float:
    """The mean `evidence` for these frames' `states` among those of speech: mere movement earns nothing."""
    spoken, log_prior = states >= STATES, network.log_prior.numpy()[STATES:]
    if not spoken.any():
        return 0.0
    speech = logsumexp(evidence[spoken, STATES:] + log_prior, axis=1) - logsumexp(log_prior)
    return float(np.mean(evidence[spoken, states[spoken]] - speech))
