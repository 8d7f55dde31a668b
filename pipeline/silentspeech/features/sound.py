"""Mel cepstra of a recording's sound, on the clock of its other features. Decoding never uses them."""

from functools import cache
from pathlib import Path

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import SOUND_RATE, sound_track

BANDS, CEPSTRA = 24, 13
_WINDOW, _FFT = 400, 512
"""Samples in a frame (25 ms), and in its Fourier transform."""
_EMPHASIS = 0.97
_RANGE = 1e-6
"""A band's least power, as a share of the recording's mean. Digital silence would else be a class apart."""
_FRAMES_AT_ONCE = 4_096


def sound_file(recording: Recording) -> Path | None:
    """The `sound_track` to learn from. None for a silent row."""
    return None if recording.mode == "silent" else sound_track(recording)


def log_mel(sound: Floats, times: Doubles) -> Floats:
    """(T, BANDS) log powers of `sound`, at `SOUND_RATE`, about these (T,) seconds. Beyond it is silence."""
    from scipy.fft import rfft

    emphasised = np.pad(sound[1:] - np.float32(_EMPHASIS) * sound[:-1], (_WINDOW + 1, _WINDOW))
    windows = np.lib.stride_tricks.sliding_window_view(emphasised, _WINDOW)
    starts = (np.rint(times * SOUND_RATE) + _WINDOW // 2).clip(0, len(windows) - 1).astype(int)
    taper, powers = np.hamming(_WINDOW).astype(np.float32), np.empty((len(times), BANDS), np.float32)
    for first in range(0, len(times), _FRAMES_AT_ONCE):
        part = slice(first, first + _FRAMES_AT_ONCE)
        powers[part] = np.abs(rfft(windows[starts[part]] * taper, _FFT)) ** 2 @ _filters()
    return np.asarray(np.log(powers + np.float32(max(_RANGE * powers.mean(), 1e-20))), np.float32)


def cepstra(sound: Floats, times: Doubles) -> Floats:
    """(T, CEPSTRA) MFCCs of `sound` at these (T,) seconds, less their mean. The first is the loudness."""
    from scipy.fft import dct

    values: Floats = dct(log_mel(sound, times), norm="ortho")[:, :CEPSTRA]
    return np.asarray(values - values.mean(axis=0), np.float32)


@cache
def _filters() -> Floats:
    """(frequencies, BANDS) triangles, evenly spaced in mels."""
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SOUND_RATE) / 700)
    edges = np.linspace(mels[2], mels[-1], BANDS + 2)
    heights = 1 - np.abs(mels[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return np.asarray(np.maximum(heights, 0), np.float32)
