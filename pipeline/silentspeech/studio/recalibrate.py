"""Recalibrate: how the live picture lies against that of the speaker's first session."""

from collections.abc import Sequence

import cv2
import numpy as np

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import Region, require_inside, size_text
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.features.face_survey import shows_face
from silentspeech.features.pose import Pose, region_centre
from silentspeech.features.registration import Template
from silentspeech.studio.channel import Activity, Reply
from silentspeech.studio.flags import same_view
from silentspeech.studio.messages import Refusal
from silentspeech.studio.speaker import Speaker

SHIFT, DEGREES, SCALE = 0.03, 2.0, 0.03
"""What is close enough. The shift is a share of the region's size."""

_TAKES = 5
_REST_SECONDS = 0.15


def reference_image(recordings: Sequence[Recording], stream: str) -> Pixels:
    """The mouth at rest in the first session: the median over the opening frames of its first takes."""
    filmed = [row for row in recordings if stream in row.streams]
    openings: list[Pixels] = []
    for row in [row for row in filmed if row.session == filmed[0].session][:_TAKES]:
        source = recording_stream(row, stream)
        if source.kind == "images" and (not openings or source.shape == openings[0].shape):
            times, frames = next(source.blocks())
            openings.extend(frames[times - times[0] <= _REST_SECONDS])
    if not openings:
        raise Refusal("no-reference")
    return np.asarray(np.median(openings, axis=0).round(), np.uint8)


def advise(pose: Pose, region: Region, shape: Sequence[int]) -> Reply:
    """The offset of the region's middle, and the moves that would undo what is too large of it."""
    shift = (pose.factor - 1) * region_centre(region, shape) + pose.shift
    excesses = [
        (shift.real / region[2] / SHIFT, "left", "right"),
        (shift.imag / region[3] / SHIFT, "up", "down"),
        (pose.degrees / DEGREES, "clockwise", "anticlockwise"),
        ((pose.scale - 1) / SCALE, "further", "closer"),
    ]
    moves = [back if excess > 0 else on for excess, back, on in excesses if abs(excess) > 1]
    return {"dx": shift.real, "dy": shift.imag, "degrees": pose.degrees, "scale": pose.scale, "moves": moves}


class Recalibrate(Activity):
    """Answers each frame with its `offset`, or with `unmatched`. A face is `followed`, and needs neither."""

    def __init__(self, speaker: Speaker, streams: list[str]) -> None:
        recordings, recipe = speaker.rows(), speaker.recipe()
        known = [stream for stream in streams if any(stream in row.streams for row in recordings)]
        self._references: dict[str, tuple[Template, Region, tuple[int, ...]]] = {}
        self._followed = [name for name in known if shows_face(recordings, name, recipe.features())]
        for stream in (name for name in known or streams if name not in self._followed):
            image = reference_image(recordings, stream)
            region = recipe.stream(stream).region
            require_inside(whole := region or (0, 0, image.shape[1], image.shape[0]), image.shape, stream)
            self._references[stream] = Template(image, region), whole, image.shape

    def greeting(self) -> Reply:
        return {"streams": list(self._references), "followed": self._followed}

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        if stream not in self._references:
            return []
        template, region, shape = self._references[stream]
        if not same_view(image.shape, shape):
            raise Refusal("other-view", stream=stream, now=size_text(image.shape), then=size_text(shape))
        scaled = cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA)
        pose, likeness = template.locate(np.asarray(scaled, np.uint8))
        if not likeness:
            return [{"type": "unmatched", "stream": stream}]
        return [{"type": "offset", "stream": stream, **advise(pose, region, shape)}]
