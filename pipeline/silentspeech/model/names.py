"""Words that were added to a trained model: how they are pronounced, and how their HMMs are stored."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from silentspeech.errors import InputError, raise_all
from silentspeech.files import read_text
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.model import PAUSES, AcousticModel
from silentspeech.hmm.whole_words import (
    MOST_BONUS,
    MOST_STATES,
    MOST_WORDS,
    WordHmm,
    from_pronunciation,
)
from silentspeech.language.lexicon import MAX_LETTERS, Phones, map_to_phone_set, pronounce
from silentspeech.language.phones import identify
from silentspeech.language.text import Normaliser, Words

WORD_HMMS = "word-hmms.json"
_FORMAT = 1


def language_of(stated: str | None, acoustic: AcousticModel) -> str | None:
    """The recipe's language, else the one whose phone set the model has."""
    notation = None if stated else identify(acoustic.phones[len(PAUSES) :])
    return notation.language if notation else stated


def pronounce_phrases(
    phrases: Iterable[str],
    sounds: Mapping[str, str],
    lexicon: Lexicon,
    acoustic: AcousticModel,
    language: str | None,
) -> tuple[list[Words], Lexicon]:
    """The words of each phrase, and their phones: as `sounds` has them, else the lexicon, else by rule."""
    normaliser = Normaliser(language, lexicon)
    sentences = {phrase: normaliser.words(phrase) for phrase in phrases}
    raise_all([f"'{one}' holds no word. Write it in letters." for one in sentences if not sentences[one]])
    words = dict.fromkeys(chain.from_iterable(sentences.values()))
    sounds = {" ".join(normaliser.words(word)): sound for word, sound in sounds.items()}
    raise_all(
        [f"A sound is given for '{one}'. Name one of the words to add." for one in sounds if one not in words]
    )

    def of(word: str) -> list[Phones]:
        found = lexicon if word in lexicon or not language else pronounce([word], language, lexicon)
        if word not in found:
            remedy = "Spell it as it is said" if language else "Pass --language"
            raise InputError(f"There is no pronunciation for {word}. {remedy}, or give its phones.")
        return list(map_to_phone_set({word: found[word]}, acoustic.phones, language)[word])

    def corrected(word: str) -> list[Phones]:
        phones = tuple(sounds[word].strip(" /[]").split())
        if not set(phones) <= set(acoustic.phones[len(PAUSES) :]):
            if sounds[word].lstrip().startswith("/"):
                known = " ".join(acoustic.phones[len(PAUSES) :])
                raise InputError(
                    f"'{sounds[word]}' is not in the model's phones. Use these, with spaces: {known}."
                )
            parts = normaliser.words(sounds[word][: 4 * MAX_LETTERS])
            phones = tuple(phone for part in parts for phone in of(part)[0])
        if not 0 < len(phones) <= MAX_LETTERS:
            raise InputError(
                f"The pronunciation of {word} needs 1 to {MAX_LETTERS} phones. Spell it as it is said."
            )
        return [phones]

    return list(sentences.values()), {word: corrected(word) if word in sounds else of(word) for word in words}


def with_broad_hmms(
    hmms: Mapping[str, WordHmm], words: Collection[str], lexicon: Lexicon, acoustic: AcousticModel
) -> Mapping[str, WordHmm]:
    """`hmms`, and one from its pronunciation for each of `words` that no takes have taught.

    So many words that they would pass `MOST_WORDS` are a vocabulary, not names, and get none.
    """
    if len(hmms.keys() | words) > MOST_WORDS:
        return hmms
    untaught = sorted(word for word in words if word not in hmms or not hmms[word].takes)
    return {**hmms, **{word: from_pronunciation(acoustic, lexicon[word][0]) for word in untaught}}


def save_word_hmms(hmms: Mapping[str, WordHmm], folder: Path) -> None:
    """Write `WORD_HMMS`."""
    content = {"format": _FORMAT, "words": {word: asdict(hmm) for word, hmm in hmms.items()}}
    (folder / WORD_HMMS).write_text(json.dumps(content, default=np.ndarray.tolist) + "\n")


def load_word_hmms(folder: Path, acoustic: AcousticModel) -> dict[str, WordHmm]:
    """What `save_word_hmms` wrote beside `acoustic`."""
    path = folder / WORD_HMMS
    try:
        content = json.loads(read_text(path))
        if content["format"] > _FORMAT:
            raise InputError(f"{path} was written by a later release. Upgrade.")
        if len(content["words"]) > MOST_WORDS:
            raise ValueError(f"over {MOST_WORDS} words")
        return {word: _checked(values, acoustic) for word, values in content["words"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy the model, or teach it, again.") from error


def _checked(values: Mapping[str, Any], acoustic: AcousticModel) -> WordHmm:
    means, variances = (np.array(values[name], np.float32) for name in ("means", "variances"))
    first, last = map(int, values["edges"])
    hmm = WordHmm(
        means,
        variances,
        (first, last),
        float(values["stay"]),
        float(values["bonus"]),
        int(values["takes"]),
    )
    mixtures = acoustic.mixtures
    if not (
        0 < len(means) <= MOST_STATES
        and means.shape == variances.shape == (len(means), mixtures.dimensions)
        and 0 <= min(hmm.edges) <= max(hmm.edges) < len(acoustic.phones)
        and np.isfinite([means, variances]).all()
        and variances.min() > 0
        and 0 < hmm.stay < 1
        and abs(hmm.bonus) <= MOST_BONUS
    ):
        raise ValueError("an HMM does not fit the model")
    return hmm
