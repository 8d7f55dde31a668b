"""From a corpus to a tuned model for each speaker."""

import shutil

from silentspeech.corpus.speakers import DESCRIPTION, speaker_folders
from silentspeech.evaluation.results import TrainingRecord
from silentspeech.files import StrPath
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.training.job import open_job
from silentspeech.training.speaker import train_speaker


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
                recogniser, records[speaker] = train_speaker(job, speaker, job.speakers[speaker])
                recogniser.model.save(draft / name)
        if keep_work or job.recipe.engine == "htk":
            job.tidy()
        else:
            shutil.rmtree(job.workspace.work)
    return records
