"""Aligning and decoding with HVite."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from silentspeech.engines.htk.grammar import (
    ENTER,
    EXIT,
    hvite_configuration,
    hvite_dictionary,
    usable_spellings,
    word_network,
)
from silentspeech.engines.htk.programs import Call
from silentspeech.engines.htk.steps import MODEL_LIST, MODELS, Step, parts
from silentspeech.errors import UsageError
from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.labels import Label, frame_span, read_labels
from silentspeech.formats.names import word_alias, word_index
from silentspeech.formats.slf import format_slf
from silentspeech.hmm.exchange import to_htk
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.hmm.utterance import Alignment, Segment, Utterance
from silentspeech.progress import track
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.search.settings import SearchSettings
from silentspeech.workers import batches

BEAM, ACTIVE_MODELS = 400.0, 15_000
"""HVite's `-t`, before the cost of a word is added, and its `-u`."""
RARE_WORD = 8.0
"""The negative log probability of a word that the beam must still span: HVite charges it all at once."""
RETRY_WIDENING = (1, 4, 100)
FILES_A_CALL = 100

_MOST_ACTIVE = 100_000  # HVite refuses more
_SCORES = re.compile(r"File: \S*?(\w+)\.htk\n(?:Created .*\n)?.*\[Ac=(\S+) LM=(\S+)\]")


class _Output(NamedTuple):
    labels: list[Label]
    score: float


class _Viterbi:
    """A step's folder with the models, and a dictionary of `words` under their aliases."""

    def __init__(
        self, step: Step, model: AcousticModel, lexicon: Lexicon, words: Sequence[str], *, silences: bool
    ) -> None:
        self.step, self._words = step, words
        self.names = {word: word_alias(index) for index, word in enumerate(words) if word in lexicon}
        self._spellings = usable_spellings(model, lexicon, list(self.names))
        models, model_list = to_htk(model)
        unit_of = {name: unit for unit, name in enumerate(models.names)}
        self.units = {name: unit_of[physical] for name, physical in model_list.items()}
        self._serving = {phone: set(model.units[:, place].flat) for place, phone in enumerate(model.phones)}
        step.write_models(models, model_list)
        step.write("words.dict", hvite_dictionary(self._spellings, self.names, silences=silences))
        step.write("hvite.cfg", hvite_configuration(model))
        self._calls = count(1)

    def run(
        self, utterances: Sequence[Utterance], options: Sequence[object], task: str
    ) -> dict[Utterance, _Output]:
        """Only those for which there is a path: HVite passes over the others, and exits with status 0."""
        step, labels, scores = self.step, {}, {}
        rounds = batches([one for one in utterances if one.frames], FILES_A_CALL * step.programs.jobs)
        for batch in track(rounds, task, len(rounds)) if len(rounds) > 1 else rounds:
            calls = []
            for part in parts(batch, step.programs.jobs):
                name = f"HVite-{next(self._calls):03}"
                files = ("-H", MODELS, "-S", step.write_script(f"{name}.scp", part), "-i", f"{name}.mlf")
                arguments = ("-T", 1, "-C", "hvite.cfg", *files, "-m", *options, "words.dict", MODEL_LIST)
                calls.append(Call(name, "HVite", arguments))
            for call, output in zip(calls, step.run(*calls), strict=True):
                labels |= read_labels(step.folder / f"{call.name}.mlf")
                scores |= {name: float(sound) + float(text) for name, sound, text in _SCORES.findall(output)}
        names = {one: step.frames.name(one) for one in utterances}
        return {one: _Output(labels[name], scores[name]) for one, name in names.items() if labels.get(name)}

    def segments(self, utterance: Utterance, models: Sequence[Label]) -> tuple[list[Segment], list[Segment]]:
        """Words and phones, from a label for each model with its word above the first."""
        rate = self.step.frames.rate(utterance)
        starts = [index for index, label in enumerate(models) if label.above]
        words, phones = [], []
        for first, last in pairwise([*starts, len(models)]):
            spans = [frame_span(label, rate) for label in models[first:last]]
            if (alias := models[first].above[0]) in (ENTER, EXIT):
                phones.append(Segment(PAUSES[SILENCE], *spans[0]))
                continue
            word = self._words[word_index(alias)]
            spelling = self._spelling(word, models[first:last])
            words.append(Segment(word, spans[0][0], spans[len(spelling) - 1][1]))
            said = zip((*spelling, PAUSES[SHORT_PAUSE]), spans, strict=False)
            phones += [Segment(phone, start, end) for phone, (start, end) in said if end > start]
        return words, phones

    def _spelling(self, word: str, models: Sequence[Label]) -> tuple[str, ...]:
        """HVite names physical models, and one of them may serve several phones."""
        units = [self.units[label.name] for label in models if label.name not in PAUSES]
        return next(
            phones
            for phones in self._spellings[word]
            if len(phones) == len(units)
            and all(u in self._serving[p] for u, p in zip(units, phones, strict=True))
        )


