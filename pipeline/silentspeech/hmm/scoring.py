"""Frame scores for the search: Gaussians, worked out only where the search asks, or a network's own.

A diagonal Gaussian's log-likelihood is linear in a frame's values and their squares. Both sides of that
product are scaled to one length and rounded to 16 bits, so no sum can overflow, and a score does not
depend on which frames are scored with it.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Ints, Longs
from silentspeech.errors import InputError
from silentspeech.formats.mixtures import Mixtures
from silentspeech.hmm.simd.tiles import FRAMES, GAUSSIANS, VALUES, score_tiles
from silentspeech.kernels import kernel

_LENGTH = 32767.0
_ABSENT = -1e25
"""The log weight of a Gaussian that only fills a tile."""
_MAX_VALUE = 1e4
"""The largest value, in standard deviations. The squares of larger ones could overflow."""
_MIN_SCORE = -1e9
"""The stand-in for a given score of minus infinity, so that sums and differences of scores stay finite."""


class Tiles(NamedTuple):
    """Mixtures as `score_tiles` reads them. State `s` owns the tiles `offsets[s]:offsets[s + 1]`."""

    offsets: Ints
    weights: Longs
    terms: Floats


class FrameScores(NamedTuple):
    """A run of frames, ready for `score_frame`. Either `given` or `values` has no columns."""

    given: Floats  # (frames, states)
    values: Longs  # (frames + FRAMES, steps), of which the last rows only fill a tile
    scales: Floats  # (frames + FRAMES,)
    tiles: Tiles
    known: Floats  # (states, FRAMES), the scores from frame `since[state]` on
    since: Ints  # (states,)
    stale: NDArray[np.uint32]  # (states,), those to be scored now


class Emissions(Protocol):
    """What gives each state a log score for each frame. It is read-only, and can be pickled."""

    def prepare(self, frames: Floats, states: int) -> FrameScores:
        """Make `frames` ready for a search through a model of `states` states."""


class GivenEmissions:
    """Emissions whose frames already are log scores, (frames, states), such as a network's."""

    def prepare(self, frames: Floats, states: int) -> FrameScores:
        """See `Emissions.prepare`."""
        given = _checked(np.maximum(frames, _MIN_SCORE, dtype=np.float32), states)
        none = Tiles(np.zeros(1, np.int32), np.empty((0, 0, 0), np.int64), np.empty((0, 0, 0), np.float32))
        return _frame_scores(given, np.empty((len(given), 0), np.int64), np.empty(0, np.float32), none)


