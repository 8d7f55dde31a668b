"""The names of language models, which are those of their orders. The word loop has the order 0."""

import re

from silentspeech.errors import UsageError

_NAMES = ("loop", "unigram", "bigram", "trigram")
LOOP, _, BIGRAM, TRIGRAM = _NAMES


def name_of(order: int) -> str:
    """Such as `bigram` or `4-gram`."""
    return _NAMES[order] if order < len(_NAMES) else f"{order}-gram"


def order_of(name: str) -> int:
    """The order of the language model that a user named."""
    if name.lower() in _NAMES:
        return _NAMES.index(name.lower())
    if found := re.fullmatch(r"([1-9]\d?)-?gram", name, re.I):
        return int(found[1])
    raise UsageError(f"There is no language model '{name}'. Choose {LOOP}, {BIGRAM}, {TRIGRAM} or 4-gram.")
