"""The rows that a model with a network takes: the statics, then a small picture of each image stream."""

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.corpus.recording import Recording
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.synchronise import Series, synchronise
from silentspeech.neural.inputs import PICTURE, Inputs

_PIXELS = PICTURE[0] * PICTURE[1]


def with_pictures(frontend: Frontend, recording: Recording, placement: Placement, statics: Floats) -> Floats:
    """The rows of a recording whose `statics` are known."""
    if not frontend.views:
        return statics
    from silentspeech.features.extraction import read_values

    crops = frontend.crops(recording, placement, PICTURE)
    # Tracked points have their say in where the clock starts and ends.
    series: dict[str, Series] = {
        name: read_values(frontend, recording, name, placement)
        for name in frontend.streams
        if name not in crops
    }
    for name, (times, pictures) in crops.items():
        series[name] = times, pictures.reshape(-1, _PIXELS).astype(np.float32)
    return np.hstack([statics, synchronise(series, frontend.rate)[1][:, -_PIXELS * len(crops) :]])


def vector_columns(frontend: Frontend) -> NDArray[np.bool_]:
    """Which of the statics do not come from images."""
    is_vector = np.ones(frontend.width, bool)
    for name in frontend.views:
        is_vector[frontend.columns[name]] = False
    return is_vector


def network_inputs(frontend: Frontend, rows: Floats, mean: Floats | None = None) -> Inputs:
    """Tracked points and ready-made features are normalised as for the Gaussians: see `Frontend.frames`."""
    pictures = rows[:, frontend.width :].reshape(len(rows), len(frontend.views), *PICTURE).swapaxes(0, 1)
    is_vector = vector_columns(frontend)
    vectors = rows[:, : frontend.width][:, is_vector]
    if frontend.settings.normalise and len(rows):
        vectors = vectors - (vectors.mean(axis=0) if mean is None else mean[: frontend.width][is_vector])
    return Inputs(vectors, np.ascontiguousarray(np.rint(pictures.clip(0, 255)), np.uint8))
