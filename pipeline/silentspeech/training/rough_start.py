"""Phone labels from nothing but the frames and their texts."""

from collections.abc import Sequence

import numpy as np

from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.building import STATES
from silentspeech.hmm.discriminant import FOLDS, best_path, state_chain, train_discriminants
from silentspeech.hmm.frames import read_frames
from silentspeech.hmm.model import PAUSES, SILENCE
from silentspeech.hmm.utterance import Segment, Utterance

_LEARNT_FRAMES = 60_000
_LONGEST = 6_000
"""Frames. A longer recording gets no labels."""


def rough_phones(
    utterances: Sequence[Utterance], lexicon: Lexicon, jobs: int = 1
) -> dict[str, list[Segment]]:
    """By id, phones as the rough aligner places them, which stands far more noise than a flat start.

    Each sentence is aligned by discriminants that have not learnt from it. Too few sentences get none.
    """
    phones = sorted({phone for one in utterances for word in one.words for phone in lexicon[word][0]})
    numbers = {phone: number for number, phone in enumerate(phones)}
    chains = {one: state_chain(one.words, lexicon, numbers) for one in utterances}
    fitting = [one for one in utterances if len(chains[one]) <= one.frames <= _LONGEST]
    if len(fitting) < 2 * FOLDS:
        return {}
    frames = [read_frames(one) for one in fitting]
    step = -(-sum(map(len, frames)) // _LEARNT_FRAMES)
    models = train_discriminants(
        frames[::step], [chains[one] for one in fitting[::step]], 1 + STATES * len(phones), jobs
    )
    names, labels = [PAUSES[SILENCE], *phones], {}
    for number, (one, values) in enumerate(zip(fitting, frames, strict=True)):
        _, path = best_path(models[number // step % FOLDS].scores(values), chains[one])
        starts = np.flatnonzero(
            (np.diff(path, prepend=-1) != 0) & ((path == 0) | (path % STATES == 1))
        ).tolist()
        ends = [*starts[1:], len(path)]
        labels[one.id] = [
            Segment(names[-(-path[a] // STATES)], a, b) for a, b in zip(starts, ends, strict=True)
        ]
    return labels
