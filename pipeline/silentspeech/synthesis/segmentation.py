"""Finding each phone's states in the sound, with monophones that are trained on it for the purpose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.interface import TrainingSet
from silentspeech.engines.schedule import Training
from silentspeech.engines.settings import TrainingSettings
from silentspeech.features.deltas import add_derivatives
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.building import STATES
from silentspeech.hmm.model import PAUSES
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.runtime.workers import Workers
from silentspeech.synthesis.labels import PAUSE, PhoneSequence, Spelling
from silentspeech.synthesis.pitch import FRAME_RATE
from silentspeech.synthesis.takes import SoundTake
from silentspeech.synthesis.vocoder import envelope_cepstra

_COEFFICIENTS = 13
_SETTINGS = TrainingSettings(gaussians=4, pause_gaussians=8)
_SHORTEST_PAUSE = 6
"""Frames between two words. A shorter gap belongs to the word before."""


@dataclass(frozen=True, eq=False)
class SegmentedTake(SoundTake):
    """A take with its phones, and their states' boundaries in frames."""

    sequence: PhoneSequence
    boundaries: Doubles

    @property
    def span(self) -> tuple[int, int]:
        """The frames from the start of the first word to the end of the last."""
        return int(self.boundaries[STATES]), int(self.boundaries[-1 - STATES])


def align_takes(
    takes: Sequence[SoundTake],
    words: Mapping[str, tuple[str, ...]],
    lexicon: Lexicon,
    folder: Path,
    workers: Workers,
) -> list[Alignment | None]:
    """The best path through each take's `words`, by id. `folder` is for the engine's files."""
    utterances = []
    for number, take in enumerate(takes):
        key, path, envelope = take.recording.id, folder / f"{number}.htk", take.acoustics.envelope
        write_parameters(path, add_derivatives(envelope_cepstra(envelope, _COEFFICIENTS)), FRAME_RATE)
        utterances.append(Utterance(key, words[key], path, len(envelope)))
    engine = BuiltinEngine(workers)
    training = Training(engine, TrainingSet(utterances, lexicon))
    phones = sorted(
        {phone for each in utterances for word in each.words for v in lexicon[word] for phone in v}
    )
    return engine.align(training.mixtures(training.monophones(phones), _SETTINGS), utterances, lexicon)


def segmented(take: SoundTake, alignment: Alignment, phones: Sequence[str]) -> SegmentedTake:
    """The take with its alignment in the voice's `phones`."""
    words: list[Spelling] = []
    boundaries, starts = [0], {word.start for word in alignment.words}
    for is_pause, group in groupby(alignment.phones, lambda phone: phone.label in PAUSES):
        run = list(group)
        start, end = run[0].start, run[-1].end
        if not is_pause:
            for phone in run:
                words += [()] * (phone.start in starts)
                words[-1] += (phones.index(phone.label),)
                changes = np.flatnonzero(np.diff(alignment.states[phone.start : phone.end]))
                boundaries += [*(phone.start + 1 + changes), phone.end]
        elif end - start < _SHORTEST_PAUSE and start > 0 and end < len(alignment.states):
            boundaries[-1] = end
        else:
            words.append(PAUSE)
            boundaries += [start, start, end]
    sequence = PhoneSequence.of(words)
    even = sequence.with_even_pauses(np.array(boundaries, float))
    return SegmentedTake(take.recording, take.acoustics, sequence, even)
