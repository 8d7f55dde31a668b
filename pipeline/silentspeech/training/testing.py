"""Decoding and scoring a speaker's test sentences."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.evaluation.calibration import calibration, count_verdicts, sentence_calibration
from silentspeech.evaluation.errors import count_errors
from silentspeech.evaluation.levels import score_levels
from silentspeech.evaluation.results import LanguageModelResult, Sentence, SpeakerResult, TrainingRecord
from silentspeech.evaluation.statistics import Score, pooled_score
from silentspeech.language.ngram import perplexity
from silentspeech.model.language_model import LanguageModel
from silentspeech.model.recogniser import Recogniser
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.training.job import Job
from silentspeech.training.speaker import search_key
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

_HYPOTHESES = TypeAdapter(list[Sequence[Hypothesis]])
MAX_GROUPS = 50
"""A column with more values than this is not one to group by."""


def evaluate(
    job: Job, recogniser: Recogniser, record: TrainingRecord, tests: Sequence[Recording]
) -> SpeakerResult:
    """Every test recording is decoded under each language model, and every one with a text is scored."""
    model, words = recogniser.model, job.transcripts.words
    scored = [row for row in tests if words[row.id]]
    if len(scored) < len(tests):
        unscored = [row.id for row in tests if not words[row.id]]
        _log.warning(
            "There is no text to score %s by: %s", counted(len(unscored), "test recording"), some(unscored)
        )
    sessions = job.features.sessions(model.frontend, job.speakers[model.speaker])
    if not tests:
        _log.warning("%s has no test sentence, so there is no accuracy to give.", model.speaker)
        return SpeakerResult(record, 0.0, {}, [], sessions)

    decoded = decode_tests(job, recogniser, tests)
    sentences = [
        Sentence(
            row.id,
            " ".join(words[row.id]),
            {lm: " ".join(decoded[lm][row.id].words) for lm in decoded},
            {lm: decoded[lm][row.id].verdict for lm in decoded},
            {lm: decoded[lm][row.id].confidence for lm in decoded},
        )
        for row in tests
    ]
    vocabulary = set(model.language_model().vocabulary)
    said = [word for row in scored for word in words[row.id]]
    unknown = [word for word in said if word not in vocabulary]
    if unknown:
        _log.warning(
            "The vocabulary lacks %d of the %d test words of %s, counted as errors: %s. "
            "A lexicon or a language-model text that holds them brings them in.",
            *(len(unknown), len(said), model.speaker, some(list(dict.fromkeys(unknown)))),
        )
    results = (
        {name: _score(job, lm, scored, decoded[name]) for name, lm in model.language_models.items()}
        if scored
        else {}
    )
    return SpeakerResult(record, 100 * len(unknown) / max(len(said), 1), results, sentences, sessions)


def decode_tests(
    job: Job, recogniser: Recogniser, tests: Sequence[Recording]
) -> dict[str, dict[str, Hypothesis]]:
    """The hypotheses by language model, then by id; decoded now, or found again."""
    model = recogniser.model
    placed = job.features.place(model.frontend, tests)
    wanted = dict.fromkeys(model.language_models.values(), 0)

    def compute() -> Any:
        found = recogniser.recognise_all(placed, wanted, job.workers, job.workspace.drafts)
        return _HYPOTHESES.dump_python(found, mode="json")

    inputs, doing = search_key(job, model, placed), f"Decoding {counted(len(tests), 'sentence')}"
    found = _HYPOTHESES.validate_python(job.cache.value("decoding", inputs, compute, doing))
    return {
        lm.name: {row.id: own[place] for row, own in zip(tests, found, strict=True)}
        for place, lm in enumerate(wanted)
    }


def word_score(job: Job, rows: Sequence[Recording], decoded: Mapping[str, Hypothesis]) -> Score:
    """The word accuracy of these recordings."""
    counts = [count_errors(job.transcripts.words[row.id], decoded[row.id].words) for row in rows]
    return pooled_score(counts, job.recipe.seed)


def _score(
    job: Job, lm: LanguageModel, rows: Sequence[Recording], decoded: Mapping[str, Hypothesis]
) -> LanguageModelResult:
    words = job.transcripts.words
    pairs = [(words[row.id], decoded[row.id].words) for row in rows]
    judged = [(words[row.id], decoded[row.id]) for row in rows]
    undecoded = [key for key, hypothesis in decoded.items() if not hypothesis.words]
    if undecoded:
        _log.warning("The %s found no path with a word for %s: all deletions.", lm.name, some(undecoded))
    columns = dict.fromkeys(["session", "mode", "system", *(name for row in rows for name in row.extra)])
    grouped = {column: group_by(rows, column) for column in columns}
    scores, confusions = score_levels(pairs, job.transcripts.lexicon, job.recipe.seed)
    return LanguageModelResult(
        scores=scores,
        perplexity=perplexity(lm.ngram, [said for said, _ in pairs]),
        undecoded=undecoded,
        groups={
            column: {value: word_score(job, own, decoded) for value, own in sorted(groups.items())}
            for column, groups in grouped.items()
            if 1 < len(groups) <= MAX_GROUPS and (len(groups) < len(rows) or column == "session")
        },
        phone_confusions=confusions,
        calibration=calibration(judged),
        sentence_calibration=sentence_calibration(judged),
        verdicts=count_verdicts(judged),
    )
