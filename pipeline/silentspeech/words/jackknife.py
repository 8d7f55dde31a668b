"""The paper's comparisons for one speaker on one system: each list against the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from silentspeech.features.eigen import EigenImages
from silentspeech.features.settings import FeatureSettings
from silentspeech.words.adaptation import adapt_references
from silentspeech.words.exemplar import Exemplar
from silentspeech.words.recogniser import WEIGHTS, WordRecogniser, fuse
from silentspeech.words.settings import WordSettings
from silentspeech.words.takes import Encoder, WordRecording

BOTH = "both"
VOCALIZED = "vocalized"


@dataclass(frozen=True, eq=False)
class Sitting:
    """All takes of one speaker on one system, and the settings under which they are compared."""

    speaker: str
    system: str
    takes: Sequence[WordRecording]
    features: FeatureSettings
    settings: WordSettings
    seed: int


class Fold(NamedTuple):
    """Takes of the mode `test` against those of the mode `reference`; within a mode, one list at a time."""

    test: str
    reference: str
    list_name: str | None = None


class Decision(NamedTuple):
    """What was made of one take."""

    id: str
    list_name: str
    word: str
    recognised: dict[str, str]
    """By streams: `both` first if there are two, then each alone."""
    by_weight: list[bool]
    """Whether it is right under each of `WEIGHTS`; empty for one stream."""

    @property
    def answer(self) -> str:
        """The word that all streams give together."""
        return next(iter(self.recognised.values()))


@dataclass(frozen=True, eq=False)
class Outcome:
    """One fold's trials."""

    speaker: str
    system: str
    fold: Fold
    trials: list[Decision]
    adapted: list[Decision]
    """The trials that were repeated with adapted references."""
    adaptation_words: int
    weight: float
    eigenimages: dict[str, EigenImages]
    unknown: list[str]
    """The ids of takes whose word has no reference."""


def folds_of(takes: Sequence[WordRecording]) -> list[Fold]:
    """Every comparison that these takes can fill."""
    lists: dict[str, dict[str, None]] = {}
    for take in takes:
        lists.setdefault(take.mode, {})[take.list_name] = None
    within = [Fold(mode, mode, name) for mode, names in lists.items() if len(names) > 1 for name in names]
    return within + [Fold(test, reference) for test in lists for reference in lists if test != reference]


def run_fold(sitting: Sitting, fold: Fold) -> Outcome:
    """Eigenimages, projections and λ come from the fold's references alone."""
    tested = [t for t in sitting.takes if t.mode == fold.test and fold.list_name in (None, t.list_name)]
    known = [t for t in sitting.takes if t.mode == fold.reference and t.list_name != fold.list_name]
    encode = Encoder(known, sitting.features, sitting.seed)
    references, tests = list(map(encode, known)), {take.id: encode(take) for take in tested}
    flows = tuple(known[0].flows)
    recogniser = WordRecogniser(references, sitting.settings, sitting.features.rate, flows)
    trials = [_trial(recogniser, key, example) for key, example in tests.items()]

    adapted: list[Decision] = []
    count = 0
    if fold.reference == VOCALIZED != fold.test:
        settings = sitting.settings.model_copy(update={"tongue_weight": recogniser.weight})
        for name, few in _adaptation_sets(sitting, list(tests.values()), set(recogniser.labels)):
            carried = adapt_references(references, few, sitting.features.rate)
            after = WordRecogniser(carried, settings, sitting.features.rate, flows)
            used, count = {example.word for example in few}, max(count, len(few))
            adapted += [
                _trial(after, k, e) for k, e in tests.items() if e.list_name == name and e.word not in used
            ]
    unknown = [take.id for take in tested if take.word not in recogniser.labels]
    rest = adapted, count, recogniser.weight, encode.eigenimages, unknown
    return Outcome(sitting.speaker, sitting.system, fold, trials, *rest)


def _trial(recogniser: WordRecogniser, key: str, example: Exemplar) -> Decision:
    distances, by_weight = recogniser.distances(example.statics), []
    if len(distances) > 1:
        by_weight = [
            recogniser.labels[fuse(distances, weight).argmin()] == example.word for weight in WEIGHTS
        ]
        distances = {BOTH: fuse(distances, recogniser.weight), **distances}
    recognised = {streams: recogniser.labels[found.argmin()] for streams, found in distances.items()}
    return Decision(key, example.list_name, example.word, recognised, by_weight)


def _adaptation_sets(
    sitting: Sitting, examples: Sequence[Exemplar], known: set[str]
) -> Iterator[tuple[str, list[Exemplar]]]:
    """For each list, a few words drawn from the next list: at most half, so that others remain."""
    lists = list(dict.fromkeys(example.list_name for example in examples))
    random = np.random.default_rng(sitting.seed)
    for name, donor in zip(lists, lists[1:] + lists[:1], strict=True):
        offered = {e.word: e for e in examples if e.list_name == donor != name and e.word in known}
        if count := min(sitting.settings.adaptation_words, len(offered) // 2):
            words = sorted(offered)
            yield name, [offered[words[index]] for index in random.permutation(len(words))[:count]]
