"""Adapting a trained model to another session, speaking mode or speaker."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil, log
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording, group_by
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.features.frontend import Frontend
from silentspeech.features.projection import Projection
from silentspeech.features.settings import MAX_CLOCK
from silentspeech.files import StrPath
from silentspeech.hmm.adaptation import Adapted, adapt_acoustic
from silentspeech.model.model import DESCRIPTION, Model, speaker_folders
from silentspeech.model.selection import models_for
from silentspeech.model.transcripts import Transcripts
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.runtime.cache import Stages
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.feature_store import FeatureStore, Take, measure_movement
from silentspeech.wording import some

_log = logging.getLogger(__name__)

_SAME_TEMPO, _TEMPOS = 1.1, (0.6, 1.6)
"""Beyond the first ratio, the frame rate follows the tempo, within these bounds."""


def adapt(
    model: StrPath,
    corpus: StrPath,
    new_model: StrPath,
    *,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> dict[str, int]:
    """Fit `model` to the recordings of `corpus`, into `new_model`, or `new_model/SPEAKER` for several.

    Test recordings, and those without a text, are not used. Returns how many were, by speaker.
    """
    source, target = Path(model).resolve(), Path(new_model).resolve()
    if source == target or (target in source.parents and any(target.glob(f"*/model/{DESCRIPTION}"))):
        raise InputError(f"{new_model} holds the model to adapt from. Name another folder for the new one.")
    recordings, used = read_corpus(corpus), {}
    folders = speaker_folders(group_by(recordings, "speaker"))
    with open_workers(jobs, cluster) as workers, claim(new_model, "adapt") as workspace:
        workspace.require_free(f"{folder}{DESCRIPTION}" for folder in folders.values())
        features = FeatureStore(Stages(workspace), workers)
        with workspace.outputs(last=DESCRIPTION) as draft:
            for own, rows in models_for(model, recordings, None, changes, adapting=True):
                speaker, transcripts = rows[0].speaker, transcripts_for(own, rows)
                rows = [row for row in rows if row.split != "test" and transcripts.words[row.id]]
                if not rows:
                    raise InputError(
                        f"{corpus} has nothing to adapt {speaker} from. "
                        "Give some rows a text that is not a test sentence's."
                    )
                raise_all(transcripts.missing_words(rows))
                adapted, used[speaker] = adapt_model(own, rows, transcripts, features)
                name = own.speaker if speaker == DEFAULT_SPEAKER else speaker
                replace(adapted, speaker=name).save(draft / folders[speaker])
        shutil.rmtree(workspace.work)
    return used


def adapt_model(
    model: Model, recordings: Sequence[Recording], transcripts: Transcripts, features: FeatureStore
) -> tuple[Model, int]:
    """The new model, and how many recordings it learnt from. Its language models and tuned weights stay."""
    lexicon = {word: transcripts.lexicon[word] for row in recordings for word in transcripts.words[row.id]}

    def fit(frontend: Frontend) -> tuple[Frontend, list[Take], Adapted]:
        takes = features.takes(frontend, recordings)
        utterances = features.utterances(frontend, takes, transcripts.words)
        return frontend, takes, adapt_acoustic(model.acoustic, utterances, lexicon, features.workers)

    frontend, takes, found = fit(model.frontend)
    if (rate := _following_rate(model, found.tempo)) != frontend.rate:
        again = fit(replace(frontend, settings=frontend.settings.model_copy(update={"rate": rate})))
        # Where the alignments were only poor, another rate does not bring the tempo nearer to one.
        if abs(log(found.tempo)) - abs(log(again[2].tempo)) > abs(log(rate / frontend.rate)) / 2:
            _log.info(
                "Speech is %.2f times as fast as the model expects: now %d frames a second", found.tempo, rate
            )
            frontend, takes, found = again
    if len(found.skipped) == len(takes):
        raise InputError(
            f"{recordings[0].place} and the others are too short for their texts. Check the table."
        )
    if found.skipped:
        _log.warning("Not adapted from, being too short for their texts: %s", some(found.skipped))
    size = frontend.dimensions
    before = frontend.projection or Projection(np.eye(size, dtype=np.float32), np.zeros(size, np.float32))
    frontend = replace(frontend, projection=before.then(found.transform[:, :-1], found.transform[:, -1]))
    model = replace(
        model, frontend=frontend, acoustic=found.model, movement=measure_movement(frontend, takes)
    )
    if model.network:
        from silentspeech.training.network import fine_tuned

        model = fine_tuned(model, takes, transcripts.words, lexicon, features)
    return model, len(takes) - len(found.skipped)


def _following_rate(model: Model, tempo: float) -> float:
    """The frame rate at which a phone has as many frames as in training."""
    rate = model.frontend.rate
    if not model.recipe.adaptation_tempo or model.frontend.ready or abs(log(tempo)) < log(_SAME_TEMPO):
        return rate
    lowest = 1.0
    if network := model.network:  # its frames of look-ahead must not last longer than they may
        lowest = min(rate, ceil(network.context[1] / max(network.layout.look_ahead, 1e-3)))
    return float(np.clip(round(rate * np.clip(tempo, *_TEMPOS)), lowest, MAX_CLOCK))
