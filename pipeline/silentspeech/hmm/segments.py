"""Statistics from frames whose states are known, and from no model at all."""

from collections.abc import Sequence

import numpy as np

from silentspeech.arrays import Doubles, Ints
from silentspeech.hmm.frames import padded_frames, read_frames, summing_batches
from silentspeech.hmm.model import SILENCE, AcousticModel
from silentspeech.hmm.simd.blocks import Gaussians, pack
from silentspeech.hmm.simd.moments import Sums
from silentspeech.hmm.statistics import Statistics, Totals, add_path, no_sums
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.runtime.workers import SERIAL, Workers


def global_moments(utterances: Sequence[Utterance], workers: Workers = SERIAL) -> tuple[Doubles, Doubles]:
    """The mean and variance, (dimensions,), of all frames."""
    origin = read_frames(max(utterances, key=lambda each: each.frames))[0].astype(np.float64)
    batches = [utterances[part] for part in summing_batches(utterances)]
    sums = np.sum(list(workers.map(_sum_frames, origin, batches)), axis=0)
    mean, square = sums / sum(utterance.frames for utterance in utterances)
    return origin + mean, np.maximum(square - mean**2, 0)


def _sum_frames(origin: Doubles, utterances: Sequence[Utterance]) -> Doubles:
    sums = np.zeros((2, len(origin)))
    for utterance, frames in padded_frames(utterances, len(origin)):
        offsets = frames[: utterance.frames, : len(origin)] - origin
        sums += offsets.sum(axis=0), np.einsum("td,td->d", offsets, offsets)
    return sums


def even_states(model: AcousticModel, segments: Sequence[Segment], frames: int) -> Ints:
    """(frames,) states that share each segment evenly among those of its monophone; -1 elsewhere."""
    path = np.full(frames, -1, np.int32)
    for segment in segments:
        if segment.label in model.phones:
            states = model.unit_states[model.units[SILENCE, model.phones.index(segment.label), SILENCE]]
            times = np.arange(max(segment.start, 0), min(segment.end, frames))
            path[times] = states[
                (2 * np.arange(len(times)) + 1) * (states >= 0).sum() // max(2 * len(times), 1)
            ]
    return path


def path_statistics(
    model: AcousticModel, utterances: Sequence[Utterance], paths: Sequence[Ints], workers: Workers = SERIAL
) -> Statistics:
    """Statistics with each frame given to its state in `paths`, such as `Alignment.states`; -1 for none."""
    gaussians = pack(model.mixtures)
    totals = Totals(gaussians)
    batches = [(utterances[part], paths[part]) for part in summing_batches(utterances)]
    for sums in workers.map(_sum_paths, (gaussians, model.mixtures.dimensions), batches):
        totals.add(sums)
    return totals.finish(model.mixtures.dimensions)


def _sum_paths(model: tuple[Gaussians, int], batch: tuple[Sequence[Utterance], Sequence[Ints]]) -> Sums:
    sums = no_sums(model[0])
    for (_, frames), path in zip(padded_frames(batch[0], model[1]), batch[1], strict=True):
        add_path(model[0], frames, path, sums)
    return sums.trimmed()
