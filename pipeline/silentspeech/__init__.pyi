# The public names. `__init__.py` imports each from here when it is first used.
from .api.adapt import adapt as adapt
from .api.align import align as align
from .api.check import check as check
from .api.decode import decode as decode
from .api.decode import references as references
from .api.demo import demo as demo
from .api.demo import demo_words as demo_words
from .api.enrol import enrol as enrol
from .api.enrol import recognise_words as recognise_words
from .api.export import export as export
from .api.features import write_features as write_features
from .api.importing import import_corpus as import_corpus
from .api.inspection import inspect as inspect
from .api.listen import listen as listen
from .api.run import run as run
from .api.scoring import compare as compare
from .api.scoring import score as score
from .api.sweep import sweep as sweep
from .api.text import choose_prompts as choose_prompts
from .api.text import make_language_model as make_language_model
from .api.text import make_lexicon as make_lexicon
from .api.train import train as train
from .api.view import view as view
from .api.voice import learn_voice as learn_voice
from .api.word_study import study_words as study_words
from .corpus.table import read_corpus as read_corpus
from .errors import InputError as InputError
from .errors import UsageError as UsageError
from .live.recogniser import LiveRecogniser as LiveRecogniser
from .model.model import Model as Model
from .model.recipe import Recipe as Recipe
from .model.recipe import load_recipe as load_recipe
from .progress import listening as listening
from .synthesis.voice import Voice as Voice
from .words.model import WordModel as WordModel

__version__: str
