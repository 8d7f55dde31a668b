"""Forced alignment: the best path through a known sentence, with its pronunciations and pauses."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Floats, Ints
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.frames import padded_frames
from silentspeech.hmm.graph import (
    CENTRE,
    ROW,
    STATE,
    WORD,
    Pronouncer,
    Topology,
    phone_graph,
    state_graph,
    topology,
)
from silentspeech.hmm.model import PAUSES, AcousticModel
from silentspeech.hmm.simd.blocks import Gaussians, pack, pad
from silentspeech.hmm.trellis import NO_BAND, NO_SCORES, TrellisSearch, forward_backward
from silentspeech.hmm.utterance import Alignment, Segment, Utterance


@dataclass(frozen=True, eq=False)
class Aligner:
    """A model and lexicon, prepared once for many sentences."""

    phones: tuple[str, ...]
    cross_word: bool
    dimensions: int
    topology: Topology
    gaussians: Gaussians
    pronouncer: Pronouncer

    @classmethod
    def prepare(cls, model: AcousticModel, lexicon: Lexicon) -> "Aligner":
        """Lay `model` out for the kernels."""
        width, pronouncer = model.mixtures.dimensions, Pronouncer(model.phones, lexicon)
        return cls(model.phones, model.cross_word, width, topology(model), pack(model.mixtures), pronouncer)

    def align(
        self,
        search: TrellisSearch,
        words: Sequence[str],
        frames: Floats,
        length: int,
        scores: Floats = NO_SCORES,
    ) -> Alignment | None:
        """Align the first `length` of the padded `frames`."""
        phones = phone_graph(self.pronouncer.pronounce(words), self.cross_word)
        graph = state_graph(self.topology, phones)
        found = forward_backward(search, graph, frames, length, NO_BAND, scores)
        if found is None:
            return None
        rows = graph.nodes[found.path, ROW]
        centres = phones[rows, CENTRE]
        spoken = np.where(centres < len(PAUSES), -1, phones[rows, WORD])
        return Alignment(
            tuple(
                Segment(words[spoken[start]], start, end)
                for start, end in _runs(spoken)
                if spoken[start] >= 0
            ),
            tuple(Segment(self.phones[centres[start]], start, end) for start, end in _runs(rows)),
            graph.nodes[found.path, STATE],
            found.log_likelihood,
        )

    def align_frames(
        self, words: Sequence[str], frames: Floats, scores: Floats | None = None
    ) -> Alignment | None:
        """The best path of (T, dimensions) `frames` through `words`, or None if there is none.

        `scores`, (T, states) log scores, replace the Gaussians.
        """
        states = len(self.gaussians.sources)
        given, width = (frames, self.dimensions) if scores is None else (scores, states)
        if given.shape != (len(frames), width):
            raise InputError(
                f"The model needs {len(frames)} frames of {width} values, not {given.shape}. "
                "Compute them with the model's own settings."
            )
        scores = NO_SCORES if scores is None else np.require(scores, np.float32, ["C", "W"])
        search = TrellisSearch.start(self.gaussians, viterbi=True)
        return self.align(search, words, pad(frames), len(frames), scores)


def align_batch(aligner: Aligner, utterances: Sequence[Utterance]) -> list[Alignment | None]:
    """Align utterances from their files: a function for `Workers.map`."""
    search = TrellisSearch.start(aligner.gaussians, viterbi=True)
    read = padded_frames(utterances, aligner.dimensions)
    return [aligner.align(search, each.words, frames, each.frames) for each, frames in read]


def spoken_variants(model: AcousticModel, alignment: Alignment) -> list[tuple[int, ...]]:
    """The pronunciation that each word took, as indices into the model's phones."""
    starts = [phone.start for phone in alignment.phones]
    spans = [
        alignment.phones[bisect_left(starts, w.start) : bisect_left(starts, w.end)] for w in alignment.words
    ]
    return [tuple(model.phones.index(phone.label) for phone in span) for span in spans]


def _runs(values: Ints) -> list[tuple[int, int]]:
    starts: list[int] = (np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()
    return list(zip([0, *starts], [*starts, len(values)], strict=True))
