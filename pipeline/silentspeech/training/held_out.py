"""Choosing between models by the phones that they recognise in training sentences that they have not seen.

Some thousands of phones tell a difference of a point, which the words of 20 development sentences cannot.
"""

from collections.abc import Sequence
from math import log, sqrt

import numpy as np

from silentspeech.arrays import Longs
from silentspeech.evaluation.errors import count_errors
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import PAUSES, AcousticModel
from silentspeech.hmm.scoring import GaussianEmissions
from silentspeech.hmm.utterance import Utterance
from silentspeech.language.ngram import word_loop
from silentspeech.runtime.workers import Workers
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Weights
from silentspeech.search.settings import FEW_PATHS, SearchSettings

SHARE = 0.25
FEWEST_PHONES, MOST_PHONES = 150, 1_600
"""Held out."""
MOST_FRAMES = 60_000
"""That a candidate learns from."""
_PENALTY = 0.33
"""The cost of a phone, for each value of a frame."""
_SCALES = (0.5, 1.0, 2.0)
"""Of the penalty. A model is judged by its best, as its scores may be on another scale than its rival's."""
_SEARCH = SearchSettings(beam=0.7, paths=FEW_PATHS)


def hold_out(
    utterances: Sequence[Utterance], lexicon: Lexicon, seed: int
) -> tuple[list[Utterance], list[Utterance]]:
    """Those that candidates learn from, and those that judge them: none, if they would be too few.

    A sentence's repetitions stay on one side, unless the corpus is a short list that is said over and over.
    """
    texts = len({one.words for one in utterances})
    groups: dict[object, list[Utterance]] = {}
    for one in utterances:
        groups.setdefault(one.words if 4 * texts > len(utterances) else one.id, []).append(one)
    drawn, held, learnt = list(groups.values()), set[Utterance](), set[Utterance]()
    phones = frames = 0
    for place in np.random.default_rng(seed).permutation(len(drawn)):
        if phones < MOST_PHONES and len(held) + len(drawn[place]) <= SHARE * len(utterances):
            held.update(drawn[place])
            phones += sum(len(_phones(one, lexicon)) for one in drawn[place])
        elif frames < MOST_FRAMES:
            learnt.update(drawn[place])
            frames += sum(one.frames for one in drawn[place])
    if phones < FEWEST_PHONES:
        return list(utterances), []
    return [one for one in utterances if one in learnt], [one for one in utterances if one in held]


def phone_errors(
    model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon, workers: Workers
) -> Longs:
    """(utterances,) the errors of a loop of phones, against each word's first pronunciation."""
    phones = {str(number): [(phone,)] for number, phone in enumerate(model.phones[len(PAUSES) :])}
    decoder = Decoder(model, phones, word_loop(set(phones)), _SEARCH)
    factor = _PENALTY * model.mixtures.dimensions / log(len(phones) + 1)
    names = {phone: name for name, [(phone,)] in phones.items()}
    items = [(one, [names[phone] for phone in _phones(one, lexicon)]) for one in utterances]
    errors = np.array(list(workers.map(_errors, (decoder, GaussianEmissions(model.mixtures), factor), items)))
    return np.asarray(errors[:, errors.sum(axis=0).argmin()], np.int64)


def phone_accuracy(errors: Longs, utterances: Sequence[Utterance], lexicon: Lexicon) -> float:
    """In per cent, from `phone_errors`."""
    return 100 - 100 * int(errors.sum()) / sum(len(_phones(one, lexicon)) for one in utterances)


def is_better(errors: Longs, than: Longs, standard_errors: float) -> bool:
    """Whether the first `phone_errors` are fewer by more than so many paired standard errors."""
    gains = than - errors
    return bool(gains.sum() > standard_errors * sqrt((gains**2).sum()))


def _phones(utterance: Utterance, lexicon: Lexicon) -> list[str]:
    return [phone for word in utterance.words for phone in lexicon[word][0]]


def _errors(shared: tuple[Decoder, GaussianEmissions, float], item: tuple[Utterance, list[str]]) -> list[int]:
    (decoder, emissions, factor), (utterance, reference) = shared, item
    lattice = decoder.search(read_frames(utterance), emissions, Weights(factor, 0)).lattice()
    found = (lattice.best(Weights(scale * factor, 0)).words if lattice else () for scale in _SCALES)
    return [count_errors(reference, hypothesis).errors for hypothesis in found]
