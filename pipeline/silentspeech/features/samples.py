"""A few frames of a recording, and what the coefficients keep of them."""

from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.corpus.frames import Region
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.features.dct import SIDE, dct_coefficients, zigzag
from silentspeech.features.frontend import Frontend, Placement

COUNT = 5


class Samples(NamedTuple):
    """`COUNT` moments of one stream."""

    stream: str
    region: Region
    coefficients: int
    times: Doubles
    frames: list[Pixels]
    crops: Pixels
    """(COUNT, SIDE, SIDE), with the pose corrected where the recipe does so."""
    kept: Floats
    """The crops as rebuilt from their coefficients."""


def sample_frames(frontend: Frontend, recording: Recording, placement: Placement) -> list[Samples]:
    """For each image stream, from the middle of `recording`, where the speech is."""
    from scipy.fft import idctn  # slow to import, and ready-made features have no frames to show

    samples = []
    for name, (times, crops) in frontend.crops(recording, placement, (SIDE, SIDE)).items():
        view, count = frontend.views[name], frontend.settings.stream(name).count
        chosen = (len(times) * np.linspace(0.3, 0.7, COUNT)).astype(int)
        whole = (frame for block in recording_stream(recording, name).blocks() for frame in block.frames)
        frames = {at: frame.copy() for at, frame in enumerate(whole) if at in chosen}
        if view.eigen:
            kept = view.eigen.mean + np.tensordot(view.eigen.project(crops[chosen]), view.eigen.components, 1)
        else:
            spectra = np.zeros((COUNT, SIDE, SIDE), np.float32)
            spectra[:, *zigzag(count)] = dct_coefficients(crops[chosen], count)
            kept = idctn(spectra, axes=(1, 2), norm="ortho")
        shown = [frames[at] for at in chosen]
        samples.append(Samples(name, view.region, count, times[chosen], shown, crops[chosen], kept))
    return samples
