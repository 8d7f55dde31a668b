"""Settings of the language model and of prompt selection."""

from typing import Literal

from silentspeech.settings import Settings, setting


class LanguageModelSettings(Settings):
    """The n-gram and its vocabulary."""

    order: int = setting(3, "2 for a bigram, 3 for a trigram as well.", paper=2, ge=2, le=3)
    vocabulary: Literal["all", "text"] = setting(
        "all", "`all`: the words of the text, of training and of the lexicon. `text`: of the text alone."
    )


class PromptSettings(Settings):
    """Which sentences are recorded."""

    count: int = setting(3000, "How many prompts to pick.", ge=1)
