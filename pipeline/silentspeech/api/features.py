"""Writing a corpus's features as HTK parameter files."""

from pathlib import Path

from silentspeech.corpus.recording import group_by
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording, file_stamp, place_all, source_stamp
from silentspeech.files import StrPath, safe_name
from silentspeech.formats.parameters import write_parameters
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.runtime.cache import Cache, Stage
from silentspeech.runtime.each import for_each
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim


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
    with open_workers(jobs, cluster) as workers, claim(out, "features") as workspace:
        cache = Cache(workspace.work)
        workspace.reserve(names.values())
        for rows in group_by(recordings, "speaker").values():
            try:
                training = [row for row in rows if row.split in ("", "train")] or rows
                frontend = Frontend.fit(training, recipe.features(), recipe.seed, workers)
                items = [
                    (one, workspace.root / names[one.recording.id])
                    for one in place_all(frontend, rows, workers)
                ]
                shared = frontend, workspace.drafts, cache.stage("written", __name__)
                list(for_each(_write, shared, items, workers, "Making features"))
            except InputError as error:
                problems.append(str(error))
        cache.prune()
    raise_all(problems)
    return {key: Path(out) / name for key, name in names.items()}


def _write(shared: tuple[Frontend, Path, Stage], item: tuple[PlacedRecording, Path]) -> None:
    """Write one file, unless an entry says that it came from these inputs and is untouched since."""
    (frontend, drafts, stage), (placed, path) = shared, item
    inputs = frontend.key, frontend.settings, placed.placement, source_stamp(None, placed.recording)
    if not stage.entry([inputs, file_stamp([path])], ".made").reuse():
        frames = frontend.frames(placed.read(frontend).coefficients)
        write_parameters(drafts / path.name, frames, frontend.rate, frontend.kind)
        (drafts / path.name).replace(path)
        stage.entry([inputs, file_stamp([path])], ".made").get(Path.touch)
