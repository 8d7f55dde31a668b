"""Matching recordings with the trained models that are to be applied to them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from silentspeech.corpus.inputs import empty_split
from silentspeech.corpus.recording import DEFAULT_SPEAKER, SPLITS, Recording, group_by
from silentspeech.corpus.speakers import find_models, pick_model
from silentspeech.errors import InputError, UsageError
from silentspeech.features.frontend import Frontend
from silentspeech.features.settings import FeatureSettings
from silentspeech.files import StrPath
from silentspeech.model.htk_model import is_htk_model, load_htk_model
from silentspeech.model.model import Model, source_digests
from silentspeech.model.recipe import change_recipe, flatten
from silentspeech.neural.pretrained import fetch

_log = logging.getLogger(__name__)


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


def any_frontend(folder: StrPath) -> Frontend | None:
    """The front end that bare files must suit for the model in `folder`. A lab's HTK model has none."""
    return None if is_htk_model(folder) else Frontend.load(pick_model(find_models(folder), None, folder))


def _with_split(row: Recording, model: Model, marked: bool) -> Recording:
    """As training had it: what the table leaves open, training drew."""
    split = model.held_out_as(row) or "train"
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
    if recipe.lm.pretrained and "lm.pretrained" in dict(flatten(changes)):
        fetch(recipe.lm.pretrained)
    if recipe.lm.pretrained != model.recipe.lm.pretrained:
        top = max(model.language_models.values(), key=lambda one: one.order)
        models = {**model.language_models, top.name: replace(top, verifier=top.verifier.for_other_text())}
        model = replace(
            model, language_models=models, best_lm=top.name if recipe.lm.pretrained else model.best_lm
        )
    model = replace(model, recipe=recipe)
    if source_digests(recipe).items() <= model.sources.items():
        return model
    from silentspeech.model.vocabulary import with_new_language

    return with_new_language(model, recordings)
