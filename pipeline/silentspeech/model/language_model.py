"""One of a model's language models."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from silentspeech.formats.arpa import NgramModel
from silentspeech.formats.arpa_arrays import load_arpa, save_arpa
from silentspeech.language.ngram import word_loop
from silentspeech.language.orders import BIGRAM, name_of, order_of
from silentspeech.model.verifier import Verifier
from silentspeech.search.hypothesis import Weights


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """An n-gram or the word loop, with the weights under which it is searched."""

    order: int
    """0 for the word loop."""
    source: NgramModel | Callable[[], NgramModel]
    """A stored one is read when first used, since a decode needs only one."""
    weights: Weights = Weights(1.0, 0.0)  # noqa: RUF009 (frozen)
    verifier: Verifier = Verifier()  # noqa: RUF009

    @property
    def name(self) -> str:
        """As `--lm`, file names and `results.json` have it."""
        return name_of(self.order)

    @property
    def is_loop(self) -> bool:
        """Whether any word follows any other with the same probability."""
        return not self.order

    @cached_property
    def ngram(self) -> NgramModel:
        """The probabilities."""
        return self.source() if callable(self.source) else self.source

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The words, without the marks of a sentence's start and end."""
        return self.ngram.words[2:]

    def changed(self, change: Callable[[NgramModel], NgramModel]) -> "LanguageModel":
        """With the same weights, over the n-gram that `change` makes of this one. A loop stays a loop."""
        ngram = change(self.ngram)
        return replace(self, source=word_loop(ngram.words[2:]) if self.is_loop else ngram)

    def save(self, folder: Path) -> None:
        """Write `NAME.arpa`. The loop needs no file: it has the bigram's words."""
        if not self.is_loop:
            save_arpa(self.ngram, folder / f"{self.name}.arpa")

    @classmethod
    def load(cls, folder: Path, name: str, weights: Weights, verifier: Verifier) -> "LanguageModel":
        """What `save` wrote."""
        order = order_of(name)
        source = partial(load_arpa, folder / f"{name}.arpa") if order else partial(_loop, folder)
        return cls(order, source, weights, verifier)


def by_name(models: Iterable[LanguageModel]) -> Mapping[str, LanguageModel]:
    """The models as `Model.language_models` holds them."""
    return {model.name: model for model in models}


def _loop(folder: Path) -> NgramModel:
    return word_loop(load_arpa(folder / f"{BIGRAM}.arpa").words[2:])
