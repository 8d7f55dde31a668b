"""Settings of the language model and of prompt selection."""

from pathlib import Path
from typing import Literal

from pydantic import field_validator

from silentspeech.formats.arpa import MAX_ORDER
from silentspeech.settings import Settings, setting


class LanguageModelSettings(Settings):
    """The n-gram and its vocabulary."""

    order: int = setting(
        3, "The highest order: 2 for a bigram, 3 for a trigram as well.", paper=2, ge=2, le=MAX_ORDER
    )
    mix: bool = setting(True, "Mix the text with the training sentences and the vocabulary.", paper=False)
    pretrained: str | None = setting(
        None, "A hub name or folder of a causal language model, which rescores the highest order."
    )
    vocabulary: Literal["all", "text"] = setting(
        "all", "`all`: the words of the text, of training and of the lexicon. `text`: of the text alone."
    )

    @field_validator("pretrained")
    @classmethod
    def _anchored(cls, name: str | None) -> str | None:
        """A folder is found from anywhere."""
        return str(Path(name).absolute()) if name and Path(name).is_dir() else name


class PromptSettings(Settings):
    """Which sentences are recorded."""

    count: int | None = setting(
        None, "How many prompts; empty for 3,000, or for all that fit `minutes`.", ge=1
    )
    minutes: float | None = setting(None, "The most time that recording may take, as estimated.", gt=0)
    shortest: int = setting(60, "The fewest characters of a prompt.", ge=1)
    longest: int = setting(110, "The most characters of a prompt.", ge=1)
    gain: Literal["second", "sentence"] = setting(
        "second",
        "Pick by new triphones for each second of recording, or for each sentence.",
        paper="sentence",
    )
