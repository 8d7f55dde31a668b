"""The neural frame scorer."""

from silentspeech.settings import Settings, setting


class NetworkSettings(Settings):
    """The neural frame scorer."""

    enabled: bool = setting(False, "Score frames with a network beside the Gaussians.", neural=True)
    epochs: float | None = setting(
        None, "Passes over the training sentences; empty to choose by their length.", gt=0, le=10_000
    )
    encoder: str | None = setting(None, "The name of a plug-in that reads each image stream instead.")
    width: int = setting(128, "Units in each of the network's layers in time.", ge=8, le=2048)
