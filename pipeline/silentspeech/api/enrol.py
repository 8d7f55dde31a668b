"""Enrolled words: a movable model folder of references, with which a new take is recognised."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from silentspeech import __version__
from silentspeech.arrays import Floats
from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording, group_by
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.movement import Movement
from silentspeech.files import StrPath, read_text, write_text
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.model.model import find_models, pick_model, speaker_folders
from silentspeech.model.recipe import Recipe, change_recipe, load_recipe
from silentspeech.model.selection import Inputs, empty_split, read_inputs
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.feature_store import for_each
from silentspeech.words.example import Example, Statics
from silentspeech.words.lists import labelled, require_word_length
from silentspeech.words.recogniser import Match, WordRecogniser
from silentspeech.words.settings import WordSettings

_log = logging.getLogger(__name__)

FORMAT = 1
DESCRIPTION = "words.json"
"""Written last: a folder without it holds no enrolled words."""
_REFERENCES = "references.htk"


@dataclass(frozen=True, eq=False)
class WordModel:
    """One speaker's enrolled words."""

    speaker: str
    frontend: Frontend
    movement: Movement
    recogniser: WordRecogniser

    @property
    def words(self) -> tuple[str, ...]:
        """In the order of enrolment."""
        return tuple(dict.fromkeys(self.recogniser.labels))

    def rank(self, statics: Floats) -> list[Match]:
        """Every word, the nearest first, for one take's (T, d) `Frontend.statics`. Rest around it is fine."""
        require_word_length(len(statics), "The take")
        return self.recogniser.rank(_by_stream(self.frontend, statics))

    @classmethod
    def load(cls, folder: StrPath, speaker: str | None = None) -> Self:
        """The words in `folder`; where that holds several speakers' words, those of `speaker`."""
        path = pick_model(find_models(folder, DESCRIPTION), speaker, folder)
        try:
            stored = json.loads(read_text(path / DESCRIPTION))
            if stored["format"] > FORMAT:
                raise InputError(f"{path} was written by a later release, {stored['written_by']}. Upgrade.")
            frontend, values = Frontend.load(path), read_parameters(path / _REFERENCES).values
            lengths = [int(take["frames"]) for take in stored["references"]]
            if min(lengths) < 1 or values.shape != (sum(lengths), frontend.width):
                raise ValueError(f"it does not fit {_REFERENCES}")
            require_word_length(max(lengths), f"A reference in {path}")
            references = [
                Example(str(take["word"]), "", _by_stream(frontend, statics))
                for take, statics in zip(
                    stored["references"], np.split(values, np.cumsum(lengths)[:-1]), strict=True
                )
            ]
            settings, movement = WordSettings(**stored["settings"]), Movement(**stored["movement"])
            name = str(stored["speaker"])
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            fault = str(error).partition("\n")[0]
            raise InputError(f"{path / DESCRIPTION} is damaged ({fault}). Copy or enrol it again.") from error
        return cls(name, frontend, movement, WordRecogniser(references, settings, frontend.rate))


def is_enrolled(folder: StrPath) -> bool:
    """Whether `folder` holds enrolled words, of one speaker or in a folder for each, and no trained model."""
    try:
        find_models(folder)
    except InputError:
        return any(any(Path(folder).glob(pattern)) for pattern in (DESCRIPTION, f"*/{DESCRIPTION}"))
    return False


def enrol(
    corpus: StrPath, model: StrPath, recipe: Recipe | None = None, *, jobs: int | None = None
) -> dict[str, tuple[str, ...]]:
    """Keep the words of `corpus` as references in the folder `model`, or in `model/SPEAKER` for several.

    Rows marked `dev` or `test` are left out. Returns each speaker's words.
    """
    recipe = change_recipe(recipe or load_recipe(), {"tongue.basis": "eigen", "lips.basis": "eigen"})
    rows = [row for row in read_corpus(corpus) if row.split in ("", "train")]
    if not rows:
        raise InputError(f"{corpus} has only dev and test rows. Give the references the split 'train'.")
    speakers = group_by(labelled(rows), "speaker")
    folders = speaker_folders(speakers)
    with open_workers(jobs) as workers, claim(model, "enrol") as workspace:
        workspace.require_free(f"{name}{DESCRIPTION}" for name in folders.values())
        with workspace.outputs(last=DESCRIPTION) as draft:
            for speaker, name in folders.items():
                _enrol_speaker(speakers[speaker], draft / name, recipe, workers)
    return {speaker: tuple(group_by(own, "text")) for speaker, own in speakers.items()}


def recognise_words(
    model: StrPath, inputs: Inputs, *, split: str | None = None, jobs: int | None = None
) -> dict[str, list[Match]]:
    """For each recording, by id, the enrolled words with the nearest first.

    Args:
        model: The folder of `enrol`. With several speakers, each row gets its speaker's words.
        inputs: A corpus table, or bare stream files; for two streams, tongue and lips in turn.
        split: Only the rows marked so.
    """
    models = find_models(model, DESCRIPTION)
    rows = read_inputs(inputs, lambda: Frontend.load(pick_model(models, None, model)).streams)
    rows = [row for row in rows if split in (None, row.split or "train")]
    if not rows:
        raise empty_split(split)
    ranked = {}
    with open_workers(jobs) as workers:
        for speaker, own in group_by(rows, "speaker").items():
            words = WordModel.load(model, speaker)
            if speaker != words.speaker and DEFAULT_SPEAKER not in (speaker, words.speaker):
                _log.warning("The words of %s are used for %s; enrol their own.", words.speaker, speaker)
            for row, statics in zip(own, _read_all(words.frontend, own, workers), strict=True):
                ranked[row.id] = words.rank(statics)
    return {row.id: ranked[row.id] for row in rows}


def _enrol_speaker(rows: Sequence[Recording], folder: Path, recipe: Recipe, workers: Workers) -> None:
    frontend = Frontend.fit(rows, recipe.features(), recipe.seed, workers)
    takes = _read_all(frontend, rows, workers)
    references = [
        Example(row.text, f"{row.system} {row.mode} {row.repetition}", _by_stream(frontend, statics))
        for row, statics in zip(rows, takes, strict=True)
    ]
    weight = WordRecogniser(references, recipe.words, frontend.rate).weight
    description = {
        "format": FORMAT,
        "written_by": __version__,
        "speaker": rows[0].speaker,
        "settings": recipe.words.model_dump() | {"tongue_weight": weight},
        "movement": asdict(Movement.measure(takes, frontend)),
        "references": [{"word": row.text, "frames": len(x)} for row, x in zip(rows, takes, strict=True)],
    }
    frontend.save(folder)
    write_parameters(folder / _REFERENCES, np.concatenate(takes), frontend.rate)
    write_text(folder / DESCRIPTION, json.dumps(description, ensure_ascii=False, indent=1) + "\n")


def _read_all(frontend: Frontend, rows: Sequence[Recording], workers: Workers) -> list[Floats]:
    placements = frontend.place(rows, workers)
    return list(for_each(_read, frontend, [(row, placements[row.id]) for row in rows], workers, "Reading"))


def _read(frontend: Frontend, item: tuple[Recording, Placement]) -> Floats:
    values = frontend.statics(*item).values
    require_word_length(len(values), item[0].place)
    return values


def _by_stream(frontend: Frontend, statics: Floats) -> Statics:
    return {name: statics[:, columns] for name, columns in frontend.columns.items()}
