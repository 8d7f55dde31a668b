"""What is amiss in a take, found as soon as it ends."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import soundfile

from silentspeech.arrays import Pixels
from silentspeech.checks.recording import examine
from silentspeech.corpus.recording import Recording
from silentspeech.features.face import find_face
from silentspeech.model.recipe import Recipe

STALL_SECONDS = 0.7
"""Without a frame. A busy computer delivers them late by less."""

_THUMBNAIL = (48, 32)
_BLANK = 2.5
"""Grey levels of deviation in a thumbnail, in which a covered camera's noise has averaged out."""
_STILL = 0.12
"""A moving mouth changes some pixel of a thumbnail by more than this share of that deviation."""
_SAME_ASPECT = 0.02
_MUTED = 0.005
"""The range of a sound's samples, out of 2, under which it holds no speech."""
_SPOILING = ("dropped", "blank", "frozen", "out-of-step")


def same_view(shape: Sequence[int], other: Sequence[int]) -> bool:
    """Whether frames of these shapes can be one picture at two resolutions."""
    return abs(shape[0] * other[1] / (shape[1] * other[0]) - 1) < _SAME_ASPECT


class Flag(NamedTuple):
    """The page's words for it are under `flag.KIND`."""

    kind: str
    spoils: bool = False
    """Whether nothing can be learnt from the take."""


class Watch:
    """Follows one stream through a take, for what its file will not show, or only as noise."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self._thumbnails: list[Pixels] = []
        self._last: Pixels = np.zeros((1, 1), np.uint8)

    def see(self, time: float, image: Pixels) -> None:
        """Take a (height, width) frame."""
        step = max(1, min(image.shape) // 128)
        small = cv2.resize(image[::step, ::step], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        self.times.append(time)
        self._last = image
        self._thumbnails.append(np.asarray(small, np.uint8))

    def flags(self, start: float, stop: float) -> Iterator[Flag]:
        """For a take between these seconds. A camera that stops for good leaves no gap in its file."""
        if np.diff([start, *self.times, stop]).max() > STALL_SECONDS:
            yield Flag("stalled", spoils=True)
        contrast = np.std(self._thumbnails, axis=(1, 2))
        if (blank := contrast < _BLANK).any():
            yield Flag("blank", spoils=bool(blank.mean() > 0.5))
        elif np.ptp(self._thumbnails, axis=0).max() < _STILL * contrast.mean():
            yield Flag("still", spoils=True)

    def view_flags(self, first: Sequence[int], may_follow: bool) -> Iterator[Flag]:
        """Against the shape of the speaker's `first` take. Only a followed face can have any frame."""
        if not same_view(self._last.shape, first) and not (may_follow and find_face(self._last)):
            yield Flag("other-view", spoils=True)


def stored_flags(row: Recording, recipe: Recipe) -> list[Flag]:
    """What `ssi check` finds in the take's files, and a take aloud that the microphone has missed."""
    problems = examine(row, {stream: recipe.stream(stream).region for stream in row.streams}).problems
    flags = [Flag(one.kind or "other", one.severity == "error" and one.kind in _SPOILING) for one in problems]
    if row.mode == "vocalized" and not (row.audio and np.ptp(soundfile.read(row.audio)[0]) > _MUTED):
        flags.append(Flag("soundless"))
    return flags
