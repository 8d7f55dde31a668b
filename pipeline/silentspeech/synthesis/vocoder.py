"""A source-filter vocoder: sound to frames of envelope, pitch and voicing, and back."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from silentspeech.arrays import Doubles, Floats
from silentspeech.corpus.sound import SOUND_RATE
from silentspeech.synthesis.pitch import HOP, LOWEST, frames_of, track_pitch

BANDS = 64
FLOOR = 1e-5
"""The least amplitude of a band: about the noise of 16 bits."""

_SIZE = 1024
_HERTZ = fft.rfftfreq(_SIZE, 1 / SOUND_RATE)
_MELS = np.log1p(_HERTZ / 700) / np.log1p(_HERTZ[-1] / 700) * (BANDS - 1)
_TRIANGLES = np.maximum(0, 1 - abs(_MELS - np.arange(BANDS)[:, None])).astype(np.float32)
"""(BANDS, bins): interpolates between the bands, which are evenly spaced in mels."""
_UNVOICED_PITCH = 200.0
"""Sets the window of unvoiced frames to 15 ms, short enough for a burst."""
_BREATH = np.interp(_HERTZ, [0, 1000, 3000, 5000, 8000], [0.001, 0.005, 0.08, 0.4, 0.8]).astype(np.float32)
"""The share of a voiced frame's power that is noise, in each bin."""
_SHARPENING = 0.3


class Acoustics(NamedTuple):
    """Speech at `FRAME_RATE`."""

    envelope: Floats
    """(frames, BANDS) natural logarithms of amplitude; white noise of variance 1 has 0."""
    pitch: Floats
    """(frames,) the logarithm of hertz, which runs on through unvoiced frames."""
    voicing: Floats
    """(frames,) from 0 to 1."""