def align(
    step: Step, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
) -> list[Alignment | None]:
    """The best path through each utterance's words. Nothing is pruned, so None means that there is none."""
    viterbi = _Viterbi(
        step, model, lexicon, sorted({word for one in utterances for word in one.words}), silences=False
    )
    words = {one: map(Label, (ENTER, *(viterbi.names[w] for w in one.words), EXIT)) for one in utterances}
    found = viterbi.run(utterances, ("-a", "-f", "-I", step.write_labels("words.mlf", words)), "Aligning")

    def read(utterance: Utterance, output: _Output) -> Alignment:
        """A label is a state, such as `s2`, with its model and word above it where they begin."""
        states = np.zeros(utterance.frames, np.int32)
        models: list[Label] = []
        for label in output.labels:
            if label.above:
                models.append(Label(label.above[0], label.start, above=label.above[1:]))
            models[-1] = models[-1]._replace(end=label.end)
            start, end = frame_span(label, step.frames.rate(utterance))
            states[start:end] = model.unit_states[viterbi.units[models[-1].name], int(label.name[1:]) - 2]
        said, phones = viterbi.segments(utterance, models)
        return Alignment(tuple(said), tuple(phones), states, output.score)

    return [read(one, found[one]) if one in found else None for one in utterances]


def search_options(weights: Weights, width: float) -> list[str]:
    """HVite's options for these weights, and for a search of `width` times the default."""
    values = {
        "-t": width * (BEAM + RARE_WORD * weights.lm_factor + max(-weights.insertion_penalty, 0)),
        "-u": min(math.ceil(width * ACTIVE_MODELS), _MOST_ACTIVE),
        "-s": weights.lm_factor,
        "-p": weights.insertion_penalty,
    }
    return [
        part for flag, value in values.items() for part in (flag, np.format_float_positional(value, trim="-"))
    ]


class HtkRecogniser:
    """HVite with a network of the word loop or the bigram. See `Recogniser`."""

    def __init__(
        self,
        step: Step,
        model: AcousticModel,
        lexicon: Lexicon,
        language_model: NgramModel,
        settings: SearchSettings,
    ) -> None:
        if len(language_model.orders) > 2:
            raise UsageError("HVite cannot search a trigram. Use the bigram, or --engine builtin.")
        self._viterbi = _Viterbi(step, model, lexicon, language_model.words[2:], silences=True)
        self._width = settings.beam
        step.write("words.slf", format_slf(word_network(language_model, self._viterbi.names)))

    def decode(
        self, utterances: Sequence[Utterance], weights: Weights, alternatives: int = 0
    ) -> list[Hypothesis]:
        """See `Recogniser.decode`."""
        if alternatives:
            raise UsageError("Alternatives and confidences need --engine builtin.")
        found: dict[Utterance, _Output] = {}
        for widening in RETRY_WIDENING:
            options = ("-w", "words.slf", *search_options(weights, widening * self._width))
            found |= self._viterbi.run([one for one in utterances if one not in found], options, "Decoding")
        return [self._hypothesis(one, found.get(one), weights) for one in utterances]

    def sweep(self, utterances: Sequence[Utterance]) -> Callable[[Weights], list[Hypothesis]]:
        """See `Recogniser.sweep`."""
        return functools.partial(self.decode, utterances)

    def _hypothesis(self, utterance: Utterance, output: _Output | None, weights: Weights) -> Hypothesis:
        if output is None:
            return Hypothesis(found=False)
        words, _ = self._viterbi.segments(utterance, output.labels)
        # HVite charges the penalty three more times, at the sentence's edges.
        return Hypothesis(tuple(words), output.score - 3 * weights.insertion_penalty)
