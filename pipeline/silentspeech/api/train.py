"""From a corpus to a tuned model for each speaker."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from silentspeech.corpus.recording import SPLITS, Recording
from silentspeech.evaluation.results import TrainingRecord
from silentspeech.evaluation.tuning import tune
from silentspeech.files import StrPath
from silentspeech.hmm.utterance import Utterance
from silentspeech.model.model import (
    DESCRIPTION,
    Model,
    held_out_digests,
    source_digests,
    speaker_folders,
)
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.search.hypothesis import Weights
from silentspeech.training.acoustic import train_acoustic
from silentspeech.training.feature_store import measure_movement
from silentspeech.training.job import Job, open_job, part
from silentspeech.training.searching import Searcher, searched_utterances
from silentspeech.wording import counted

_log = logging.getLogger(__name__)


class Speaker(NamedTuple):
    """What training hands to testing."""

    model: Model
    record: TrainingRecord
    searchers: list[Searcher]
    """One for each language model."""


def train(
    corpus: StrPath,
    model: StrPath,
    recipe: Recipe | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    keep_work: bool = False,
) -> dict[str, TrainingRecord]:
    """Train and tune into the folder `model`, or into `model/SPEAKER` for several. Decodes no test sentence.

    A stopped training resumes. Once it has finished, its features are deleted, so that the folder can be
    passed on; with `keep_work`, or for HTK's logs, they stay and a later training reuses them.
    """
    records = {}
    with open_job("train", corpus, model, recipe or load_recipe(), jobs, cluster) as job:
        folders = speaker_folders(job.speakers)
        job.workspace.require_free(f"{name}{DESCRIPTION}" for name in folders.values())
        with job.workspace.outputs(last=DESCRIPTION) as draft:
            for speaker, name in folders.items():
                trained, records[speaker] = train_speaker(job, speaker, job.speakers[speaker])[:2]
                trained.save(draft / name)
        if keep_work or job.recipe.engine == "htk":
            job.stages.prune()
        else:
            shutil.rmtree(job.workspace.work)
    return records


def train_speaker(
    job: Job, speaker: str, recordings: Sequence[Recording], *, only_bigram: bool = False
) -> Speaker:
    """Of the test recordings, only the text is read: to keep it out of the language models."""
    recipe, words = job.recipe, job.transcripts.words
    if len(job.speakers) > 1:
        _log.info("Speaker %s", speaker)
    engine = job.engine(speaker)
    training, development = part(recordings, "train"), part(recordings, "dev")
    language = job.transcripts.language_models(training, development + part(recordings, "test"))
    models = {"bigram": language.models["bigram"]} if only_bigram else dict(language.models)
    if recipe.engine == "htk" and "trigram" in models:
        del models["trigram"]
        _log.warning("The trigram is left out: HTK's HVite cannot search one.")

    frontend = job.features.frontend(training, recipe.features(), recipe.seed)
    takes = job.features.takes(frontend, training)
    dev_takes = job.features.takes(frontend, development)
    job.features.utterances(frontend, takes + dev_takes, words)  # a bad recording is found before long work
    frontend, trained = train_acoustic(job, engine, frontend, takes, language.lexicon)

    model = Model(
        speaker,
        recipe,
        frontend,
        trained.model,
        language.lexicon,
        models,
        {},
        measure_movement(frontend, takes),
        held_out_digests(recordings),
        source_digests(recipe),
    )
    if recipe.network.enabled:
        from silentspeech.training.network import with_network

        model = with_network(model, takes, dev_takes, words, job.features)
    if not development:
        _log.warning("%s has too few sentences to tune on; the weights keep their defaults.", speaker)
    heard = searched_utterances(job, model, dev_takes)
    searchers = [Searcher(job, engine, model, name) for name in models]
    tuning = {one.lm: _tune(job, one, heard, bool(frontend.projection)) for one in searchers}
    model = replace(model, weights={name: Weights(**found["best"]) for name, found in tuning.items()})
    mixtures = trained.model.mixtures
    record = TrainingRecord(
        sentences={split: len(part(recordings, split)) for split in SPLITS},
        states=mixtures.states,
        gaussians=len(mixtures.weights),
        dimensions=mixtures.dimensions,
        vocabulary=len(models["bigram"].words) - 2,
        removed_from_lm_text=language.removed,
        passes=[asdict(one) for one in trained.passes],
        skipped=trained.skipped,
        tuning=tuning,
    )
    return Speaker(model, record, searchers)


def _tune(job: Job, searcher: Searcher, utterances: Sequence[Utterance], projected: bool) -> dict[str, Any]:
    goal = job.recipe.tuning

    def compute() -> dict[str, Any]:
        return asdict(tune(searcher.recogniser, utterances, goal, searcher.lm == "loop", projected))

    doing = f"Tuning the {searcher.lm} on {counted(len(utterances), 'sentence')}"
    return dict(job.stages.value("tuning", [searcher.key, goal, utterances], compute, doing))
