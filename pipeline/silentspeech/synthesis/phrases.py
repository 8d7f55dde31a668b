"""Phrases that play their own recording."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.sound import sound_file
from silentspeech.language.text import sentence_key
from silentspeech.progress import track
from silentspeech.synthesis.pitch import FRAME_RATE, HOP
from silentspeech.synthesis.takes import LEVEL, analysed_sound, gain_to_level
from silentspeech.synthesis.vocoder import Acoustics, loudness
from silentspeech.synthesis.wav import encode_wav

_log = logging.getLogger(__name__)

_CONSONANTS = 0.35 * FRAME_RATE
"""Frames that a phrase may reach beyond its vowels. A click further off is no part of it."""
_BEFORE, _AFTER = 4, 10
"""Frames that are kept around it."""


def recorded_phrases(recordings: Sequence[Recording], known: Collection[str]) -> dict[str, bytes]:
    """By `sentence_key`, the WAV file of each phrase's take of median length.

    A take with faulty sound is named, unless its id is `known` to be so.
    """
    takes: dict[str, list[Floats]] = {}
    for row in track(recordings, "Cutting out the phrases", len(recordings)) if recordings else ():
        if (key := sentence_key(row.text)) and (path := sound_file(row)):
            try:
                takes.setdefault(key, []).append(_trimmed(*analysed_sound(row, path)))
            except InputError as error:
                if row.id not in known:
                    _log.warning("%s is left out of the voice: %s", row.place, error)
    return {key: encode_wav(sorted(own, key=len)[len(own) // 2]) for key, own in takes.items() if own}


def _trimmed(sound: Floats, acoustics: Acoustics) -> Floats:
    """At the voice's level, and without the silence around it."""
    gain = gain_to_level(acoustics)
    levels, (first, last) = loudness(acoustics.envelope) + gain, np.flatnonzero(acoustics.voicing)[[0, -1]]
    audible = np.flatnonzero(levels > max(LEVEL - np.log(100), np.quantile(levels, 0.1) + np.log(2)))
    near = [first, last, *audible[(audible > first - _CONSONANTS) & (audible < last + _CONSONANTS)]]
    kept: Floats = sound[max(0, min(near) - _BEFORE) * HOP : (max(near) + _AFTER) * HOP] * np.exp(gain)
    return kept
