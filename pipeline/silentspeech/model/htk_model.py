"""A lab's HTK model, list and dictionary, as a `Model` for decoding and aligning."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording
from silentspeech.corpus.streams import read_ready_features
from silentspeech.errors import InputError, UsageError
from silentspeech.features.frontend import Frontend
from silentspeech.features.htk_kinds import require_convertible
from silentspeech.features.movement import Movement
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import ReadyMade
from silentspeech.files import StrPath
from silentspeech.formats.arpa import NgramModel, read_arpa
from silentspeech.formats.dictionary import read_entries
from silentspeech.formats.file_types import companion_macros, defines_models, is_mmf
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import ModelSet, read_model_list
from silentspeech.formats.names import split_context
from silentspeech.hmm.exchange import TABLES
from silentspeech.hmm.foreign import adopt
from silentspeech.language.ngram import word_loop
from silentspeech.model.language_model import LanguageModel, by_name
from silentspeech.model.model import Model
from silentspeech.model.recipe import change_recipe, load_recipe
from silentspeech.search.hypothesis import Weights
from silentspeech.wording import some

_log = logging.getLogger(__name__)

SETTINGS = "ssi.yaml"
"""A recipe beside the model, which may name its list, dictionary and weights once and for all."""
_LISTS = ("*list*", "monophones*", "triphones*", "tied*", "phones*", "units*", "*.lst")
_DICTIONARIES = ("dict", "dictionary", "*.dict", "*.dic", "dict.txt", "lexicon.txt")


def is_htk_model(path: StrPath) -> bool:
    """Whether `path` is an MMF, or a folder of them that is not one of our own models."""
    return not (Path(path) / TABLES).exists() and bool(_model_files(Path(path)))


def load_htk_model(path: StrPath, recordings: Sequence[Recording], changes: Mapping[str, Any]) -> Model:
    """An MMF, or a folder of them, for `recordings`, whose `features` it must suit.

    The settings `lexicon` and `htk_list` name its dictionary and list; without them, they are looked for in
    its folder and in the one above. The bigram is the folder's ARPA file, and else the word loop.
    """
    path = Path(path).absolute()
    folder = path if path.is_dir() else path.parent
    own = load_recipe(folder / SETTINGS if (folder / SETTINGS).is_file() else "paper")
    recipe = change_recipe(own, changes)
    models = read_mmf(*_model_files(path))
    model_list = read_model_list(recipe.htk_list) if recipe.htk_list else _find_list(folder, models)
    dictionary = recipe.lexicon or _find_dictionary(folder)
    acoustic, lexicon, unsayable = adopt(models, model_list, read_entries(dictionary), str(path))
    if not lexicon:
        raise InputError(f"{path} can say no word of {dictionary}. Name its own dictionary with --lexicon.")
    if unsayable:
        _log.warning("%s has no models for %s; these words are left out.", path, some(unsayable))

    if not (first := recordings[0]).features:
        raise InputError(
            f"{first.place} has no 'features', and an HTK model does not say how to make them from images. "
            "Give the parameter files, such as those that 'ssi features' or 'ssi export' writes."
        )
    found = read_ready_features(first)
    files = ReadyMade(found.kind, found.values.shape[1], found.rate)
    frontend = Frontend(FeatureSettings.preset("paper"), ready=files, htk_kind=models.kind)
    require_convertible(files, models.kind, models.mixtures.dimensions, str(first.features))

    loop = bigram = word_loop(lexicon)
    if len(arpa := sorted(folder.glob("*.arpa")) or sorted(folder.glob("*.arpa.gz"))) == 1:
        read = read_arpa(arpa[0])
        bigram = NgramModel(read.words, read.orders[:2])
    elif not recipe.lm_text:
        _log.info("Without --lm-text, any word of %s can follow any other.", dictionary)
    weights = Weights(*recipe.htk_weights)
    return Model(
        DEFAULT_SPEAKER,
        recipe.model_copy(update={"lexicon": None, **dict(frontend.settings)}),
        frontend,
        acoustic,
        lexicon,
        by_name([LanguageModel(0, loop, weights), LanguageModel(2, bigram, weights)]),
        Movement.measure([found.values], frontend),
    )


def _model_files(path: Path) -> list[Path]:
    """In the order to load them: macros first."""
    if not path.is_dir():
        return [*companion_macros(path), path] if path.is_file() and is_mmf(path) else []
    files = [
        file for file in sorted(path.iterdir()) if file.is_file() and file.name[0] != "." and is_mmf(file)
    ]
    if main := [file for file in files if file.name.lower() in ("hmmdefs", "hmmdefs.mmf", "mmf")]:
        return [*companion_macros(main[0]), main[0]]
    return sorted((file for file in files if file.stem != "proto"), key=defines_models)


def _candidates(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def _find_list(folder: Path, models: ModelSet) -> dict[str, str]:
    """The list that uses the most of the MMF's models, and no other. Only triphones may be left over."""
    fitting = []
    for place in (folder, folder.parent):
        for file in _candidates(place, _LISTS):
            try:
                listed = read_model_list(file)
            except InputError:
                continue
            used = set(listed.values())
            if used == set(models.names) or (used < set(models.names) and _has_contexts(used)):
                fitting.append(((len(used), place == folder, len(listed)), file, listed))
    if fitting:
        _, file, listed = max(fitting, key=lambda found: found[0])
        _log.info("The model list is %s.", file)
        return listed
    if _has_contexts(models.names):
        raise UsageError(f"The triphones in {folder} need their model list. Name it: --set htk_list=FILE.")
    return {name: name for name in models.names}


def _has_contexts(names: Iterable[str]) -> bool:
    return any(split_context(name)[1] != name for name in names)


def _find_dictionary(folder: Path) -> Path:
    found = _candidates(folder, _DICTIONARIES) or _candidates(folder.parent, _DICTIONARIES)
    if len(found) != 1:
        raise UsageError(f"The HTK model in {folder} needs its dictionary. Name it with --lexicon FILE.")
    _log.info("The dictionary is %s.", found[0])
    return found[0]
