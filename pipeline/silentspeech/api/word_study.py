"""The isolated-word study: from a corpus of word lists to the paper's tables and a report."""

import logging
from collections import Counter
from collections.abc import Sequence

from silentspeech.checks.quick import file_problems
from silentspeech.corpus.recording import Recording, group_by
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, write_text
from silentspeech.formats.table import format_table
from silentspeech.model.recipe import Recipe, change_recipe, load_recipe
from silentspeech.progress import track
from silentspeech.report.word_report import word_report
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.notes import collecting_warnings, versions
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import claim
from silentspeech.wording import counted, some
from silentspeech.words.differences import WordMovement, ratios, word_movements
from silentspeech.words.jackknife import Outcome, Sitting, folds_of, run_fold
from silentspeech.words.lists import labelled, read_takes
from silentspeech.words.results import (
    WordResults,
    adaptations_of,
    cells_of,
    comparisons_of,
    decisions_of,
    fold_record,
)

_log = logging.getLogger(__name__)

_RESULTS = "results.json"
_AS_STUDIED = {"tongue.basis": "eigen", "lips.basis": "eigen", "correct_pose": False, "normalise": False}


def study_words(
    corpus: StrPath,
    out: StrPath,
    recipe: Recipe | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> WordResults:
    """Recognise each list of words from the other lists of its speaker and system, within and across modes.

    The folder `out` gets `decisions.tsv`, `results.json`, `recipe.yaml` and `report.html` with its tables
    and plots. Earlier results stay until the new ones are complete.
    """
    recipe = change_recipe(recipe or load_recipe(), _AS_STUDIED)
    with collecting_warnings() as early_notes:
        recordings = labelled(read_corpus(corpus))
        raise_all(list(file_problems(recordings)[0].values()))
        groups = _comparable(recordings, corpus)
    with (
        collecting_warnings() as notes,
        open_workers(jobs, cluster) as workers,
        claim(out, "words") as workspace,
    ):
        workspace.require_free([_RESULTS, "decisions.tsv", "recipe.yaml", "report.html"])
        studied = [_study(rows, recipe, workers) for rows in groups]
        outcomes = [outcome for own, _ in studied for outcome in own]
        movements = [movement for _, own in studied for movement in own]
        if unknown := list(dict.fromkeys(key for outcome in outcomes for key in outcome.unknown)):
            _log.warning(
                "There is no reference for %s, counted as wrong: %s.",
                counted(len(unknown), "take"),
                some(unknown),
            )
        results = WordResults(
            recipe.base,
            recipe.seed,
            any(row.extra.get("simulated") for row in recordings),
            cells_of(outcomes),
            adaptations_of(outcomes),
            comparisons_of(outcomes),
            [fold_record(outcome) for outcome in outcomes],
            movements,
            ratios(movements),
            early_notes + notes,
            versions(),
        )
        files = {
            _RESULTS: results.to_json(),
            "decisions.tsv": format_table(
                ("id", "reference", "streams", "recognised"), decisions_of(outcomes)
            ),
            "recipe.yaml": recipe.to_yaml(),
            **word_report(results, outcomes, _settings_in_use(recipe)),
        }
        with workspace.outputs(last=_RESULTS) as draft:
            for name, text in files.items():
                write_text(draft / name, text)
    return results


def _comparable(recordings: Sequence[Recording], corpus: StrPath) -> list[list[Recording]]:
    """The rows of each speaker and system that has two lists or more."""
    groups, lone, short = [], [], []
    for own in group_by(recordings, "speaker").values():
        for system, rows in group_by(own, "system").items():
            sizes = Counter((row.mode, row.repetition) for row in rows)
            if len(sizes) == 1:
                lone += [f"{row.id} ({system or 'no system'})" for row in rows]
                continue
            groups.append(rows)
            short += [
                " ".join(filter(None, [rows[0].speaker, system, mode, f"'{name}'"]))
                for (mode, name), size in sizes.items()
                if 2 * size < max(sizes.values())
            ]
    if not groups:
        raise InputError(
            f"{corpus}: no speaker says the words twice on one system, so there is nothing to compare. "
            "Record another list, and number the lists in a 'repetition' column."
        )
    if lone:
        _log.warning("Left out, as their speaker has one list on that system: %s.", some(lone))
    if short:
        _log.warning(
            "Lists of under half the takes of a full one weigh as much in the mean over lists: %s. "
            "Check the 'repetition' column, or use 'pooled' in results.json.",
            some(short),
        )
    return groups


def _study(
    rows: Sequence[Recording], recipe: Recipe, workers: Workers
) -> tuple[list[Outcome], list[WordMovement]]:
    """One speaker on one system. Only their frames are in memory."""
    takes, rate = read_takes(rows, recipe.features(), recipe.words.method == "motion", workers)
    features = recipe.features().model_copy(update={"rate": rate})
    sitting = Sitting(rows[0].speaker, rows[0].system, takes, features, recipe.words, recipe.seed)
    folds, task = folds_of(takes), f"Comparing the words of {sitting.speaker} {sitting.system}".strip()
    # The folds across modes come last and take longest: started first, they leave no worker idle.
    outcomes = list(track(workers.map(run_fold, sitting, folds[::-1]), task, len(folds)))
    return outcomes[::-1], word_movements(sitting)


def _settings_in_use(recipe: Recipe) -> dict[str, object]:
    used = ("base", "rate", "tongue", "lips", "words")
    return {key: value for key, value in recipe.shown().items() if key.partition(".")[0] in used}
