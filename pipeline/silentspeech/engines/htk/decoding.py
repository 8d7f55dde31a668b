"""Decoding with HVite, or with HDecode where the vocabulary is large and the user has it."""

import functools
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.engines.htk.grammar import usable_pronunciations, word_network
from silentspeech.engines.htk.steps import Step
from silentspeech.engines.htk.viterbi import Viterbi, run_over
from silentspeech.errors import UsageError
from silentspeech.formats.arpa import NgramModel, format_arpa
from silentspeech.formats.dictionary import Lexicon, format_dictionary
from silentspeech.formats.labels import frame_span
from silentspeech.formats.names import phone_alias, word_alias, word_index
from silentspeech.formats.slf import format_slf
from silentspeech.hmm.exchange import depends_on_context, to_htk
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.settings import SearchSettings

_log = logging.getLogger(__name__)

LARGE_VOCABULARY = 1000
"""Beyond so many words HVite, which shares nothing between words, spends seconds on each sentence."""
BEAM, LARGE_BEAM, ACTIVE_MODELS = 400.0, 200.0, 15_000
"""The option `-t`, before the cost of a word is added, and `-u`."""
RARE_WORD = 8.0
"""The negative log probability of a word that the beam must still span: HVite charges it all at once."""
RETRY_WIDENING = (1, 3, 100)

_MOST_ACTIVE = 100_000


def is_large(language_model: NgramModel) -> bool:
    """Whether the beam is narrowed, and HVite gets no silences between words, which double its network."""
    return len(language_model.words) > LARGE_VOCABULARY


def search_options(weights: Weights, width: float, large: bool) -> list[str]:
    """HVite's and HDecode's options for these weights, and for a search of `width` times the default."""
    word = RARE_WORD * weights.lm_factor + max(-weights.insertion_penalty, 0)
    beam = width * (word + (LARGE_BEAM if large else BEAM))
    # HDecode insists on a decimal point, and neither program reads an exponent.
    t, s, p = (
        np.format_float_positional(float(value), 4, trim="0")
        for value in (beam, weights.lm_factor, weights.insertion_penalty)
    )
    return ["-t", t, "-u", str(min(math.ceil(width * ACTIVE_MODELS), _MOST_ACTIVE)), "-s", s, "-p", p]


def file_decoder(
    step: Step, model: AcousticModel, lexicon: Lexicon, language_model: NgramModel, settings: SearchSettings
) -> "HtkFileDecoder":
    """See `Engine.file_decoder`."""
    if len(language_model.orders) > 2:
        raise UsageError("HVite cannot search a trigram. Use the bigram, or --engine builtin.")
    if is_large(language_model):
        if step.programs.has("HDecode") and _suits_hdecode(model):
            return _HDecode(step, model, lexicon, language_model, settings)
        _log.warning(
            "HVite is slow on %d words. HDecode (for cross-word triphones) and --engine builtin are faster.",
            len(language_model.words) - 2,
        )
    return _HVite(step, model, lexicon, language_model, settings)


@dataclass
class HtkFileDecoder(ABC):
    """See `FileDecoder`."""

    step: Step
    model: AcousticModel
    lexicon: Lexicon
    language_model: NgramModel
    settings: SearchSettings

    def decode(
        self, utterances: Sequence[Utterance], weights: Weights, alternatives: int = 0
    ) -> list[Hypothesis]:
        """See `FileDecoder.decode`."""
        if alternatives:
            raise UsageError("Alternatives and confidences need --engine builtin.")
        found: dict[Utterance, Hypothesis] = {}
        for widening in RETRY_WIDENING:
            options = search_options(weights, widening * self.settings.beam, is_large(self.language_model))
            found |= self._search([one for one in utterances if one not in found], options, weights)
        return [found.get(one, Hypothesis(found=False)) for one in utterances]

    def sweep(self, utterances: Sequence[Utterance]) -> Callable[[Weights], list[Hypothesis]]:
        """See `FileDecoder.sweep`."""
        return functools.partial(self.decode, utterances)

    @abstractmethod
    def _search(
        self, utterances: Sequence[Utterance], options: Sequence[str], weights: Weights
    ) -> dict[Utterance, Hypothesis]:
        """The hypotheses of the utterances for which a path is found."""


@dataclass
class _HVite(HtkFileDecoder):
    def __post_init__(self) -> None:
        ngrams, silences = self.language_model, not is_large(self.language_model)
        self._viterbi = Viterbi(self.step, self.model, self.lexicon, ngrams.words[2:], silences=silences)
        self.step.write("words.slf", format_slf(word_network(ngrams, self._viterbi.names)))

    def _search(
        self, utterances: Sequence[Utterance], options: Sequence[str], weights: Weights
    ) -> dict[Utterance, Hypothesis]:
        found = self._viterbi.run(utterances, ("-w", "words.slf", *options), "Decoding")
        edges = 3 * weights.insertion_penalty  # HVite charges it three more times, at the sentence's edges
        return {
            one: Hypothesis(tuple(self._viterbi.segments(one, output.labels)[0]), output.score - edges)
            for one, output in found.items()
        }


@dataclass
class _HDecode(HtkFileDecoder):
    """HDecode gives no times for phones, so a word's frames include any pause after it."""

    def __post_init__(self) -> None:
        step, model, lexicon, language_model = self.step, self.model, self.lexicon, self.language_model
        self._words, self._marks = language_model.words[2:], language_model.words[:2]
        aliases = {word: word_alias(index) for index, word in enumerate(self._words)}
        pronunciations = usable_pronunciations(
            model, lexicon, [word for word in self._words if word in lexicon]
        )
        entries = {
            aliases[word]: [tuple(map(phone_alias, own)) for own in pronunciations[word]]
            for word in pronunciations
        }
        step.write_models(*to_htk(model))
        step.write(
            "words.dict", format_dictionary(entries | {mark: [(PAUSES[SILENCE],)] for mark in self._marks})
        )
        step.write(
            "words.arpa", format_arpa(NgramModel((*self._marks, *aliases.values()), language_model.orders))
        )

    def _search(
        self, utterances: Sequence[Utterance], options: Sequence[str], weights: Weights
    ) -> dict[Utterance, Hypothesis]:
        arguments, hypotheses = ("-w", "words.arpa", *options, "words.dict"), {}
        for one, labels in run_over(self.step, "HDecode", arguments, utterances, "Decoding")[0].items():
            if labels[-1].name == self._marks[1]:  # else it has only forced out the best unfinished path
                rate = self.step.frames.rate(one)
                words = (Segment(self._words[word_index(w.name)], *frame_span(w, rate)) for w in labels[1:-1])
                hypotheses[one] = Hypothesis(tuple(words), sum(label.score or 0 for label in labels))
        return hypotheses


def _suits_hdecode(model: AcousticModel) -> bool:
    """Whether the model has every cross-word triphone, and a one-state pause to be taken or skipped."""
    pause = model.transitions[model.unit_transitions[model.units[SILENCE, SHORT_PAUSE, SILENCE]]]
    complete = model.cross_word and depends_on_context(model).any() and model.units.min() >= 0
    return bool(complete and len(pause) == 3 and 0 < pause[0, -1] < 1)
