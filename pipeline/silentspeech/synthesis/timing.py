"""When each state is said: the expected boundaries of a semi-Markov chain.

Three things bear on them: the lengths that the speaker gives each state, the recogniser's word times, and
the articulation frame by frame.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles
from silentspeech.kernels import kernel
from silentspeech.synthesis.labels import PhoneSequence

LONGEST_STATE = 60
"""Frames, pauses aside."""

_LEAST_DEVIATION = 0.25
"""Of the logarithm of a state's length: a mouthed sentence varies more than those that were read."""
_WORD_DEVIATION = 6.0
"""Frames by which a recogniser's word boundary differs from the sound's."""
_PREPARATION, _RELEASE = 5.0, 2.0
"""Times that deviation: the mouth moves well before the sound that follows a pause, and after one ends."""
_REACH = 50
"""Frames that a state may lie outside its word's time."""
_NEGLIGIBLE = -15.0


def usual_boundaries(sequence: PhoneSequence, lengths: Doubles, pause: float) -> Doubles:
    """Each state takes its mean length, and each state of a pause takes `pause` frames.

    `lengths`, (states, 2), are the mean and the deviation of the logarithm of each state's frames.
    """
    logs = (lengths[:, 0] + lengths[:, 1] ** 2 / 2).clip(0, np.log(LONGEST_STATE))
    frames = np.where(sequence.spoken, np.exp(logs), pause)
    return np.concatenate([[0], np.cumsum(frames)])


def mouthed_boundaries(
    sequence: PhoneSequence, lengths: Doubles, spans: Mapping[int, tuple[float, float]], scores: Doubles
) -> Doubles:
    """Boundaries from 0 to the last frame of `scores`, the (states, frames) log evidence for each state.

    `spans` give the start and end of each word, in frames, by its place among the words and pauses.
    """
    logs = np.log(np.arange(1, LONGEST_STATE + 1))
    durations = -0.5 * ((logs - lengths[:, :1]) / np.maximum(lengths[:, 1:], _LEAST_DEVIATION)) ** 2 - logs
    evidence = _word_evidence(sequence, spans, scores.shape[1])
    boundaries = expected_boundaries(scores, durations, evidence, ~sequence.spoken)
    if boundaries is None:  # the words are far too short or too long for their phones
        boundaries = usual_boundaries(sequence, lengths, 1.0)
        boundaries *= scores.shape[1] / boundaries[-1]
    return sequence.with_even_pauses(boundaries)


def _word_evidence(sequence: PhoneSequence, spans: Mapping[int, tuple[float, float]], frames: int) -> Doubles:
    """(states + 1, frames + 1) log scores for each boundary at each time."""

    def student(errors: Doubles) -> Doubles:
        return -2.5 * np.log1p((errors / _WORD_DEVIATION) ** 2 / 4)

    times = np.arange(frames + 1.0)
    evidence = np.zeros((len(sequence.states) + 1, len(times)))
    for word, (start, end) in spans.items():
        first, last = sequence.word_starts[word : word + 2]
        evidence[first : last + 1, (times < start - _REACH) | (times > end + _REACH)] = -np.inf
        late = times - start
        evidence[first] += student(late if word - 1 in spans else np.minimum(late, late / _PREPARATION))
        if word + 1 not in spans:
            evidence[last] += student((times - end) / _RELEASE)
    return evidence


def expected_boundaries(
    scores: Doubles, durations: Doubles, evidence: Doubles, free: NDArray[np.bool_]
) -> Doubles | None:
    """The mean of each boundary over all ways to share the frames among the states; None if there is no way.

    Args:
        scores: (states, frames) log scores of a frame in a state.
        durations: (states, longest) log scores of lasting 1, 2, ... frames.
        evidence: (states + 1, frames + 1) log scores of each boundary at each time.
        free: (states,) those that may last any time from one frame, at no cost.
    """
    forward = _forward(np.ascontiguousarray(scores), durations, evidence, free)
    if forward[-1, -1] == -np.inf:
        return None
    # The backward pass is the forward pass of the chain reversed.
    reverse = np.flip(scores).copy(), durations[::-1].copy(), np.flip(evidence).copy(), free[::-1].copy()
    joint = forward + evidence + np.flip(_forward(*reverse))
    posterior = np.exp(joint - joint.max(axis=1, keepdims=True))
    means: Doubles = posterior @ np.arange(posterior.shape[1]) / posterior.sum(axis=1)
    return means


@kernel()
def _forward(scores: Doubles, durations: Doubles, evidence: Doubles, free: NDArray[np.bool_]) -> Doubles:
    """(states + 1, frames + 1): the log score of all that precedes each boundary at each time."""
    forward = np.full(evidence.shape, -np.inf)
    forward[0, 0] = 0
    total = np.zeros(evidence.shape[1])
    for state in range(len(scores)):
        total[1:] = np.cumsum(scores[state])
        entered = forward[state] + evidence[state] - total
        so_far = -np.inf
        for end in range(1, len(total)):
            if free[state]:
                so_far = np.logaddexp(so_far, entered[end - 1])
                forward[state + 1, end] = so_far + total[end]
            elif evidence[state + 1, end] > -np.inf:
                longest, best, mass = min(end, durations.shape[1]), -np.inf, 0.0
                for length in range(longest):
                    best = max(best, entered[end - 1 - length] + durations[state, length])
                for length in range(longest):
                    score = entered[end - 1 - length] + durations[state, length]
                    if score > best + _NEGLIGIBLE:
                        mass += np.exp(score - best)
                forward[state + 1, end] = best + np.log(mass) + total[end]
    return forward
