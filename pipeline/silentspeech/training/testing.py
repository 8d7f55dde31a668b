"""Decoding and scoring a speaker's test sentences."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from silentspeech.api.train import Speaker
from silentspeech.corpus.recording import Recording, group_by
from silentspeech.evaluation.calibration import calibration
from silentspeech.evaluation.errors import count_errors
from silentspeech.evaluation.levels import score_levels
from silentspeech.evaluation.results import LanguageModelResult, Sentence, SpeakerResult
from silentspeech.evaluation.statistics import Score, pooled_score
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.language.ngram import perplexity
from silentspeech.model.model import Model
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.training.job import Job
from silentspeech.training.searching import Searcher, searched_utterances
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

MAX_GROUPS = 50
"""A column with more values than this is not one to group by."""


def evaluate(job: Job, trained: Speaker, tests: Sequence[Recording]) -> SpeakerResult:
    """Every test recording is decoded under each language model, and every one with a text is scored."""
    (model, record, searchers), words = trained, job.transcripts.words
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

    decoded = decode_tests(job, model, tests, searchers)
    sentences = [
        Sentence(row.id, " ".join(words[row.id]), {lm: " ".join(decoded[lm][row.id].words) for lm in decoded})
        for row in tests
    ]
    vocabulary = set(model.language_models["bigram"].words[2:])
    said = [word for row in scored for word in words[row.id]]
    unknown = [word for word in said if word not in vocabulary]
    if unknown:
        _log.warning(
            "The vocabulary lacks %d of the %d test words of %s, counted as errors: %s. "
            "A lexicon or a language-model text that holds them brings them in.",
            *(len(unknown), len(said), model.speaker, some(list(dict.fromkeys(unknown)))),
        )
    results = {lm: _score(job, model, lm, scored, decoded[lm]) for lm in decoded} if scored else {}
    return SpeakerResult(record, 100 * len(unknown) / max(len(said), 1), results, sentences, sessions)


def decode_tests(
    job: Job, model: Model, tests: Sequence[Recording], searchers: Sequence[Searcher]
) -> dict[str, dict[str, Hypothesis]]:
    """By language model, then by id."""
    takes = job.features.takes(model.frontend, tests)
    utterances = searched_utterances(job, model, takes)
    return {one.lm: _decode(job, one, model.weights[one.lm], utterances) for one in searchers}


def _decode(
    job: Job, searcher: Searcher, weights: Weights, utterances: Sequence[Utterance]
) -> dict[str, Hypothesis]:
    """By id; decoded now, or found again."""
    recipe, lm = job.recipe, searcher.lm
    alternatives = int(recipe.engine == "builtin" and recipe.base != "paper" and lm != "loop")

    def compute() -> list[dict[str, Any]]:
        return [asdict(one) for one in searcher.recogniser.decode(utterances, weights, alternatives)]

    inputs = [searcher.key, alternatives, weights, [one.features for one in utterances]]
    stored = job.stages.value(
        "decoding", inputs, compute, f"Decoding {counted(len(utterances), 'sentence')} with the {lm}"
    )
    return {
        utterance.id: Hypothesis(
            tuple(Segment(**segment) for segment in one["segments"]),
            one["score"],
            one["found"],
            tuple(one["confidences"]),
        )
        for utterance, one in zip(utterances, stored, strict=True)
    }


def word_score(job: Job, rows: Sequence[Recording], decoded: Mapping[str, Hypothesis]) -> Score:
    """The word accuracy of these recordings."""
    counts = [count_errors(job.transcripts.words[row.id], decoded[row.id].words) for row in rows]
    return pooled_score(counts, job.recipe.seed)


def _score(
    job: Job, model: Model, lm: str, rows: Sequence[Recording], decoded: Mapping[str, Hypothesis]
) -> LanguageModelResult:
    words = job.transcripts.words
    pairs = [(words[row.id], decoded[row.id].words) for row in rows]
    undecoded = [key for key, hypothesis in decoded.items() if not hypothesis.words]
    if undecoded:
        _log.warning("The %s found no path with a word for %s: all deletions.", lm, some(undecoded))
    columns = dict.fromkeys(["session", "mode", "system", *(name for row in rows for name in row.extra)])
    grouped = {column: group_by(rows, column) for column in columns}
    scores, confusions = score_levels(pairs, job.transcripts.lexicon, job.recipe.seed)
    return LanguageModelResult(
        scores=scores,
        perplexity=perplexity(model.language_models[lm], [said for said, _ in pairs]),
        undecoded=undecoded,
        groups={
            column: {value: word_score(job, own, decoded) for value, own in sorted(groups.items())}
            for column, groups in grouped.items()
            if 1 < len(groups) <= MAX_GROUPS and (len(groups) < len(rows) or column == "session")
        },
        phone_confusions=confusions,
        calibration=calibration((words[row.id], decoded[row.id]) for row in rows),
    )
