"""Following a face through a stream: it is detected rarely, and registered to a key frame in between.

The key frame shows the eyes and nose, which speech leaves still. It comes from the stream itself, so any face
is followed in any light, and a model need not keep it.
"""

import cmath
import math
from itertools import cycle

from silentspeech.arrays import Pixels
from silentspeech.features.face import MOUTH, NEAR, SWEEPS, Face, Sweep, confirm, find_face
from silentspeech.features.pose import UNMOVED, Pose
from silentspeech.features.registration import Template
from silentspeech.features.tracker import is_blank

_WIDTH, _SHAPE, _MIDDLE = 56, (56, 64), -0.06j
"""The key frame: the face's width and its own (height, width) in pixels, and its middle in face widths."""
_RIGID = 18, 17, 28, 21
"""Its region from the brows to the nostrils."""
_HELD, _FRESH = 0.6, 0.8
"""Likeness to the key frame: below the first the face is lost, below the second the key frame is stale."""
_RETRY, _RECHECK = 0.2, 2.0
"""Seconds between detections while the face is lost or its key frame stale, and otherwise."""
_DRIFT = 0.1
"""Face widths between the tracked and the detected face, past which the detector wins. It errs by 0.05."""
_LIPS = MOUTH - 0.15 - 0.05j, MOUTH + 0.15 - 0.05j, MOUTH + 0.1j
"""Points that must lie in the frame."""
_REMEMBERED = 1 << 13
"""Frames whose answer is kept: more than the longest live sentence, which is read more than once."""


class FaceTracker:
    """The face in each frame of one recording, or of one run of a camera."""

    def __init__(self) -> None:
        self._key: Template | None = None
        self._face: Face | None = None
        """Where it was last seen."""
        self._detected = -math.inf
        """The time of the last detection, whatever it found."""
        self._sweeps = cycle(turn for sweep in SWEEPS for turn in ([], [sweep]))
        """While the face is lost, the likeliest sweep takes turns with each of the others."""
        self._answers: dict[float, Face | None] = {}

    def follow(self, time: float, frame: Pixels) -> Face | None:
        """The face in the (H, W) frame at `time` seconds; None if it is hidden, or its lips outside."""
        if time not in self._answers:
            face = self._next(time, frame)
            self._face = face or self._face
            self._answers[time] = face if face and _shows_lips(face, frame) else None
            if len(self._answers) > _REMEMBERED:
                del self._answers[next(iter(self._answers))]
        return self._answers[time]

    def _next(self, time: float, frame: Pixels) -> Face | None:
        tracked, likeness = self._register(frame, self._face)
        waited = time - self._detected
        if waited < (_RECHECK if likeness >= _FRESH else _RETRY) or is_blank(frame):
            return tracked
        self._detected, found = time, self._detect(frame, tracked, math.isinf(waited))
        if found is None:
            return tracked
        if tracked is None:  # the old key frame puts a face that returns where it was
            tracked, likeness = self._register(frame, found)
        if tracked is None or tracked.distance(found) > _DRIFT:
            tracked, likeness = found, 0.0
        if likeness < _FRESH:
            self._key = Template(_upper_face(frame, tracked), _RIGID)
        return tracked

    def _detect(self, frame: Pixels, tracked: Face | None, first: bool) -> Face | None:
        """A whole search takes many frames' time, so after the first it is spread over several calls."""
        if first:
            return find_face(frame)
        last = tracked or self._face
        own = last and confirm(frame, last)
        if own and abs(own.axis) >= NEAR[0] * min(frame.shape):
            return own
        # A far face may be a bystander's, and gives way to a near one.
        likeliest = Sweep(math.degrees(cmath.phase(last.axis)) if last else 0.0, NEAR)
        return find_face(frame, [likeliest] if tracked else next(self._sweeps) or [likeliest]) or own

    def _register(self, frame: Pixels, near: Face | None) -> tuple[Face | None, float]:
        """The face that matches the key frame near this one, and their likeness."""
        if self._key is None or near is None:
            return None, 0.0
        image = _upper_face(frame, near)
        found = self._key.locate(image, UNMOVED)
        if found.likeness < _FRESH:  # a jerk may have taken it further than small steps reach
            found = max(found, self._key.locate(image), key=lambda location: location.likeness)
        return (_moved(near, found.pose), found.likeness) if found.likeness >= _HELD else (None, 0.0)


def _upper_face(frame: Pixels, face: Face) -> Pixels:
    return face.cut(frame, _MIDDLE, _WIDTH, _SHAPE)


def _moved(face: Face, pose: Pose) -> Face:
    """The face whose `_upper_face` lies at `pose` in that of `face`."""
    return Face(face.at(_MIDDLE * (1 - pose.factor) + pose.shift / _WIDTH), face.axis * pose.factor)


def _shows_lips(face: Face, frame: Pixels) -> bool:
    rows, columns = frame.shape
    return all(0 <= z.real < columns and 0 <= z.imag < rows for z in map(face.at, _LIPS))
