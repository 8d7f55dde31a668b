"""The network's outputs: clusters of similar tied states, and the phonetic features that they share.

Gaussians can serve thousands of states. A network learns a few hundred outputs better, and much sooner.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.hmm.contexts import context_shape, frame_contexts
from silentspeech.hmm.model import PAUSES, AcousticModel
from silentspeech.hmm.utterance import Alignment

_FRAMES_AN_OUTPUT, _MOST_OUTPUTS = 80, 600
_K_MEANS_PASSES = 5


class Outputs(NamedTuple):
    """What a network is to tell apart."""

    of_states: Ints
    """(states,) the output that scores each tied state."""
    features: Floats
    """(outputs, features): the shares of an output's frames that have each phone, and each neighbour."""

    def best_scores(self, scores: Floats) -> Floats:
        """From (frames, states) scores, (frames, outputs): the best among each output's states."""
        order = np.argsort(self.of_states)
        firsts = np.searchsorted(self.of_states[order], np.arange(len(self.features)))
        return np.maximum.reduceat(scores.take(order, axis=1), firsts, axis=1)


def choose_outputs(model: AcousticModel, alignments: Sequence[Alignment]) -> Outputs:
    """Cluster the states at each position of each phone by their means, as finely as the frames allow."""
    mixtures, positions = model.mixtures, model.unit_states.shape[1]
    places = np.zeros(mixtures.states, np.int64)
    for phone in reversed(range(len(model.phones))):  # so that silence keeps the state that `sp` shares
        units = np.unique(model.units[:, phone])
        states = model.unit_states[units[units >= 0]]
        places[states[states >= 0]] = phone * positions + np.nonzero(states >= 0)[1]
    counts = np.bincount(np.concatenate([one.states for one in alignments]), minlength=mixtures.states)
    means = np.add.reduceat(mixtures.weights[:, None] * mixtures.means, mixtures.offsets[:-1], dtype=float)
    means /= np.sqrt(mixtures.variances.mean(axis=0))
    frames = max(_FRAMES_AN_OUTPUT, counts[places >= len(PAUSES) * positions].sum() // _MOST_OUTPUTS)

    of_states, outputs = np.zeros(mixtures.states, np.int32), 0
    for place in np.unique(places):
        own = np.flatnonzero(places == place)
        wanted = max(1, min(round(counts[own].sum() / frames), np.count_nonzero(counts[own])))
        of_states[own] = outputs + _k_means(means[own], counts[own], int(wanted))
        outputs = of_states[own].max() + 1
    position = np.zeros(outputs, np.int64)
    position[of_states] = places % positions
    left, centre, right = _context_shares(model, alignments, of_states)
    by_position = (part[:, None] * np.eye(positions)[position, :, None] for part in (left, centre, right))
    features = np.hstack([centre, *(part.reshape(outputs, -1) for part in by_position)])
    return Outputs(of_states, features[:, features.any(axis=0)].astype(np.float32))


def _k_means(points: Doubles, weights: Longs, count: int) -> Longs:
    """The cluster of each of the (n, values) points, numbered without gaps. The heaviest are the seeds."""
    centres = points[np.argsort(-weights, kind="stable")[:count]]
    for _ in range(_K_MEANS_PASSES):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        members = (np.unique(nearest)[:, None] == nearest) * (weights + 1e-3)
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return np.asarray(members.argmax(axis=0))


def _context_shares(model: AcousticModel, alignments: Sequence[Alignment], of_states: Ints) -> Doubles:
    """(3, outputs, phones): how an output's frames divide among left, centre and right phones."""
    counts = np.zeros((3, of_states.max() + 1, len(model.phones)))
    for one in alignments:
        *triphones, _ = np.unravel_index(frame_contexts(model, one), context_shape(len(model.phones)))
        np.add.at(counts, (np.arange(3)[:, None], of_states[one.states], np.array(triphones)), 1)
    return np.asarray(counts / np.maximum(counts.sum(axis=2, keepdims=True), 1))
