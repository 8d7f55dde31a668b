"""Running HVite over many files, and aligning with it."""

import re
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from silentspeech.engines.htk.grammar import (
    ENTER,
    EXIT,
    hvite_configuration,
    hvite_dictionary,
    usable_pronunciations,
)
from silentspeech.engines.htk.programs import Call
from silentspeech.engines.htk.steps import MODEL_LIST, MODELS, Step, parts
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.labels import Label, frame_span, read_labels
from silentspeech.formats.names import word_alias, word_index
from silentspeech.hmm.exchange import to_htk
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.hmm.utterance import Alignment, Segment, Utterance
from silentspeech.progress import track
from silentspeech.runtime.workers import batches

FILES_A_CALL = 100

_SCORES = re.compile(r"File: \S*?(\w+)\.htk\n(?:Created .*\n)?.*\[Ac=(\S+) LM=(\S+)\]")


class Output(NamedTuple):
    """The best path: its labels, and its score with the language model's share."""

    labels: list[Label]
    score: float


def run_over(
    step: Step, tool: str, arguments: Sequence[object], utterances: Sequence[Utterance], task: str
) -> tuple[dict[Utterance, list[Label]], str]:
    """What a decoder finds with the step's models, and all that it prints.

    An utterance without a path is absent: the program passes over it, and exits with status 0.
    """
    labels: dict[str, list[Label]] = {}
    logs = []
    numbers = count(len(list(step.folder.glob("*.scp"))) + 1)
    rounds = batches([one for one in utterances if one.frames], FILES_A_CALL * step.programs.jobs)
    for batch in track(rounds, task, len(rounds)) if len(rounds) > 1 else rounds:
        calls = []
        for part in parts(batch, step.programs.jobs):
            name = f"{tool}-{next(numbers):03}"
            files = ("-H", MODELS, "-S", step.write_script(f"{name}.scp", part), "-i", f"{name}.mlf")
            calls.append(Call(name, tool, (*files, *arguments, MODEL_LIST)))
        logs += step.run(*calls)
        for call in calls:
            labels |= read_labels(step.folder / f"{call.name}.mlf")
    return {one: own for one in utterances if (own := labels.get(step.frames.name(one)))}, "".join(logs)


class Viterbi:
    """A step's folder with the models, and a dictionary of `words` under their aliases."""

    def __init__(
        self, step: Step, model: AcousticModel, lexicon: Lexicon, words: Sequence[str], *, silences: bool
    ) -> None:
        self.step, self._words = step, words
        self.names = {word: word_alias(index) for index, word in enumerate(words) if word in lexicon}
        self._pronunciations = usable_pronunciations(model, lexicon, list(self.names))
        models, model_list = to_htk(model)
        unit_of = {name: unit for unit, name in enumerate(models.names)}
        self.units = {name: unit_of[physical] for name, physical in model_list.items()}
        self._serving = {phone: set(model.units[:, place].flat) for place, phone in enumerate(model.phones)}
        step.write_models(models, model_list)
        step.write("words.dict", hvite_dictionary(self._pronunciations, self.names, silences=silences))
        step.write("hvite.cfg", hvite_configuration(model))

    def run(
        self, utterances: Sequence[Utterance], options: Sequence[object], task: str
    ) -> dict[Utterance, Output]:
        """See `run_over`."""
        arguments = ("-T", 1, "-C", "hvite.cfg", "-m", *options, "words.dict")
        labels, log = run_over(self.step, "HVite", arguments, utterances, task)
        scores = {name: float(acoustic) + float(lm) for name, acoustic, lm in _SCORES.findall(log)}
        return {one: Output(own, scores[self.step.frames.name(one)]) for one, own in labels.items()}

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
            pronunciation = self._pronunciation(word, models[first:last])
            words.append(Segment(word, spans[0][0], spans[len(pronunciation) - 1][1]))
            segments = zip((*pronunciation, PAUSES[SHORT_PAUSE]), spans, strict=False)
            phones += [Segment(phone, start, end) for phone, (start, end) in segments if end > start]
        return words, phones

    def _pronunciation(self, word: str, models: Sequence[Label]) -> tuple[str, ...]:
        """HVite names physical models, and one of them may serve several phones."""
        units = [self.units[label.name] for label in models if label.name not in PAUSES]
        return next(
            phones
            for phones in self._pronunciations[word]
            if len(phones) == len(units)
            and all(u in self._serving[p] for u, p in zip(units, phones, strict=True))
        )


def align(
    step: Step, model: AcousticModel, utterances: Sequence[Utterance], lexicon: Lexicon
) -> list[Alignment | None]:
    """The best path through each utterance's words. Nothing is pruned, so None means that there is none."""
    viterbi = Viterbi(
        step, model, lexicon, sorted({word for one in utterances for word in one.words}), silences=False
    )
    words = {one: map(Label, (ENTER, *(viterbi.names[w] for w in one.words), EXIT)) for one in utterances}
    found = viterbi.run(utterances, ("-a", "-f", "-I", step.write_labels("words.mlf", words)), "Aligning")

    def read(utterance: Utterance, output: Output) -> Alignment:
        """A label is a state, such as `s2`, with its model and word above it where they begin."""
        states = np.zeros(utterance.frames, np.int32)
        models: list[Label] = []
        for label in output.labels:
            if label.above:
                models.append(Label(label.above[0], label.start, above=label.above[1:]))
            models[-1] = models[-1]._replace(end=label.end)
            start, end = frame_span(label, step.frames.rate(utterance))
            states[start:end] = model.unit_states[viterbi.units[models[-1].name], int(label.name[1:]) - 2]
        segments, phones = viterbi.segments(utterance, models)
        return Alignment(tuple(segments), tuple(phones), states, output.score)

    return [read(one, found[one]) if one in found else None for one in utterances]
