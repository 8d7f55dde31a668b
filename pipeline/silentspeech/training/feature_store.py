"""The features of a job's recordings, each redone only when what went into it has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.corpus.recording import Recording
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import Movement
from silentspeech.features.placed import PlacedRecording, source_stamp
from silentspeech.features.pose import Pose
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import Size
from silentspeech.formats.parameters import encode_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.plugins import find
from silentspeech.runtime.cache import Cache, CacheEntry, Stage, digest
from silentspeech.runtime.each import for_each, readable
from silentspeech.runtime.workers import SERIAL, Threads, Workers

MOVEMENT_SAMPLE = 100
"""Recordings from which the levels of rest and movement are measured."""
_SKEW_SAMPLE = 50
_MANY = 200
"""Recordings whose images take longer to read than processes to start."""


class FeatureStore:
    """The features of one job. They include each ROI's pixels if there is a `crop_size`."""

    def __init__(self, cache: Cache, workers: Workers, crop_size: Size | None = None) -> None:
        self.cache, self.workers, self._crop_size = cache, workers, crop_size
        self._stamps: dict[str, str] = {}
        self._frames: dict[tuple[str, str, CacheEntry | None], tuple[Path, int]] = {}

    def frontend(self, recordings: Sequence[Recording], settings: FeatureSettings, seed: int) -> Frontend:
        """The front end, fitted on training recordings."""
        if not any(recording.streams for recording in recordings):  # one file tells all
            frontend = Frontend.fit(recordings, settings)
            if frontend.ready and settings.normalise:
                sample = recordings[:: -(-len(recordings) // _SKEW_SAMPLE)]
                read = readable(_ready_values, frontend, sample, SERIAL, "Looking at the features")
                ready = frontend.ready.with_logarithms(np.concatenate([values for _, values in read]))
                frontend = replace(frontend, ready=ready)
            # A phone takes three frames at least, which at a camera's rate is longer than most phones.
            return frontend.at_rate(max(frontend.rate, settings.rate))

        names = (settings.stream(stream).extractor for stream in recordings[0].streams)
        plugins = [find("extractor", name) for name in names if name]

        def make(folder: Path) -> None:
            if len(recordings) >= _MANY:
                self.workers.start_processes(__name__)
            Frontend.fit(recordings, settings, seed, self.workers).save(folder)

        return Frontend.load(
            self.cache.folder("frontend", [settings, plugins, seed, self._sources(recordings)], make)
        )

    def place(self, frontend: Frontend, recordings: Sequence[Recording]) -> list[PlacedRecording]:
        """Recordings that are placed together, so test recordings are asked for apart from the others."""
        if not frontend.streams or not recordings:  # ready-made features are read as fast as a copy
            return [PlacedRecording(recording, {}) for recording in recordings]
        sources = self._sources(recordings)
        poses = self.cache.value(
            "placement", [frontend.key, sources], lambda: frontend.place(recordings, self.workers)
        )
        placed, stage = [], self.cache.stage("features", PlacedRecording.__module__)
        for recording in recordings:
            placement = {stream: Pose(*pose) for stream, pose in poses[recording.id].items()}
            inputs = frontend.key, self._stamps[recording.id], placement, self._crop_size
            placed.append(PlacedRecording(recording, placement, self._crop_size, stage.entry(inputs, ".npy")))
        return placed

    def sessions(self, frontend: Frontend, recordings: Sequence[Recording]) -> list[dict[str, Any]]:
        """`Frontend.survey`, as JSON."""
        if not frontend.views:
            return []

        def compute() -> list[dict[str, Any]]:
            found = frontend.survey(recordings, self.workers)
            return [asdict(session) | {"pose": session.pose._asdict()} for session in found]

        return list(self.cache.value("sessions", [frontend.sources, self._sources(recordings)], compute))

    def utterances(
        self, frontend: Frontend, placed: Sequence[PlacedRecording], words: Mapping[str, tuple[str, ...]]
    ) -> list[Utterance]:
        """The frames as the Gaussians see them, in files that are named by their content."""
        key = digest(frontend.key, frontend.settings, frontend.projection, frontend.htk_kind)
        sources = [(key, one.recording.id, one.entry) for one in placed]
        new = {source: one for source, one in zip(sources, placed, strict=True) if source not in self._frames}
        shared = frontend, key, self.cache.stage("frames", __name__)
        # Ready-made features are copied sooner than a process starts.
        workers = self.workers if frontend.streams else Threads(self.workers.jobs)
        written = list(for_each(_write_frames, shared, list(new.values()), workers, "Making features"))
        self._frames.update(zip(new, written, strict=True))
        return [Utterance(source[1], words[source[1]], *self._frames[source]) for source in sources]

    def _sources(self, recordings: Sequence[Recording]) -> list[tuple[str, ...]]:
        new = [recording for recording in recordings if recording.id not in self._stamps]
        stamps = list(for_each(source_stamp, None, new, self.workers, "Looking for changes"))
        self._stamps.update(zip((recording.id for recording in new), stamps, strict=True))
        return [(row.id, row.session, row.system, self._stamps[row.id]) for row in recordings]


def measure_movement(frontend: Frontend, placed: Sequence[PlacedRecording]) -> Movement:
    """The speaker's levels of rest and movement, from an even sample of these recordings."""
    sample = placed[:: -(-len(placed) // MOVEMENT_SAMPLE)]
    return Movement.measure((one.read(frontend).coefficients for one in sample), frontend)


def _ready_values(frontend: Frontend, recording: Recording) -> Floats:
    return frontend.read(recording, {}).coefficients


def _write_frames(shared: tuple[Frontend, str, Stage], placed: PlacedRecording) -> tuple[Path, int]:
    frontend, key, stage = shared
    statics = placed.read(frontend).coefficients
    entry = stage.entry([key, statics], ".htk")
    path = entry.get(
        lambda draft: draft.write_bytes(encode_parameters(frontend.frames(statics), frontend.rate))
    )
    return path, len(statics)
