"""Adapting a trained model to another session, speaking mode or speaker."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording, group_by
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.experiment.applying import models_for
from silentspeech.experiment.execution import open_workers
from silentspeech.experiment.extraction import FeatureStore, measure_movement
from silentspeech.experiment.model import DESCRIPTION, Model, speaker_folders
from silentspeech.experiment.script import Script
from silentspeech.experiment.stages import Stages
from silentspeech.experiment.vocabulary import script_for
from silentspeech.experiment.workspace import claim
from silentspeech.features.projection import Projection
from silentspeech.files import StrPath
from silentspeech.hmm.adaptation import adapt_acoustic
from silentspeech.wording import some

_log = logging.getLogger(__name__)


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
    if Path(new_model).resolve() == Path(model).resolve():
        raise InputError(f"{new_model} holds the model to adapt from. Name another folder for the new one.")
    recordings, used = read_corpus(corpus), {}
    folders = speaker_folders(group_by(recordings, "speaker"))
    with open_workers(jobs, cluster) as workers, claim(new_model, "adapt") as workspace:
        workspace.require_free(f"{folder}{DESCRIPTION}" for folder in folders.values())
        features = FeatureStore(Stages(workspace), workers)
        with workspace.outputs(last=DESCRIPTION) as draft:
            for own, rows in models_for(model, recordings, None, changes, adapting=True):
                speaker, script = rows[0].speaker, script_for(own, rows)
                rows = [row for row in rows if row.split != "test" and script.words[row.id]]
                if not rows:
                    raise InputError(
                        f"{corpus} has nothing to adapt {speaker} from. "
                        "Give some rows a text that is not a test sentence's."
                    )
                raise_all(script.missing_words(rows))
                adapted = adapt_model(own, rows, script, features)
                name = own.speaker if speaker == DEFAULT_SPEAKER else speaker
                replace(adapted, speaker=name).save(draft / folders[speaker])
                used[speaker] = len(rows)
        shutil.rmtree(workspace.work)
    return used


def adapt_model(
    model: Model, recordings: Sequence[Recording], script: Script, features: FeatureStore
) -> Model:
    """The lexicon, language models and tuned weights stay as they are."""
    takes = features.takes(model.frontend, recordings)
    utterances = features.utterances(model.frontend, takes, script.words)
    lexicon = {word: script.lexicon[word] for one in utterances for word in one.words}
    found = adapt_acoustic(model.acoustic, utterances, lexicon, features.workers)
    if len(found.skipped) == len(utterances):
        raise InputError(
            f"{recordings[0].place} and the others are too short for their texts. Check the table."
        )
    if found.skipped:
        _log.warning("Not adapted from, being too short for their texts: %s", some(found.skipped))
    size = model.frontend.dimensions
    before = model.frontend.projection or Projection(
        np.eye(size, dtype=np.float32), np.zeros(size, np.float32)
    )
    frontend = replace(
        model.frontend, projection=before.then(found.transform[:, :-1], found.transform[:, -1])
    )
    model = replace(
        model, frontend=frontend, acoustic=found.model, movement=measure_movement(frontend, takes)
    )
    if model.network:
        from silentspeech.experiment.network import fine_tuned

        return fine_tuned(model, takes, script.words, lexicon, features)
    return model
