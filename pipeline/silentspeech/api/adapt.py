"""`ssi adapt`."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentspeech.corpus.recording import DEFAULT_SPEAKER, group_by
from silentspeech.corpus.speakers import DESCRIPTION, require_same_person, speaker_folders
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath
from silentspeech.model.selection import models_for
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.adaptation_check import AdaptationCheck, adapt_checked
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.teaching import with_new_words


def adapt(
    model: StrPath,
    corpus: StrPath,
    new_model: StrPath,
    *,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    on_check: Callable[[AdaptationCheck], None] = lambda check: None,
) -> dict[str, int]:
    """Fit `model` to the recordings of `corpus`, into `new_model`, or `new_model/SPEAKER` for several.

    Test recordings, faulty ones and those without a text are not used. Returns how many were, by speaker.
    Where held-out takes do not show the new model to be as good, the old one is written and none was used.
    `on_check` is told what they showed.
    """
    source, target = Path(model).resolve(), Path(new_model).resolve()
    if source == target or (target in source.parents and any(target.glob(f"*/model/{DESCRIPTION}"))):
        raise InputError(f"{new_model} holds the model to adapt from. Name another folder for the new one.")
    recordings, used = read_corpus(corpus), {}
    tests = {row.id for row in recordings if row.split == "test"}
    folders = speaker_folders(group_by(recordings, "speaker"))
    with open_workers(jobs, cluster) as workers, claim(new_model, "adapt") as workspace:
        workspace.require_free(f"{folder}{DESCRIPTION}" for folder in folders.values())
        with workspace.outputs(last=DESCRIPTION) as draft:
            for own, rows in models_for(model, recordings, None, changes, adapting=True):
                speaker, transcripts = rows[0].speaker, transcripts_for(own, rows)
                rows = [row for row in rows if row.id not in tests and transcripts.words[row.id]]
                if not rows:
                    raise InputError(
                        f"{corpus} has nothing to adapt {speaker} from. "
                        "Give some rows a text that is not a test sentence's."
                    )
                name = own.speaker if speaker == DEFAULT_SPEAKER else speaker
                require_same_person(workspace, DESCRIPTION, [name])
                raise_all(transcripts.missing_words(rows))
                features = FeatureStore(
                    Cache(own.recipe.cache or workspace.work), workers, own.scorer.crop_size
                )
                adapted, check = adapt_checked(own, rows, transcripts, features)
                sound = [row for row in rows if row.id not in check.left_out and row.split != "test"]
                adapted = with_new_words(adapted, sound, transcripts, features)
                used[speaker] = check.used
                on_check(check)
                replace(adapted, speaker=name).save(draft / folders[speaker])
        shutil.rmtree(workspace.work)
    return used
