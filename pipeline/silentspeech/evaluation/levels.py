"""The levels at which a hypothesis is scored: words, words with homophones merged, and phones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from silentspeech.evaluation.errors import count_errors, edit_path, path_errors
from silentspeech.evaluation.statistics import Score, pooled_score
from silentspeech.formats.dictionary import Lexicon
from silentspeech.language.non_speech import without_non_speech

Pair = tuple[Sequence[str], Sequence[str]]
"""The words of a reference and of its hypothesis."""

Confusion = tuple[str | None, str | None, int]
"""(reference, hypothesis, how often), most frequent first; None marks an insertion or a deletion."""

UNKNOWN_PHONE = "?"


def spell(words: Iterable[str], lexicon: Lexicon) -> list[tuple[str, ...]]:
    """Each word's first pronunciation. A word without one has an unknown phone for each letter."""
    return [lexicon[word][0] if word in lexicon else (UNKNOWN_PHONE,) * len(word) for word in words]


def score_levels(
    pairs: Sequence[Pair], lexicon: Lexicon, seed: int = 0
) -> tuple[dict[str, Score], list[Confusion]]:
    """The scores at the levels `word`, `homophones_merged` and `phone`; and the phones' confusions."""
    pairs = [(without_non_speech(a), without_non_speech(b)) for a, b in pairs]
    phones = [edit_path(_phones(a, lexicon), _phones(b, lexicon)) for a, b in pairs]
    counts = {
        "word": [count_errors(a, b) for a, b in pairs],
        "homophones_merged": [path_errors(edit_path(spell(a, lexicon), spell(b, lexicon))) for a, b in pairs],
        "phone": list(map(path_errors, phones)),
    }
    confusions = [(*step, count) for step, count in Counter(chain.from_iterable(phones)).most_common()]
    return {level: pooled_score(sentences, seed) for level, sentences in counts.items()}, confusions


def _phones(words: Iterable[str], lexicon: Lexicon) -> list[str]:
    return [phone for phones in spell(words, lexicon) for phone in phones]
