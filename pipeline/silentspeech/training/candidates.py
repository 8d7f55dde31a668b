"""Models of one set of sentences in any design, each learnt from another model's alignments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from silentspeech.arrays import Ints
from silentspeech.engines.interface import Engine
from silentspeech.engines.schedule import alignments
from silentspeech.features.projection import Projection
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.parameters import encode_parameters, read_parameters
from silentspeech.hmm.contexts import frame_contexts
from silentspeech.hmm.mmi import train_mmi
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.shared_mixtures import Sizes, estimate_model, phone_examples
from silentspeech.hmm.transforms import Window, train_lda_mllt
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.runtime.workers import Workers
from silentspeech.training.refinement import keep_rare_phones


@dataclass(frozen=True)
class Design:
    """All that is chosen of a model, beside the alignments that it learns from."""

    projection: int
    """Values a frame after LDA and MLLT; 0 for neither."""
    ridge: float
    sizes: Sizes
    mmi_passes: int = 0


@dataclass(frozen=True, eq=False)
class FrameLabels:
    """What a model's alignments say of each frame, by the recording's id."""

    teacher: AcousticModel
    contexts: Mapping[str, Ints]
    states: Mapping[str, Ints]
    """The teacher's, which are LDA's classes."""

    @classmethod
    def of(cls, teacher: AcousticModel, found: Iterable[tuple[Utterance, Alignment]]) -> "FrameLabels":
        """From alignments by `teacher`."""
        contexts, states = {}, {}
        for one, path in found:
            contexts[one.id], states[one.id] = frame_contexts(teacher, path), path.states
        return cls(teacher, contexts, states)


@dataclass(frozen=True, eq=False)
class CandidateModel:
    """A model, and what it came from."""

    labels: FrameLabels
    design: Design
    projection: Projection | None
    model: AcousticModel


class CandidateTrainer:
    """Trains on `utterances`, whose frames are not projected. Projected ones are written into `folder`."""

    def __init__(
        self,
        engine: Engine,
        utterances: Sequence[Utterance],
        lexicon: Lexicon,
        window: Window,
        folder: Path,
        seed: int,
        workers: Workers,
    ) -> None:
        self._engine, self._lexicon, self._window, self._seed = engine, lexicon, window, seed
        self._utterances, self._folder, self._workers, self._numbers = utterances, folder, workers, count()
        self._projections: dict[tuple[FrameLabels, int, float], Projection] = {}
        self._estimated: dict[tuple[FrameLabels, Design], tuple[AcousticModel, Ints]] = {}
        self._frames: dict[Projection, dict[Utterance, Utterance]] = {}

    def train(self, labels: FrameLabels, design: Design) -> CandidateModel:
        """A model of the utterances that have `labels`."""
        own = [one for one in self._utterances if one.id in labels.contexts]
        key = labels, design.projection, design.ridge
        if design.projection and key not in self._projections:
            classes = [labels.states[one.id] for one in own]
            self._projections[key] = train_lda_mllt(
                own, classes, self._window, design.projection, design.ridge, self._workers
            )
        projection, contexts = self._projections.get(key), [labels.contexts[one.id] for one in own]
        frames = self.frames(projection, own)
        if (plain := (labels, replace(design, mmi_passes=0))) not in self._estimated:
            self._estimated[plain] = estimate_model(
                labels.teacher, frames, contexts, design.sizes, self._workers
            )
        model, states = self._estimated[plain]
        if design.mmi_passes:
            paths = [states[one] for one in contexts]
            moved = train_mmi(model, frames, paths, design.mmi_passes, self._seed, self._workers)
            model = keep_rare_phones(moved, model, phone_examples(contexts, len(model.phones)))
        return CandidateModel(labels, design, projection, model)

    def align(self, candidate: CandidateModel, utterances: Sequence[Utterance]) -> FrameLabels:
        """The labels of those `utterances` through which the candidate finds a path."""
        frames = self.frames(candidate.projection, utterances)
        return FrameLabels.of(
            candidate.model, alignments(self._engine, candidate.model, frames, self._lexicon)
        )

    def frames(self, projection: Projection | None, utterances: Sequence[Utterance]) -> Sequence[Utterance]:
        """`utterances` under a candidate's projection."""
        if projection is None:
            return utterances
        self._folder.mkdir(parents=True, exist_ok=True)
        known = self._frames.setdefault(projection, {})
        new = [(one, self._folder / f"{next(self._numbers)}.htk") for one in utterances if one not in known]
        known.update(self._workers.map(_write_projected, (projection, self._window.width), new))
        return [known[one] for one in utterances]


def _write_projected(
    shared: tuple[Projection, int], item: tuple[Utterance, Path]
) -> tuple[Utterance, Utterance]:
    (projection, width), (utterance, path) = shared, item
    found = read_parameters(utterance.features)
    path.write_bytes(encode_parameters(projection(found.values[:, :width]), found.rate))
    return utterance, replace(utterance, features=path)
