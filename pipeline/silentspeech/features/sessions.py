"""Measuring how the probe and camera sat in each session."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.cutter import glimpse
from silentspeech.features.framing import open_alike
from silentspeech.features.pose import UNMOVED, Placement, Pose, median_pose
from silentspeech.features.sources import View
from silentspeech.features.tracker import Tracker
from silentspeech.progress import track
from silentspeech.runtime.each import attempt
from silentspeech.runtime.workers import Workers

_MEASURED = 9
"""Recordings of a session whose median pose is the session's."""
_LOOSE = 0.02
"""A `reach`, as a share of the region's size, past which the head is taken to move between recordings."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SessionPose:
    """How one stream sat in one session, against the reference image."""

    session: str
    """Empty for the recordings that name none."""
    system: str
    stream: str
    recordings: int
    measured: int
    located: int
    """How many of the `measured` recordings resemble the reference; with none, `pose` is unmoved."""
    pose: Pose
    spread: float
    """Pixels by which a recording's region typically lies from the session's: the median."""
    reach: float
    """The upper quartile of the same. Among a few recordings, it shows a moving head more surely."""


def by_session(recordings: Iterable[Recording]) -> list[list[Recording]]:
    """In order of first appearance. Another speaker or system is another sitting, whatever its name."""
    sessions: dict[tuple[str, ...], list[Recording]] = {}
    for recording in recordings:
        sessions.setdefault((recording.speaker, recording.system, recording.session), []).append(recording)
    return list(sessions.values())


def draw(recordings: Sequence[Recording], count: int, seed: int = 0) -> list[Recording]:
    """Recordings from each session in turn. Lots go by id, so a new row seldom changes the sample."""

    def lot(recording: Recording) -> bytes:
        return hashlib.sha256(f"{seed} {recording.id}".encode()).digest()

    turns = zip_longest(*(sorted(session, key=lot) for session in by_session(recordings)))
    return list(filter(None, chain.from_iterable(turns)))[:count]


def place(
    views: Mapping[str, View], recordings: Sequence[Recording], workers: Workers
) -> dict[str, Placement]:
    """The placement of each recording that names a session, without the lips if they wander in it."""
    # A session's test recordings are measured apart, so that they have no bearing on training.
    groups = [
        group
        for test in (False, True)
        for group in by_session(r for r in recordings if r.session and (r.split == "test") == test)
    ]
    placements: dict[str, Placement] = {}
    for group, poses in zip(groups, _measure(views, groups, workers), strict=True):
        for pose in poses:
            if pose.measured and not pose.located:
                warn_unlike(f"Session {pose.session}", pose.stream)
        # Not so for the tongue: in one recording, its shape is too easily taken for the probe's pose.
        loose = [p for p in poses if p.stream == "lips" and p.reach > _LOOSE * views[p.stream].side]
        placement = {pose.stream: pose.pose for pose in poses if pose not in loose}
        placements |= {recording.id: placement for recording in group}
    return placements


def warn_unlike(subject: str, stream: str) -> None:
    """Tell the user that a pose could not be found."""
    _log.warning(
        f"{subject}: the {stream} images do not resemble the model's reference image, so their position is "
        "not corrected. Put the camera or probe back as it was, or train on this view."
    )


def survey(views: Mapping[str, View], recordings: Sequence[Recording], workers: Workers) -> list[SessionPose]:
    """Each session's pose for each stream."""
    return list(chain.from_iterable(_measure(views, by_session(recordings), workers)))


def _measure(
    views: Mapping[str, View], groups: Sequence[Sequence[Recording]], workers: Workers
) -> list[list[SessionPose]]:
    if not groups:
        return []
    samples = [draw(group, _MEASURED) for group in groups]
    rows = list(chain.from_iterable(samples))
    found = iter(
        list(track(workers.map_apart(attempt, (_locate, views), rows), "Measuring sessions", len(rows)))
    )
    measured = []
    for group, sample in zip(groups, samples, strict=True):
        placements = [one for one in islice(found, len(sample)) if not isinstance(one, InputError)]
        measured.append([_summarise(group, name, view, placements) for name, view in views.items()])
    return measured


def _summarise(group: Sequence[Recording], name: str, view: View, placements: list[Placement]) -> SessionPose:
    poses = [placement[name] for placement in placements if name in placement]
    pose = median_pose(poses) if poses else UNMOVED
    distances = [pose.distance(other, view.region, view.shape) for other in poses] or [0.0]
    spread, reach = (np.quantile(distances, [0.5, 0.75]) * view.side).tolist()
    first = group[0]
    return SessionPose(
        first.session, first.system, name, len(group), len(placements), len(poses), pose, spread, reach
    )


def _locate(views: Mapping[str, View], recording: Recording) -> Placement:
    trackers = {name: Tracker(view.locator) for name, view in views.items()}
    for name, tracker in trackers.items():
        tracker.settle(glimpse(open_alike(recording, name, views[name].shape)))
    return {name: one.pose for name, one in trackers.items() if one.pose is not None and not one.lost}
