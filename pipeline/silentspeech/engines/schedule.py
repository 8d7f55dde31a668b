"""The training schedule, written once over the verbs of an engine."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from silentspeech.arrays import Doubles
from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.settings import TrainingSettings
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.building import STATES, VARIANCE_FLOOR, raise_floor
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel, TreeLimits
from silentspeech.hmm.trees import find_classes
from silentspeech.hmm.utterance import Alignment, Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import batches

log = logging.getLogger(__name__)

EARLY_FRAMES = 60_000
"""Frames that suffice for monophones of one Gaussian."""
EARLY_EXAMPLES = 20
"""Examples of each phone among these frames, if the corpus has so many."""
FLAT_PASSES, MONOPHONE_PASSES, TIED_PASSES, FINAL_PASSES = 6, 4, 1, 3
FRAMES_AT_UNIT_GAIN = 10_000
"""Unless it is set, the gain that a split needs grows as the root of the frames, and so do the states."""
FRAMES_PER_STATE = 50.0
FRAMES_PER_GAUSSIAN = 20.0
FIRST_SPLIT_GAIN = 10.0
"""Of the trees of a first model, which only aligns the sentences for a second."""
_ALIGNED_AT_ONCE = 3_000


@dataclass(frozen=True)
class PassRecord:
    """A pass of Baum-Welch: the log likelihood a frame, and the size of the model that went in."""

    stage: str
    log_likelihood: float
    states: int
    gaussians: int


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, and how it came about."""

    model: AcousticModel
    passes: list[PassRecord]
    skipped: dict[str, str]
    """The recordings that were not learnt from: id -> cause and remedy."""


@dataclass(frozen=True, eq=False)
class Taught:
    """A first model, and its alignments of the sentences that it learnt from."""

    model: AcousticModel
    passes: list[PassRecord]
    alignments: dict[Utterance, Alignment]


def train_model(
    engine: Engine,
    data: TrainingSet,
    phones: Sequence[str],
    classes: Sequence[Sequence[str]] | None,
    settings: TrainingSettings,
) -> Trained:
    """Train tied cross-word triphones for `phones`: all those of the lexicon, without the pauses.

    `classes` are what the trees may ask about; without them, they are found from the data. With
    `data.phone_labels`, the monophones start from these instead of from a flat start.
    """
    training = Training(engine, data)
    warn_of_rare_phones(phones, training.examples)
    model = training.monophones(phones)
    model = training.tied_triphones(model, classes, settings)
    if model.mixtures.states >= settings.max_states:
        log.warning(
            "The model has %d tied states, and training.max_states is %d. "
            "Raise that to allow more, or raise training.split_gain for fewer.",
            *(model.mixtures.states, settings.max_states),
        )
    return training.result(training.mixtures(model, settings))


