"""The candidates for prompts: the sentences of a text that can be read aloud."""

import re
import unicodedata
from collections.abc import Sequence

from silentspeech.language.text import Normaliser, Words, sentence_key
from silentspeech.language.verbaliser import conventions

# Addresses, and marks that readers say in different ways or not at all. A spreadsheet would take a sentence
# that starts with a sign for a formula.
_UNSPEAKABLE = r"^'*[-+]|://|www\.|\w\.(?:com|org|net|fr)\b|[_{}\[\]\\@#*·•]|[^\W\d]/|\w\(\w"


def prompt_candidates(sentences: Sequence[str], normaliser: Normaliser) -> dict[str, Words]:
    """The words of each sentence that can be read aloud; of one typed in several ways, the first."""
    spelt = {*conventions(normaliser.language).get("symbols", ()), *"°`´\xad"}
    symbols = [c for c in set("".join(sentences)) - spelt if unicodedata.category(c)[0] in "SC"]
    unspeakable = re.compile("|".join([_UNSPEAKABLE, *map(re.escape, symbols)]))
    found: dict[str, tuple[str, Words]] = {}
    for sentence in sentences:
        if not unspeakable.search(sentence) and (words := normaliser.words(sentence)):
            found.setdefault(sentence_key("".join(words)), (sentence, words))
    return dict(found.values())
