"""How isolated words are compared."""

from silentspeech.settings import Settings, setting


class WordSettings(Settings):
    """How isolated words are compared."""

    tongue_weight: float | None = setting(None, "λ; empty for cross-validation.", paper=0.7, ge=0, le=1)
