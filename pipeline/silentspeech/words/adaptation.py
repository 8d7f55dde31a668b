"""Carrying references over to another way of speaking, from a few words said in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.features.deltas import add_derivatives
from silentspeech.words.dtw import warp
from silentspeech.words.exemplar import Exemplar, Statics
from silentspeech.words.timing import stretch, trim

_PASSES = 2
_RIDGE = 0.3
"""Holds the map near the identity along directions in which the few words hardly move."""


def adapt_references(references: Sequence[Exemplar], few: Sequence[Exemplar], rate: float) -> list[Exemplar]:
    """The references at the tempo of `few`, each stream through an affine map towards them.

    Each of `few` is a word that has a reference. The map is a regression between frames aligned by DTW.
    """
    pairs = [
        (trim(reference.statics, rate), trim(example.statics, rate))
        for example in few
        for reference in references
        if reference.word == example.word
    ]
    streams = list(references[0].statics)
    tempo = np.median([len(new[streams[0]]) / len(old[streams[0]]) for old, new in pairs])
    maps = {stream: _regress([(old[stream], new[stream]) for old, new in pairs]) for stream in streams}

    def carried(statics: Statics) -> Statics:
        length = max(1, round(tempo * len(statics[streams[0]])))
        return {stream: stretch(_apply(maps[stream], statics[stream]), length) for stream in streams}

    return [replace(reference, statics=carried(reference.statics)) for reference in references]


def _apply(affine: tuple[Doubles, Doubles], values: Floats) -> Floats:
    return np.asarray(values @ affine[0] + affine[1], np.float32)


def _regress(pairs: Sequence[tuple[Floats, Floats]]) -> tuple[Doubles, Doubles]:
    """The (d, d) matrix and (d,) offset that take the first of each pair to the second."""
    sources = np.concatenate([old for old, _ in pairs]).astype(np.float64)
    mean, identity = sources.mean(axis=0), np.eye(sources.shape[1])
    centre = np.concatenate([new for _, new in pairs]).mean(axis=0)
    scatter = (sources - mean).T @ (sources - mean)
    prior = (_RIDGE * np.trace(scatter) / len(identity) + 1e-20) * identity
    affine = identity, centre - mean
    for _ in range(_PASSES):
        targets = np.concatenate(
            [
                warp(
                    add_derivatives(new - centre), add_derivatives(_apply(affine, old) - centre), "euclidean"
                )
                @ new
                for old, new in pairs
            ]
        )
        matrix = np.linalg.solve(scatter + prior, (sources - mean).T @ targets + prior)
        affine = matrix, targets.mean(axis=0) - mean @ matrix
    return affine
