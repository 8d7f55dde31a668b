"""The few verbs that the training schedule and decoding ask of an engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from silentspeech.arrays import Doubles
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.model import AcousticModel, TreeLimits
from silentspeech.hmm.utterance import Alignment, Segment, Utterance
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.settings import SearchSettings


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The sentences to learn from. An engine may keep what it knows of them between passes."""

    utterances: Sequence[Utterance]
    lexicon: Lexicon
    phone_labels: Mapping[str, Sequence[Segment]] = field(default_factory=dict)
    """The user's own phone boundaries, by id, where there are any."""


@dataclass(frozen=True, eq=False)
class Pass:
    """The outcome of one Baum-Welch pass."""

    model: AcousticModel
    log_likelihood: float
    """The mean log likelihood of a frame, under the model that went in."""
    occupancy: Doubles
    """(states,) the frames that each state took."""
    skipped: tuple[str, ...]
    """The ids for which no path was found, even with the widest beam."""


class FileDecoder(Protocol):
    """A model, lexicon and language model, ready to decode."""

    def decode(
        self, utterances: Sequence[Utterance], weights: Weights, alternatives: int = 0
    ) -> list[Hypothesis]:
        """One hypothesis for each utterance, in order. One without a path is retried with a wider beam."""

    def sweep(self, utterances: Sequence[Utterance]) -> Callable[[Weights], list[Hypothesis]]:
        """For tuning: a function that decodes the same few utterances under any weights."""


class Engine(Protocol):
    """The built-in engine or HTK."""

    def initialise(self, phones: Sequence[str], data: TrainingSet, variance_floor: float) -> AcousticModel:
        """Flat-start monophones for the pauses and `phones`; the floor is a share of the global variance."""

    def seed(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        """Estimate each monophone afresh from the phone labels, or else from a forced alignment.

        A phone with fewer than three examples stays as it is.
        """

    def reestimate(self, model: AcousticModel, data: TrainingSet) -> Pass:
        """One pass of embedded Baum-Welch."""

    def expand(self, model: AcousticModel, data: TrainingSet) -> AcousticModel:
        """Clone the monophones into the cross-word triphones of the training sentences."""

    def tie(
        self,
        model: AcousticModel,
        data: TrainingSet,
        classes: Sequence[Sequence[str]],
        limits: TreeLimits,
        passes: int = 1,
    ) -> AcousticModel:
        """Tie expanded triphones' states with decision trees, which then supply every unseen triphone.

        It gathers their statistics in `passes` of its own. From the second on, the last pass's tied states
        place the frames: untied triphones are so rare that they would only find their own frames again.
        """

    def split_mixtures(self, model: AcousticModel, gaussians: Sequence[int]) -> AcousticModel:
        """Split the heaviest Gaussians until each state has at least its number in `gaussians`."""

    def align(
        self, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
    ) -> list[Alignment | None]:
        """The best path through each utterance's words, or None where there is none."""

    def file_decoder(
        self, model: AcousticModel, lexicon: Lexicon, language_model: NgramModel, settings: SearchSettings
    ) -> FileDecoder:
        """Prepare to decode the words of `language_model`."""
