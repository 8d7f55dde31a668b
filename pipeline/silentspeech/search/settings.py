"""How widely the decoder searches."""

from silentspeech.settings import Settings, setting

FEW_PATHS = 300
"""Enough where most words are recognised, and for tuning."""


class SearchSettings(Settings):
    """How widely the decoder searches."""

    beam: float = setting(1.0, "Effort of the search: 2 takes about three times as long as 1.", gt=0)
    paths: int = setting(
        1000,
        "The most paths that the built-in search keeps, at a beam of 1.",
        paper=FEW_PATHS,
        ge=100,
        le=100_000,
    )
