"""Estimating a model's language models from a text, the speaker's sentences and a lexicon."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.held_out import without_held_out
from silentspeech.language.mixture import fit_shares, mix
from silentspeech.language.ngram import estimate, restrict, word_loop
from silentspeech.language.text import Normaliser, Words, fold
from silentspeech.model.language_model import LanguageModel, by_name
from silentspeech.model.recipe import Recipe
from silentspeech.wording import some

_log = logging.getLogger(__name__)

Text = Sequence[Words] | NgramModel
"""What `lm_text` holds."""


@dataclass(frozen=True)
class LanguageModels:
    """The word loop and the n-grams, all over one vocabulary."""

    models: Mapping[str, LanguageModel]
    """The loop, and each order up to the recipe's that an ARPA model, if given, has."""
    lexicon: Lexicon
    """Of the vocabulary and the training words."""
    removed: int
    """How many held-out sentences were found in the text."""
    sentences: tuple[Words, ...]
    """The speaker's own sentences that were mixed in."""


def estimate_models(
    recipe: Recipe,
    text: Text | None,
    train: Collection[Words],
    held_out: Collection[Words],
    lexicon: Lexicon,
    listed: set[str],
) -> LanguageModels:
    """Models that know nothing of `held_out`. `listed` are the words of `lexicon` that the user gave."""
    name = recipe.lm_text.name if recipe.lm_text else "the training sentences"
    own, removed = without_held_out(sorted(train), held_out)
    if isinstance(text, NgramModel):
        _log.warning("%s is a finished model: test sentences that it has seen cannot be removed.", name)
        written = set(model_words(text, Normaliser(recipe.language, lexicon)))
    else:
        if text is not None:
            text, removed = without_held_out(text, held_out)
        written = set(chain.from_iterable(own if text is None else text))
    if unknown := sorted(written - lexicon.keys()):
        _log.warning(
            "There is no pronunciation for %d of the %d words of %s, which cannot be recognised: %s. "
            "Add them to the lexicon%s.",
            *(len(unknown), len(written), name, some(unknown, 8)),
            "" if recipe.language else ", or pass --language",
        )
    vocabulary = written & lexicon.keys()
    known = set(vocabulary if text else ())
    trained = set(chain.from_iterable(train)) & lexicon.keys()
    if not recipe.lm.mix and text is not None:
        own = []
    if not vocabulary:
        text = None
        _log.warning(
            "Nothing is left of %s without test and development sentences and unknown words, so %s. "
            "Give other sentences with --lm-text.",
            name,
            "the training sentences serve alone" if own else "every language model is the word loop",
        )
    if recipe.lm.vocabulary == "all" or not vocabulary:
        vocabulary |= trained | listed
        known |= listed

    top = min(recipe.lm.order, max(2, len(text.orders))) if isinstance(text, NgramModel) else recipe.lm.order
    if recipe.lm.mix and (text or own):
        ngrams = _mixtures(text, own, vocabulary, known, listed & vocabulary, top)
    else:
        own, ngrams = [], [_alone(text or own, vocabulary, order) for order in range(2, top + 1)]
    models = [LanguageModel(0, word_loop(vocabulary)), *(LanguageModel(*one) for one in enumerate(ngrams, 2))]
    spelt = {word: lexicon[word] for word in sorted(vocabulary | trained)}
    return LanguageModels(by_name(models), spelt, removed, tuple(own))


def _mixtures(
    text: Text | None, own: list[Words], vocabulary: set[str], known: set[str], listed: set[str], top: int
) -> list[NgramModel]:
    """From the bigram up to the order `top`, all under the shares that suit the last."""
    general = [_alone(text, vocabulary, order) if text else None for order in range(2, top + 1)]
    unaware = general[-1]
    if text and not isinstance(text, NgramModel):
        # Prompts are often drawn from the text, which would then seem to predict them all.
        rest, found = without_held_out(text, own)
        if not rest:
            general, unaware = [None] * len(general), None
        elif found:
            unaware = estimate(rest, vocabulary, top)
    shares = fit_shares(unaware, own, vocabulary, known, listed, top)
    return [mix(one, own, vocabulary, listed, shares, order) for order, one in enumerate(general, 2)]


def _alone(text: Text, vocabulary: set[str], order: int) -> NgramModel:
    if isinstance(text, NgramModel):
        return restrict(text, vocabulary, order)
    return estimate(text, vocabulary, order)


def model_words(model: NgramModel, normaliser: Normaliser) -> Words:
    """The model's words as ours, without marks such as `<unk>` and those that we write as several."""
    said = (
        (word, normaliser.words(word)) for word in model.words[2:] if word[0] + word[-1] not in ("<>", "[]")
    )
    return tuple(words[0] for word, words in said if len(words) == 1 and fold(words[0]) == fold(word))
