"""The engine that needs nothing but this package."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from silentspeech.engines.interface import FileDecoder, Pass, TrainingSet
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm import baum_welch, building
from silentspeech.hmm.alignment import Aligner, align_batch, spoken_variants
from silentspeech.hmm.baum_welch import Tally, TrainingUtterance, narrowed
from silentspeech.hmm.graph import Pronouncer, phone_graph
from silentspeech.hmm.model import SILENCE, AcousticModel, TreeLimits
from silentspeech.hmm.segments import even_states, global_moments, path_statistics
from silentspeech.hmm.statistics import Statistics
from silentspeech.hmm.trees import tie_states
from silentspeech.hmm.trellis import NO_BAND
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.runtime.workers import SERIAL, Workers, batches
from silentspeech.search.settings import SearchSettings

_ALIGNED_AT_ONCE = 50


@dataclass
class _TrainingState:
    """A training set's chosen pronunciations and bands, which are kept between passes."""

    phones: tuple[str, ...]
    sentences: list[TrainingUtterance]


class BuiltinEngine:
    """An `Engine` in numpy and numba. Its results do not depend on the `workers`."""

    def __init__(self, workers: Workers = SERIAL) -> None:
        self._workers = workers
        self._states: WeakKeyDictionary[TrainingSet, _TrainingState] = WeakKeyDictionary()

    def initialise(self, phones: Sequence[str], data: TrainingSet, variance_floor: float) -> AcousticModel:
        """See `Engine.initialise`."""
        self._states.pop(data, None)
        return building.flat_start(phones, *global_moments(data.utterances, self._workers), variance_floor)

    def seed(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        """See `Engine.seed`. A labelled phone's frames are shared evenly among its states."""
        labelled = [each for each in data.utterances if each.id in data.phone_labels]
        if labelled:
            utterances, segments = labelled, [data.phone_labels[each.id] for each in labelled]
            paths = [even_states(model, data.phone_labels[each.id], each.frames) for each in labelled]
        else:
            alignments = self.align(model, data.utterances, data.lexicon)
            self._choose(model, data, dict(zip(data.utterances, alignments, strict=True)))
            utterances = [each for each, found in zip(data.utterances, alignments, strict=True) if found]
            segments = [found.phones for found in alignments if found]
            paths = [found.states for found in alignments if found]
        units = dict(zip(model.phones, model.units[SILENCE, :, SILENCE].tolist(), strict=True))
        met = [units[each.label] for labels in segments for each in labels if each.label in units]
        statistics = path_statistics(model, utterances, paths, self._workers)
        examples = np.bincount(np.array(met, np.int64), minlength=len(model.unit_states))
        return baum_welch.update_mixtures(model, statistics, examples)

    def reestimate(self, model: AcousticModel, data: TrainingSet) -> Pass:
        """See `Engine.reestimate`. Mixtures are scored only near where the last pass found their state."""
        statistics, tally = self._gather(model, data, untied=False)
        updated = baum_welch.update_mixtures(model, statistics, tally.examples)
        return Pass(
            baum_welch.update_transitions(updated, tally.transitions, tally.examples),
            tally.log_likelihood / max(1, tally.frames),
            baum_welch.state_occupancy(model.mixtures, statistics),
            tuple(each.id for each, band in zip(data.utterances, tally.bands, strict=True) if band is None),
        )

    def expand(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        """See `Engine.expand`. Pronunciations are chosen by alignment first."""
        pronouncer = Pronouncer(model.phones, data.lexicon)
        ambiguous = [
            each
            for each in data.utterances
            if any(len(word) > 1 for word in pronouncer.pronounce(each.words))
        ]
        self._choose(
            model, data, dict(zip(ambiguous, self.align(model, ambiguous, data.lexicon), strict=True))
        )
        return self._clone(model, data)

    def tie(
        self,
        model: AcousticModel,
        data: TrainingSet,
        classes: Sequence[Sequence[str]],
        limits: TreeLimits,
        passes: int = 1,
    ) -> AcousticModel:
        """See `Engine.tie`."""
        if passes > 1:
            tied = self.reestimate(self.tie(model, data, classes, limits, passes - 1), data)
            model = self._clone(tied.model, data)
        statistics, _ = self._gather(model, data, untied=True)
        return tie_states(model, statistics, classes, limits, self._workers)

    def split_mixtures(self, model: AcousticModel, gaussians: Sequence[int]) -> AcousticModel:
        """See `Engine.split_mixtures`."""
        return replace(model, mixtures=building.split_mixtures(model.mixtures, gaussians))

    def align(
        self, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
    ) -> list[Alignment | None]:
        """See `Engine.align`."""
        parts = batches(utterances, _ALIGNED_AT_ONCE)
        return [
            found
            for part in self._workers.map(align_batch, Aligner.prepare(model, lexicon), parts)
            for found in part
        ]

    def file_decoder(
        self, model: AcousticModel, lexicon: Lexicon, language_model: NgramModel, settings: SearchSettings
    ) -> FileDecoder:
        """See `Engine.file_decoder`."""
        from silentspeech.engines.file_decoder import BuiltinFileDecoder
        from silentspeech.hmm.scoring import GaussianEmissions
        from silentspeech.search.decoder import Decoder

        decoder = Decoder(model, lexicon, language_model, settings)
        return BuiltinFileDecoder(decoder, GaussianEmissions(model.mixtures), self._workers)

    def _clone(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        return building.clone_triphones(model, (each.phones for each in self._states[data].sentences))

    def _gather(self, model: AcousticModel, data: TrainingSet, untied: bool) -> tuple[Statistics, Tally]:
        if data not in self._states or self._states[data].phones != model.phones:
            self._choose(model, data, {})
        sentences = self._states[data].sentences
        # Single Gaussians still move their boundaries too far in a pass for a band.
        if len(model.mixtures.weights) == model.mixtures.states:
            for sentence in sentences:
                sentence.band = NO_BAND
        statistics, tally = baum_welch.gather(model, sentences, self._workers, untied)
        for sentence, band in zip(sentences, tally.bands, strict=True):
            sentence.band = NO_BAND if band is None else band
        return statistics, tally

    def _choose(
        self, model: AcousticModel, data: TrainingSet, alignments: dict[Utterance, Alignment | None]
    ) -> None:
        """Fix the pronunciations: those of a sentence's alignment, or else the first ones."""
        pronouncer, sentences = Pronouncer(model.phones, data.lexicon), []
        for utterance in data.utterances:
            words, found = pronouncer.pronounce(utterance.words), alignments.get(utterance)
            chosen = spoken_variants(model, found) if found else [word[0] for word in words]
            graph = phone_graph([[each] for each in chosen], model.cross_word)
            sentences.append(TrainingUtterance(utterance, narrowed(graph), NO_BAND))
        self._states[data] = _TrainingState(model.phones, sentences)