def without_rumble(sound: Floats) -> Floats:
    """Without what lies below any voice, such as breath on the microphone. Nothing is delayed."""
    size = fft.next_fast_len(len(sound) + SOUND_RATE // 10)
    ratio = (fft.rfftfreq(size, 1 / SOUND_RATE) / LOWEST) ** 8
    return np.asarray(
        fft.irfft(fft.rfft(sound, size) * (ratio / (1 + ratio)), size)[: len(sound)], np.float32
    )


def analyse(sound: Floats) -> Acoustics:
    """The frames of a sound at `SOUND_RATE`."""
    hertz = track_pitch(sound)
    voiced = np.flatnonzero(hertz)
    known = (voiced, np.log(hertz[voiced])) if len(voiced) else ([0], [np.log(_UNVOICED_PITCH)])
    pitch = np.interp(np.arange(len(hertz)), *known)
    envelope = _envelope(sound, np.where(hertz > 0, hertz, np.float32(_UNVOICED_PITCH)))
    return Acoustics(envelope, pitch.astype(np.float32), (hertz > 0).astype(np.float32))


def _envelope(sound: Floats, hertz: Floats) -> Floats:
    """A window of three periods and a mean over one harmonic's width leave no trace of the pitch."""
    periods = (np.arange(_SIZE, dtype=np.float32) - _SIZE // 2) * hertz[:, None] / SOUND_RATE
    windows = 1 + np.cos(np.float32(np.pi) * (periods / 1.5).clip(-1, 1))
    frames = frames_of(sound, _SIZE)
    frames = frames - (frames * windows).sum(axis=1, keepdims=True) / windows.sum(axis=1, keepdims=True)
    power = abs(fft.rfft(frames * windows)) ** 2 / (windows**2).sum(axis=1, keepdims=True)
    # Below the fundamental there is nothing to measure, and a dip there would weaken a lower pitch.
    fundamental = np.rint(hertz[:, None] * _SIZE / SOUND_RATE).astype(int)
    power = np.take_along_axis(power, np.maximum(np.arange(len(_HERTZ)), fundamental), 1)
    lags = np.minimum(np.arange(_SIZE), _SIZE - np.arange(_SIZE)) * hertz[:, None] / SOUND_RATE
    smooth = fft.rfft(fft.irfft(power.astype(np.float64)) * np.sinc(lags)).real
    bands = smooth @ (_TRIANGLES / _TRIANGLES.sum(axis=1, keepdims=True)).T
    return np.asarray(0.5 * np.log(np.maximum(bands, 0) + FLOOR**2), np.float32)


def envelope_cepstra(envelope: Floats, count: int) -> Floats:
    """(frames, count) mel-cepstral coefficients, from the zeroth, of an envelope."""
    coefficients: Floats = fft.dct(envelope, norm="ortho")[:, :count]
    return coefficients


def loudness(envelope: Floats) -> Floats:
    """(frames,) the logarithm of each frame's root mean square."""
    levels: Floats = 0.5 * np.log(np.exp(2 * envelope) @ (_TRIANGLES.sum(axis=1) / len(_HERTZ)))
    return levels


def sharpened(envelope: Floats) -> Floats:
    """At the same loudness, with the formants that analysis and averaging have flattened raised again."""
    deeper = envelope + _SHARPENING * (envelope - gaussian_filter1d(envelope, 4, axis=1, mode="nearest"))
    result: Floats = deeper + (loudness(envelope) - loudness(deeper))[:, None]
    return result


def synthesise(acoustics: Acoustics) -> Floats:
    """frames × `HOP` samples: pulses at the pitch, and noise, through the envelope's minimum-phase filter."""
    count = len(acoustics.envelope)
    cepstrum = fft.irfft(acoustics.envelope @ _TRIANGLES)[:, : _SIZE // 2]
    cepstrum[:, 1:] *= 2
    filters = np.exp(fft.rfft(cepstrum, _SIZE))
    periodic = acoustics.voicing[:, None] * (1 - _BREATH)
    noise = np.resize(_noise(), count * HOP)
    source = np.sqrt(periodic) * _spectra(_pulses(acoustics.pitch)) + np.sqrt(1 - periodic) * _spectra(noise)
    pieces = fft.irfft(source * filters)[:, : _SIZE // HOP * HOP].reshape(count, -1, HOP)
    sound = np.zeros((count + pieces.shape[1], HOP), np.float32)
    for delay in range(pieces.shape[1]):
        sound[delay : delay + count] += pieces[:, delay]
    return sound.ravel()[HOP + HOP // 2 :][: count * HOP]


def _pulses(pitch: Floats) -> Floats:
    """A train of pulses of power 1, as the sum of all harmonics below half the sampling rate."""
    hertz: Doubles = np.exp(
        np.interp(np.arange(len(pitch) * HOP), (np.arange(len(pitch)) + 0.5) * HOP, pitch)
    )
    half = np.pi * ((np.cumsum(hertz / SOUND_RATE) + 0.5) % 1 - 0.5) + 1e-9
    harmonics = np.floor(SOUND_RATE / 2 / hertz)
    cosines = np.sin((2 * harmonics + 1) * half) / (2 * np.sin(half)) - 0.5
    pulses: Floats = (cosines * np.sqrt(2 / harmonics)).astype(np.float32)
    return pulses


def _spectra(source: Floats) -> Floats:
    """Of windows that add up to 1, each one hop into its transform: the mix of sources rings both ways."""
    windowed = frames_of(source, 2 * HOP) * np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
    spectra: Floats = fft.rfft(np.pad(windowed, ((0, 0), (HOP, 0))), _SIZE)
    return spectra


@functools.cache
def _noise() -> Floats:
    """Four seconds of power 1, made flat in every window, so that chance does not blur a short burst."""
    noise = np.random.default_rng(0).standard_normal(4 * SOUND_RATE, np.float32)
    window = np.sin(np.pi * np.arange(2 * HOP, dtype=np.float32) / (2 * HOP)) ** 2
    shifts = range(0, 2 * HOP, HOP // 2)
    for _ in range(12):
        spectra = [fft.rfft(np.roll(noise, -shift).reshape(-1, 2 * HOP) * window) for shift in shifts]
        flat = [(fft.irfft(each / abs(each)) * window).ravel() for each in spectra]
        noise = np.sum([np.roll(each, shift) for each, shift in zip(flat, shifts, strict=True)], axis=0)
    return np.asarray(noise / noise.std(), np.float32)
