"""`ssi check`: every problem of a corpus at once, the quickest to find first."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from silentspeech.checks.agreement import column_problems, size_problems
from silentspeech.checks.problem import Problem
from silentspeech.checks.quick import file_problems
from silentspeech.checks.recording import Examination, examine
from silentspeech.checks.views import CameraView, cameras
from silentspeech.corpus.frames import Region
from silentspeech.corpus.recording import STREAMS, Recording, group_by
from silentspeech.corpus.table import read_corpus_rows
from silentspeech.errors import InputError
from silentspeech.files import StrPath
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.model.transcripts import Transcripts, transcribe
from silentspeech.progress import track
from silentspeech.runtime.execution import open_workers
from silentspeech.training.splits import assign_splits

SAMPLE = 40
"""Recordings, spread over the table, whose frames and sound are read first."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Findings:
    """What a check found, and how far it looked."""

    problems: list[Problem]
    recordings: int
    """Rows of the table that have no fault of their own."""
    decoded: int
    """Of these, how many were read frame by frame."""

    @property
    def errors(self) -> int:
        """How many of the problems are errors."""
        return sum(problem.severity == "error" for problem in self.problems)


def check(
    corpus: StrPath,
    recipe: Recipe | None = None,
    *,
    quick: bool = False,
    jobs: int | None = None,
    on_problem: Callable[[Problem], None] = lambda problem: None,
) -> Findings:
    """Check the table, the texts, and every recording; `on_problem` is told of each as soon as it is found.

    With `quick`, frames and sound are read only for `SAMPLE` recordings, and headers for the others.
    """
    recipe = recipe or load_recipe()
    problems: dict[Problem, None] = {}

    def tell(found: Iterable[Problem | str]) -> None:
        for problem in (Problem("error", item) if isinstance(item, str) else item for item in found):
            if problem not in problems:
                problems[problem] = None
                on_problem(problem)

    rows, faults = read_corpus_rows(corpus)
    tell([*faults, *column_problems(rows), *_without_text(rows)])
    transcripts = None
    if recipe.lexicon or recipe.language:
        try:
            transcripts = transcribe(rows, recipe)
            tell(transcripts.missing_words(rows))
            transcripts.phone_classes()
        except InputError as error:
            tell([str(error)])
    else:
        _log.info("Pronunciations, and lengths against the text, are checked with --lexicon or --language.")
    split = {row.id: row for row in assign_splits(rows, transcripts.keys, recipe)} if transcripts else {}
    missing, leaks = file_problems([split.get(row.id, row) for row in rows])
    tell([*missing.values(), *leaks])

    regions = {name: recipe.stream(name).region for name in STREAMS}
    seen = {speaker: cameras(own, recipe.features()) for speaker, own in group_by(rows, "speaker").items()}
    sample = {rows[at * len(rows) // SAMPLE].id for at in range(SAMPLE if rows else 0)}
    examined: dict[str, Examination] = {}
    with open_workers(jobs) as workers:

        def look(task: str, chosen: Sequence[Recording], decode: bool) -> None:
            items = [
                (row, decode, [c for c in (*STREAMS, "features") if (row.id, c) in missing]) for row in chosen
            ]
            results = track(workers.map_apart(_examine, (regions, seen), items), task, len(chosen))
            for found, row in zip(results, chosen, strict=True):
                examined[row.id] = found
                tell([*found.problems, *(_too_short(row, found, transcripts, recipe) if transcripts else ())])

        rest = [row for row in rows if row.id not in sample]
        look("Reading a sample", [row for row in rows if row.id in sample], True)
        look("Reading headers", rest, False)
        tell(size_problems(rows, {name: found.sizes for name, found in examined.items()}))
        if rest and not quick:
            so_far = Findings(list(problems), len(rows), len(sample)).errors
            _log.info("Errors in the table, all headers and a sample: %d. Now reading every frame.", so_far)
            look("Reading frames", rest, True)

    decoded = [row for row in rows if row.id in sample or not quick]
    if unheard := sum(row.mode == "silent" and not examined[row.id].heard for row in decoded):
        _log.info("Silent recordings without sound to check for voicing or whisper: %d.", unheard)
    return Findings(list(problems), len(rows), len(decoded))


def _examine(
    shared: tuple[Mapping[str, Region | None], Mapping[str, Mapping[str, CameraView]]],
    item: tuple[Recording, bool, list[str]],
) -> Examination:
    (regions, seen), (recording, decode, skip) = shared, item
    return examine(recording, regions, decode=decode, skip=skip, cameras=seen[recording.speaker])


def _without_text(rows: Sequence[Recording]) -> Iterator[Problem]:
    """A table without any text is meant for decoding."""
    spoken = any(row.text for row in rows)
    for row in rows:
        if not row.text and (spoken or row.split in ("train", "dev")):
            yield Problem("warning", f"{row.place} has no text, so it can only be decoded. Fill it in.")


def _too_short(row: Recording, found: Examination, transcripts: Transcripts, recipe: Recipe) -> Iterator[str]:
    from silentspeech.engines.schedule import too_short

    words = [word for word in transcripts.words[row.id] if word in transcripts.lexicon]
    if found.seconds is not None and words:
        frames = int(found.seconds * max(found.rate or 0, recipe.rate) + 0.1) + 1
        if fault := too_short(words, frames, transcripts.lexicon):
            yield f"{row.place} is too short for its text: {fault}"