class Training:
    """The stages of the schedule, for recipes that combine them otherwise."""

    def __init__(self, engine: Engine, data: TrainingSet) -> None:
        self._engine = engine
        self.passes: list[PassRecord] = []
        self._short = {
            each.id: fault
            for each in data.utterances
            if (fault := too_short(each.words, each.frames, data.lexicon))
        }
        self._lost: tuple[str, ...] = ()
        self._occupancy: Doubles = np.zeros(0)
        usable = [each for each in data.utterances if each.id not in self._short]
        if not usable:
            reason = "".join(f" {name}: {fault}" for name, fault in list(self._short.items())[:1])
            raise InputError(f"There is no recording to train on.{reason or ' Give some the split train.'}")
        self.data = replace(data, utterances=usable) if self._short else data
        """The sentences that are long enough."""
        self.examples = Counter(phone for each in usable for phone in _phones(each, data))
        """How often each phone occurs in them."""
        self.sample = _early_sample(self.data, self.examples)
        """The sentences that monophones learn from."""

    def monophones(self, phones: Sequence[str]) -> AcousticModel:
        """Monophones of one Gaussian, from the `sample`."""
        sample = self.sample
        model = self._engine.initialise(phones, sample, VARIANCE_FLOOR)
        labelled = [each.id in sample.phone_labels for each in sample.utterances]
        if any(labelled):
            model = self._engine.seed(model, sample)
        if not all(labelled):
            sample = replace(sample, phone_labels={})
            model = self._engine.seed(self.reestimate(model, "flat start", FLAT_PASSES, sample), sample)
        return self.reestimate(model, "monophones", MONOPHONE_PASSES, sample)

    def tied_triphones(
        self,
        monophones: AcousticModel,
        classes: Sequence[Sequence[str]] | None,
        settings: TrainingSettings,
    ) -> AcousticModel:
        """Cross-word triphones of one Gaussian, with as many states as the data supports."""
        contexts = [phone for phone in monophones.phones if phone != PAUSES[SHORT_PAUSE]]
        groups = [
            *(find_classes(monophones) if classes is None else classes),
            *([phone] for phone in contexts),
        ]
        questions = dict.fromkeys(tuple(phone for phone in contexts if phone in group) for group in groups)
        model = self._engine.expand(monophones, self.data)
        frames = sum(each.frames for each in self.data.utterances)
        split_gain = settings.split_gain or (frames / FRAMES_AT_UNIT_GAIN) ** 0.5
        limits = TreeLimits(split_gain * model.mixtures.dimensions, FRAMES_PER_STATE, settings.max_states)
        model = self._engine.tie(
            model, self.data, list(filter(None, questions)), limits, settings.tree_passes
        )
        return self.reestimate(model, "tied triphones", TIED_PASSES)

    def teach(
        self, phones: Sequence[str], classes: Sequence[Sequence[str]] | None, split_gain: float
    ) -> Taught:
        """Train as far as tied triphones, and align the sentences."""
        model = self.tied_triphones(self.monophones(phones), classes, TrainingSettings(split_gain=split_gain))
        found = alignments(self._engine, model, self.data.utterances, self.data.lexicon)
        return Taught(model, self.passes, dict(found))

    def mixtures(self, model: AcousticModel, settings: TrainingSettings) -> AcousticModel:
        """Double the Gaussians of the last pass's model, up to what each state's frames support."""
        model = raise_floor(model, self._occupancy, settings.variance_floor)
        pauses = model.unit_states[model.units[SILENCE, : len(PAUSES), SILENCE]]
        limits = np.full(model.mixtures.states, settings.gaussians)
        limits[pauses[pauses >= 0]] = settings.pause_gaussians
        wanted = np.clip(self._occupancy // FRAMES_PER_GAUSSIAN, 1, limits).astype(int)
        rounds = max(
            (settings.gaussians - 1).bit_length(), (settings.pause_gaussians - 1).bit_length() - 2, 1
        )
        for remaining in reversed(range(rounds)):
            sizes = np.minimum(wanted, -(-limits // 2**remaining))
            if (sizes > np.diff(model.mixtures.offsets)).any():
                model = self._engine.split_mixtures(model, sizes.tolist())
                passes = FINAL_PASSES if (sizes == wanted).all() else settings.growing_passes
                model = self.reestimate(
                    model, f"mixtures of {-(-settings.gaussians // 2**remaining)}", passes
                )
        return model

    def reestimate(
        self, model: AcousticModel, stage: str, passes: int, sample: TrainingSet | None = None
    ) -> AcousticModel:
        """Passes of Baum-Welch over all sentences or a `sample`, recorded under the name `stage`."""
        data = sample or self.data
        for _ in track(range(passes), f"Training: {stage}", passes):
            done = self._engine.reestimate(model, data)
            if len(done.skipped) == len(data.utterances):
                raise InputError(
                    f"Training found no path through any sentence, such as {done.skipped[0]}. {_NO_PATH}"
                )
            mixtures = model.mixtures
            self.passes.append(PassRecord(stage, done.log_likelihood, mixtures.states, len(mixtures.weights)))
            model, self._occupancy, self._lost = done.model, done.occupancy, done.skipped
        return model

    def result(self, model: AcousticModel, lost: Sequence[str] = ()) -> Trained:
        """The record of the training. It warns of each recording that was left out, or `lost` after it."""
        fault = f"no path fits its frames to its text. {_NO_PATH}"
        skipped = self._short | dict.fromkeys([*self._lost, *lost], fault)
        for name, fault in skipped.items():
            log.warning("%s is left out of training: %s", name, fault)
        return Trained(model, self.passes, skipped)


_NO_PATH = "Check that the text is what was said, and that the recording is complete."


def alignments(
    engine: Engine, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
) -> Iterator[tuple[Utterance, Alignment]]:
    """Those that have a path. All alignments at once would take more memory than the model."""
    none = True
    for part in batches(utterances, _ALIGNED_AT_ONCE):
        for one, path in zip(part, engine.align(model, part, lexicon), strict=True):
            if path:
                none = False
                yield one, path
    if none:
        raise InputError(
            f"No training sentence, such as {utterances[0].id}, could be aligned with its text. "
            "Check that the texts are what was said."
        )


def _phones(utterance: Utterance, data: TrainingSet) -> list[str]:
    """The phones of all pronunciations of the sentence's words."""
    return [phone for word in utterance.words for phones in data.lexicon[word] for phone in phones]


def too_short(words: Sequence[str], frames: int, lexicon: Lexicon) -> str | None:
    """The cause and remedy, if a recording has fewer frames than its sentence has states."""
    for word in words:
        if not lexicon.get(word):
            raise InputError(f"{word!r} has no pronunciation. Add it to the lexicon.")
    needed = STATES * (2 + sum(min(map(len, lexicon[word])) for word in words))
    if frames >= needed:
        return None
    return (
        f"it has {frames} frames, and its sentence needs {needed} ({STATES} for each phone and "
        "silence). Use a higher frame rate (--set rate=...), or check that its text is what was said."
    )


def warn_of_rare_phones(phones: Sequence[str], examples: Counter[str]) -> None:
    """Name the phones that have too few `examples` to be learnt."""
    if unseen := [phone for phone in phones if not examples[phone]]:
        log.warning(
            "Phones that no training sentence has: %s. They get a fallback model of speech in general, so "
            "their words are recognised less well. Record sentences with them.",
            " ".join(unseen),
        )
    if rare := [phone for phone in phones if 0 < examples[phone] < MIN_EXAMPLES]:
        log.warning(
            "Phones with fewer than %d examples in training: %s. They keep their flat start. "
            "Record more sentences with them.",
            MIN_EXAMPLES,
            " ".join(rare),
        )


def _early_sample(data: TrainingSet, examples: Counter[str]) -> TrainingSet:
    """Sentences spread over the corpus, with every phone. Labelled ones come first, and long ones last."""
    longest = np.median([each.frames for each in data.utterances]) * 1.5
    shuffled = [
        data.utterances[place] for place in np.random.default_rng(0).permutation(len(data.utterances))
    ]
    lacking = Counter({phone: min(count, EARLY_EXAMPLES) for phone, count in examples.items()})
    chosen, frames = set(), 0
    for each in sorted(shuffled, key=lambda each: (each.id not in data.phone_labels, each.frames > longest)):
        if frames >= EARLY_FRAMES and not lacking:
            break
        phones = _phones(each, data)
        if frames < EARLY_FRAMES or not lacking.keys().isdisjoint(phones):
            chosen.add(each.id)
            frames += each.frames
            lacking -= Counter(phones)
    return replace(data, utterances=[each for each in data.utterances if each.id in chosen])
