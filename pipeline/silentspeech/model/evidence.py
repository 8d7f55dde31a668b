"""What a recording's frames say for and against a hypothesis, beyond its lattice."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Ints
from silentspeech.features.streams import Features
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.model import PAUSES, SILENCE
from silentspeech.hmm.scoring import FrameScores, score_frame
from silentspeech.hmm.whole_words import word_phone
from silentspeech.kernels import kernel
from silentspeech.model.model import Model
from silentspeech.model.scorers import GaussianScorer
from silentspeech.model.verifier import Evidence
from silentspeech.search.hypothesis import Hypothesis

_ANCHOR_SECONDS, _SHORTLIST = 0.1, 48
"""All states are scored at frames this far apart. Between two such, only so many of the best at each are."""
_LEAST_GAP = 0.005
"""The share of the silence gap under which a gap tells nothing more."""
_MARGIN = 0.2
"""Seconds on each side of the words in which the mouth must be seen, for the sentence to be whole."""


@dataclass(frozen=True, eq=False)
class EvidenceMeter:
    """Measures hypotheses under one model. It is read-only, so threads can share it."""

    aligner: Aligner
    gaussians: GaussianScorer
    blended: bool
    """Whether the observations are scores, a network's among them, and not frames for the Gaussians."""
    silence_states: list[int]
    state_phones: Ints
    rate: float
    phones_within: Mapping[str, int]
    """How many phones each whole-word HMM stands for."""

    @classmethod
    def prepare(cls, model: Model) -> "EvidenceMeter":
        """Lay `model` out for many hypotheses."""
        (acoustic, lexicon), rate, scorer = model.searched, model.frontend.rate, model.scorer
        blended = not isinstance(scorer, GaussianScorer)
        silence = acoustic.unit_states[acoustic.units[SILENCE, SILENCE, SILENCE]]
        return cls(
            Aligner.prepare(acoustic, lexicon),
            scorer
            if isinstance(scorer, GaussianScorer)
            else GaussianScorer(model.frontend, acoustic.mixtures),
            blended,
            silence[silence >= 0].tolist(),
            acoustic.state_phones(),
            rate,
            {word_phone(word): len(lexicon[word][0]) for word in model.word_hmms},
        )

    def measure(
        self, hypothesis: Hypothesis, features: Features, observations: Floats, mean: Floats | None = None
    ) -> Evidence | None:
        """None for a hypothesis without words. `mean` is as in `Scorer.observe`."""
        if not hypothesis.words:
            return None
        alignment = self.aligner.align_frames(
            hypothesis.words, observations, observations if self.blended else None
        )
        if alignment is None:
            return None
        lengths = np.array([word.end - word.start for word in alignment.words])
        rows = np.concatenate([np.arange(word.start, word.end) for word in alignment.words])
        frames = (self.gaussians.observe(features, mean) if self.blended else observations)[rows]
        stride, path = ceil(_ANCHOR_SECONDS * self.rate), alignment.states[rows]
        # A network knows which state is likelier, but only Gaussians know whether any is likely.
        anchors = self.gaussians.emissions.scores(frames[min(stride, len(rows)) // 2 :: stride])
        if self.blended:
            scores = observations[rows]
            winners = scores.argmax(axis=1)
            own, best = scores[np.arange(len(rows)), [path, winners]]
            silence = scores[:, self.silence_states].max(axis=1)
        else:
            (own, silence, best), winners = self._shortlisted(frames, path, anchors, stride)
        silence_gap = max(float(np.mean(best - silence)), 1e-6)
        gaps = (best - own).astype(np.float64) + _LEAST_GAP * silence_gap
        phones = [one for one in alignment.phones if one.label not in PAUSES]
        durations = np.log([(one.end - one.start) / self.phones_within.get(one.label, 1) for one in phones])
        agrees = self.state_phones[winners] == self.state_phones[path]
        word_gaps, agreements = np.add.reduceat([gaps, agrees], np.cumsum(lengths) - lengths, 1) / lengths
        agreements[[word_phone(word) in self.phones_within for word in hypothesis.words]] = np.nan
        start, end, margin = alignment.words[0].start, alignment.words[-1].end, ceil(_MARGIN * self.rate)
        seen = features.in_view
        return Evidence(
            gap=float(gaps.mean()),
            unexplained=float(np.log(gaps.mean() / silence_gap)),
            fit=float(np.median(anchors.max(axis=1))) / self.aligner.dimensions,
            duration=float(durations.mean() - np.log(self.rate)),
            unevenness=float(durations.std()),
            surprisal=-float(np.mean(hypothesis.lm_scores)),
            peak_surprisal=-min(hypothesis.lm_scores),
            agreement=float(agrees.mean()),
            word_gaps=word_gaps,
            word_agreements=agreements,
            word_seconds=lengths / self.rate,
            hidden=1 - float(seen[start:end].mean()),
            cut_off=not (seen[max(start - margin, 0) : start].all() and seen[end : end + margin].all()),
        )

    def _shortlisted(self, frames: Floats, path: Ints, anchors: Floats, stride: int) -> tuple[Floats, Ints]:
        """(3, frames): the scores of the `path`, of silence and of the best state; and that state."""
        states = anchors.shape[1]
        count = min(_SHORTLIST, states)
        shortlists = np.argpartition(anchors, -count, axis=1)[:, -count:].astype(np.uint32)
        silence, found = np.array(self.silence_states, np.uint32), np.empty((3, len(frames)), np.float32)
        prepared = self.gaussians.emissions.prepare(frames, states)
        row, winners = np.empty(states, np.float32), np.empty(len(frames), np.int32)
        _score_shortlists(prepared, path.astype(np.uint32), silence, shortlists, stride, row, found, winners)
        return found, winners


@kernel(_nrt=False)
def _score_shortlists(
    scores: FrameScores,
    path: NDArray[np.uint32],
    silence: NDArray[np.uint32],
    shortlists: NDArray[np.uint32],
    stride: int,
    row: Floats,
    found: Floats,
    winners: Ints,
) -> None:
    for frame in range(len(path)):
        before, last = (frame - stride // 2) // stride, len(shortlists) - 1
        own = winner = _best(scores, frame, path[frame : frame + 1], row)
        silent = _best(scores, frame, silence, row)
        for other in (
            silent,
            _best(scores, frame, shortlists[min(max(before, 0), last)], row),
            _best(scores, frame, shortlists[min(before + 1, last)], row),
        ):
            winner = other if row[other] > row[winner] else winner
        found[0, frame], found[1, frame], found[2, frame] = row[own], row[silent], row[winner]
        winners[frame] = winner


@kernel(_nrt=False)
def _best(scores: FrameScores, frame: int, wanted: NDArray[np.uint32], row: Floats) -> int:
    score_frame(scores, frame, wanted, row)
    best: int = wanted[0]
    for state in wanted:
        best = state if row[state] > row[best] else best
    return best
