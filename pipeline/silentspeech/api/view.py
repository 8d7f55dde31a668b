"""`ssi view`: one recording as a video to look at."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import recording_sound, sound_track
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import find_row, read_corpus
from silentspeech.errors import InputError, UsageError, raise_all
from silentspeech.features.cutter import glimpse
from silentspeech.features.extraction import ImageExtractor
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import place_all
from silentspeech.features.pose import UNMOVED
from silentspeech.files import StrPath, replacing
from silentspeech.model.aligner import Tiers, align_all
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.model.selection import models_for
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.report.film import Panel, is_film, write_film
from silentspeech.runtime.workers import SERIAL


def view(
    corpus: StrPath, row: str, video: StrPath, recipe: Recipe | None = None, *, model: StrPath | None = None
) -> None:
    """Write the recording `row` as an MP4: its streams side by side, with their regions and sound.

    With a `model` the regions are its own, and the aligned words and phones pass below. Without one they
    are the recipe's, or proposed from this recording. Raw ultrasound is shown as the fan.
    """
    recording, path = find_row(read_corpus(corpus), row, corpus), Path(video)
    if path.suffix.lower() != ".mp4":
        raise UsageError(f"The video is an MP4. Name it as {path.stem}.mp4.")
    if not recording.streams:
        raise InputError(
            f"{recording.place} has ready-made features, and no stream to show. Name another row."
        )
    if path.exists() and not is_film(path):
        raise InputError(f"{path} exists, and 'ssi view' did not write it. Name another file.")
    tiers: Tiers = {}
    if model is None:
        recording = _as_fan(recording)
        frontend = Frontend.fit([recording], (recipe or load_recipe()).features())
    else:
        [(own, _)] = models_for(model, [recording], None, None)
        frontend, transcripts = own.frontend, transcripts_for(own, [recording])
        raise_all(transcripts.missing_words([recording]))
        placed = place_all(frontend, [recording] * bool(transcripts.words[row]), SERIAL, own.scorer.crop_size)
        for aligned in align_all(own, placed, transcripts.words, transcripts.lexicon, SERIAL).values():
            tiers = aligned.tiers
    track = sound_track(recording)
    sound = recording_sound(recording, track) if track else None
    with replacing(path) as draft:
        write_film(draft, list(_panels(recording, frontend)), tiers, recording.text, sound)


def _as_fan(recording: Recording) -> Recording:
    raw = {
        f"{name}_geometry": "fan" for name, path in recording.streams.items() if path.suffix.lower() == ".ult"
    }
    return replace(recording, extra={**recording.extra, **raw})


def _panels(recording: Recording, frontend: Frontend) -> Iterator[Panel]:
    """A stream is shown twice where the front end sees scan lines, or a steadied mouth."""
    fan = _as_fan(recording)
    for name in recording.streams:
        extractor, stream = frontend.extractors.get(name), recording_stream(fan, name)
        if not isinstance(extractor, ImageExtractor):
            yield Panel(stream, None)
            continue
        source, column = extractor.source, f"{name}_geometry"
        if source.face or fan.extra.get(column) != recording.extra.get(column):
            yield Panel(stream, None)
        pose = UNMOVED
        if extractor.is_located:
            pose = frontend.locate(name, np.array(list(glimpse(extractor.open(recording))))).pose
        width, height = source.region[2:]
        corners = np.array([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]])
        yield Panel(extractor.open(recording), corners @ pose.matrix(source.region, source.shape).T)
