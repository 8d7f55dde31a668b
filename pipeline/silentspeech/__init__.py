"""Speech recognition from ultrasound images of the tongue and video of the lips.

Each command of `ssi` is a function here. Names are imported when first used, so the import costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from silentspeech.corpus.table import read_corpus as read_corpus
    from silentspeech.errors import InputError as InputError
    from silentspeech.errors import UsageError as UsageError
    from silentspeech.experiment.adapt import adapt as adapt
    from silentspeech.experiment.align import align as align
    from silentspeech.experiment.checking import check as check
    from silentspeech.experiment.decode import decode as decode
    from silentspeech.experiment.decode import references as references
    from silentspeech.experiment.demo import demo as demo
    from silentspeech.experiment.demo import demo_words as demo_words
    from silentspeech.experiment.enrolled import WordModel as WordModel
    from silentspeech.experiment.enrolled import enrol as enrol
    from silentspeech.experiment.enrolled import recognise_words as recognise_words
    from silentspeech.experiment.export import export as export
    from silentspeech.experiment.feature_files import write_features as write_features
    from silentspeech.experiment.importing import import_corpus as import_corpus
    from silentspeech.experiment.inspection import inspect as inspect
    from silentspeech.experiment.listen import listen as listen
    from silentspeech.experiment.live import LiveRecogniser as LiveRecogniser
    from silentspeech.experiment.model import Model as Model
    from silentspeech.experiment.recipe import Recipe as Recipe
    from silentspeech.experiment.recipe import load_recipe as load_recipe
    from silentspeech.experiment.run import run as run
    from silentspeech.experiment.scoring import compare as compare
    from silentspeech.experiment.scoring import score as score
    from silentspeech.experiment.text import choose_prompts as choose_prompts
    from silentspeech.experiment.text import make_language_model as make_language_model
    from silentspeech.experiment.text import make_lexicon as make_lexicon
    from silentspeech.experiment.train import train as train
    from silentspeech.experiment.voice import Voice as Voice
    from silentspeech.experiment.word_study import study_words as study_words
    from silentspeech.progress import listening as listening

_MODULES = {
    "corpus.table": ["read_corpus"],
    "errors": ["InputError", "UsageError"],
    "experiment.adapt": ["adapt"],
    "experiment.align": ["align"],
    "experiment.checking": ["check"],
    "experiment.decode": ["decode", "references"],
    "experiment.demo": ["demo", "demo_words"],
    "experiment.enrolled": ["WordModel", "enrol", "recognise_words"],
    "experiment.export": ["export"],
    "experiment.feature_files": ["write_features"],
    "experiment.listen": ["listen"],
    "experiment.live": ["LiveRecogniser"],
    "experiment.importing": ["import_corpus"],
    "experiment.inspection": ["inspect"],
    "experiment.model": ["Model"],
    "experiment.recipe": ["Recipe", "load_recipe"],
    "experiment.run": ["run"],
    "experiment.scoring": ["compare", "score"],
    "experiment.text": ["choose_prompts", "make_language_model", "make_lexicon"],
    "experiment.train": ["train"],
    "experiment.voice": ["Voice"],
    "experiment.word_study": ["study_words"],
    "progress": ["listening"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
