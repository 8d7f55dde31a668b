"""How isolated words are compared."""

from typing import Literal

from silentspeech.settings import Settings, setting


class WordSettings(Settings):
    """How isolated words are compared."""

    method: Literal["nearest", "templates", "motion"] = setting(
        "motion",
        "The nearest reference by cosine distance; averaged templates in a learnt projection; "
        "or those with optical flow for the lips, and with verdicts.",
        paper="nearest",
    )
    tongue_weight: float | None = setting(
        None, "λ, the tongue's weight against the lips; empty for cross-validation.", paper=0.7, ge=0, le=1
    )
    adaptation_words: int = setting(10, "How many silent words adapt the vocalized references.", ge=1)
