"""Writing a corpus's features as HTK parameter files."""

from dataclasses import replace
from pathlib import Path

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.corpus.spans import COLUMNS, WHOLE, span_of
from silentspeech.corpus.streams import reading_options
from silentspeech.corpus.table import corpus_cells, read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording, file_stamp, place_all, source_stamp
from silentspeech.files import StrPath, safe_name
from silentspeech.formats.parameters import write_parameters
from silentspeech.formats.table import write_table
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.runtime.cache import Cache, Stage
from silentspeech.runtime.each import for_each
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim

TABLE = "features.tsv"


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
    A file that an earlier call made from the same inputs stays. `out/features.tsv` is a corpus table of the
    files, whose `features_offset` is the time of each one's first frame in its recording.
    """
    recipe, recordings = recipe or load_recipe(), read_corpus(corpus)
    names = {row.id: f"{safe_name(row.id)}.htk" for row in recordings}
    problems = []
    with open_workers(jobs, cluster) as workers, claim(out, "features") as workspace:
        cache = Cache(workspace.work)
        workspace.require_free([TABLE])
        workspace.reserve(names.values())
        written = []
        for rows in group_by(recordings, "speaker").values():
            try:
                training = [row for row in rows if row.split in ("", "train")] or rows
                frontend = Frontend.fit(training, recipe.features(), recipe.seed, workers)
                items = [
                    (one, workspace.root / names[one.recording.id])
                    for one in place_all(frontend, rows, workers)
                ]
                shared = frontend, workspace.drafts, cache.stage("written", __name__)
                starts = list(for_each(_write, shared, items, workers, "Making features"))
                written += [
                    _row(row, path, start) for row, (_, path), start in zip(rows, items, starts, strict=True)
                ]
            except InputError as error:
                problems.append(str(error))
        if not problems:
            with workspace.outputs(beside=True) as draft:
                write_table(draft / TABLE, *corpus_cells(workspace.root / TABLE, written))
        cache.prune()
    raise_all(problems)
    return {key: Path(out) / name for key, name in names.items()}


def _write(shared: tuple[Frontend, Path, Stage], item: tuple[PlacedRecording, Path]) -> float:
    """Write one file, unless it came from these inputs and is untouched since. Gives its first time."""
    (frontend, drafts, stage), (placed, path) = shared, item
    inputs = frontend.key, frontend.settings, placed.placement, source_stamp(None, placed.recording)
    if (entry := stage.entry([inputs, file_stamp([path])], ".start")).reuse():
        return float(entry.path.read_text())
    features = placed.read(frontend)
    write_parameters(drafts / path.name, frontend.frames(features.coefficients), frontend.rate, frontend.kind)
    (drafts / path.name).replace(path)
    start = float(features.times[0])
    stage.entry([inputs, file_stamp([path])], ".start").get(lambda draft: draft.write_text(repr(start)))
    return start


def _row(row: Recording, path: Path, start: float) -> Recording:
    """The row of a written file. That of a part keeps its `start` and `end`, for its sound."""
    kept = {
        column: cell
        for column, cell in row.extra.items()
        if column in COLUMNS or column not in reading_options(row)
    }
    offset = {"features_offset": f"{(span_of(row) or WHOLE).start + start:.6f}"}
    return replace(row, streams={}, features=path, extra=kept | offset)
