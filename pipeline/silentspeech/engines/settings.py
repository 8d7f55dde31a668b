"""The training schedule."""

from silentspeech.settings import Settings, setting


class TrainingSettings(Settings):
    """The training schedule."""

    gaussians: int = setting(8, "The most Gaussians in a state.", ge=1, le=256)
    pause_gaussians: int = setting(
        32, "The most Gaussians in a state of silence or short pause.", ge=1, le=256
    )
