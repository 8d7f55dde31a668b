"""Whether each recording holds what its text says.

A recording is aligned with its own text and with other rows' texts of about its length, by a model that has
not learnt from it. A right text fits far better than those competitors. A wrong one is just one of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.parameters import read_parameters
from silentspeech.hmm.building import STATES
from silentspeech.hmm.discriminant import FOLDS, best_path, state_chain, train_discriminants
from silentspeech.hmm.utterance import Utterance
from silentspeech.language.lexicon import phones_of
from silentspeech.runtime.workers import Threads, batches

FEWEST = 30
"""With fewer recordings, nothing can be told."""
_LONGEST = 6_000
"""Frames. A longer recording is not judged."""
_LEARNT_FRAMES = 60_000
_BATCH = 32
_COMPETITORS = (-2, 7, 2, -7, 13, -13, 19, -19)
"""Places from a text, among all in order of length. The first two decide where the margin is clear."""
_CLEAR = 0.3
_DOUBTED, _MOST_DOUBTED = 0.2, 60
"""The share and the most of the recordings that are also aligned with each other's texts."""
_SWAPPED = 0.75
"""Where one of those has under this share of the own text's cost, the texts have changed places."""
_FITTING, _USUAL_MARGIN = 0.6, 0.25
"""In a usable corpus, this share of the texts beat all competitors, or the median margin is that large."""
_FEW, _MOST_OF_FEW = 0.055, 0.02
"""Where under the first share look wrong, they do little harm and may be false alarms: only the worst go."""


class TextFit(NamedTuple):
    """What alignment tells of a speaker's texts."""

    wrong: list[str]
    """The ids whose text does not fit."""
    usable: bool = True
    """False where so few texts fit that the others cannot be told from them."""


def judge_texts(utterances: Sequence[Utterance], lexicon: Lexicon, jobs: int = 1) -> TextFit:
    """Judge one speaker's recordings. Those that are too short for their texts are left to training."""
    lexicon = {word: lexicon[word] for one in utterances for word in one.words}
    phones = {phone: number for number, phone in enumerate(sorted(phones_of(lexicon)))}
    chain_of = {
        words: state_chain(words, lexicon, phones) for words in sorted({one.words for one in utterances})
    }
    judged = [one for one in utterances if len(chain_of[one.words]) <= one.frames <= _LONGEST]
    if len(judged) < FEWEST or len(chain_of) < 3:
        return TextFit([])
    judged = [judged[place] for place in np.random.default_rng(0).permutation(len(judged))]
    learnt = judged[: max(FEWEST, _LEARNT_FRAMES * len(judged) // sum(one.frames for one in judged))]
    frames = [read_parameters(one.features).values for one in learnt]
    models = train_discriminants(
        frames, [chain_of[one.words] for one in learnt], 1 + STATES * len(phones), jobs
    )

    def scores(number: int) -> Floats:
        own = frames[number] if number < len(frames) else read_parameters(judged[number].features).values
        return models[number % FOLDS].scores(own)

    texts = sorted(chain_of, key=lambda words: len(chain_of[words]))
    places = {words: place for place, words in enumerate(texts)}
    chains = [chain_of[words] for words in texts]

    def judge(_: None, numbers: Sequence[int]) -> list[tuple[float, float, float]]:
        return [_costs(scores(number), chains, places[judged[number].words]) for number in numbers]

    costs = np.concatenate(list(Threads(jobs).map(judge, None, batches(range(len(judged)), _BATCH))))
    own, margins, wins = costs[:, 0], 1 - costs[:, 0] / costs[:, 1], costs[:, 0] < costs[:, 2]
    if wins.mean() < _FITTING and np.median(margins) < _USUAL_MARGIN:
        return TextFit([], usable=False)

    order = np.argsort(margins, kind="stable")
    suspect = ~wins & (margins < np.median(margins[wins]) / 2) if wins.any() else np.zeros(len(wins), bool)
    doubted = order[: min(round(_DOUBTED * len(order)), _MOST_DOUBTED)]
    for number in doubted:
        others = [chain_of[judged[other].words] for other in doubted]
        suspect[number] |= _cost(scores(number), others).min() < _SWAPPED * own[number]
    wrong = [judged[number].id for number in order if suspect[number]]
    if len(wrong) <= _FEW * len(judged) + 1:
        wrong = wrong[: int(_MOST_OF_FEW * len(judged))]
    return TextFit(wrong)


def _costs(scores: Floats, chains: Sequence[Ints], place: int) -> tuple[float, float, float]:
    """The cost of the text at `place`, and the mean and the least cost of its competitors."""
    middle = int(np.clip(place, min(20, len(chains) // 2), max(len(chains) - 20, len(chains) // 2)))
    near = dict.fromkeys((middle + step) % len(chains) for step in _COMPETITORS)
    others = [chains[other] for other in near if other != place and len(chains[other]) <= len(scores)]
    own, *costs = _cost(scores, [chains[place], *others[:2]])
    if not costs:
        return own, 2 * own, 2 * own
    if own > (1 - _CLEAR) * min(costs):
        costs += _cost(scores, others[2:]).tolist()
    return own, float(np.mean(costs)), min(costs)


def _cost(scores: Floats, chains: Sequence[Ints]) -> Doubles:
    """How far each text's best path lies under each frame's best state, in all. It is positive."""
    return np.array([1 - best_path(scores, chain)[0] for chain in chains])
