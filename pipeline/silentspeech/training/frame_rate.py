"""Raising the frame rate for a fast speaker. A phone takes three frames at least."""

from collections.abc import Sequence

import numpy as np

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.evaluation.results import Choice
from silentspeech.features.frontend import Frontend
from silentspeech.features.sessions import draw
from silentspeech.features.settings import MAX_CLOCK
from silentspeech.hmm.model import PAUSES
from silentspeech.training.job import Job
from silentspeech.training.rough_start import rough_phones

FEWEST_FRAMES, ENOUGH_FRAMES = 5.5, 6.5
"""Of the mean phone. Under the first, the rate is raised to give the second."""
_SAMPLED = 50


def fit_frontend(job: Job, training: Sequence[Recording]) -> tuple[Frontend, Choice]:
    """The front end of these recordings, at a rate that suits them. Only a sample of them is read."""
    frontend = job.features.frontend(training, job.recipe.features(), job.recipe.seed)
    rate, reason = frontend.rate, "The recipe sets it."
    if job.recipe.choose_rate:
        reason = "Too few sentences to measure phones by."
        if frames := _phone_frames(job, frontend, training):
            reason = f"A held-out phone takes {frames:.1f} frames at {rate:g}, and needs {FEWEST_FRAMES}."
            if frames < FEWEST_FRAMES:
                rate = min(max(5.0 * round(rate * ENOUGH_FRAMES / frames / 5), rate), MAX_CLOCK)
    return frontend.at_rate(rate), Choice("rate", f"{rate:g}", reason, {})


def _phone_frames(job: Job, frontend: Frontend, training: Sequence[Recording]) -> float:
    """The frames of the mean phone in the median sentence; 0 where that cannot be told."""
    if len(training) < _SAMPLED:
        return 0.0
    lexicon = job.transcripts.lexicon
    try:
        sample = job.features.place(frontend, draw(training, _SAMPLED, job.recipe.seed))
        utterances = job.features.utterances(frontend, sample, job.transcripts.words)
    except InputError:  # it is raised again when all are read, and then names every bad recording
        return 0.0

    def compute() -> float:
        found = rough_phones(utterances, lexicon, job.workers.jobs).values()
        lengths = [[one.end - one.start for one in own if one.label not in PAUSES] for own in found]
        return float(np.median([np.mean(own) for own in lengths if own] or 0))

    inputs = utterances, [lexicon[word][0] for one in utterances for word in one.words]
    return float(job.cache.value("phone-frames", inputs, compute))
