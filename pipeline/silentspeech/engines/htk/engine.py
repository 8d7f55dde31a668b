"""The training schedule's verbs, carried out by HTK's programs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from silentspeech.arrays import Ints
from silentspeech.engines.htk import baum_welch, decoding, editing, monophones, viterbi
from silentspeech.engines.htk.programs import Programs
from silentspeech.engines.htk.steps import FeatureFiles, Step
from silentspeech.engines.interface import Engine, FileDecoder, Pass, TrainingSet
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.alignment import spoken_variants
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.exchange import depends_on_context
from silentspeech.hmm.graph import CENTRE, LEFT, RIGHT, Pronouncer, graph_units, phone_graph
from silentspeech.hmm.model import SILENCE, AcousticModel, TreeLimits
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.runtime.workers import Workers
from silentspeech.search.settings import SearchSettings


class HtkEngine(Engine):
    """See `Engine` for each verb. Every step leaves a numbered folder under `work`, with its logs.

    HTK is taken from `htk_path`, or else from PATH. It runs on this machine, `workers.jobs` programs at once.
    """

    def __init__(self, work: Path, workers: Workers, htk_path: Path | None = None) -> None:
        self._programs = Programs(htk_path, workers.jobs)
        self._work = work.absolute()
        self._frames = FeatureFiles(self._work / "frames")
        # HERest follows one pronunciation of each word: the first, until an alignment has chosen.
        self._chosen: WeakKeyDictionary[TrainingSet, dict[Utterance, list[tuple[int, ...]]]] = (
            WeakKeyDictionary()
        )

    def initialise(self, phones: Sequence[str], data: TrainingSet, variance_floor: float) -> AcousticModel:
        """HCompV, then HHEd for the pauses."""
        return monophones.flat_start(self._step("initialise"), phones, data.utterances, variance_floor)

    def seed(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        """HInit, after HVite where there are no labels."""
        labels = {one: data.phone_labels[one.id] for one in data.utterances if one.id in data.phone_labels}
        labels = labels or {
            one: path.phones for one, path in self._realign(model, data, data.utterances).items()
        }
        return monophones.seed(self._step("seed"), model, labels)

    def reestimate(self, model: AcousticModel, data: TrainingSet) -> Pass:
        """HERest."""
        return self._reestimate(self._step("reestimate"), model, data, MIN_EXAMPLES)

    def expand(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        """HVite for the pronunciations, then HHEd's `CL`."""
        ambiguous = [one for one in data.utterances if any(len(data.lexicon[word]) > 1 for word in one.words)]
        self._realign(model, data, ambiguous)
        rows = np.concatenate(list(self._transcribe(model, data).values()))
        return editing.expand(self._step("expand"), model, rows[:, [LEFT, CENTRE, RIGHT]])

    def tie(
        self,
        model: AcousticModel,
        data: TrainingSet,
        classes: Sequence[Sequence[str]],
        limits: TreeLimits,
        passes: int = 1,
    ) -> AcousticModel:
        """HERest for the statistics, then HHEd's `TB`, `AU` and `CO`, which know no limit on the states."""
        if passes > 1:
            tied = self.reestimate(self.tie(model, data, classes, limits, passes - 1), data)
            model = _untied(tied.model, model)
        counting = self._step("reestimate")
        # The trees take a triphone's Gaussians for its statistics, so even the rarest must be updated.
        counted = self._reestimate(counting, model, data, min_examples=1).model
        statistics = f"../{counting.folder.name}/{baum_welch.STATISTICS}"
        triphones = _only_triphones(model, counted)
        return editing.tie(
            self._step("tie"), triphones, statistics, classes, limits.min_gain, limits.min_frames
        )

    def split_mixtures(self, model: AcousticModel, gaussians: Sequence[int]) -> AcousticModel:
        """HHEd's `MU`."""
        return editing.split_mixtures(self._step("split"), model, gaussians)

    def align(
        self, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
    ) -> list[Alignment | None]:
        """HVite."""
        return viterbi.align(self._step("align"), model, utterances, lexicon)

    def file_decoder(
        self, model: AcousticModel, lexicon: Lexicon, language_model: NgramModel, settings: SearchSettings
    ) -> FileDecoder:
        """HVite or HDecode, for a word loop or a bigram."""
        return decoding.file_decoder(self._step("decode"), model, lexicon, language_model, settings)

    def _step(self, verb: str) -> Step:
        return Step(self._work, verb, self._programs, self._frames)

    def _reestimate(self, step: Step, model: AcousticModel, data: TrainingSet, min_examples: int) -> Pass:
        units = {
            one: graph_units(model, rows).tolist() for one, rows in self._transcribe(model, data).items()
        }
        return baum_welch.reestimate(step, model, units, min_examples)

    def _transcribe(self, model: AcousticModel, data: TrainingSet) -> dict[Utterance, Ints]:
        """Each sentence as a phone graph of a single path."""
        pronouncer, chosen = Pronouncer(model.phones, data.lexicon), self._chosen.get(data, {})
        transcripts = {
            one: chosen.get(one) or [word[0] for word in pronouncer.pronounce(one.words)]
            for one in data.utterances
        }
        return {one: phone_graph(list(zip(words)), model.cross_word) for one, words in transcripts.items()}

    def _realign(
        self, model: AcousticModel, data: TrainingSet, utterances: Sequence[Utterance]
    ) -> dict[Utterance, Alignment]:
        """Align, and from here on train on the pronunciations that were taken."""
        paths = self.align(model, utterances, data.lexicon) if utterances else []
        found = {one: path for one, path in zip(utterances, paths, strict=True) if path}
        self._chosen[data] = {one: spoken_variants(model, path) for one, path in found.items()}
        return found


def _untied(tied: AcousticModel, triphones: AcousticModel) -> AcousticModel:
    """`triphones`, each with a copy of the Gaussians that it has in `tied`, and with those transitions."""
    seen, units = triphones.units >= 0, np.zeros(len(triphones.unit_states), np.int32)
    units[triphones.units[seen]] = tied.units[seen]
    present, states = triphones.unit_states >= 0, np.zeros(triphones.mixtures.states, np.int32)
    states[triphones.unit_states[present]] = tied.unit_states[units][present]
    return replace(
        triphones,
        mixtures=tied.mixtures.select(states),
        transitions=tied.transitions,
        unit_transitions=tied.unit_transitions[units],
    )


def _only_triphones(old: AcousticModel, new: AcousticModel) -> AcousticModel:
    """`old` with the triphones' Gaussians from `new`."""
    states = old.unit_states[old.units[SILENCE, ~depends_on_context(old), SILENCE]]
    return replace(old, mixtures=new.mixtures.with_gaussians(old.mixtures, states))
