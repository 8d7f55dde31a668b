"""A study's recordings in memory, and their encoding by eigenimages that see only the references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from silentspeech.corpus.frames import Block
from silentspeech.features.eigen import EigenImages, draw_frames, fit_eigenimages
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.synchronise import synchronise
from silentspeech.words.exemplar import Exemplar


@dataclass(frozen=True, eq=False)
class WordRecording:
    """One recording of a word."""

    id: str
    word: str
    mode: str
    list_name: str
    streams: Mapping[str, Block]
    """Each at its own times: (n, 64, 64) images, or (n, d) coordinates or ready-made features."""
    flows: Mapping[str, Block] = field(default_factory=dict)
    """(n, d) optical flow of the streams that are compared by it."""


class Encoder:
    """EigenTongues and EigenLips from random frames of `references`. Other values serve as they are."""

    def __init__(self, references: Sequence[WordRecording], settings: FeatureSettings, seed: int) -> None:
        self._rate = settings.rate
        self.eigenimages: dict[str, EigenImages] = {}
        for name, block in references[0].streams.items():
            if block.frames.ndim == 3:
                frames = draw_frames((take.streams[name].frames for take in references), seed)
                count = settings.stream(name).model_copy(update={"basis": "eigen"}).count
                self.eigenimages[name] = fit_eigenimages(frames, count)

    def __call__(self, take: WordRecording, flows: bool = True) -> Exemplar:
        """The take's coefficients, or its `flows` where it has them, with all streams on one clock."""
        series = {
            name: (times, self.eigenimages[name].project(frames) if frames.ndim == 3 else frames)
            for name, (times, frames) in {**take.streams, **(take.flows if flows else {})}.items()
        }
        edges = list(accumulate(values.shape[1] for _, values in series.values()))
        parts = np.split(synchronise(series, self._rate)[1], edges[:-1], axis=1)
        return Exemplar(take.word, take.list_name, dict(zip(series, parts, strict=True)))
