"""Aligning recordings by their sound, which shows the phones far more clearly than any sensor does."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from silentspeech.corpus.recording import Recording
from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import Taught, Training
from silentspeech.errors import InputError
from silentspeech.features.deltas import add_derivatives
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.runtime.each import for_each
from silentspeech.runtime.workers import Workers
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

FEWEST = 15
"""With sound in fewer recordings, there is too little to train on."""
_SPLIT_GAIN = 4.0
_COVERED = 0.8
"""The share of a recording's frames that its sound must last."""


def sound_utterances(
    frontend: Frontend,
    placed: Sequence[PlacedRecording],
    utterances: Sequence[Utterance],
    folder: Path,
    workers: Workers,
) -> list[Utterance]:
    """Those of `utterances` that have sound, with its cepstra on their own frames, as files in `folder`.

    `placed` are their recordings, in the same order. Sound that cannot be read is passed over with a warning.
    """
    items = [
        (one, utterance, folder / f"sound-{number}.htk")
        for number, (one, utterance) in enumerate(zip(placed, utterances, strict=True))
        if _may_have_sound(one.recording)
    ]
    found = list(for_each(_write_cepstra, frontend, items, workers, "Reading sound")) if items else []
    if problems := [one for one in found if isinstance(one, str)]:
        _log.warning(
            "Training does without the sound of %s: %s",
            counted(len(problems), "recording"),
            some(problems, 3, " "),
        )
    return [one for one in found if isinstance(one, Utterance)]


def align_sound(
    engine: Engine, sound: TrainingSet, phones: Sequence[str], classes: Sequence[Sequence[str]] | None
) -> Taught | None:
    """Train triphones on `sound_utterances`, and align these. None if they are too few, or fit no text."""
    if len(sound.utterances) < FEWEST:
        return None
    try:
        return Training(engine, sound).teach(phones, classes, _SPLIT_GAIN)
    except InputError as error:
        _log.warning("Training does without the sound. %s", error)
        return None


def _may_have_sound(row: Recording) -> bool:
    """Told without FFmpeg, which tracked points and ready-made features need not load."""
    return bool(row.audio) or any(
        path.suffix.lower() not in (".csv", ".tsv") for path in row.streams.values()
    )


def _write_cepstra(
    frontend: Frontend, item: tuple[PlacedRecording, Utterance, Path]
) -> Utterance | str | None:
    """The utterance of a recording's sound, or what is wrong with that, or None if it has none."""
    from silentspeech.corpus.sound import SOUND_RATE, recording_sound
    from silentspeech.features.sound import cepstra, sound_file

    placed, utterance, path = item
    if (source := sound_file(placed.recording)) is None:
        return None
    try:
        sound = recording_sound(placed.recording, source)
    except InputError as error:
        return str(error)
    times = placed.read(frontend).times
    if not sound.any():  # a muted track
        return None
    if np.mean((times >= 0) & (times <= len(sound) / SOUND_RATE)) < _COVERED:
        return f"{source} is much shorter than its frames."
    write_parameters(path, add_derivatives(cepstra(sound, times)), frontend.rate)
    return replace(utterance, features=path)
