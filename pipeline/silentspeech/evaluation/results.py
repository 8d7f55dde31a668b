"""What a run found: the content of `results.json`. Accuracies are in per cent."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from silentspeech.evaluation.calibration import Calibration, VerdictCount
from silentspeech.evaluation.statistics import Score
from silentspeech.search.hypothesis import Verdict

FORMAT = 1


@dataclass(frozen=True)
class Sentence:
    """A test recording, and what each language model made of it."""

    id: str
    reference: str
    hypotheses: dict[str, str]
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    confidences: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class LanguageModelResult:
    """The test sentences under one language model: `loop`, `bigram` or `trigram`."""

    scores: dict[str, Score]
    """Scores by level: `word`, `homophones_merged`, `phone`."""
    perplexity: float
    undecoded: list[str]
    """Ids without a path even at the widest beam; their words count as deletions."""
    groups: dict[str, dict[str, Score]]
    """Word scores by column (such as `session`) and value."""
    phone_confusions: list[tuple[str | None, str | None, int]]
    calibration: Calibration | None
    """Of the words."""
    sentence_calibration: Calibration | None = None
    verdicts: dict[Verdict, VerdictCount] = field(default_factory=dict)
    """The scores count every sentence's best hypothesis, whatever its verdict."""


@dataclass(frozen=True)
class Transfer:
    """Word scores of a model trained under one condition and tested under another."""

    trained_on: str
    tested_on: str
    before: Score
    after: Score | None
    """The score after adaptation; None where the conditions are the same, or there is no data for it."""
    adaptation_sentences: int


@dataclass(frozen=True)
class Choice:
    """A step or size that training settled for itself, or took from the recipe."""

    subject: str
    chosen: str
    reason: str
    tried: dict[str, float]
    """For each value that was tried, the phone accuracy on held-out training sentences, in per cent."""


@dataclass(frozen=True)
class TrainingRecord:
    """How one model came about."""

    sentences: dict[str, int]
    """The number of sentences in each split."""
    states: int
    gaussians: int
    dimensions: int
    vocabulary: int
    removed_from_lm_text: int
    """Test and development sentences that stood in the language-model text."""
    passes: list[dict[str, Any]]
    skipped: dict[str, str]
    """The training and development recordings that were not used, and why."""
    tuning: dict[str, dict[str, Any]]
    """By language model: the `best` weights, and all `trials` on the development sentences."""
    best_lm: str
    """The language model that did best there."""
    network_losses: list[dict[str, Any]] = field(default_factory=list)
    """A network's `training` and `validation` loss a frame, after so many `updates`."""
    choices: list[Choice] = field(default_factory=list)


@dataclass(frozen=True)
class SpeakerResult:
    """One speaker's row of the tables."""

    training: TrainingRecord
    out_of_vocabulary: float
    """Per cent of the test words."""
    language_models: dict[str, LanguageModelResult]
    sentences: list[Sentence]
    sessions: list[dict[str, Any]]
    """For each session and stream, the estimated shift, rotation and scale."""
    transfers: list[Transfer] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    """All that a run found."""

    recipe: str
    engine: str
    seed: int
    simulated: bool
    """If so, the accuracies say nothing about real speech."""
    speakers: dict[str, SpeakerResult]
    notes: list[str]
    """Every warning of the run: what was skipped, left out or guessed."""
    versions: dict[str, str]

    def to_json(self) -> str:
        """The text of `results.json`."""
        return json.dumps({"format": FORMAT, **asdict(self)}, ensure_ascii=False, indent=1) + "\n"
