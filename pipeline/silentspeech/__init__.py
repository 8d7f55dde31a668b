"""Speech recognition from ultrasound images of the tongue and video of the lips.

Each command of `ssi` is a function here. Names are imported when first used, so the import costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

if TYPE_CHECKING:
    from silentspeech.api.adapt import adapt as adapt
    from silentspeech.api.align import align as align
    from silentspeech.api.check import check as check
    from silentspeech.api.decode import decode as decode
    from silentspeech.api.decode import references as references
    from silentspeech.api.demo import demo as demo
    from silentspeech.api.demo import demo_words as demo_words
    from silentspeech.api.enrol import enrol as enrol
    from silentspeech.api.enrol import recognise_words as recognise_words
    from silentspeech.api.export import export as export
    from silentspeech.api.features import write_features as write_features
    from silentspeech.api.importing import import_corpus as import_corpus
    from silentspeech.api.inspection import inspect as inspect
    from silentspeech.api.listen import listen as listen
    from silentspeech.api.run import run as run
    from silentspeech.api.scoring import compare as compare
    from silentspeech.api.scoring import score as score
    from silentspeech.api.sweep import sweep as sweep
    from silentspeech.api.text import choose_prompts as choose_prompts
    from silentspeech.api.text import make_language_model as make_language_model
    from silentspeech.api.text import make_lexicon as make_lexicon
    from silentspeech.api.train import train as train
    from silentspeech.api.view import view as view
    from silentspeech.api.voice import learn_voice as learn_voice
    from silentspeech.api.word_study import study_words as study_words
    from silentspeech.corpus.table import read_corpus as read_corpus
    from silentspeech.errors import InputError as InputError
    from silentspeech.errors import UsageError as UsageError
    from silentspeech.live.recogniser import LiveRecogniser as LiveRecogniser
    from silentspeech.model.model import Model as Model
    from silentspeech.model.recipe import Recipe as Recipe
    from silentspeech.model.recipe import load_recipe as load_recipe
    from silentspeech.progress import listening as listening
    from silentspeech.synthesis.voice import Voice as Voice
    from silentspeech.words.model import WordModel as WordModel

_MODULES = {
    "corpus.table": ["read_corpus"],
    "errors": ["InputError", "UsageError"],
    "api.adapt": ["adapt"],
    "api.align": ["align"],
    "api.check": ["check"],
    "api.decode": ["decode", "references"],
    "api.demo": ["demo", "demo_words"],
    "api.enrol": ["enrol", "recognise_words"],
    "api.export": ["export"],
    "api.features": ["write_features"],
    "api.listen": ["listen"],
    "live.recogniser": ["LiveRecogniser"],
    "api.importing": ["import_corpus"],
    "api.inspection": ["inspect"],
    "model.model": ["Model"],
    "model.recipe": ["Recipe", "load_recipe"],
    "api.run": ["run"],
    "api.scoring": ["compare", "score"],
    "api.text": ["choose_prompts", "make_language_model", "make_lexicon"],
    "api.sweep": ["sweep"],
    "api.view": ["view"],
    "api.train": ["train"],
    "synthesis.voice": ["Voice"],
    "api.voice": ["learn_voice"],
    "api.word_study": ["study_words"],
    "words.model": ["WordModel"],
    "progress": ["listening"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
