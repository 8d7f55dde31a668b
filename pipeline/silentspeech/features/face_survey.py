"""Whether a speaker's camera sees a whole face, and so whether the mouth is found or the view is fixed."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from silentspeech.corpus.frames import Stream
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.errors import InputError
from silentspeech.features.cutter import glimpse
from silentspeech.features.face import EYES, MOUTH, MOUTH_SIZE, NEAR, SWEEPS, Face, find_face
from silentspeech.features.sessions import draw
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.tracker import is_blank

_ASKED, _LEAD = 7, 2
"""Recordings are asked in turn, until those with or without a face lead by this many."""
_SECONDS = 1.0
"""By then a camera has started, and its speaker is in place."""
_SWEEPS = [sweep for sweep in SWEEPS if sweep.widths == NEAR or abs(sweep.degrees) < 45]
"""Every lip camera pays for all of them, and a face both far and on its side would double that."""
_FILLING, _WATCHED, _RESTLESS = 0.7, 3.0, 4.0
"""A face of this share of the frame is watched for so many seconds, and its eyes may change so many times
as much as its mouth. Real eyes reach about 2, and lips that are taken for eyes 6 or more."""


def shows_face(recordings: Sequence[Recording], name: str, settings: FeatureSettings) -> bool:
    """Whether the mouth of the stream `name` is to be found in a face. A `point` elsewhere overrules one."""
    own = settings.stream(name)
    if name != "lips" or not settings.find_mouth or own.region:
        return False
    lead = 0
    for recording in draw(recordings, _ASKED):
        with suppress(InputError):  # whoever reads it for its features tells of that
            seen, face = look_for_face(recording, name)
            lead += seen * (1 if face else -1)
        if abs(lead) >= _LEAD:
            break
    if lead > 0 and own.point:
        with suppress(InputError):
            if face := look_for_face(recordings[0], name)[1]:
                return abs(complex(*own.point) - face.at(MOUTH)) < MOUTH_SIZE[0] * abs(face.axis)
    return lead > 0


def look_for_face(recording: Recording, name: str) -> tuple[bool, Face | None]:
    """Whether a recording shows anything after its start, and the face there."""
    stream = recording_stream(recording, name)
    if stream.kind != "images":
        return False, None
    *_, frame = glimpse(stream, _SECONDS)
    if is_blank(frame):
        return False, None
    face = find_face(frame, _SWEEPS)
    return True, None if face and _is_close_up_of_lips(face, stream) else face


def _is_close_up_of_lips(face: Face, stream: Stream) -> bool:
    """Lips that fill the frame can pass for eyes, and the chin's shadow for a mouth that hardly moves."""
    if abs(face.axis) < _FILLING * min(stream.shape):
        return False
    bands = [
        [face.cut(frame, at, 24, (6, 14)) for at in (EYES, MOUTH)] for frame in glimpse(stream, _WATCHED)
    ]
    eyes, mouth = np.std(bands, axis=0).mean(axis=(1, 2))
    return bool(eyes > _RESTLESS * mouth)
