"""The sound of each recording, analysed, and the faults that it shows by itself."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.checks.stretches import stretches
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import SOUND_RATE, recording_sound
from silentspeech.errors import InputError
from silentspeech.features.placed import file_stamp
from silentspeech.features.sound import sound_file
from silentspeech.runtime.cache import Cache, Stage
from silentspeech.runtime.each import for_each
from silentspeech.runtime.workers import Workers
from silentspeech.synthesis.pitch import FRAME_RATE, HOP
from silentspeech.synthesis.vocoder import Acoustics, analyse, loudness, without_rumble
from silentspeech.wording import counted

_log = logging.getLogger(__name__)

LEAST_MINUTES, GOOD_MINUTES = 1.0, 15.0
"""Of speech without its pauses: the least that makes a voice, and what makes a clear one."""
MAX_SECONDS = 60
"""Of one recording."""
LEVEL = np.log(0.1)
"""The `loudness` to which every take's loud frames are brought: 20 dB below full scale."""

_CLIPPED = 0.04
"""The share of the speech's samples that may stand within `_CREST` of the peak.

A voice is none the worse for less, and whole corpora have it."""
_CREST = 0.9
_LEAST_VOICED = 8
"""Frames in a row."""
_LEAST_RANGE = np.log(3.0)
"""The loudness of voiced frames above that of the quietest ones: 10 dB."""
_LEAST_PEAK = 0.002


@dataclass(frozen=True, eq=False)
class SoundTake:
    """A recording's sound, at `LEVEL`."""

    recording: Recording
    acoustics: Acoustics

    @property
    def speech(self) -> float:
        """Seconds from the first voiced frame to the last, less any pause of over a quarter of a second."""
        gaps = np.diff(np.flatnonzero(self.acoustics.voicing)) / FRAME_RATE
        return float(np.minimum(gaps, 0.25).sum())


class TooLittleSound(InputError):
    """There is too little usable sound for a voice. The message says how much more is needed."""


class Takes:
    """A speaker's takes, by id, as faulty ones are named and left out."""

    def __init__(self, recordings: Sequence[Recording], cache: Cache, workers: Workers) -> None:
        self._recordings = {row.id: row for row in recordings}
        read = for_each(
            _read_take, cache.stage("sound", __name__), recordings, workers, "Analysing the sound"
        )
        found = dict(zip(self._recordings, read, strict=True))
        self.usable = {key: take for key, take in found.items() if isinstance(take, SoundTake)}
        self.left_out: dict[str, str] = {}
        self.leave_out({key: fault for key, fault in found.items() if isinstance(fault, str)})

    @property
    def minutes(self) -> float:
        """Of speech in those that are usable."""
        return sum(take.speech for take in self.usable.values()) / 60

    def leave_out(self, faults: Mapping[str, str]) -> None:
        """Warn of each, given its cause and remedy by id."""
        for key, fault in faults.items():
            _log.warning("%s is left out of the voice: %s", self._recordings[key].place, fault)
            self.usable.pop(key, None)
        self.left_out |= faults

    def more_for(self, minutes: float) -> str:
        """In words, what must still be recorded to reach `minutes`."""
        lacking = minutes - self.minutes
        amount = f"{math.ceil(60 * lacking)} seconds" if lacking < 2 else f"{math.ceil(lacking)} minutes"
        # Without a take to go by, a sentence lasts three seconds.
        count = math.ceil(lacking * (len(self.usable) / self.minutes if self.usable else 20))
        return f"{amount} more of speech, about {counted(count, 'sentence')}"

    def require_enough(self) -> None:
        """Raise `TooLittleSound` below `LEAST_MINUTES`."""
        if self.minutes < LEAST_MINUTES:
            held = f"{counted(len(self.usable), 'recording')} with {60 * self.minutes:.0f} seconds of speech"
            raise TooLittleSound(
                f"There is too little usable sound: {held}. A voice needs {self.more_for(LEAST_MINUTES)}; "
                f"a clear one, {self.more_for(GOOD_MINUTES)}. Record them aloud, with their text, and with "
                "the sound in the video or in the column 'audio'. Test rows do not count."
            )


def _read_take(stage: Stage, recording: Recording) -> SoundTake | str | None:
    """The take; or else what is wrong with its sound, or None if it has none."""
    if (path := sound_file(recording)) is None:
        return None

    def make(draft: Path) -> None:
        np.savez(draft, *analysed_sound(recording, path)[1])

    try:
        with np.load(stage.entry(file_stamp([path]), ".npz").get(make)) as stored:
            found = Acoustics(*stored.values())
    except InputError as error:
        return str(error)
    return SoundTake(recording, found._replace(envelope=found.envelope + gain_to_level(found)))


def gain_to_level(acoustics: Acoustics) -> np.float32:
    """The logarithm of the gain that brings a sound to `LEVEL`."""
    return np.float32(LEVEL - np.quantile(loudness(acoustics.envelope)[acoustics.voicing > 0], 0.8))


def analysed_sound(recording: Recording, path: Path) -> tuple[Floats, Acoustics]:
    """The samples and their frames, or an `InputError` that says what is wrong with them."""
    recorded = recording_sound(recording, path)
    if len(recorded) > MAX_SECONDS * SOUND_RATE:
        raise InputError(f"its sound is longer than {MAX_SECONDS} seconds. Cut it into sentences.")
    sound = without_rumble(recorded)
    acoustics, size = analyse(sound), abs(recorded - recorded.mean())
    levels, voiced = loudness(acoustics.envelope), acoustics.voicing > 0
    if (
        abs(sound).max() < _LEAST_PEAK
        or all(stop - start < _LEAST_VOICED for start, stop in stretches(voiced))
        or np.quantile(levels[voiced], 0.8) < np.quantile(levels, 0.05) + _LEAST_RANGE
    ):
        raise InputError("its sound is silent, or has no voice above the noise. Check the microphone.")
    # Resampling and compression ripple a flat top, so it is told by how many samples stand near the peak.
    peak, speech = np.quantile(size, 0.9995), levels > np.quantile(levels, 0.98) - np.log(10)
    if ((size > _CREST * peak) & (abs(sound) > peak / 2)).sum() > _CLIPPED * speech.sum() * HOP:
        raise InputError("its sound is clipped. Record it again with less gain.")
    return sound, acoustics
