"""Adapting a trained model to another session, speaking mode or speaker."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, log

import numpy as np

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording
from silentspeech.features.projection import Projection
from silentspeech.features.settings import MAX_CLOCK
from silentspeech.hmm.adaptation import Adapted, adapt_acoustic
from silentspeech.model.model import Model, words_digest
from silentspeech.model.transcripts import Transcripts
from silentspeech.model.verifier import Verifier
from silentspeech.training.feature_store import FeatureStore, measure_movement
from silentspeech.training.verification import with_verifiers
from silentspeech.wording import some

_log = logging.getLogger(__name__)

_SAME_TEMPO, _TEMPOS = 1.1, (0.6, 1.6)
"""Beyond the first ratio, the frame rate follows the tempo, within these bounds."""


def adapt_model(
    model: Model, recordings: Sequence[Recording], transcripts: Transcripts, features: FeatureStore
) -> tuple[Model, int]:
    """The new model, and how many recordings it learnt from. Its language models and tuned weights stay."""
    lexicon = {word: transcripts.lexicon[word] for row in recordings for word in transcripts.words[row.id]}
    size = model.frontend.dimensions
    before = model.frontend.projection or Projection(
        np.eye(size, dtype=np.float32), np.zeros(size, np.float32)
    )

    def fit(frontend: Frontend) -> tuple[Frontend, list[PlacedRecording], Adapted]:
        placed = features.place(frontend, recordings)
        inputs = features.utterances(replace(frontend, projection=None), placed, transcripts.words)
        return frontend, placed, adapt_acoustic(model.acoustic, before, inputs, lexicon, features.workers)

    frontend, placed, found = fit(model.frontend)
    if (rate := _following_rate(model, found.tempo)) != frontend.rate:
        again = fit(frontend.at_rate(rate))
        # Where the alignments were only poor, another rate does not bring the tempo nearer to one.
        if abs(log(found.tempo)) - abs(log(again[2].tempo)) > abs(log(rate / frontend.rate)) / 2:
            _log.info(
                "Speech is %.2f times as fast as the model expects: now %d frames a second", found.tempo, rate
            )
            frontend, placed, found = again
    if len(found.skipped) == len(placed):
        raise InputError(
            f"{recordings[0].place} and the others are too short for their texts. Check the table."
        )
    if found.skipped:
        _log.warning("Not adapted from, being too short for their texts: %s", some(found.skipped))
    frontend = replace(frontend, projection=found.projection)
    model = replace(
        model, frontend=frontend, acoustic=found.model, movement=measure_movement(frontend, placed)
    )
    sentences = {words_digest(transcripts.words[row.id]) for row in recordings}
    model = replace(model, adapted_to=model.adapted_to | sentences)
    # The thresholds were measured under the old model.
    model = with_verifiers(model, dict.fromkeys(model.language_models, Verifier()))
    if model.network:
        from silentspeech.training.network import fine_tuned

        model = fine_tuned(model, placed, transcripts.words, lexicon, features)
    return model, len(placed) - len(found.skipped)


def _following_rate(model: Model, tempo: float) -> float:
    """The frame rate at which a phone has as many frames as in training."""
    rate = model.frontend.rate
    if not model.recipe.adaptation_tempo or model.frontend.htk_kind or abs(log(tempo)) < log(_SAME_TEMPO):
        return rate
    lowest = 1.0
    if network := model.network:  # its frames of look-ahead must not last longer than they may
        lowest = min(rate, ceil(network.context[1] / max(network.spec.look_ahead, 1e-3)))
    return float(np.clip(round(rate * np.clip(tempo, *_TEMPOS)), lowest, MAX_CLOCK))
