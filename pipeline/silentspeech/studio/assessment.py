"""How well a model understands, and which sentences would teach it most."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from silentspeech.evaluation.results import SpeakerResult
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.prompts import prompt_candidates
from silentspeech.language.selection import SECONDS_PER_TAKE
from silentspeech.language.text import Normaliser
from silentspeech.studio.models import ModelNotes

FIRST_SENTENCES = 100
"""Fewer seldom give a model that can be talked with."""

_LEAST_TESTED = 5
_LEVELS = ((90, "good"), (75, "fair"), (50, "weak"), (-math.inf, "poor"))
_SECONDS_A_SENTENCE = 3 + SECONDS_PER_TAKE
_MOST_AT_ONCE = 300
_MOST_CANDIDATES = 5000
_MISTAKEN = 6


def understanding(notes: ModelNotes, recorded: int) -> dict[str, Any]:
    """For the page: the model's `level`, and how many `more` sentences to record, in how many `minutes`."""
    if notes.accuracy is None or notes.tested < _LEAST_TESTED:
        level = "untested" if notes.sentences else "unknown"
    else:
        level = next(name for least, name in _LEVELS if notes.accuracy >= least)
    more = 0 if level in ("good", "unknown") else max(0, notes.sentences + wanted(notes.sentences) - recorded)
    return {
        **notes.model_dump(include={"origin", "made", "sentences", "tested", "accuracy", "mistaken"}),
        "level": level,
        "more": more,
        "minutes": math.ceil(more * _SECONDS_A_SENTENCE / 60),
    }


def wanted(sentences: int) -> int:
    """How many more to record before training again: accuracy grows with each doubling."""
    return min(max(FIRST_SENTENCES - sentences, sentences), _MOST_AT_ONCE)


def mistaken_words(result: SpeakerResult, lm: str) -> list[str]:
    """The words of the test sentences that the hypotheses lack most often."""
    missed: Counter[str] = Counter()
    for sentence in result.sentences:
        missed += Counter(sentence.reference.split()) - Counter(sentence.hypotheses[lm].split())
    return [word for word, _ in missed.most_common(_MISTAKEN)]


def most_instructive(
    sentences: Sequence[str],
    confusions: Sequence[tuple[str | None, str | None, int]],
    lexicon: Lexicon,
    language: str | None,
) -> list[str]:
    """The `sentences` that can be read aloud, first those whose phones the model confuses most.

    `confusions` counts how often a phone of the reference was recognised as which, itself included.
    """
    said: Counter[str | None] = Counter()
    wrong: Counter[str | None] = Counter()
    for reference, hypothesis, count in confusions:
        said[reference] += count
        wrong[reference] += count * (hypothesis != reference)
    # One more example at the overall rate keeps a phone that was seen once from deciding the order.
    overall = wrong.total() / max(1, said.total())
    rates = {}
    for text, words in prompt_candidates(sentences[:_MOST_CANDIDATES], Normaliser(language, lexicon)).items():
        if all(lexicon.get(word) for word in words):
            phones = [phone for word in words for phone in lexicon[word][0]]
            rates[text] = sum((wrong[one] + overall) / (said[one] + 1) for one in phones) / len(phones)
    return sorted(rates, key=lambda text: -rates[text])
