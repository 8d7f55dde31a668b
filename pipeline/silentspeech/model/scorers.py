"""From features to the scores of HMM states: by Gaussians, by a network, or by their blend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.features.frontend import Frontend
from silentspeech.features.sources import Size
from silentspeech.features.streams import Features
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.scoring import Emissions, GaussianEmissions, GivenEmissions
from silentspeech.neural.inputs import CROP_SIZE, NetworkInput

if TYPE_CHECKING:
    from silentspeech.neural.blend import Blend
    from silentspeech.neural.network import Network


class Scorer(Protocol):
    """Scores a sentence, whole or as it grows. It is read-only, so threads can share it."""

    @property
    def crop_size(self) -> Size | None:
        """The size at which it needs the pixels of each ROI, if it does."""

    @property
    def emissions(self) -> Emissions:
        """How the search reads the observations."""

    def observe(self, features: Features, mean: Floats | None = None) -> Floats:
        """A row for each frame. For CMN, `mean` stands in for that of an unfinished sentence's statics."""

    def context(self, row: int) -> tuple[int, int]:
        """The first row of features that the observation of `row` needs, and how many rows after it."""


class GaussianScorer:
    """The observations are the front end's frames. The search scores only the states that it visits."""

    crop_size = None

    def __init__(self, frontend: Frontend, mixtures: Mixtures) -> None:
        self._frontend, self.emissions = frontend, GaussianEmissions(mixtures)

    def observe(self, features: Features, mean: Floats | None = None) -> Floats:
        """(T, dimensions) frames."""
        return self._frontend.frames(features.coefficients, mean)

    def context(self, row: int) -> tuple[int, int]:
        """See `Scorer.context`."""
        return max(0, row - self._frontend.reach), self._frontend.reach

    def scores(self, features: Features, mean: Floats | None = None) -> Floats:
        """(T, states) log-likelihoods."""
        return self.emissions.scores(self.observe(features, mean))


@dataclass(frozen=True, eq=False)
class NetworkScorer:
    """The observations are a network's scores."""

    frontend: Frontend
    network: "Network"
    crop_size = CROP_SIZE
    emissions = GivenEmissions()

    def observe(self, features: Features, mean: Floats | None = None) -> Floats:
        """(T, states): log posterior less log prior."""
        return self.network.scores(network_inputs(self.frontend, features, mean))

    def context(self, row: int) -> tuple[int, int]:
        """See `Scorer.context`. The first row starts one of the network's steps."""
        behind, ahead = self.network.context
        first = max(0, row - max(behind, self.frontend.reach))
        return first - first % self.network.spec.stride, max(ahead, self.frontend.reach)


@dataclass(frozen=True, eq=False)
class BlendScorer:
    """The observations are a weighted sum of a network's scores and the Gaussians'."""

    network: NetworkScorer
    gaussians: GaussianScorer
    blend: "Blend"
    crop_size = CROP_SIZE
    emissions = GivenEmissions()

    def observe(self, features: Features, mean: Floats | None = None) -> Floats:
        """(T, states) scores."""
        network, gaussians = self.network.observe(features, mean), self.gaussians.scores(features, mean)
        known, added = np.hsplit(gaussians, [network.shape[1]])
        scores = self.blend(network, known)
        if not added.size:
            return scores
        # The network lacks the states of whole-word HMMs. They keep their distance from a frame's best state.
        return np.hstack([scores, added + (scores.max(axis=1) - known.max(axis=1))[:, None]])

    def context(self, row: int) -> tuple[int, int]:
        """See `Scorer.context`. The network's covers the Gaussians'."""
        return self.network.context(row)


def vector_columns(frontend: Frontend) -> NDArray[np.bool_]:
    """Which of the statics do not come from images."""
    is_vector = np.ones(frontend.width, bool)
    for name in frontend.views:
        is_vector[frontend.columns[name]] = False
    return is_vector


def network_inputs(frontend: Frontend, features: Features, mean: Floats | None = None) -> NetworkInput:
    """The crops, and the tracked points or ready-made features, which get CMN as for the Gaussians."""
    is_vector = vector_columns(frontend)
    vectors = features.coefficients[:, is_vector]
    if frontend.settings.normalise and len(features):
        vectors = vectors - (vectors.mean(axis=0) if mean is None else mean[is_vector])
    crops = np.array([features.crops[name] for name in frontend.views], np.uint8)
    return NetworkInput(vectors, crops.reshape(len(frontend.views), len(features), *CROP_SIZE))
