"""What training and testing share: the corpus with its splits, and the means to work on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from silentspeech.checks.quick import quick_problems
from silentspeech.corpus.recording import POOLED, Recording, group_by
from silentspeech.corpus.speakers import DESCRIPTION, require_same_person
from silentspeech.corpus.table import read_corpus
from silentspeech.engines.choice import open_engine
from silentspeech.engines.interface import Engine
from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, safe_name
from silentspeech.model.recipe import Recipe
from silentspeech.model.transcripts import Transcripts, transcribe
from silentspeech.neural import require_torch
from silentspeech.neural.inputs import CROP_SIZE
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import Workspace, claim
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.splits import assign_splits


@dataclass(frozen=True)
class Job:
    """A checked corpus and a claimed folder."""

    recipe: Recipe
    transcripts: Transcripts
    speakers: dict[str, list[Recording]]
    """Each speaker's recordings, with their splits."""
    workspace: Workspace
    cache: Cache
    workers: Workers

    def __post_init__(self) -> None:
        self.engine("")  # an absent HTK is named now, before any image is read

    @cached_property
    def features(self) -> FeatureStore:
        """The features in the job's cache."""
        return FeatureStore(self.cache, self.workers, CROP_SIZE if self.recipe.network.enabled else None)

    def engine(self, speaker: str) -> Engine:
        """The recipe's engine; HTK keeps its files and logs in a folder for the speaker."""
        folder = self.workspace.private / "htk" / safe_name(speaker)
        return open_engine(self.recipe.engine, folder, self.workers, self.recipe.htk_path)

    def tidy(self) -> None:
        """Delete the cache's entries that this job did not use, unless other runs share it."""
        if not self.recipe.cache:
            self.cache.prune()


@contextmanager
def open_job(
    name: str, corpus: StrPath, folder: StrPath, recipe: Recipe, jobs: int | None, cluster: str | None
) -> Iterator[Job]:
    """Read and check `corpus`, then claim `folder` for the command `name`."""
    if recipe.network.enabled:
        require_torch()
    recordings = read_corpus(corpus)
    transcripts = transcribe(recordings, recipe)
    speakers = divide_speakers(corpus, recordings, transcripts, recipe)
    with open_workers(jobs, cluster) as workers, claim(Path(folder), name) as workspace:
        ours = {(workspace.root / written).resolve() for written in workspace.written()}
        raise_all(
            [
                f"{path} is a result that this job would replace. Copy it out of {folder}, and name the copy."
                for path in (recipe.lexicon, recipe.lm_text)
                if path and path.resolve() in ours
            ]
        )
        require_same_person(workspace, DESCRIPTION, speakers, recordings)
        yield Job(recipe, transcripts, speakers, workspace, Cache(recipe.cache or workspace.work), workers)


def divide_speakers(
    corpus: StrPath, recordings: Sequence[Recording], transcripts: Transcripts, recipe: Recipe
) -> dict[str, list[Recording]]:
    """Each speaker's rows with their splits, as the recipe takes them. What cannot train is refused."""
    if recipe.streams != "both":
        raise_all(
            [
                f"{row.place} has no {recipe.streams}. Fill it in, or unset 'streams'."
                for row in recordings
                if recipe.streams not in row.streams
            ],
            5,
        )
        recordings = [
            replace(row, streams={recipe.streams: row.streams[recipe.streams]}) for row in recordings
        ]
    if recipe.pool_speakers:
        recordings = list(map(_pooled, recordings))
    if recipe.across and not any(row.value(recipe.across) for row in recordings):
        raise InputError(f"{corpus} has no column '{recipe.across}' to cross. Fill it in, or unset 'across'.")
    speakers = group_by(assign_splits(recordings, transcripts.keys, recipe), "speaker")
    if count := recipe.split.train_sentences:
        speakers = {name: _fewer(own, count, recipe.seed) for name, own in speakers.items()}
    rows = [row for own in speakers.values() for row in own]
    if not any(transcripts.words[row.id] for row in rows):
        raise InputError(f"{corpus} has no sentence to learn from. Fill in the 'text' column.")
    untrained = [
        f"{corpus}: the speaker {speaker} has no training sentence. Give some the split 'train'."
        for speaker, own in speakers.items()
        if not part(own, "train")
    ]
    raise_all([*untrained, *quick_problems(rows), *transcripts.missing_words(part(rows, "train"))])
    return speakers


def _fewer(rows: list[Recording], count: int, seed: int) -> list[Recording]:
    """A smaller draw is part of a larger one, and holds the front end's sample, so features are shared."""
    from silentspeech.features.sessions import draw

    training = part(rows, "train")
    if count > len(training):
        raise InputError(
            f"split.train_sentences is {count}, but {rows[0].speaker} has {len(training)}. Lower it."
        )
    kept = {row.id for row in draw(training, count, seed)}
    return [row for row in rows if row.split != "train" or row.id in kept]


def _pooled(row: Recording) -> Recording:
    """Results are still given for each `person`, and one's session 1 is not another's."""
    session = row.session and f"{row.speaker} {row.session}"
    return replace(row, speaker=POOLED, session=session, extra={**row.extra, "person": row.speaker})


def part(recordings: Sequence[Recording], split: str) -> list[Recording]:
    """The recordings of one split."""
    return [recording for recording in recordings if recording.split == split]
