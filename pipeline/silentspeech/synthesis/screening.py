"""The takes that stand apart from a speaker's others: another voice, other words, or out of step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles
from silentspeech.synthesis.labels import centres, state_at
from silentspeech.synthesis.networks import ArticulationNetwork
from silentspeech.synthesis.pitch import FRAME_RATE
from silentspeech.synthesis.segmentation import SegmentedTake
from silentspeech.synthesis.training import VoiceExample
from silentspeech.synthesis.vocoder import envelope_cepstra

_FAR = 4.5
"""Robust deviations from the median of the takes."""
_OTHER_PITCH = np.log(2) * 4 / 12
"""A take's median pitch is never doubted within four semitones of the others'."""
_MISFIT, _OTHER_TIMBRE = 1.4, 3.0
"""Nor are its spectra within these multiples of the usual distances."""
_COEFFICIENTS = 21
_IN_STEP, _SEARCHED = 8, 150
"""Frames by which sound and pictures may differ, and the most that is looked for."""


def strangers(takes: Sequence[SegmentedTake]) -> dict[str, str]:
    """By id, the cause and remedy for each take that is not the speaker saying its text."""
    pitch = np.array([np.median(take.acoustics.pitch[take.acoustics.voicing > 0]) for take in takes], float)
    residuals = _residuals(takes)
    misfit = np.log([residual.var(axis=0).mean() + 1e-9 for residual in residuals])
    # A take's mean residual is its voice and its microphone, and a session has one of each.
    timbres, sessions = (
        np.array([r.mean(axis=0) for r in residuals]),
        np.array([t.recording.session for t in takes]),
    )
    for session in set(sessions):
        if (own := sessions == session).sum() > 4:
            timbres[own] -= np.median(timbres[own], axis=0)
    timbre = np.log((timbres**2).mean(axis=1) + 1e-9)

    other_pitch = _above(pitch, _OTHER_PITCH) | _above(-pitch, _OTHER_PITCH)
    other_spectra = _above(timbre, np.log(_OTHER_TIMBRE)) | _above(misfit, np.log(_MISFIT))
    found = {}
    for number, take in enumerate(takes):
        if other_pitch[number]:
            hertz = f"{np.exp(pitch[number]):.0f} Hz, against {np.exp(np.median(pitch)):.0f} in the others"
            found[take.recording.id] = (
                f"its sound seems someone else's: its pitch is {hertz}. Check the file."
            )
        elif other_spectra[number]:
            found[take.recording.id] = "its sound does not fit its text, or is someone else's. Check both."
    return found


def _residuals(takes: Sequence[SegmentedTake]) -> list[Doubles]:
    """For each take, its spoken frames' cepstra less their state's mean, over the deviation of all."""
    states, values = [], []
    for take in takes:
        own = state_at(take.boundaries, centres(0, len(take.acoustics.pitch)))
        spoken = take.sequence.spoken[own]
        states.append(take.sequence.states[own][spoken])
        values.append(envelope_cepstra(take.acoustics.envelope, _COEFFICIENTS)[spoken])
    labels, frames = np.concatenate(states), np.concatenate(values)
    sums = np.column_stack([np.bincount(labels, column) for column in frames.T])
    residuals = frames - (sums / np.bincount(labels).clip(1)[:, None])[labels]
    return np.split(residuals / (residuals.std(axis=0) + 1e-9), np.cumsum([len(own) for own in states])[:-1])


def in_step(
    examples: Sequence[VoiceExample], network: ArticulationNetwork
) -> tuple[list[VoiceExample], dict[str, str]]:
    """The examples with their small lags removed; and by id, the cause and remedy for each of the others.

    `network` has been trained too briefly to know any take by heart.
    """
    lags, near = np.arange(-_SEARCHED, _SEARCHED + 1), slice(_SEARCHED - _IN_STEP, _SEARCHED + _IN_STEP + 1)
    own = [example for example in examples if example.articulation]
    if not own:
        return list(examples), {}
    fits = np.array([_fit(example, network) for example in own])
    best, close = fits.max(axis=1), fits[:, near].max(axis=1)
    usual = float(np.median(close))
    least = usual - max(abs(usual) / 2, _FAR * _deviation(close))
    shifted = best - close > max(usual / 5, 3 * _deviation(close))
    kept, found = [example for example in examples if not example.articulation], {}
    for example, fit, is_shifted in zip(own, fits, shifted, strict=True):
        assert example.articulation
        key, lag = example.take.recording.id, lags[fit.argmax()] / FRAME_RATE
        if fit.max() < least:
            found[key] = (
                "its sound does not go with the articulation: it is someone else's or far out of step, "
                "or the pictures are damaged. Check that the two belong together."
            )
        elif is_shifted:
            amount = f"about {abs(lag):.1f} s {'early' if lag > 0 else 'late'}"
            found[key] = (
                f"its sound is out of step with the articulation, {amount}. Shift it, or record it again."
            )
        else:
            start = example.articulation.start - lags[near][fit[near].argmax()]
            kept.append(replace(example, articulation=replace(example.articulation, start=start)))
    return kept, found


def _fit(example: VoiceExample, network: ArticulationNetwork) -> Doubles:
    """For each lag of the articulation behind the sound, its mean evidence for the states that are heard."""
    assert example.articulation
    start, stop = example.span
    evidence = example.articulation.evidence(start - _SEARCHED, stop + _SEARCHED, network)
    places = np.arange(stop - start) + np.arange(2 * _SEARCHED + 1)[:, None]
    means: Doubles = evidence[places, example.states(centres(start, stop))].mean(axis=1, dtype=float)
    return means


def _deviation(values: Doubles) -> float:
    """From the median absolute deviation, which a minority of bad takes does not move."""
    return 1.4826 * float(np.median(abs(values - np.median(values))))


def _above(values: Doubles, least: float) -> NDArray[np.bool_]:
    return values - np.median(values) > max(least, _FAR * _deviation(values))
