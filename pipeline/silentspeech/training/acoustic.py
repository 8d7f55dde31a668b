"""The stage that trains a speaker's acoustic model, and the projection of the frames that it sees."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from silentspeech.engines.interface import Engine, TrainingSet
from silentspeech.engines.schedule import PassRecord, Trained, train_model
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording
from silentspeech.formats.dictionary import Lexicon
from silentspeech.formats.labels import frame_span, read_labels
from silentspeech.hmm.exchange import load_acoustic, save_acoustic
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.training.job import Job
from silentspeech.training.refinement import choose_window, project, sharpen
from silentspeech.wording import counted

_log = logging.getLogger(__name__)


def train_acoustic(
    job: Job, engine: Engine, frontend: Frontend, placed: Sequence[PlacedRecording], lexicon: Lexicon
) -> tuple[Frontend, Trained]:
    """A model of every phone of `lexicon`, and the front end that feeds it; trained now or found again."""
    recipe, words = job.recipe, job.transcripts.words
    utterances = job.features.utterances(frontend, placed, words)
    phones = sorted({phone for spellings in lexicon.values() for spelling in spellings for phone in spelling})
    said = {word: lexicon[word] for word in sorted({word for one in utterances for word in one.words})}
    labels = _phone_labels(recipe.phone_labels, utterances, frontend.rate) if recipe.phone_labels else {}
    data, classes = TrainingSet(utterances, said, labels), job.transcripts.phone_classes()
    sentences = counted(len(utterances), "sentence")

    def make(folder: Path) -> None:
        final, taught, passes, settings = frontend, data, [], recipe.training
        width = max(columns.stop for columns in frontend.columns.values())
        window = choose_window(width, frontend.rate, sum(one.frames for one in utterances))
        if recipe.training.projection and not window:
            _log.warning("LDA, MLLT and MMI are left out: they need more than %s.", sentences)
            settings = settings.model_copy(update={"mmi_passes": 0})
        elif recipe.training.projection and window:
            found = project(engine, window, data, phones, classes, recipe.training, job.workers)
            final, passes = replace(frontend, projection=found.projection), found.passes
            taught = TrainingSet(job.features.utterances(final, placed, words), said, found.phone_labels)
        trained = train_model(engine, taught, phones, classes, recipe.training)
        save_acoustic(sharpen(engine, trained, taught, settings, recipe.seed, job.workers), folder)
        final.save(folder)
        record = {"passes": [asdict(one) for one in passes + trained.passes], "skipped": trained.skipped}
        (folder / "training.json").write_text(json.dumps(record))

    inputs = [recipe.engine, recipe.training, recipe.seed, data, phones, classes]
    folder = job.cache.folder("acoustic", inputs, make, f"Training on {sentences}")
    record = json.loads((folder / "training.json").read_bytes())
    passes = [PassRecord(**one) for one in record["passes"]]
    projected = replace(frontend, projection=Frontend.load(folder).projection)
    return projected, Trained(load_acoustic(folder), passes, record["skipped"])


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
