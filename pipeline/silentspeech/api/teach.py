"""`ssi teach`."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from silentspeech.corpus.recording import group_by
from silentspeech.corpus.speakers import DESCRIPTION, require_same_person, speaker_folders
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError
from silentspeech.files import StrPath
from silentspeech.model.selection import models_for
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.teaching import Lesson, teach_model


def teach(
    model: StrPath,
    corpus: StrPath,
    new_model: StrPath,
    *,
    words: Sequence[str] = (),
    sounds: Mapping[str, str] | None = None,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> dict[str, list[Lesson]]:
    """Teach `model` new words from the takes in `corpus`, into `new_model`; by speaker, what was taught.

    Args:
        model: The folder of `train`, `run`, `adapt` or an earlier `teach`.
        corpus: Sentences that hold each word three times or more. Test recordings are not used.
        new_model: The folder to write to, or `new_model/SPEAKER` for several speakers.
        words: What to teach; by default, every word of three takes that training never saw.
        sounds: Corrected pronunciations, as `Model.with_words` takes them.
        changes: Settings that differ from the model's, such as `language` or `lexicon`.
    """
    source, target = Path(model).resolve(), Path(new_model).resolve()
    if source == target or target in source.parents:
        raise InputError(f"{new_model} holds the model to teach. Name another folder for the new one.")
    recordings, lessons = read_corpus(corpus), {}
    folders = speaker_folders(group_by(recordings, "speaker"))
    with open_workers(jobs, None) as workers, claim(new_model, "teach") as workspace:
        workspace.require_free(f"{folder}{DESCRIPTION}" for folder in folders.values())
        with workspace.outputs(last=DESCRIPTION) as draft:
            for own, rows in models_for(model, recordings, None, changes):
                require_same_person(workspace, DESCRIPTION, [own.speaker])
                speaker, cache = rows[0].speaker, Cache(own.recipe.cache or workspace.work)
                features = FeatureStore(cache, workers, own.scorer.crop_size)
                taught, lessons[speaker] = teach_model(own, rows, features, words, sounds or {})
                taught.save(draft / folders[speaker])
        shutil.rmtree(workspace.work, ignore_errors=True)
    return lessons
