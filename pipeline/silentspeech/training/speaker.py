"""From one speaker's recordings to a tuned model."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from silentspeech.corpus.recording import SPLITS, Recording
from silentspeech.evaluation.results import TrainingRecord
from silentspeech.evaluation.tuning import Tuning, best_order, confirm, tune
from silentspeech.features.placed import PlacedRecording
from silentspeech.language.orders import BIGRAM, name_of
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model, held_out_digests, source_digests
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.verifier import Verifier
from silentspeech.neural.pretrained import fetch
from silentspeech.runtime.cache import digest
from silentspeech.runtime.workspace import scratch_folder
from silentspeech.search.hypothesis import Weights
from silentspeech.search.settings import FEW_PATHS
from silentspeech.training.acoustic import train_acoustic
from silentspeech.training.feature_store import measure_movement
from silentspeech.training.frame_rate import fit_frontend
from silentspeech.training.job import Job, part
from silentspeech.training.screening import screen
from silentspeech.training.splits import held_out
from silentspeech.training.verification import examine_takes, fit_verifiers, with_verifiers
from silentspeech.wording import counted

_log = logging.getLogger(__name__)

_HARMLESS = 0.03
"""If more than this share of the recordings is left out, the front end is fitted again without them."""


def train_speaker(
    job: Job, speaker: str, recordings: Sequence[Recording], *, only_bigram: bool = False
) -> tuple[Recogniser, TrainingRecord]:
    """Train and tune. Test recordings serve only to keep themselves, and their texts, out of it."""
    recipe, words = job.recipe, job.transcripts.words
    if len(job.speakers) > 1:
        _log.info("Speaker %s", speaker)
    training, development = part(recordings, "train"), part(recordings, "dev")
    unseen = held_out(recordings, job.transcripts.keys)
    language = job.transcripts.language_models(training, unseen)
    models = [one for one in language.models.values() if one.order == 2 or not only_bigram]
    if recipe.engine == "htk" and models[-1].order > 2:
        models = [one for one in models if one.order <= 2]
        _log.warning("The trigram is left out: HTK's HVite cannot search one.")

    if recipe.lm.pretrained and recipe.engine == "htk":
        _log.warning("The pretrained language model is left out: it needs --engine builtin.")
    elif recipe.lm.pretrained:
        fetch(recipe.lm.pretrained)
        _log.warning(
            "The %s is rescored by %s, from which test sentences that it has seen cannot be removed.",
            *(models[-1].name, recipe.shown()["lm.pretrained"]),
        )

    frontend, rate = fit_frontend(job, training)
    left_out, fingerprints = (
        screen(frontend, recordings, job.transcripts, job.features) if recipe.screening else ({}, {})
    )
    training, development = (
        [row for row in rows if row.id not in left_out] for rows in (training, development)
    )
    if len(left_out) > _HARMLESS * len(training):
        frontend = job.features.frontend(training, recipe.features(), recipe.seed).at_rate(frontend.rate)
    placed, dev_placed = job.features.place(frontend, training), job.features.place(frontend, development)
    job.features.utterances(frontend, placed + dev_placed, words)  # a bad recording is found before long work
    frontend, trained, choices = train_acoustic(job, job.engine(speaker), frontend, placed, language.lexicon)
    model = Model(
        speaker,
        recipe,
        frontend,
        trained.model,
        language.lexicon,
        by_name(models),
        measure_movement(frontend, placed),
        held_out_digests(unseen, words),
        source_digests(recipe),
        sentences=language.sentences,
        test_fingerprints=fingerprints,
    )
    if recipe.network.enabled:
        from silentspeech.training.network import with_network

        model = with_network(model, placed, dev_placed, words, job.features)

    if not development:
        _log.warning("%s has too few sentences to tune on; the weights keep their defaults.", speaker)
    recogniser = Recogniser(model)
    tuning = _tune(job, recogniser, dev_placed)
    tuned = by_name(replace(one, weights=Weights(**tuning[one.name]["best"])) for one in models)
    best = name_of(best_order({one.order: tuning[one.name]["errors"] for one in models}))
    mixtures, skipped = trained.model.mixtures, left_out | trained.skipped
    record = TrainingRecord(
        sentences={split: sum(row.id not in skipped for row in part(recordings, split)) for split in SPLITS},
        states=mixtures.states,
        gaussians=len(mixtures.weights),
        dimensions=mixtures.dimensions,
        vocabulary=len(models[0].vocabulary),
        removed_from_lm_text=language.removed,
        passes=[asdict(one) for one in trained.passes],
        skipped=skipped,
        tuning=tuning,
        choices=[rate, *choices] if choices or recipe.choose_rate else [],
        best_lm=best,
        network_losses=[point._asdict() for point in model.network.losses] if model.network else [],
    )
    recogniser = replace(recogniser, model=replace(model, language_models=tuned, best_lm=best))
    return replace(recogniser, model=_verified(job, recogniser, dev_placed)), record


def search_key(job: Job, model: Model, placed: Sequence[PlacedRecording]) -> str:
    """A digest of all that decides what a search finds in these recordings."""
    frames = [one.features for one in job.features.utterances(model.frontend, placed, job.transcripts.words)]
    languages = [(one.ngram, one.weights, one.verifier.to_json()) for one in model.language_models.values()]
    network = model.network and model.network.encode()
    return digest(
        job.recipe.engine,
        job.recipe.search,
        job.recipe.lm.pretrained,
        model.acoustic,
        network,
        model.lexicon,
        languages,
        frames,
    )


def _verified(job: Job, recogniser: Recogniser, placed: Sequence[PlacedRecording]) -> Model:
    """The model with its confidences and thresholds fitted. One that HTK trained always asks."""
    model, words = recogniser.model, job.transcripts.words
    if job.recipe.engine == "htk":
        return model

    def compute() -> dict[str, Any]:
        fitted = fit_verifiers(examine_takes(recogniser, placed, words, job.workers), model.language_models)
        return {name: one.to_json() for name, one in fitted.items()}

    inputs = search_key(job, model, placed), [words[one.recording.id] for one in placed]
    stored = job.cache.value("verification", inputs, compute)
    return with_verifiers(model, {name: Verifier.from_json(one) for name, one in stored.items()})


def _tune(job: Job, recogniser: Recogniser, placed: Sequence[PlacedRecording]) -> dict[str, dict[str, Any]]:
    """By language model, its `Tuning` as JSON."""
    model, words, goal = recogniser.model, job.transcripts.words, job.recipe.tuning

    def compute() -> dict[str, dict[str, Any]]:
        with scratch_folder(job.workspace.drafts) as folder:
            utterances = [one for _, one in recogniser.write_observations(placed, words, folder, job.workers)]
            found: dict[str, Tuning] = {}
            for name, lm in model.language_models.items():
                decoder = recogniser.file_decoder(lm, folder, job.workers)
                if lm.order > 2:
                    found[name] = Tuning(found[BIGRAM].best, [])  # a tuning of its own would add only noise
                else:
                    found[name] = tune(decoder, utterances, goal, lm.is_loop, bool(model.frontend.projection))
                if job.recipe.engine == "builtin" and (
                    lm.order > 2 or job.recipe.search.paths > FEW_PATHS or model.rescorer(lm)
                ):
                    found[name] = confirm(decoder, utterances, found[name])
            return {name: asdict(one) for name, one in found.items()}

    inputs = search_key(job, model, placed), goal, [words[one.recording.id] for one in placed]
    return dict(job.cache.value("tuning", inputs, compute, f"Tuning on {counted(len(placed), 'sentence')}"))
