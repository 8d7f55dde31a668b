"""The neural frame scorer."""

from silentspeech.settings import Settings, setting


class NetworkSettings(Settings):
    """The neural frame scorer."""

    enabled: bool = setting(False, "Score frames with a network instead of the Gaussians.", neural=True)
