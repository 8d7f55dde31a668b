"""The main job: from a corpus to models, hypotheses, scores and a report."""

from dataclasses import replace
from pathlib import Path

from silentspeech.corpus.recording import SPLITS
from silentspeech.corpus.speakers import DESCRIPTION
from silentspeech.errors import InputError
from silentspeech.evaluation.results import Results, SpeakerResult
from silentspeech.features.samples import Samples, sample_frames
from silentspeech.files import StrPath, safe_name, write_text
from silentspeech.formats.dictionary import format_dictionary
from silentspeech.formats.transcripts import format_transcripts
from silentspeech.language.orders import BIGRAM, LOOP
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.runtime.notes import collecting_warnings, versions
from silentspeech.runtime.workers import side_by_side
from silentspeech.training.frame_rate import fit_frontend
from silentspeech.training.job import Job, open_job, part
from silentspeech.training.speaker import train_speaker
from silentspeech.training.testing import evaluate

RESULTS = "results.json"
GENERATED = "generated-pronunciations.txt"
_TOP_LEVEL = (RESULTS, GENERATED, "recipe.yaml", "report.html")


def run(
    corpus: StrPath,
    out: StrPath,
    recipe: Recipe | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Results:
    """Train, tune, decode and score each speaker of `corpus`, and leave it all in the folder `out`.

    Work that an earlier run into `out` finished is reused where its inputs are the same. Earlier results
    stay until the new ones are complete.
    """
    recipe = recipe or load_recipe()
    with collecting_warnings() as notes, open_job("run", corpus, out, recipe, jobs, cluster) as job:
        job.workspace.require_free(_outputs(job))
        with job.workspace.outputs(last=(DESCRIPTION, RESULTS)) as draft:
            speakers, curves, samples = {}, {}, {}
            for name in job.speakers:
                speakers[name], curves[name], samples[name] = _run_speaker(job, name, draft / safe_name(name))
            simulated = any(row.extra.get("simulated") for own in job.speakers.values() for row in own)
            results = Results(recipe.base, recipe.engine, recipe.seed, simulated, speakers, notes, versions())
            from silentspeech.report.run_report import run_report

            texts = run_report(results, curves, samples, recipe.shown())
            texts |= {"recipe.yaml": recipe.to_yaml(), RESULTS: results.to_json()}
            if job.transcripts.generated:
                texts[GENERATED] = format_dictionary(job.transcripts.generated)
            for name, text in texts.items():
                write_text(draft / name, text)
        job.tidy()
    return results


def _outputs(job: Job) -> list[str]:
    folders = [safe_name(speaker) for speaker in job.speakers]
    for name in folders:
        if name.casefold() in _TOP_LEVEL or (job.workspace.root / name).is_file():
            raise InputError(f"{job.workspace.root / name} cannot be a speaker's folder. Rename one of them.")
    inside = (f"model/{DESCRIPTION}", f"test.{BIGRAM}.tsv", f"test.{LOOP}.tsv")
    return [*_TOP_LEVEL, *(f"{folder}/{name}" for folder in folders for name in inside)]


def _run_speaker(job: Job, speaker: str, folder: Path) -> tuple[SpeakerResult, str, list[Samples]]:
    recordings = job.speakers[speaker]
    tests = part(recordings, "test")
    frontend, _ = fit_frontend(job, part(recordings, "train"))
    placed = [one for split in SPLITS for one in job.features.place(frontend, part(recordings, split))]
    # A bad recording is found before long work.
    job.features.utterances(frontend, placed, job.transcripts.words)
    recogniser, record = train_speaker(job, speaker, recordings)
    model = recogniser.model

    def save_and_plot() -> str:
        from silentspeech.report.run_plots import training_and_tuning  # matplotlib is slow to import

        model.save(folder / "model")
        return training_and_tuning(record.passes, record.tuning[BIGRAM], record.network_losses)

    result, curves = side_by_side(
        lambda: evaluate(job, recogniser, record, tests), save_and_plot, job.workers.jobs
    )
    if job.recipe.across:
        from silentspeech.training.transfer import transfers

        result = replace(result, transfers=transfers(job, speaker, job.recipe.across))
    texts = {lm: {row.id: row.hypotheses[lm] for row in result.sentences} for lm in model.language_models}
    for name, own in (texts | {"reference": {row.id: row.reference for row in result.sentences}}).items():
        write_text(folder / f"test.{name}.tsv", format_transcripts(own))
    if not model.frontend.views:
        return result, curves, []
    shown = placed[0]  # a training recording: they come first
    return result, curves, sample_frames(model.frontend, shown.recording, shown.placement)
