"""Matching recordings with the trained models that are to be applied to them."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentspeech.arrays import Floats
from silentspeech.corpus.point_columns import holds_points
from silentspeech.corpus.recording import DEFAULT_SPEAKER, SPLITS, Recording, group_by
from silentspeech.corpus.streams import POINT_SUFFIXES
from silentspeech.corpus.table import bare_recordings, is_corpus_table, read_corpus
from silentspeech.errors import InputError, UsageError
from silentspeech.features.frontend import Frontend, Placement
from silentspeech.features.settings import FeatureSettings
from silentspeech.files import StrPath
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.model.htk_model import is_htk_model, load_htk_model
from silentspeech.model.model import Model, find_models, pick_model, sentence_digest, source_digests
from silentspeech.model.recipe import change_recipe, flatten
from silentspeech.runtime.processes import Local
from silentspeech.runtime.workers import Workers
from silentspeech.training.feature_store import for_each

_log = logging.getLogger(__name__)

Inputs = StrPath | Sequence[StrPath]
"""A corpus table, or bare stream or parameter files."""


def read_inputs(inputs: Inputs, streams: Callable[[], Sequence[str]]) -> list[Recording]:
    """The recordings of a table, or of bare files that hold the `streams` that a model needs."""
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    if len(paths) == 1 and _is_corpus(paths[0]):
        return read_corpus(paths[0])
    return bare_recordings(paths, streams())


def _is_corpus(path: Path) -> bool:
    """Tracked points are a table too, but one with a column of times and none of ids."""
    if path.is_dir():
        return is_corpus_table(path)
    if path.suffix.lower() not in (".tsv", ".csv", ".txt", ".xlsx", ".xls", ".ods"):
        return False
    return path.suffix.lower() not in POINT_SUFFIXES or not holds_points(path)


def models_for(
    folder: StrPath,
    recordings: Sequence[Recording],
    split: str | None,
    changes: Mapping[str, Any] | None,
    adapting: bool = False,
) -> Iterator[tuple[Model, list[Recording]]]:
    """Each speaker's model in `folder`, with `changes`, and that speaker's recordings of `split`."""
    if split not in (None, *SPLITS):
        raise UsageError(f"There is no split '{split}'. Choose {', '.join(SPLITS)}.")
    if is_htk_model(folder):
        rows = [replace(row, split=row.split or "train") for row in recordings]
        if not (chosen := [row for row in rows if split in (None, row.split)]):
            raise empty_split(split)
        model = load_htk_model(folder, chosen, changes or {})
        model = configured(model, {**(changes or {}), "lexicon": None}, rows)
        for own in group_by(chosen, "speaker").values() if adapting else [chosen]:
            yield model, own
        return
    models, marked = find_models(folder), any(row.split for row in recordings)
    speakers = {
        speaker: (pick_model(models, speaker, folder), rows)
        for speaker, rows in group_by(recordings, "speaker").items()
        if split != "test" or not marked or any(row.split == split for row in rows)
    }
    found = False
    for speaker, (path, rows) in speakers.items():
        model = Model.load(path)
        if not adapting and speaker != model.speaker and DEFAULT_SPEAKER not in (speaker, model.speaker):
            _log.warning("The model of %s is used for %s; 'ssi adapt' would fit it.", model.speaker, speaker)
        if any(row.split == "dev" for row in rows):
            rows = [row if row.split else replace(row, split="train") for row in rows]
        else:
            rows = [_with_split(row, model, marked) for row in rows]
        if chosen := [row for row in rows if split in (None, row.split)]:
            found = True
            yield configured(model, changes or {}, rows), chosen
    if not found:
        raise empty_split(split)


def empty_split(split: str | None) -> InputError:
    """The error for a `--split` that selects nothing."""
    return InputError(
        f"No recording is in the split '{split}'. Check the 'split' column, or leave --split out."
    )


def any_streams(folder: StrPath) -> Sequence[str]:
    """The streams that bare files must hold for the model in `folder`."""
    return (
        () if is_htk_model(folder) else Frontend.load(pick_model(find_models(folder), None, folder)).streams
    )


def _with_split(row: Recording, model: Model, marked: bool) -> Recording:
    """As training had it: what the table leaves open, training drew."""
    split = model.held_out.get(sentence_digest(row), "train")
    if marked:
        split = "dev" if row.split in ("", "train") and split == "dev" else row.split or "train"
    return row if row.split == split else replace(row, split=split)


def configured(model: Model, changes: Mapping[str, Any], recordings: Sequence[Recording] = ()) -> Model:
    """`model` with other settings of the search, another engine, lexicon or language-model text.

    The features cannot change. The test and development sentences of `recordings` stay out of a new text.
    """
    if not changes:
        return model
    recipe = change_recipe(model.recipe, changes)
    trained, asked = model.recipe.by_key(), recipe.by_key()
    fitted = dict(flatten(model.frontend.settings.model_dump()))
    for key, _ in flatten(FeatureSettings().model_dump()):
        if asked[key] not in (trained[key], fitted[key]):
            raise InputError(
                f"The model was trained with {key}={fitted[key]}, and cannot be used with {asked[key]}. "
                "Leave the setting out, or train again with it."
            )
    if recipe.network.enabled != bool(model.network):
        raise InputError(
            f"The model was trained {'with' if model.network else 'without'} a network. "
            "Leave network.enabled out, or train again with it."
        )
    model = replace(model, recipe=recipe)
    if source_digests(recipe).items() <= model.sources.items():
        return model
    from silentspeech.model.vocabulary import with_new_language

    return with_new_language(model, recordings)


def observe(model: Model, recording: Recording, placement: Placement) -> tuple[float, Floats]:
    """The time of a recording's first frame, and its frames as `model.scorer()` takes them."""
    start, rows = model.frontend.statics(recording, placement, model.picture)
    return start, model.observations(rows)


def written_utterances(
    model: Model,
    recordings: Sequence[Recording],
    words: Mapping[str, tuple[str, ...]],
    folder: Path,
    workers: Workers,
    kind: str = "USER",
) -> list[tuple[float, Utterance]]:
    """For HTK, which reads files: each recording's start time, and its frames in `folder`."""
    placements = model.frontend.place(recordings, workers)
    items = [(row, placements[row.id], folder / f"{number}.htk") for number, row in enumerate(recordings)]
    written = list(for_each(_write, (model, kind), items, Local(workers.jobs), "Making features"))
    return [
        (start, Utterance(row.id, words.get(row.id, ()), path, frames))
        for (row, _, path), (start, frames) in zip(items, written, strict=True)
    ]


def _write(shared: tuple[Model, str], item: tuple[Recording, Placement, Path]) -> tuple[float, int]:
    model, kind = shared
    start, frames = observe(model, *item[:2])
    write_parameters(item[2], frames, model.frontend.rate, kind)
    return start, len(frames)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for HTK's files. After a failure only the logs stay, which the error names."""
    folder = Path(tempfile.mkdtemp(prefix="ssi-"))
    keep = ""
    try:
        yield folder
    except InputError:
        keep = ".log"
        raise
    finally:
        for path in [*sorted(folder.rglob("*"), reverse=True), folder]:
            if not path.is_dir():
                if not keep or path.suffix != keep:
                    path.unlink()
            elif not any(path.iterdir()):
                path.rmdir()
