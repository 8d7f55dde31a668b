"""Features on disk, each recording's redone only when what went into it has changed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from silentspeech.arrays import Floats
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import reading_options, source_files
from silentspeech.errors import InputError, raise_all
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.movement import Movement
from silentspeech.features.pose import Pose
from silentspeech.features.settings import FeatureSettings
from silentspeech.files import write_text
from silentspeech.formats.parameters import read_header, read_parameters, write_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.progress import track
from silentspeech.runtime.cache import Stages, digest, stamp
from silentspeech.runtime.each import attempt
from silentspeech.runtime.notes import noting_warnings, repeat_warnings
from silentspeech.runtime.workers import Item, Result, Shared, Workers, batches

BATCH = 16
_NOTES = ".warnings"
MOVEMENT_SAMPLE = 100
"""Recordings from which the levels of rest and movement are measured."""


def for_each(
    work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], workers: Workers, task: str
) -> Iterator[Result]:
    """`work` on each recording, in order. Those that are bad are passed over, and then named all at once."""
    size = max(1, min(BATCH, len(items) // (32 * workers.jobs)))
    parts = batches(items[:1], 1) + batches(items[1:], size)
    done = chain.from_iterable(workers.map_apart(_attempt, (work, shared), parts))
    problems = []
    for outcome in track(done, task, len(items)):
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            yield outcome
    raise_all(problems)


def _attempt(
    job: tuple[Callable[[Shared, Item], Result], Shared], batch: Sequence[Item]
) -> list[Result | InputError]:
    return [attempt(job, item) for item in batch]


@dataclass(frozen=True, slots=True)
class Take:
    """A recording, where its images lie, and the file that holds or will hold its statics."""

    recording: Recording
    placement: Placement
    cache: Path | None
    """None for ready-made features, which are read as fast as a copy."""

    @property
    def source(self) -> tuple[str, Path | None]:
        """Tells it from the job's other takes."""
        return self.recording.id, self.cache

    def statics(self, frontend: Frontend) -> Floats:
        """See `Frontend.statics`."""
        if not self.cache:
            return frontend.statics(self.recording, self.placement).values
        if is_whole_file(self.cache):
            return read_parameters(self.cache).values
        (_, values), warnings = noting_warnings(partial(frontend.statics, self.recording), self.placement)
        if warnings:
            write_text(self.cache.with_suffix(_NOTES), json.dumps(warnings))
        write_parameters(self.cache, values, frontend.rate)
        return values


class FeatureStore:
    """The features of one job."""

    def __init__(self, stages: Stages, workers: Workers) -> None:
        self.stages, self.workers = stages, workers
        self._stamps: dict[str, str] = {}
        self._frames: dict[str, dict[tuple[str, Path | None], tuple[Path, int]]] = {}

    def frontend(self, recordings: Sequence[Recording], settings: FeatureSettings, seed: int) -> Frontend:
        """Fitted on training recordings."""
        if not any(recording.streams for recording in recordings):  # one file tells all
            return Frontend.fit(recordings, settings)

        def make(folder: Path) -> None:
            Frontend.fit(recordings, settings, seed, self.workers).save(folder)

        return Frontend.load(self.stages.run("frontend", [settings, seed, self._sources(recordings)], make))

    def takes(self, frontend: Frontend, recordings: Sequence[Recording]) -> list[Take]:
        """Recordings that are placed together, so test recordings are asked for apart from the others."""
        if not frontend.streams or not recordings:
            return [Take(recording, {}, None) for recording in recordings]
        sources = self._sources(recordings)
        poses = self.stages.value(
            "placement", [frontend.key, sources], lambda: frontend.place(recordings, self.workers)
        )
        takes, folder = [], self.stages.store("statics")
        for recording in recordings:
            placement = {stream: Pose(*pose) for stream, pose in poses[recording.id].items()}
            name = digest(frontend.key, self._stamps[recording.id], placement)
            takes.append(Take(recording, placement, self._statics_file(folder / f"{name}.htk")))
        return takes

    def sessions(self, frontend: Frontend, recordings: Sequence[Recording]) -> list[dict[str, Any]]:
        """`Frontend.survey`, as JSON."""
        if not frontend.views:
            return []

        def compute() -> list[dict[str, Any]]:
            found = frontend.survey(recordings, self.workers)
            return [asdict(session) | {"pose": session.pose._asdict()} for session in found]

        references = [view.reference for view in frontend.views.values()]
        return list(
            self.stages.value("sessions", [frontend.key, references, self._sources(recordings)], compute)
        )

    def utterances(
        self, frontend: Frontend, takes: Sequence[Take], words: Mapping[str, tuple[str, ...]]
    ) -> list[Utterance]:
        """The frames as the model sees them, in files that are named by their content."""
        key = digest(frontend.key, frontend.settings, frontend.projection)
        known = self._frames.setdefault(key, {})
        new = [take for take in takes if take.source not in known]
        shared = frontend, key, self.stages.store("frames")
        written = list(for_each(_write_frames, shared, new, self.workers, "Making features"))
        for take, (path, frames) in zip(new, written, strict=True):
            known[take.source] = self.stages.keep(path), frames
        return [Utterance(take.recording.id, words[take.recording.id], *known[take.source]) for take in takes]

    def _statics_file(self, path: Path) -> Path:
        """Where an earlier job made it, that job's warnings are this one's too."""
        if not self.stages.is_kept(path):
            notes = self.stages.keep(path.with_suffix(_NOTES))
            if notes.exists() and is_whole_file(path):
                repeat_warnings(json.loads(notes.read_bytes()))
        return self.stages.keep(path)

    def _sources(self, recordings: Sequence[Recording]) -> list[tuple[str, ...]]:
        new = [recording for recording in recordings if recording.id not in self._stamps]
        stamps = list(for_each(source_stamp, None, new, self.workers, "Looking for changes"))
        self._stamps.update(zip((recording.id for recording in new), stamps, strict=True))
        return [(row.id, row.session, row.system, self._stamps[row.id]) for row in recordings]


def measure_movement(frontend: Frontend, takes: Sequence[Take]) -> Movement:
    """On an even sample of `takes`."""
    sample = takes[:: -(-len(takes) // MOVEMENT_SAMPLE)]
    return Movement.measure((take.statics(frontend) for take in sample), frontend)


def source_stamp(_: None, recording: Recording) -> str:
    """A digest that changes when a recording's files, or the cells on how to read them, do."""
    return digest(stamp(source_files(recording)), list(recording.streams), reading_options(recording))


def _write_frames(shared: tuple[Frontend, str, Path], take: Take) -> tuple[Path, int]:
    frontend, key, folder = shared
    statics = take.statics(frontend)
    path = folder / f"{digest(key, statics)}.htk"
    if not is_whole_file(path):
        write_parameters(path, frontend.frames(statics), frontend.rate)
    return path, len(statics)


def is_whole_file(path: Path) -> bool:
    """Whether a parameter file is there, and as long as its header says."""
    try:
        return path.exists() and bool(read_header(path))
    except InputError:
        return False
