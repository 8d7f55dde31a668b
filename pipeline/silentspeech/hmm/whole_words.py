"""Whole-word HMMs, which stand beside a model's triphones for words that training never saw.

Triphones that were trained on few words are all but models of those words, and a new word that is put
together from them loses to its nearest neighbour every time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.model import AcousticModel

MOST_WORDS = 100
"""Each is a phone of the search, whose table of triphones grows as the cube of their number."""
MOST_STATES = 30
MOST_BONUS = 80.0
"""A Gaussian's weight carries the bonus, and must fit into 32 bits."""
_UNTAUGHT_STAY, _UNTAUGHT_BONUS = 0.55, -0.05
"""The second is for each value of a frame. A broad model would otherwise take any word that is ill said."""
_OWN_VARIANCE = 0.5
"""The share of a taught word's variance that comes from its takes, and not from the model's states."""


@dataclass(frozen=True, eq=False)
class WordHmm:
    """States of one Gaussian each, left to right."""

    means: Floats  # (states, dimensions)
    variances: Floats  # (states, dimensions)
    edges: tuple[int, int]
    """The phones that the words before and after it have for their context."""
    stay: float
    """The probability of each state's loop."""
    bonus: float
    """Added to the log-likelihood of each frame."""
    takes: int = 0
    """How many it was learnt from."""


def word_phone(word: str) -> str:
    """The name under which a word's HMM stands among the phones. No phone of a lexicon has a space."""
    return f" {word}"


def with_word_hmms(
    model: AcousticModel, lexicon: Lexicon, hmms: Mapping[str, WordHmm]
) -> tuple[AcousticModel, Lexicon]:
    """The model with each HMM as a further phone, and the lexicon with that as a further pronunciation."""
    if not hmms:
        return model, lexicon
    own, sizes = list(hmms.values()), [len(hmm.means) for hmm in hmms.values()]
    count, mixtures = len(model.phones), model.mixtures
    firsts, lasts = (np.append(np.arange(count), [hmm.edges[side] for hmm in own]) for side in (0, 1))
    units = model.units[np.ix_(lasts, lasts, firsts)]
    units[:, count:] = len(model.unit_states) + np.arange(len(own))[:, None]
    width = max(model.unit_states.shape[1], *sizes)
    states = np.pad(
        model.unit_states, ((0, len(own)), (0, width - model.unit_states.shape[1])), constant_values=-1
    )
    states[-len(own) :][np.arange(width) < np.array(sizes)[:, None]] = mixtures.states + np.arange(sum(sizes))
    added = Mixtures(
        np.append(mixtures.offsets, mixtures.offsets[-1] + 1 + np.arange(sum(sizes))).astype(np.int32),
        np.append(mixtures.weights, np.exp([hmm.bonus for hmm in own]).repeat(sizes)).astype(np.float32),
        np.vstack([mixtures.means, *(hmm.means for hmm in own)]),
        np.vstack([mixtures.variances, *(hmm.variances for hmm in own)]),
    )
    matrices = np.append(model.unit_transitions, len(model.transitions) + np.arange(len(own)))
    wider = replace(
        model,
        phones=(*model.phones, *map(word_phone, hmms)),
        units=units,
        unit_states=states,
        unit_transitions=matrices.astype(np.int32),
        transitions=(*model.transitions, *map(_transitions, own)),
        mixtures=added,
    )
    return wider, {**lexicon, **{word: [*lexicon.get(word, ()), (word_phone(word),)] for word in hmms}}


def from_pronunciation(model: AcousticModel, phones: Sequence[str]) -> WordHmm:
    """A broad HMM: each state is the mean of a phone's states at that place, in all their contexts."""
    means, variances = state_moments(model.mixtures)
    numbers, groups = [model.phones.index(phone) for phone in phones], []
    for phone in numbers:
        units = model.units[:, phone]
        columns = model.unit_states[np.unique(units[units >= 0])].T
        groups += [np.unique(column[column >= 0]) for column in columns if column.max() >= 0]
    groups = [groups[at] for at in np.linspace(0, len(groups) - 1, min(len(groups), MOST_STATES)).astype(int)]
    centres = np.array([means[group].mean(axis=0) for group in groups], np.float32)
    spread = means.var(axis=0)
    widths = [variances[group].mean(axis=0) + (means[group].var(axis=0) + spread) / 2 for group in groups]
    bonus = max(_UNTAUGHT_BONUS * model.mixtures.dimensions, -MOST_BONUS)
    return WordHmm(centres, np.array(widths, np.float32), (numbers[0], numbers[-1]), _UNTAUGHT_STAY, bonus)


def from_takes(
    model: AcousticModel, takes: Sequence[tuple[Floats, Longs]], edges: tuple[int, int]
) -> WordHmm:
    """The HMM of two or more takes: each the word's (T, dimensions) frames, and the state of each frame."""
    frames, states = (np.concatenate(parts) for parts in zip(*takes, strict=True))
    size = int(states.max()) + 1
    members = np.eye(size)[states].T
    counts = np.maximum(members.sum(axis=1, keepdims=True), 1)
    means = members @ frames / counts
    # Frames of one take move together, so it is the takes that count towards the error of a mean.
    error = ((frames - means[states]) ** 2).mean(axis=0) / (len(takes) - 1)
    variances = _OWN_VARIANCE * error * (len(takes) + 1)
    variances += (1 - _OWN_VARIANCE) * state_moments(model.mixtures)[1].mean(axis=0)
    return WordHmm(
        means.astype(np.float32),
        np.tile(variances, (size, 1)).astype(np.float32),
        edges,
        max(0.3, 1 - size * len(takes) / len(frames)),
        # What that error costs a new take, and the well-trained words around it do not pay.
        min(float((error / variances).sum() / 2), MOST_BONUS),
        len(takes),
    )


def state_moments(mixtures: Mixtures) -> tuple[Doubles, Doubles]:
    """Each state's mean and variance over all its Gaussians, (states, dimensions)."""
    weights, starts = mixtures.weights[:, None].astype(float), mixtures.offsets[:-1]
    means = np.add.reduceat(weights * mixtures.means, starts)
    return means, np.add.reduceat(weights * (mixtures.variances + mixtures.means**2.0), starts) - means**2


def _transitions(hmm: WordHmm) -> Doubles:
    stay = np.pad(np.full(len(hmm.means), hmm.stay), 1)
    return np.asarray(np.diag(stay) + np.diag(1 - stay[:-1], 1))
