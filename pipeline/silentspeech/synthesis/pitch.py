"""Tracking the fundamental frequency: peaks of the autocorrelation, joined by the cheapest path."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from silentspeech.arrays import Doubles, Floats
from silentspeech.corpus.sound import SOUND_RATE

HOP = 160
"""Samples from one frame to the next. Frame t is centred on sample (t + 1/2) × `HOP`."""
FRAME_RATE = SOUND_RATE // HOP
LOWEST, HIGHEST = 60.0, 500.0
"""Hertz."""

_WINDOW, _SIZE = 720, 1024
_CANDIDATES = 5
_VOICED = 0.45
"""The autocorrelation above which a frame is taken for voiced."""
_QUIET = 0.03
"""Of the loudest frame's amplitude: below it, a period is more likely the room's hum."""
_PAUSE = 0.03
"""Of the power of loud frames: the most that a pause has."""
_OCTAVE_COST, _JUMP_COST, _ONSET_COST = 0.02, 0.7, 0.2


def frames_of(sound: Floats, size: int) -> Floats:
    """(frames, size): a view of the samples around each frame's centre."""
    padded = np.pad(sound, (size // 2 - HOP // 2, size))
    return sliding_window_view(padded, size)[::HOP][: -(-len(sound) // HOP)]


def track_pitch(sound: Floats) -> Floats:
    """(frames,) hertz, and 0 where a frame is not voiced."""
    hertz, strengths = _candidates(sound)
    octaves, voiced = np.log2(np.maximum(hertz, 1)), hertz > 0
    jumps = _JUMP_COST * abs(octaves[1:, :, None] - octaves[:-1, None])
    onsets = _ONSET_COST * (voiced[1:, :, None] != voiced[:-1, None])
    costs = np.where(voiced[1:, :, None] & voiced[:-1, None], jumps, onsets)
    best, backpointers = strengths[0], []
    for cost, strength in zip(costs, strengths[1:], strict=True):
        paths = best - cost
        backpointers.append(paths.argmax(axis=1))
        best = paths.max(axis=1) + strength
    path = [int(best.argmax())]
    for pointers in reversed(backpointers):
        path.append(pointers[path[-1]])
    return hertz[np.arange(len(hertz)), path[::-1]].astype(np.float32)


def _candidates(sound: Floats) -> tuple[Doubles, Doubles]:
    """(frames, candidates) hertz and strengths. The last candidate, of 0 Hz, stands for unvoiced."""
    window, frames = np.hanning(_WINDOW).astype(np.float32), frames_of(sound, _WINDOW)
    bins = fft.rfftfreq(_SIZE, 1 / SOUND_RATE)
    # Rumble below the band and frication above it would hide the period.
    band = ((bins > LOWEST - 10) / (1 + (bins / 1200) ** 4)).astype(np.float32)
    spectra = abs(fft.rfft(frames * window, _SIZE)) ** 2 * band
    # Mains hum has a period too, so what the pauses hold is taken out of every frame.
    levels = spectra.sum(axis=1) * (2 / _SIZE)
    if (pauses := levels < min(np.quantile(levels, 0.3), _PAUSE * np.quantile(levels, 0.95))).any():
        spectra = np.maximum(spectra - 4 * spectra[pauses].mean(axis=0), 0)
    correlation = fft.irfft(spectra)
    taper = fft.irfft(abs(fft.rfft(window, _SIZE)) ** 2)
    lags = np.arange(int(SOUND_RATE / HIGHEST) - 1, int(SOUND_RATE / LOWEST) + 2)
    power = levels[:, None] + 1e-12
    normal = correlation[:, lags] / power * (taper[0] / taper[lags])
    before, peak, after = normal[:, :-2], normal[:, 1:-1], normal[:, 2:]
    # A parabola through each peak places it between two samples.
    shift = (0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)).clip(-0.5, 0.5)
    hertz = SOUND_RATE / (lags[1:-1] + shift)
    favoured = np.minimum(peak, 1) + _OCTAVE_COST * np.log2(hertz / HIGHEST)
    strengths = np.where((peak > before) & (peak >= after), favoured, -9.0)
    chosen = np.argpartition(-strengths, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    unvoiced = _VOICED + np.maximum(0, 1 - np.sqrt(power / power.max()) / (2 * _QUIET))
    return (
        np.hstack([np.take_along_axis(hertz, chosen, 1), np.zeros_like(unvoiced)]),
        np.hstack([np.take_along_axis(strengths, chosen, 1), unvoiced]),
    )
