"""Learning a stream's reference image, movement and region from a sample of the training recordings."""

import logging
from collections.abc import Iterable, Sequence
from math import ceil, prod

import cv2
import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Region, require_inside
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.features.concealment import concealed
from silentspeech.features.crops import mean_image, resize, undo
from silentspeech.features.cutter import glimpse
from silentspeech.features.face_survey import shows_face
from silentspeech.features.framing import LOWER_FACE, MOUTH_REGION, open_alike
from silentspeech.features.pose import UNMOVED, MirroredPose, Pose, box_around, median_pose
from silentspeech.features.region import at_map_size, motion_map, propose_region
from silentspeech.features.registration import LowerFace, Template, compared
from silentspeech.features.sessions import by_session, draw
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import Tracks, View
from silentspeech.features.tracker import Tracker
from silentspeech.runtime.each import first_readable, readable
from silentspeech.runtime.workers import Workers

_SAMPLED = 24
_WATCHED_SECONDS = 6.0
_HUGE_PIXELS, _HUGE_FACTOR = 4096**2, 4
"""Larger frames are shrunk by this factor while they are learnt from, or the sample would fill gigabytes."""

_log = logging.getLogger(__name__)


def fit_source(
    recordings: Sequence[Recording], name: str, settings: FeatureSettings, seed: int, workers: Workers
) -> View | Tracks:
    """What a stream is like. The reference, and so a given region, are those of the first session."""
    first, stream = first_readable(lambda recording: recording_stream(recording, name), recordings)
    if stream.kind == "points":
        return Tracks(stream.names)
    own = settings.stream(name)
    region, point, follow, size = own.region, own.point, own.follow, stream.shape
    for key, box in (("region", region), ("point", point and (*point, 1, 1))):
        if box:
            require_inside(box, size, f"{first.place}: {name}.{key}")
    if face := shows_face(recordings, name, settings):
        region, follow, size = MOUTH_REGION, False, LOWER_FACE
    elif name == "lips" and settings.find_mouth and not (region or point):
        _log.info(
            "No whole face is seen in the lips' images, so the camera is taken to be fixed, and the region "
            "is proposed from movement. If the report shows it off the mouth, set lips.point or lips.region."
        )
    factor = _HUGE_FACTOR if prod(size) > _HUGE_PIXELS else 1
    given = region and _scaled(region, 1 / factor)
    task, drawn = (name, size, face, factor, given, follow), draw(recordings, _SAMPLED, seed)
    sample, looks = zip(*readable(_look, task, drawn, workers, f"Looking at the {name}"), strict=True)
    means, motions = [mean for mean, _ in looks], np.array([motion for _, motion in looks])
    shape = means[0].shape
    sessions = [[sample.index(recording) for recording in session] for session in by_session(sample)]

    # The most typical image is sharp, where a mean over unaligned recordings would be a double exposure.
    anchor = sessions[0][_most_typical(means[index] for index in sessions[0])]
    rough = given or propose_region(
        motions[anchor], shape, name, point and (point[0] // factor, point[1] // factor)
    )
    template = (LowerFace if face else Template)(means[anchor], rough, motions[anchor])
    found = {index: m.pose for index, m in enumerate(map(template.locate, means)) if m.likeness}
    found = {index: pose for index, pose in found.items() if not isinstance(pose, MirroredPose)}
    found[anchor] = UNMOVED
    centre = median_pose([found[index] for index in sessions[0] if index in found]).inverse()
    poses = {index: pose.after(centre) for index, pose in found.items()}
    reference = mean_image(undo(means[index][None], pose)[0] for index, pose in poses.items())
    if settings.correct_pose or follow or face:
        for index, pose in poses.items():
            motions[index] = _undo_map(motions[index], pose, shape)
    # The median passes over the few recordings with a flash or garbled frames.
    motion = np.mean([np.median(motions[session], axis=0) for session in sessions], axis=0)
    reference = resize(reference[None], (size[0], size[1]))[0]
    region = region or propose_region(motion, size, name, point)
    return View(*_discreet(reference, motion, region, name), region, face=face)


def _discreet(reference: Pixels, motion: Floats, region: Region, name: str) -> tuple[Pixels, Floats]:
    """The reference image and motion map with no more detail than locating needs: a model keeps them."""
    part, zoom = compared(region, reference.shape)
    small = cv2.resize(reference, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    coarse = np.asarray(
        cv2.resize(small, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA), np.uint8
    )
    coarse = np.pad(coarse, (0, ceil(1 / zoom)), "edge")[: len(reference), : reference.shape[1]]
    x, y, width, height = np.multiply(part, motion.shape[::-1] * 2) / (reference.shape[::-1] * 2)
    moving = box_around(complex(x + width / 2, y + height / 2), width + 2, height + 2, motion.shape)
    return concealed(coarse, name, part), concealed(motion, name, moving).clip(0)


def _scaled(region: Region, ratio: float) -> Region:
    x, y, width, height = (int(ratio * value) for value in region)
    return x, y, max(width, 1), max(height, 1)


def _look(
    task: tuple[str, tuple[int, ...], bool, int, Region | None, bool], recording: Recording
) -> tuple[Pixels, Floats]:
    """The mean image and the motion map of a recording's start."""
    name, shape, face, factor, region, follow = task
    glimpsed = glimpse(open_alike(recording, name, shape, face), _WATCHED_SECONDS, factor)
    if follow:
        return _look_following(np.array(list(glimpsed)), name, region)
    small = []

    def noted(frame: Pixels) -> Pixels:  # while the frame is in the processor's cache
        small.append(at_map_size(frame[None]))
        return frame

    return mean_image(map(noted, glimpsed)), motion_map(np.concatenate(small))


def _look_following(frames: Pixels, name: str, region: Region | None) -> tuple[Pixels, Floats]:
    motion = motion_map(frames)
    region = region or propose_region(motion, frames.shape[1:], name)
    tracker = Tracker(Template(frames[_most_typical(frames)], region, motion))
    for index, frame in enumerate(frames):
        tracker.follow(frame)
        frames[index] = undo(frame[None], tracker.pose or UNMOVED)[0]
    # Holding the head still sets the background moving; speech moves in either view.
    return mean_image(frames), np.minimum(motion, motion_map(frames))


def _most_typical(images: Iterable[Pixels]) -> int:
    small = np.concatenate([resize(image[None], (32, 32)) for image in images], dtype=np.int16)
    return int(np.abs(small[:, None] - small).sum(axis=(1, 2, 3)).argmin())


def _undo_map(motion: Floats, pose: Pose, shape: tuple[int, ...]) -> Floats:
    size = shape[1], shape[0]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(
        cv2.resize(motion, size),
        pose.matrix((0, 0, *size), shape),
        size,
        flags=flags,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(moved, motion.shape[::-1]), np.float32)
