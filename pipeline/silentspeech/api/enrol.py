"""`ssi enrol`, and recognising recordings by enrolled words."""

import logging
from pathlib import Path

from silentspeech.corpus.inputs import Inputs, empty_split, read_inputs
from silentspeech.corpus.recording import DEFAULT_SPEAKER, group_by
from silentspeech.corpus.speakers import (
    find_models,
    holds_model,
    pick_model,
    require_same_person,
    speaker_folders,
)
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.files import StrPath
from silentspeech.model.recipe import Recipe, change_recipe, load_recipe
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.words.folder import DESCRIPTION, PHRASES
from silentspeech.words.lists import labelled
from silentspeech.words.model import Ranking, WordModel, enrol_speaker, read_words

_log = logging.getLogger(__name__)


def enrol(
    corpus: StrPath, model: StrPath, recipe: Recipe | None = None, *, jobs: int | None = None
) -> dict[str, tuple[str, ...]]:
    """Keep the words of `corpus` as references in the folder `model`, or in `model/SPEAKER` for several.

    Rows marked `dev` or `test` are left out. If `model` holds a sentence model, they go into
    `model/phrases`, and are recognised beside its sentences. Returns each speaker's words.
    """
    if holds_model(model):
        model = Path(model, PHRASES)
    recipe = change_recipe(recipe or load_recipe(), {"tongue.basis": "eigen", "lips.basis": "eigen"})
    rows = [row for row in read_corpus(corpus) if row.split in ("", "train")]
    if not rows:
        raise InputError(f"{corpus} has only dev and test rows. Give the references the split 'train'.")
    speakers = group_by(labelled(rows), "speaker")
    folders = speaker_folders(speakers)
    with open_workers(jobs) as workers, claim(model, "enrol") as workspace:
        workspace.require_free(f"{name}{DESCRIPTION}" for name in folders.values())
        require_same_person(workspace, DESCRIPTION, speakers)
        with workspace.outputs(last=DESCRIPTION) as draft:
            for speaker, name in folders.items():
                enrol_speaker(
                    speakers[speaker],
                    draft / name,
                    recipe.features(),
                    recipe.words,
                    recipe.seed,
                    workers,
                    recipe.language,
                )
    return {speaker: tuple(group_by(own, "text")) for speaker, own in speakers.items()}


def recognise_words(
    model: StrPath,
    inputs: Inputs,
    *,
    rate: float | None = None,
    split: str | None = None,
    speak: StrPath | None = None,
    voice: StrPath | None = None,
    jobs: int | None = None,
) -> dict[str, Ranking]:
    """For each recording, by id, the enrolled words with the nearest first, and the verdict on that one.

    Args:
        model: The folder of `enrol`. With several speakers, each row gets its speaker's words.
        inputs: A corpus table, or bare stream files; for two streams, tongue and lips in turn.
        rate: Frames a second of arrays, and of bare files that state none.
        split: Only the rows marked so.
        speak: A folder for `ID.wav`, each nearest word in `voice`, unless it is `nothing`: see `decode`.
    """
    models = find_models(model, DESCRIPTION)
    rows = read_inputs(inputs, lambda: Frontend.load(pick_model(models, None, model)), rate)
    rows = [row for row in rows if split in (None, row.split or "train")]
    if not rows:
        raise empty_split(split)
    ranked = {}
    with open_workers(jobs) as workers:
        for speaker, own in group_by(rows, "speaker").items():
            words = WordModel.load(model, speaker)
            if speaker != words.speaker and DEFAULT_SPEAKER not in (speaker, words.speaker):
                _log.warning("The words of %s are used for %s; enrol their own.", words.speaker, speaker)
            for row, take in zip(own, read_words(words.frontend, own, workers), strict=True):
                ranked[row.id] = words.rank(take.coefficients, take.in_view)
            if speak is not None:
                from silentspeech.api.speaking import write_sounds
                from silentspeech.synthesis.voice import Voice

                say = Voice(words.language or "en", voice, speaker=speaker).say
                ids = [row.id for row in own if ranked[row.id].verdict != "nothing"]
                silent = {row.id for row in own}.difference(ids)
                write_sounds(ids, (say(ranked[key][0].word) for key in ids), speak, silent)
    return {row.id: ranked[row.id] for row in rows}
