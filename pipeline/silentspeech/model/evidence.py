"""What a recording's frames say for and against a hypothesis, beyond its lattice."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.features.streams import Features
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.model import PAUSES, SILENCE
from silentspeech.hmm.simd.blocks import pad
from silentspeech.hmm.trellis import NO_SCORES, TrellisSearch
from silentspeech.model.model import Model
from silentspeech.model.scorers import GaussianScorer
from silentspeech.model.verifier import Evidence
from silentspeech.search.hypothesis import Hypothesis

_MEANS_A_SECOND, _LONGEST_STRIDE = 1e7, 5
"""The search scores few states, and the evidence needs all. A larger model is scored at fewer frames."""
_FIT_SECONDS = 0.1
"""Between the frames at which the Gaussians are scored beside a network."""
_LEAST_GAP = 0.005
"""The share of the silence gap under which a gap tells nothing more."""


@dataclass(frozen=True, eq=False)
class EvidenceMeter:
    """Measures hypotheses under one model. It is read-only, so threads can share it."""

    aligner: Aligner
    gaussians: GaussianScorer
    blended: bool
    """Whether the observations are scores, a network's among them, and not frames for the Gaussians."""
    silence_states: list[int]
    rate: float
    stride: int
    """Of so many frames of a word, one is scored."""

    @classmethod
    def prepare(cls, model: Model) -> "EvidenceMeter":
        """Lay `model` out for many hypotheses."""
        acoustic, rate, scorer = model.acoustic, model.frontend.rate, model.scorer
        blended = not isinstance(scorer, GaussianScorer)
        silence = acoustic.unit_states[acoustic.units[SILENCE, SILENCE, SILENCE]]
        return cls(
            Aligner.prepare(acoustic, model.lexicon),
            scorer
            if isinstance(scorer, GaussianScorer)
            else GaussianScorer(model.frontend, acoustic.mixtures),
            blended,
            silence[silence >= 0].tolist(),
            rate,
            1 if blended else min(ceil(rate * acoustic.mixtures.means.size / _MEANS_A_SECOND), _LONGEST_STRIDE),
        )

    def measure(
        self, hypothesis: Hypothesis, features: Features, observations: Floats, mean: Floats | None = None
    ) -> Evidence | None:
        """None for a hypothesis without words, or without its `n_best`. `mean` is as in `Scorer.observe`."""
        if not hypothesis.words or not hypothesis.n_best:
            return None
        alignment = self.aligner.align(
            TrellisSearch.start(self.aligner.gaussians, viterbi=True),
            hypothesis.words,
            pad(observations),
            len(observations),
            np.require(observations, np.float32, ["C", "W"]) if self.blended else NO_SCORES,
        )
        if alignment is None:
            return None
        lengths = np.array([word.end - word.start for word in alignment.words])
        sampled = [
            np.arange(word.start + (length - 1) % self.stride // 2, word.end, self.stride)
            for word, length in zip(alignment.words, lengths, strict=True)
        ]
        rows = np.concatenate(sampled)
        scores = observations[rows] if self.blended else self.gaussians.emissions.scores(observations[rows])
        best = scores.max(axis=1).astype(np.float64)
        gaps = best - scores[np.arange(len(rows)), alignment.states[rows]]
        silence_gap = max(float(np.mean(best - scores[:, self.silence_states].max(axis=1))), 1e-6)
        gaps += _LEAST_GAP * silence_gap
        if self.blended:  # a network knows only which state is likelier, not whether any is likely
            frames = self.gaussians.observe(features, mean)[rows[:: ceil(_FIT_SECONDS * self.rate)]]
            best = self.gaussians.emissions.scores(frames).max(axis=1)
        durations = np.log([one.end - one.start for one in alignment.phones if one.label not in PAUSES])
        counts = np.array([len(own) for own in sampled])
        word_gaps: Doubles = np.add.reduceat(gaps, np.cumsum(counts) - counts) / counts
        return Evidence(
            gap=float(gaps.mean()),
            unexplained=float(np.log(gaps.mean() / silence_gap)),
            fit=float(np.median(best)) / self.aligner.dimensions,
            duration=float(durations.mean() - np.log(self.rate)),
            unevenness=float(durations.std()),
            surprisal=-hypothesis.n_best[0].lm_score / (len(lengths) + 1),
            word_gaps=word_gaps,
            word_seconds=lengths / self.rate,
            hidden=1 - float(features.in_view[alignment.words[0].start : alignment.words[-1].end].mean()),
        )
