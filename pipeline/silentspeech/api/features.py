"""Writing a corpus's features as HTK parameter files."""

from pathlib import Path

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.files import StrPath, safe_name
from silentspeech.formats.parameters import write_parameters
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.runtime.cache import digest, stamp
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.feature_store import for_each, source_stamp


def write_features(
    corpus: StrPath,
    out: StrPath,
    recipe: Recipe | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> dict[str, Path]:
    """Write `out/ID.htk` for each recording: coefficients with their derivatives. Returns the paths by id.

    No lexicon, text or split is needed. Regions and eigenimages are learnt for each speaker, from the rows
    that are not marked `dev` or `test`. Bad recordings are named together, after the others are written.
    A file that an earlier call made from the same inputs stays.
    """
    recipe, recordings = recipe or load_recipe(), read_corpus(corpus)
    names = {row.id: f"{safe_name(row.id)}.htk" for row in recordings}
    problems = []
    with (
        open_workers(jobs, cluster) as workers,
        claim(out, "features") as workspace,
        workspace.draft() as drafts,
    ):
        workspace.reserve(names.values())
        for rows in group_by(recordings, "speaker").values():
            try:
                training = [row for row in rows if row.split in ("", "train")] or rows
                frontend = Frontend.fit(training, recipe.features(), recipe.seed, workers)
                placements = frontend.place(rows, workers)
                items = [(row, placements[row.id], workspace.root / names[row.id]) for row in rows]
                list(for_each(_write, (frontend, drafts, workspace.work), items, workers, "Making features"))
            except InputError as error:
                problems.append(str(error))
    raise_all(problems)
    return {key: Path(out) / name for key, name in names.items()}


def _write(shared: tuple[Frontend, Path, Path], item: tuple[Recording, Placement, Path]) -> None:
    """A receipt tells what went into the file, and that nothing has written to it since."""
    (frontend, drafts, receipts), (recording, placement, path) = shared, item
    inputs = frontend.key, frontend.settings, placement, source_stamp(None, recording)
    receipt = receipts / path.with_suffix(".made").name
    if receipt.exists() and receipt.read_bytes() == digest(inputs, stamp([path])).encode():
        return
    frames = frontend.frames(frontend.statics(recording, placement).values)
    write_parameters(drafts / path.name, frames, frontend.rate, frontend.kind)
    (drafts / path.name).replace(path)
    receipt.write_bytes(digest(inputs, stamp([path])).encode())
