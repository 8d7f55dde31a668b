"""`ssi sweep`: a run for each combination of settings, and for each fold."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, UsageError
from silentspeech.evaluation.sweep import Decoded, SweepResults, combine
from silentspeech.features.settings import FeatureSettings
from silentspeech.files import StrPath, write_text
from silentspeech.formats.transcripts import format_transcripts
from silentspeech.language.text import sentence_key
from silentspeech.model.recipe import Recipe, change_recipe, flatten, load_recipe
from silentspeech.model.transcripts import Transcripts, transcribe
from silentspeech.neural import require_torch
from silentspeech.report.sweep_report import sweep_report
from silentspeech.runtime.cache import Cache, digest
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.notes import collecting_warnings, versions
from silentspeech.runtime.workspace import claim
from silentspeech.training.folds import BY_SENTENCE, divide
from silentspeech.training.job import Job, divide_speakers, part
from silentspeech.training.speaker import train_speaker
from silentspeech.training.testing import decode_tests

Speakers = dict[str, list[Recording]]

MAX_RUNS = 1000
_LAST = "sweep.json"
_NOT_OF_TEXT = {*FeatureSettings.model_fields, "streams", "split", "training", "search", "network", "tuning"}
"""Runs that differ only in these settings share their words, pronunciations and language models."""

_log = logging.getLogger(__name__)


def sweep(
    corpus: StrPath,
    out: StrPath,
    vary: Mapping[str, Sequence[Any]],
    recipe: Recipe | None = None,
    *,
    folds: int | None = None,
    fold_by: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> SweepResults:
    """Train and test under every combination of the values in `vary`, and compare each with the first.

    The runs share their features and finished stages, and a stopped sweep resumes.

    Args:
        vary: The values of each setting, such as `{"streams": ["both", "tongue"]}`. `recipe` takes presets.
        folds: Test every row once, in so many folds, instead of the table's own test rows.
        fold_by: A column, such as `session` or `speaker`, whose values are left out in turn.
    """
    recipe, by = recipe or load_recipe(), (fold_by or BY_SENTENCE).strip().lower()
    if folds is not None and folds < 2:
        raise UsageError(f"folds is {folds}. Give 2 or more.")
    if by == "speaker":  # a speaker who is left out is tested with a model of the others
        recipe = change_recipe(recipe, {"pool_speakers": True})
    recordings = read_corpus(corpus)
    values = {row.value(by) for row in recordings if sentence_key(row.text)}
    count = folds or (max(len(values), 1) if by != BY_SENTENCE else 5 * bool(fold_by))
    settings = _combinations(dict(flatten(vary)), max(count, 1))
    recipes = [_varied(recipe, changes) for changes in settings]

    with collecting_warnings() as notes:
        plans = _plans(corpus, recordings, recipes, by, count)
        with open_workers(jobs, cluster) as workers, claim(out, "sweep") as workspace:
            workspace.require_free([_LAST, "sweep.csv", "report.html"])
            cache, decoded = Cache(recipe.cache or workspace.work), list[list[Decoded]]()
            for changes, (own, transcripts, tables) in zip(settings, plans, strict=True):
                found: list[Decoded] = []
                for fold, speakers in enumerate(tables, 1):
                    named = [f"{key}={value}" for key, value in changes.items()] + [f"fold {fold}"] * bool(
                        count
                    )
                    number = len(decoded) * len(tables) + fold
                    _log.info("Run %d of %d: %s", number, len(plans) * len(tables), ", ".join(named))
                    found += _decode(Job(own, transcripts, speakers, workspace, cache, workers))
                decoded.append(found)

            simulated = any(row.extra.get("simulated") for row in recordings)
            results = SweepResults(
                combine(settings, decoded, recipe.seed), count, simulated, notes, versions()
            )
            with workspace.outputs(last=_LAST) as draft:
                files = sweep_report(results, recipe.shown(), recipe.seed) | {_LAST: results.to_json()}
                for name, text in files.items():
                    write_text(draft / name, text)
                for number, (own, found) in enumerate(zip(recipes, decoded, strict=True), 1):
                    _write_row(draft / "rows" / str(number), own, found)
    return results


def _combinations(vary: Mapping[str, Sequence[Any]], folds: int) -> list[dict[str, Any]]:
    for key, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise UsageError(f"There is no list of values for '{key}'. Give some, as in {key}=A,B.")
        if len(set(map(repr, values))) < len(values):
            raise UsageError(f"A value of '{key}' stands twice. Keep one of the two.")
    if (runs := folds * prod(map(len, vary.values()))) > MAX_RUNS:
        raise UsageError(
            f"That makes {runs:,} runs, and the limit is {MAX_RUNS:,}. Give fewer values or folds."
        )
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


def _varied(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """Another preset starts afresh, and keeps only what the user had changed in the first."""
    changes = dict(changes)
    if preset := changes.pop("recipe", None) or changes.pop("base", None):
        plain = load_recipe(recipe.base).by_key()
        recipe = load_recipe(
            str(preset), {key: value for key, value in recipe.by_key().items() if value != plain[key]}
        )
    try:
        return change_recipe(recipe, changes)
    except UsageError as error:
        raise UsageError(str(error).replace("--set:", "--vary:", 1)) from error


def _plans(
    corpus: StrPath, recordings: Sequence[Recording], recipes: Sequence[Recipe], by: str, folds: int
) -> list[tuple[Recipe, Transcripts, list[Speakers]]]:
    """Each recipe with its transcripts, and its speakers in each fold. Faults thus come before any work."""
    texts: dict[str, Transcripts] = {}
    divided: dict[str, list[Speakers]] = {}
    plans = []
    for recipe in recipes:
        if recipe.network.enabled:
            require_torch()
        if (text := digest(recipe.model_dump(mode="json", exclude=_NOT_OF_TEXT))) not in texts:
            texts[text] = transcribe(recordings, recipe)
        if (rows := digest(text, recipe.streams, recipe.split)) not in divided:
            tables = (
                divide(recordings, texts[text].keys, by, folds, recipes[0].seed) if folds else [recordings]
            )
            divided[rows] = [_tested(corpus, table, texts[text], recipe) for table in tables]
        plans.append((recipe, texts[text], divided[rows]))
    return plans


def _tested(corpus: StrPath, rows: Sequence[Recording], transcripts: Transcripts, recipe: Recipe) -> Speakers:
    """The rows of the speakers who have a test sentence."""
    speakers = divide_speakers(corpus, rows, transcripts, recipe)
    tested = {
        name: own
        for name, own in speakers.items()
        if any(transcripts.words[row.id] for row in part(own, "test"))
    }
    if not tested:
        raise InputError(f"{corpus} has no test sentence to compare by. Mark some 'test', or use --folds.")
    return tested


def _decode(job: Job) -> list[Decoded]:
    found = []
    for speaker, rows in job.speakers.items():
        recogniser, _ = train_speaker(job, speaker, rows)
        tests = [row for row in part(rows, "test") if job.transcripts.words[row.id]]
        decoded, chosen = decode_tests(job, recogniser, tests), recogniser.model.language_model().name
        for row in tests:
            hypotheses = {lm: " ".join(own[row.id].words) for lm, own in decoded.items()}
            reference = " ".join(job.transcripts.words[row.id])
            found.append(Decoded(row.id, row.extra.get("person", speaker), reference, hypotheses, chosen))
    return found


def _write_row(folder: Path, recipe: Recipe, found: Sequence[Decoded]) -> None:
    write_text(folder / "recipe.yaml", recipe.to_yaml())
    write_text(folder / "test.reference.tsv", format_transcripts({one.id: one.reference for one in found}))
    write_text(folder / "test.tsv", format_transcripts({one.id: one.hypotheses[one.chosen] for one in found}))
