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

_LARGEST_SIDE = 240
_CELLS = 10
"""Along each side of the mosaic that stands for what lies outside the region: too few to tell a face."""


class Samples(NamedTuple):
    """`COUNT` moments of one stream."""

    stream: str
    region: Region
    shape: tuple[int, ...]
    """(height, width) of a frame as it was recorded."""
    coefficients: int
    times: Doubles
    frames: list[Pixels]
    """Small, and sharp only within the region: around it lie a face, or a scanner's line with a name."""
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
        frames = {at: _discreet(frame, view.region) for at, frame in enumerate(whole) if at in chosen}
        if view.eigen:
            kept = view.eigen.mean + np.tensordot(view.eigen.project(crops[chosen]), view.eigen.components, 1)
        else:
            spectra = np.zeros((COUNT, SIDE, SIDE), np.float32)
            spectra[:, *zigzag(count)] = dct_coefficients(crops[chosen], count)
            kept = idctn(spectra, axes=(1, 2), norm="ortho")
        shown = [frames[at] for at in chosen]
        samples.append(
            Samples(name, view.region, view.shape, count, times[chosen], shown, crops[chosen], kept)
        )
    return samples


def _discreet(frame: Pixels, region: Region) -> Pixels:
    from silentspeech.features.crops import resize  # ready-made features do not pay for OpenCV

    height, width = np.minimum(frame.shape, _LARGEST_SIDE).tolist()
    small = resize(frame[None], (height, width))
    cells = resize(small, (_CELLS, _CELLS))[0]
    shown: Pixels = cells[np.arange(height) * _CELLS // height][:, np.arange(width) * _CELLS // width]
    x, y, wide, high = np.multiply(region, (width, height) * 2) // (frame.shape[::-1] * 2)
    shown[y : y + high, x : x + wide] = small[0, y : y + high, x : x + wide]
    return shown
