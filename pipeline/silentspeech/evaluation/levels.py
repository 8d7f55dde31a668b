"""The levels at which a hypothesis is scored: words, words with homophones merged, and phones."""

from collections import Counter
from collections.abc import Iterable, Sequence

from silentspeech.evaluation.errors import count_errors, edit_path
from silentspeech.evaluation.statistics import Score, pooled_score
from silentspeech.formats.dictionary import Lexicon

Pair = tuple[Sequence[str], Sequence[str]]
"""The words of a reference and of its hypothesis."""

UNKNOWN_PHONE = "?"


def spell(words: Iterable[str], lexicon: Lexicon) -> list[tuple[str, ...]]:
    """Each word's first pronunciation. A word without one has an unknown phone for each letter."""
    return [lexicon[word][0] if word in lexicon else (UNKNOWN_PHONE,) * len(word) for word in words]


def score_levels(pairs: Sequence[Pair], lexicon: Lexicon, seed: int = 0) -> dict[str, Score]:
    """The scores at the levels `word`, `homophones_merged` and `phone`."""
    counts = {
        "word": [count_errors(said, heard) for said, heard in pairs],
        "homophones_merged": [count_errors(spell(a, lexicon), spell(b, lexicon)) for a, b in pairs],
        "phone": [count_errors(_phones(a, lexicon), _phones(b, lexicon)) for a, b in pairs],
    }
    return {level: pooled_score(sentences, seed) for level, sentences in counts.items()}


def phone_confusions(pairs: Sequence[Pair], lexicon: Lexicon) -> list[tuple[str | None, str | None, int]]:
    """(said, recognised, how often), most frequent first; None marks an insertion or a deletion."""
    found = Counter(step for a, b in pairs for step in edit_path(_phones(a, lexicon), _phones(b, lexicon)))
    return [(said, heard, count) for (said, heard), count in found.most_common()]


def _phones(words: Iterable[str], lexicon: Lexicon) -> list[str]:
    return [phone for phones in spell(words, lexicon) for phone in phones]
