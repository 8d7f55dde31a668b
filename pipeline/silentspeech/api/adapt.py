"""`ssi adapt`."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentspeech.corpus.recording import DEFAULT_SPEAKER, group_by
from silentspeech.corpus.speakers import DESCRIPTION, speaker_folders
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath
from silentspeech.model.selection import models_for
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.adaptation import adapt_model
from silentspeech.training.feature_store import FeatureStore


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
                features = FeatureStore(
                    Cache(own.recipe.cache or workspace.work), workers, own.scorer.crop_size
                )
                adapted, used[speaker] = adapt_model(own, rows, transcripts, features)
                name = own.speaker if speaker == DEFAULT_SPEAKER else speaker
                replace(adapted, speaker=name).save(draft / folders[speaker])
        shutil.rmtree(workspace.work)
    return used
