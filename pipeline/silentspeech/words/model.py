"""Enrolled words: a movable model folder of references, with which a new take is recognised."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from silentspeech import __version__
from silentspeech.arrays import Floats
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.speakers import find_models, pick_model
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import Movement
from silentspeech.features.placed import place_all, read_all
from silentspeech.features.settings import FeatureSettings
from silentspeech.files import StrPath, read_text, write_text
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.runtime.workers import Workers
from silentspeech.words.exemplar import Exemplar, Statics
from silentspeech.words.lists import require_word_length
from silentspeech.words.recogniser import Match, WordRecogniser
from silentspeech.words.settings import WordSettings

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
                Exemplar(str(take["word"]), "", _by_stream(frontend, statics))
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


def enrol_speaker(
    rows: Sequence[Recording],
    folder: Path,
    features: FeatureSettings,
    settings: WordSettings,
    seed: int,
    workers: Workers,
) -> None:
    """Fill a draft `folder` with these recordings as references."""
    frontend = Frontend.fit(rows, features, seed, workers)
    takes = read_words(frontend, rows, workers)
    references = [
        Exemplar(row.text, f"{row.system} {row.mode} {row.repetition}", _by_stream(frontend, statics))
        for row, statics in zip(rows, takes, strict=True)
    ]
    weight = WordRecogniser(references, settings, frontend.rate).weight
    description = {
        "format": FORMAT,
        "written_by": __version__,
        "speaker": rows[0].speaker,
        "settings": settings.model_dump() | {"tongue_weight": weight},
        "movement": asdict(Movement.measure(takes, frontend)),
        "references": [{"word": row.text, "frames": len(x)} for row, x in zip(rows, takes, strict=True)],
    }
    frontend.save(folder)
    write_parameters(folder / _REFERENCES, np.concatenate(takes), frontend.rate)
    write_text(folder / DESCRIPTION, json.dumps(description, ensure_ascii=False, indent=1) + "\n")


def read_words(frontend: Frontend, rows: Sequence[Recording], workers: Workers) -> list[Floats]:
    """The statics of each recording, none of which may be too long for a word."""
    found = [
        one.coefficients for one in read_all(frontend, place_all(frontend, rows, workers), workers, "Reading")
    ]
    for row, statics in zip(rows, found, strict=True):
        require_word_length(len(statics), row.place)
    return found


def _by_stream(frontend: Frontend, statics: Floats) -> Statics:
    return {name: statics[:, columns] for name, columns in frontend.columns.items()}
