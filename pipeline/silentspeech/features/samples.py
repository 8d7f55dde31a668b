"""A few frames of a recording, and what the coefficients keep of them."""

from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.corpus.frames import Region
from silentspeech.corpus.recording import Recording
from silentspeech.features.dct import SIDE, dct_coefficients, zigzag
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.sources import View

COUNT = 5

_LARGEST_SIDE = 240


class Samples(NamedTuple):
    """`COUNT` moments of one stream."""

    stream: str
    region: Region
    shape: tuple[int, ...]
    """(height, width) of a frame as the view has it."""
    coefficients: int
    times: Doubles
    frames: list[Pixels]
    """Small. Like the images below, they are sharp only where they are known to show a mouth alone."""
    crops: Pixels
    """(COUNT, SIDE, SIDE), with the pose corrected where the recipe does so."""
    kept: Floats
    """The crops as rebuilt from their coefficients."""


def sample_frames(frontend: Frontend, recording: Recording, placement: Placement) -> list[Samples]:
    """For each image stream, from the middle of `recording`, where the speech is."""
    from scipy.fft import idctn  # slow to import, and ready-made features have no frames to show

    from silentspeech.features.concealment import blurred, concealed
    from silentspeech.features.crops import resize
    from silentspeech.features.framing import open_alike

    samples = []
    for name, (times, crops) in frontend.crops(recording, placement, (SIDE, SIDE)).items():
        view, count = frontend.views[name], frontend.settings.stream(name).count
        chosen = (len(times) * np.linspace(0.3, 0.7, COUNT)).astype(int)
        blocks = open_alike(recording, name, view.shape, view.face).blocks()
        whole = (frame for block in blocks for frame in block.frames)
        frames = {at: frame.copy() for at, frame in enumerate(whole) if at in chosen}
        mouths = {at: _mouth(frame, name, view) for at, frame in frames.items()}
        if view.eigen:
            kept = view.eigen.mean + np.tensordot(view.eigen.project(crops[chosen]), view.eigen.components, 1)
        else:
            spectra = np.zeros((COUNT, SIDE, SIDE), np.float32)
            spectra[:, *zigzag(count)] = dct_coefficients(crops[chosen], count)
            kept = idctn(spectra, axes=(1, 2), norm="ortho")
        size = min(view.shape[0], _LARGEST_SIDE), min(view.shape[1], _LARGEST_SIDE)
        shown = [resize(concealed(frames[at], name, mouths[at])[None], size)[0] for at in chosen]
        crops = crops[chosen]
        if not all(mouth and _holds(mouth, view.region) for mouth in mouths.values()):
            share = view.region[2] / view.shape[1], view.region[3] / view.shape[0]
            crops, kept = (np.array([blurred(one, name, share) for one in row]) for row in (crops, kept))
        samples.append(Samples(name, view.region, view.shape, count, times[chosen], shown, crops, kept))
    return samples


def _mouth(frame: Pixels, stream: str, view: View) -> Region | None:
    """The box that is known to hold a mouth and no more of a face."""
    from silentspeech.features.face import SWEEPS, find_face

    if view.face:
        return view.region
    face = find_face(frame, [one for one in SWEEPS if not one.degrees]) if stream == "lips" else None
    return face and face.mouth(frame.shape)


def _holds(box: Region, region: Region) -> bool:
    """Whether `region` lies within `box`, give or take a tenth of that."""
    (corner, size), (own_corner, own_size) = np.reshape(box, (2, 2)), np.reshape(region, (2, 2))
    return bool(((own_corner >= corner - size / 10) & (own_corner + own_size <= corner + 1.1 * size)).all())
