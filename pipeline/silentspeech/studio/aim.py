"""Set up: whether the mouth is found in the live picture."""

from silentspeech.arrays import Pixels
from silentspeech.features.face_tracker import FaceTracker
from silentspeech.features.region import region_around
from silentspeech.studio.channel import Activity, Reply
from silentspeech.studio.speaker import Speaker


class Aim(Activity):
    """Answers each frame of the lips with `mouth`: how it was `found`, and its `box`."""

    def __init__(self, speaker: Speaker, streams: list[str]) -> None:
        self._lips, self._tracker = speaker.recipe().lips, FaceTracker()

    def frame(self, stream: str, time: float, image: Pixels) -> list[Reply]:
        if stream != "lips":
            return []
        if self._lips.region:
            found, box = "region", None
        elif self._lips.point:
            found, box = "point", region_around(self._lips.point, image.shape)
        else:
            face = self._tracker.follow(time, image)
            found, box = ("face", face.mouth(image.shape)) if face else ("none", None)
        return [{"type": "mouth", "found": found, "box": box}]
