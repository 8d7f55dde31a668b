"""Pitch, envelope and synthesis against signals whose make-up is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import freqz, lfilter, welch

from silentspeech.synthesis.pitch import HOP, track_pitch
from silentspeech.synthesis.vocoder import (
    BANDS,
    Acoustics,
    analyse,
    loudness,
    sharpened,
    synthesise,
    without_rumble,
)

RATE = 16000
TRACT = np.poly([0.96 * np.exp(sign * 2j * np.pi * f / RATE) for f in (600, 1700) for sign in (1, -1)]).real


def vowel(hertz):
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    pulses = sum(np.cos(k * phase) for k in range(1, int(7000 / hertz.max())))
    sound = lfilter([1], TRACT, pulses)
    return (0.1 * sound / sound.std()).astype(np.float32)


@pytest.mark.parametrize("low", [70, 120, 210, 330])
def test_a_glide_is_tracked_and_noise_is_unvoiced(low):
    glide = np.linspace(low, 1.3 * low, RATE)
    noise = np.random.default_rng(0).normal(0, 0.05, RATE // 2).astype(np.float32)
    found = track_pitch(np.concatenate([vowel(glide), noise]))
    np.testing.assert_allclose(found[5:95], glide[HOP // 2 :: HOP][5:95], rtol=0.02)
    assert not found[105:].any()


@pytest.mark.parametrize("hertz", [90, 220])
def test_a_vowel_comes_back_with_its_pitch_level_and_formants(hertz):
    original = vowel(np.full(RATE, hertz))
    frames = analyse(original)
    made = synthesise(frames)
    assert np.median(track_pitch(made)) == pytest.approx(hertz, rel=0.01)
    assert made.std() == pytest.approx(0.1, rel=0.15)
    assert np.exp(np.median(loudness(frames.envelope))) == pytest.approx(0.1, rel=0.15)
    bins, power = welch(synthesise(frames._replace(voicing=0 * frames.voicing)), RATE, nperseg=256)
    response = abs(freqz([1], TRACT, bins, fs=RATE)[1])
    assert np.corrcoef(np.log(power[4:80]), np.log(response[4:80]))[0, 1] > 0.98


def test_a_burst_is_made_at_its_frame_s_time():
    envelope = np.full((50, BANDS), -12, np.float32)
    envelope[20] = 0
    power = synthesise(Acoustics(envelope, np.full(50, 5, np.float32), np.zeros(50, np.float32))) ** 2
    assert np.average(np.arange(len(power)), weights=power) == pytest.approx(20.5 * HOP, abs=HOP / 8)


def test_sharpening_deepens_the_valleys_at_the_same_loudness():
    envelope = analyse(vowel(np.full(RATE // 4, 100))).envelope
    np.testing.assert_allclose(loudness(sharpened(envelope)), loudness(envelope), atol=1e-4)
    assert np.ptp(sharpened(envelope)[10, 10:35]) > np.ptp(envelope[10, 10:35])


@given(st.integers(1, 2000), st.sampled_from([0, 1e-6, 1]))
def test_any_sound_gives_finite_frames_that_cover_it(length, level):
    frames = analyse(np.random.default_rng(length).uniform(-level, level, length).astype(np.float32))
    made = synthesise(frames)
    assert length <= len(made) < length + HOP
    assert np.isfinite(made).all()


def test_mains_hum_is_no_voice_and_rumble_goes():
    times = np.arange(2 * RATE) / RATE
    clean = np.pad(vowel(np.full(RATE, 130)), RATE // 2)
    found = track_pitch((clean + 0.01 * np.sin(2 * np.pi * 100 * times)).astype(np.float32))
    np.testing.assert_allclose(found[55:145], 130, rtol=0.02)
    assert not found[5:45].any()
    rumble = np.sin(2 * np.pi * 8 * times) * np.hanning(len(times))
    np.testing.assert_allclose(without_rumble((clean + rumble).astype(np.float32)), clean, atol=0.01)
