"""From rows of statics that go on with a small picture of each image stream, to a network's inputs."""

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.features.frontend import Frontend
from silentspeech.neural.inputs import PICTURE, Inputs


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
