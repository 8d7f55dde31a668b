"""What a sweep found: each combination of settings, pooled over its folds and speakers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.evaluation.statistics import Difference, Score, holm, paired_difference, pooled_score

FORMAT = 1


@dataclass(frozen=True)
class Decoded:
    """A test recording in one run."""

    id: str
    speaker: str
    reference: str
    hypotheses: dict[str, str]
    """By language model."""
    chosen: str
    """The language model that did best on the run's development sentences."""

    def errors(self, lm: str | None = None) -> Counts:
        """Those of one language model, or else of the chosen one."""
        return count_errors(self.reference.split(), self.hypotheses[lm or self.chosen].split())


@dataclass(frozen=True)
class Combination:
    """One row of a sweep."""

    settings: dict[str, Any]
    score: Score
    """Of words, each run with the language model that did best on its development sentences."""
    language_models: dict[str, Score]
    speakers: dict[str, Score]
    difference: Difference | None
    """From the first row, on the same recordings, with the p-value corrected for the number of rows."""


@dataclass(frozen=True)
class SweepResults:
    """The content of a sweep's `sweep.json`."""

    rows: list[Combination]
    folds: int
    """0 where the table's own split was used."""
    simulated: bool
    notes: list[str]
    versions: dict[str, str]

    def to_json(self) -> str:
        """The text of the file."""
        return (
            json.dumps({"format": FORMAT, **asdict(self)}, ensure_ascii=False, indent=1, default=str) + "\n"
        )


def combine(
    settings: Sequence[Mapping[str, Any]], decoded: Sequence[Sequence[Decoded]], seed: int
) -> list[Combination]:
    """A row for each of the `settings`, from its test recordings in all folds."""
    errors = [{one.id: one.errors() for one in own} for own in decoded]
    differences = {
        place: paired_difference(list(errors[0].values()), [own[key] for key in errors[0]], seed)
        for place, own in enumerate(errors)
        if place and own.keys() == errors[0].keys()
    }
    corrected = holm([difference.p_value for difference in differences.values()])
    for place, p_value in zip(list(differences), corrected, strict=True):
        differences[place] = replace(differences[place], p_value=p_value)
    rows = []
    for place, own in enumerate(decoded):
        names = [lm for lm in own[0].hypotheses if all(lm in one.hypotheses for one in own)]
        by_lm = {lm: pooled_score([one.errors(lm) for one in own], seed) for lm in names}
        speakers = {
            speaker: pooled_score([errors[place][one.id] for one in own if one.speaker == speaker], seed)
            for speaker in dict.fromkeys(one.speaker for one in own)
        }
        score = pooled_score(list(errors[place].values()), seed)
        rows.append(Combination(dict(settings[place]), score, by_lm, speakers, differences.get(place)))
    return rows
