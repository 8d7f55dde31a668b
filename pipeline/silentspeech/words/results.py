"""What the isolated-word study found: the content of its `results.json`. Accuracies are in per cent."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TypeVar

import numpy as np

from silentspeech.words.differences import Ratio, WordMovement, margin_of
from silentspeech.words.jackknife import Decision, Outcome
from silentspeech.words.recogniser import WEIGHTS

FORMAT = 1

Key = TypeVar("Key", bound=Hashable)
Judged = tuple[Hashable, bool]
"""The list that a take belongs to, and whether it was recognised."""


@dataclass(frozen=True)
class Accuracy:
    """The paper's mean over lists with half the width of its 95% interval, and the share of all takes."""

    mean: float
    margin95: float | None
    lists: int
    pooled: float
    takes: int

    @classmethod
    def of(cls, judged: Iterable[Judged]) -> "Accuracy":
        """From at least one take."""
        lists: defaultdict[Hashable, list[bool]] = defaultdict(list)
        for name, right in judged:
            lists[name].append(right)
        scores = [100 * sum(own) / len(own) for own in lists.values()]
        right_in_all, takes = sum(map(sum, lists.values())), sum(map(len, lists.values()))
        return cls(float(np.mean(scores)), margin_of(scores), len(scores), 100 * right_in_all / takes, takes)


@dataclass(frozen=True)
class Cell:
    """A cell of the paper's Tables 2 to 4. What the corpus does not name is empty."""

    streams: str
    system: str
    test: str
    reference: str
    accuracy: Accuracy
    speakers: dict[str, Accuracy]


@dataclass(frozen=True)
class Adaptation:
    """Vocalized references before and after adapting, on the words that were not adapted from."""

    system: str
    test: str
    words: int
    before: Accuracy
    after: Accuracy


@dataclass(frozen=True)
class Comparison:
    """One test mode against one reference mode, over all speakers and systems."""

    test: str
    reference: str
    by_weight: dict[str, float]
    """Pooled accuracy for each λ; empty for one stream. No decision depends on it."""
    confusions: list[tuple[str, str, int]]
    """Said, recognised from all streams, and how often; the commonest first."""


@dataclass(frozen=True)
class FoldRecord:
    """What one set of references gave."""

    speaker: str
    system: str
    test: str
    reference: str
    held_out_list: str | None
    tongue_weight: float | None
    explained_variance: dict[str, float]
    """By image stream: per cent of the sampled frames' variance that the eigenimages hold."""


@dataclass(frozen=True)
class WordResults:
    """All that a study found."""

    recipe: str
    seed: int
    simulated: bool
    """If so, the accuracies say nothing about real speech."""
    cells: list[Cell]
    adaptations: list[Adaptation]
    comparisons: list[Comparison]
    folds: list[FoldRecord]
    movements: list[WordMovement]
    ratios: list[Ratio]
    notes: list[str]
    versions: dict[str, str]

    def to_json(self) -> str:
        """The text of `results.json`."""
        return json.dumps({"format": FORMAT, **asdict(self)}, ensure_ascii=False, indent=1) + "\n"


def cells_of(outcomes: Sequence[Outcome]) -> list[Cell]:
    """The cells that have a trial."""
    found = []
    for key, own in _grouped(outcomes, lambda o: (o.system, o.fold.test, o.fold.reference)).items():
        for streams in dict.fromkeys(name for outcome in own for name in outcome.trials[0].recognised):
            able = [outcome for outcome in own if streams in outcome.trials[0].recognised]
            speakers = {
                speaker: [(_list(o, t), t.recognised[streams] == t.word) for o in theirs for t in o.trials]
                for speaker, theirs in _grouped(able, lambda o: o.speaker).items()
            }
            overall = Accuracy.of(one for judged in speakers.values() for one in judged)
            found.append(
                Cell(streams, *key, overall, {s: Accuracy.of(judged) for s, judged in speakers.items()})
            )
    return found


def adaptations_of(outcomes: Sequence[Outcome]) -> list[Adaptation]:
    """For each system and mode that vocalized references were adapted to."""
    found = []
    for key, own in _grouped((o for o in outcomes if o.adapted), lambda o: (o.system, o.fold.test)).items():
        again = {trial.id for outcome in own for trial in outcome.adapted}
        before = Accuracy.of(
            (_list(o, t), t.answer == t.word) for o in own for t in o.trials if t.id in again
        )
        after = Accuracy.of((_list(o, t), t.answer == t.word) for o in own for t in o.adapted)
        found.append(Adaptation(*key, max(outcome.adaptation_words for outcome in own), before, after))
    return found


def comparisons_of(outcomes: Sequence[Outcome]) -> list[Comparison]:
    """For each pair of modes."""
    found = []
    for key, own in _grouped(outcomes, lambda o: (o.fold.test, o.fold.reference)).items():
        trials = [trial for outcome in own for trial in outcome.trials]
        rights = zip(*(trial.by_weight for trial in trials if trial.by_weight), strict=True)
        curve = {f"{w:g}": 100 * sum(right) / len(right) for w, right in zip(WEIGHTS, rights, strict=False)}
        pairs = Counter((trial.word, trial.answer) for trial in trials)
        found.append(Comparison(*key, curve, [(*pair, count) for pair, count in pairs.most_common()]))
    return found


def fold_record(outcome: Outcome) -> FoldRecord:
    """What the results keep of a fold."""
    explained = {name: 100 * float(eigen.explained.sum()) for name, eigen in outcome.eigenimages.items()}
    weight = outcome.weight if outcome.trials[0].by_weight else None
    return FoldRecord(outcome.speaker, outcome.system, *outcome.fold, weight, explained)


def decisions_of(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, str, str, str]]:
    """The rows of `decisions.tsv`: id, the references' mode, streams, and the recognised word."""
    for outcome in outcomes:
        for trial in outcome.trials:
            yield from ((trial.id, outcome.fold.reference, *pair) for pair in trial.recognised.items())


def _list(outcome: Outcome, trial: Decision) -> Hashable:
    return outcome.speaker, trial.list_name


def _grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Key]) -> dict[Key, list[Outcome]]:
    groups: dict[Key, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome), []).append(outcome)
    return groups
