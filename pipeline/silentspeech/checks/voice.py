"""Finding voicing and whisper in a sound, against its own background."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Floats
from silentspeech.checks.stretches import stretches
from silentspeech.corpus.sound import SOUND_RATE

HOP = 0.01
"""Seconds from one analysis frame to the next."""

_WINDOW, _SIZE = 640, 1024
_HERTZ = np.fft.rfftfreq(_SIZE, 1 / SOUND_RATE)
_VOICE_BAND = (_HERTZ >= 70) & (_HERTZ <= 1000)
_WHISPER_BAND = (_HERTZ >= 500) & (_HERTZ <= 4000)
_LAGS = slice(SOUND_RATE // 500, SOUND_RATE // 70)
_PIECE = 3000
"""Frames that share a background, which bounds memory too."""
_QUIET = 0.15
"""The share of the frames that is taken for background."""
_FLOOR = 1e-7
"""A bin's power for noise of one step in 16 bits."""
_LOUD = 10.0
"""Times the background's power."""
_PERIODIC = 0.45
_PURE = 0.97
"""The share of a frame's power that a prompt's beep has in one peak."""
_LOWEST_BEEP = 400
_VOICED_FRAMES, _WHISPERED_FRAMES = 8, 15
"""The shortest stretches that count: the clicks and smacks of silent lips are shorter."""


class Phonation(NamedTuple):
    """The times, in seconds, of the analysis frames that hold each."""

    voiced: Doubles
    whispered: Doubles


def listen(sound: Floats) -> Phonation:
    """Where a sound at `SOUND_RATE` is voiced, and where it has lasting noise in the band of the formants."""
    if len(sound) < 2 * _WINDOW:
        return Phonation(np.empty(0), np.empty(0))
    frames = sliding_window_view(sound, _WINDOW)[:: round(HOP * SOUND_RATE)]
    pieces = np.array_split(frames, -(-len(frames) // _PIECE))
    periodic, noisy = np.concatenate([_classify(piece) for piece in pieces], axis=1)
    voiced = _lasting(periodic, _VOICED_FRAMES)
    times = np.arange(len(frames)) * HOP + _WINDOW / 2 / SOUND_RATE
    return Phonation(times[voiced], times[_lasting(noisy & ~voiced, _WHISPERED_FRAMES)])


def _classify(frames: Floats) -> NDArray[np.bool_]:
    """(2, frames): which are periodic, and which are loud in the band of whisper."""
    window = np.hanning(_WINDOW).astype(np.float32)
    power = np.abs(np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window, _SIZE)) ** 2
    level = power[:, _VOICE_BAND | _WHISPER_BAND].sum(axis=1)
    # Recorders pad with zeros, which are quieter than any room.
    live = np.flatnonzero(level > _FLOOR)
    if not len(live):
        return np.zeros((2, len(frames)), bool)
    quiet = live[level[live] <= np.quantile(level[live], _QUIET)]
    background = power[quiet].mean(axis=0) + _FLOOR
    # Hum and fans are in the background, and are taken away before looking for a period.
    excess = np.maximum(power - 4 * background, 0) * (_HERTZ >= 70)
    gain = power / background

    peak = excess.argmax(axis=1)[:, None]
    near = abs(np.arange(len(_HERTZ)) - peak) <= 4
    beep = ((excess * near).sum(axis=1) > _PURE * excess.sum(axis=1)) & (_HERTZ[peak[:, 0]] > _LOWEST_BEEP)

    # Its onset and end spread over the spectrum.
    beep = np.convolve(beep, np.ones(7))[3:-3] > 0

    # Magnitudes in place of powers, so that one sharp formant of a whisper does not pass for a period.
    correlation = np.fft.irfft(np.sqrt(excess) * _VOICE_BAND)
    taper = np.fft.irfft(np.abs(np.fft.rfft(window, _SIZE)) ** 2)
    strength = (correlation[:, _LAGS] * taper[0] / taper[_LAGS]).max(axis=1)
    # A thump or a ringing room is periodic too, but loud at one frequency only.
    harmonics = np.quantile(gain[:, _VOICE_BAND], 0.7, axis=1) > _LOUD
    periodic = (strength > _PERIODIC * correlation[:, 0]) & harmonics
    noisy = gain[:, _WHISPER_BAND].mean(axis=1) > _LOUD
    return np.array([periodic & ~beep, noisy & ~beep])


def _lasting(marked: NDArray[np.bool_], length: int) -> NDArray[np.bool_]:
    kept = np.zeros(len(marked), bool)
    for start, stop in stretches(marked):
        kept[start:stop] = stop - start >= length
    return kept
