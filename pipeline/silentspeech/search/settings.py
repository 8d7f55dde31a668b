"""How widely the decoder searches."""

from silentspeech.settings import Settings, setting


class SearchSettings(Settings):
    """How widely the decoder searches."""

    beam: float = setting(1.0, "Effort of the search: 2 takes about three times as long as 1.", gt=0)
