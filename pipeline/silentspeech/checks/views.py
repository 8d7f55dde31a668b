"""How each speaker's cameras see: a whole face in frames of any size, or one view at any resolution."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from silentspeech.checks.problem import Problem
from silentspeech.corpus.frames import Region, size_text
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.errors import InputError
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import same_view


class CameraView(NamedTuple):
    """What training would take an image stream to be."""

    shape: tuple[int, ...]
    """(height, width) of the first recording, in whose pixels a region is given."""
    face: bool

    def size(self, shape: tuple[int, ...]) -> str:
        """The size of such frames in words, which are the same for all that one model can read."""
        alike = len(shape) == 2 if self.face else same_view(shape, self.shape)
        return size_text(self.shape if alike else shape)

    def region(self, region: Region, shape: tuple[int, ...]) -> Region:
        """A given region in the pixels of frames of `shape`."""
        if not same_view(shape, self.shape):
            return region
        x, y, width, height = (
            value * new // old
            for value, new, old in zip(region, shape[::-1] * 2, self.shape[::-1] * 2, strict=True)
        )
        return x, y, width or min(region[2], 1), height or min(region[3], 1)


def cameras(recordings: Sequence[Recording], settings: FeatureSettings) -> dict[str, CameraView]:
    """By image stream of one speaker's recordings."""
    found: dict[str, CameraView] = {}
    rows = sorted(recordings, key=lambda row: row.split in ("dev", "test"))
    for name in dict.fromkeys(name for row in rows for name in row.streams):
        for row in rows:
            with suppress(InputError):  # each row's own check tells of it
                if len(shape := recording_stream(row, name).shape) == 2:
                    from silentspeech.features.face_survey import shows_face

                    found[name] = CameraView(shape, shows_face(rows, name, settings))
                break
    return found


def mouth_problems(recording: Recording, seen: Mapping[str, CameraView]) -> Iterator[Problem]:
    """A recording without the face that its speaker's others show."""
    for name in (name for name, camera in seen.items() if camera.face and name in recording.streams):
        from silentspeech.features.face_survey import look_for_face

        with suppress(InputError):
            if look_for_face(recording, name) == (True, None):
                yield Problem(
                    "warning",
                    f"{recording.place}: no mouth is found a second into the {name} stream, though others "
                    "show a whole face. Record it again with the face in view, turned to the camera.",
                )
