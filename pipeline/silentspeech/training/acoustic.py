"""The stage that trains a speaker's acoustic model, and the projection of the frames that it sees."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from silentspeech.corpus.recording import Recording
from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import PassRecord, Trained, train_model
from silentspeech.errors import InputError
from silentspeech.evaluation.results import Choice
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording, file_stamp
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.labels import frame_span, read_labels
from silentspeech.hmm.exchange import load_acoustic, save_acoustic
from silentspeech.hmm.transforms import Window
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.runtime.workspace import scratch_folder
from silentspeech.training.job import Job
from silentspeech.training.refinement import choose_window, project, sharpen
from silentspeech.training.sound import sound_utterances
from silentspeech.training.suited import Suited, train_suited
from silentspeech.wording import counted

_log = logging.getLogger(__name__)

_RECORD, _RECORDS = "training.json", TypeAdapter(tuple[list[PassRecord], dict[str, str], list[Choice]])


def train_acoustic(
    job: Job, engine: Engine, frontend: Frontend, placed: Sequence[PlacedRecording], lexicon: Lexicon
) -> tuple[Frontend, Trained, list[Choice]]:
    """A model of every phone of `lexicon`, its front end, and what was chosen; trained now or found again."""
    recipe, words, settings = job.recipe, job.transcripts.words, job.recipe.training
    utterances = job.features.utterances(frontend, placed, words)
    phones = sorted({phone for spellings in lexicon.values() for spelling in spellings for phone in spelling})
    said = {word: lexicon[word] for word in sorted({word for one in utterances for word in one.words})}
    labels = _phone_labels(recipe.phone_labels, utterances, frontend.rate) if recipe.phone_labels else {}
    data, classes = TrainingSet(utterances, said, labels), job.transcripts.phone_classes()
    sentences = counted(len(utterances), "sentence")
    width = max(columns.stop for columns in frontend.columns.values())
    window = choose_window(width, frontend.rate, sum(one.frames for one in utterances))

    def scheduled() -> Suited:
        projection, taught, passes, last = None, data, [], settings
        if settings.projection != 0 and not window:
            _log.warning("LDA, MLLT and MMI are left out: they need more than %s.", sentences)
            last = settings.model_copy(update={"mmi_passes": 0})
        elif settings.projection != 0 and window:
            found = project(engine, window, data, phones, classes, settings, job.workers)
            projection, passes = found.projection, found.passes
            frames = job.features.utterances(replace(frontend, projection=projection), placed, words)
            taught = TrainingSet(frames, said, found.phone_labels)
        trained = train_model(engine, taught, phones, classes, settings)
        model = sharpen(engine, trained, taught, last, recipe.seed, job.workers)
        return Suited(Trained(model, passes + trained.passes, trained.skipped), projection, [])

    def suited(window: Window) -> Suited:
        by_id = {one.recording.id: one for one in placed}
        with scratch_folder(job.workspace.drafts) as folder:

            def sound(some: Sequence[Utterance]) -> list[Utterance]:
                return sound_utterances(frontend, [by_id[one.id] for one in some], some, folder, job.workers)

            return train_suited(
                engine, data, sound, phones, classes, settings, window, folder, recipe.seed, job.workers
            )

    def make(folder: Path) -> None:
        trained, projection, choices = suited(window) if window and settings.coarticulation else scheduled()
        save_acoustic(trained.model, folder)
        replace(frontend, projection=projection).save(folder)
        (folder / _RECORD).write_bytes(_RECORDS.dump_json((trained.passes, trained.skipped, choices)))

    sounds = [_sound_stamp(one.recording) for one in placed] if settings.sound else []
    inputs = [recipe.engine, settings, recipe.seed, data, phones, classes, sounds]
    folder = job.cache.folder("acoustic", inputs, make, f"Training on {sentences}")
    passes, skipped, choices = _RECORDS.validate_json((folder / _RECORD).read_bytes())
    projected = replace(frontend, projection=Frontend.load(folder).projection)
    return projected, Trained(load_acoustic(folder), passes, skipped), choices


def _sound_stamp(row: Recording) -> str:
    """Changes when the sound that training may learn from does."""
    return "" if row.mode == "silent" else file_stamp([row.audio] if row.audio else row.streams.values())


def _phone_labels(path: Path, utterances: Sequence[Utterance], rate: float) -> dict[str, list[Segment]]:
    labels = read_labels(path)
    own = {one.id: labels[one.id] for one in utterances if one.id in labels}
    if not own or any(label.end is None for rows in own.values() for label in rows):
        raise InputError(
            f"{path} has no timed phones for the training recordings. "
            "Name each transcription by its recording's id, and give each label its start and end."
        )
    return {
        key: [Segment(label.name, *frame_span(label, rate)) for label in rows] for key, rows in own.items()
    }
