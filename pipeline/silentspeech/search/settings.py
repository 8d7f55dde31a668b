"""How widely the decoder searches."""

from silentspeech.settings import Settings, setting


class SearchSettings(Settings):
    """How widely the decoder searches."""

    beam: float = setting(1.0, "Width of the search, as a multiple of the default.", gt=0)
