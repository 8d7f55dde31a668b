"""From espeak-ng's French to a dictionary's: glides, and the schwas that a speaker may say or drop."""

from collections.abc import Iterator

Phones = tuple[str, ...]


def variants(word: str, alone: Phones, linked: Phones) -> Iterator[Phones]:
    """The pronunciations of `word`, given espeak-ng's for it `alone` and `linked` to a following vowel."""
    yield alone
    yield linked