class GaussianEmissions:
    """Scores frames with a model's mixtures, to a few hundredths of a unit of log-likelihood."""

    def __init__(self, mixtures: Mixtures) -> None:
        sample = slice(None, None, len(mixtures.weights) // 512 + 1)
        self._centre = mixtures.means[sample].mean(axis=0, dtype=np.float32)
        self._deviation = np.sqrt(
            mixtures.means[sample].var(axis=0) + mixtures.variances[sample].mean(axis=0)
        )
        self._steps = -(-2 * mixtures.dimensions // VALUES)

        sizes = np.diff(mixtures.offsets)
        offsets = np.append(0, np.cumsum(-(-sizes // GAUSSIANS))).astype(np.int32)
        places = np.arange(sizes.sum()) + np.repeat(GAUSSIANS * offsets[:-1] - mixtures.offsets[:-1], sizes)
        weights = np.zeros((offsets[-1], self._steps, GAUSSIANS), np.int64)
        terms = np.zeros((offsets[-1], 2, GAUSSIANS), np.float32)
        terms[:, 1] = _ABSENT
        with np.errstate(divide="ignore"):
            log_weights = np.maximum(np.log(mixtures.weights), _ABSENT)
        # A few hundred Gaussians at a time stay in the processor's cache.
        for start in range(0, len(places), 256):
            part = slice(start, start + 256)
            tile, lane = np.divmod(places[part], GAUSSIANS)
            means = (mixtures.means[part] - self._centre) / self._deviation
            precisions = self._deviation**2 / mixtures.variances[part]
            linear = means * precisions
            rounded, terms[tile, 0, lane] = self._quantised(linear, -precisions)
            weights[tile, :, lane] = rounded
            terms[tile, 1, lane] = log_weights[part] - 0.5 * (
                np.log(np.float32(2 * np.pi) * mixtures.variances[part]) + means * linear + precisions
            ).sum(axis=1)
        self._tiles = Tiles(offsets, weights, terms)

    def prepare(self, frames: Floats, states: int) -> FrameScores:
        """See `Emissions.prepare`."""
        if states != len(self._tiles.offsets) - 1:
            raise ValueError("The emissions and the decoder come from different models.")
        standard: Floats = np.zeros((len(frames) + FRAMES, len(self._centre)), np.float32)
        np.subtract(_checked(frames, len(self._centre)), self._centre, standard[:-FRAMES])
        standard /= self._deviation
        standard.clip(-_MAX_VALUE, _MAX_VALUE, out=standard)
        values, scales = self._quantised(standard, np.asarray((standard * standard - 1) / 2, np.float32))
        return _frame_scores(np.empty((len(frames), 0), np.float32), values, scales, self._tiles)

    def scores(self, frames: Floats) -> Floats:
        """The log-likelihood of every frame in every state, (frames, states)."""
        states = len(self._tiles.offsets) - 1
        prepared, wanted = self.prepare(frames, states), np.arange(states, dtype=np.uint32)
        scores = np.empty((len(frames), states), np.float32)
        for frame, row in enumerate(scores):
            score_frame(prepared, frame, wanted, row)
        return scores

    def _quantised(self, linear: Floats, square: Floats) -> tuple[Longs, Floats]:
        """Both terms side by side in 16 bits, `VALUES` to a 64-bit word, and the scale of each row."""
        size = linear.shape[1]
        rows = np.zeros((len(linear), self._steps * VALUES), np.float32)
        rows[:, :size], rows[:, size : 2 * size] = linear, square
        scales = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), np.float32(1e-9)) / np.float32(
            _LENGTH
        )
        rows /= scales[:, None]
        return np.rint(rows, out=rows).astype(np.int16).view(np.int64), scales


def _checked(frames: Floats, width: int) -> Floats:
    frames = np.ascontiguousarray(frames, np.float32)
    if frames.ndim != 2 or frames.shape[1] != width:
        raise InputError(
            f"The model takes frames of {width} values, and these have the shape {frames.shape}. "
            "Make them with the settings that the model was trained with."
        )
    if not np.isfinite(frames).all():
        raise InputError("A frame holds NaN or infinity. Make the features again.")
    return frames


def _frame_scores(given: Floats, values: Longs, scales: Floats, tiles: Tiles) -> FrameScores:
    states = len(tiles.offsets) - 1
    known, since = np.empty((states, FRAMES), np.float32), np.full(states, -FRAMES, np.int32)
    return FrameScores(given, values, scales, tiles, known, since, np.empty(states, np.uint32))


@kernel(_nrt=False)
def score_frame(scores: FrameScores, frame: int, wanted: NDArray[np.uint32], row: Floats) -> None:
    """Put the score of each `wanted` state at `frame` in `row`. Frames must come in order.

    A state that is wanted now is likely to be wanted next, so it is scored for a few frames at once.
    """
    given, values, scales, tiles, known, since, stale = scores
    if given.shape[1]:
        for state in wanted:
            row[state] = given[frame, state]
        return
    block, block_scales, count = values[frame:], scales[frame:], 0
    for state in wanted:
        stale[np.uint32(count)] = state
        count += frame - since[state] >= FRAMES
    for number in range(count):
        state, next_tile = stale[number], tiles.offsets[stale[min(number + 1, count - 1)]]
        since[state] = frame
        first, last = tiles.offsets[state], tiles.offsets[state + 1]
        score_tiles(tiles.weights, tiles.terms, block, block_scales, known, first, last, next_tile, state)
    for state in wanted:
        row[state] = known[state, frame - since[state]]
