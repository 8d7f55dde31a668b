"""Settings of the features."""

from typing import Literal

from silentspeech.settings import Settings, setting

MAX_CLOCK = 1000
"""Frames a second."""
MOTION_VALUES = 24
"""In a row of a motion stream."""


def motion_name(stream: str) -> str:
    """What the optical flow of `tongue` or `lips` is called among a front end's columns."""
    return f"{stream}_motion"


class StreamSettings(Settings):
    """How one stream's images become coefficients."""

    region: tuple[int, int, int, int] | None = setting(
        None, "`[x, y, width, height]` in pixels; empty to propose one from where the images move."
    )
    point: tuple[int, int] | None = setting(
        None, "`[x, y]` in pixels, on the mouth or tongue: the region is proposed around it."
    )
    follow: bool = setting(False, "Move the region with the head, frame by frame.")
    motion: bool = setting(False, "Add the optical flow within the region as a further stream.")
    basis: Literal["dct", "eigen"] = setting("dct", "Cosine transform, or EigenTongues and EigenLips.")
    extractor: str | None = setting(None, "The name of a plug-in that makes the coefficients instead.")
    coefficients: int | None = setting(
        None,
        "How many are kept; empty for 45 cosines (66 of a followed mouth), or 30 eigenimages.",
        paper=30,
        ge=1,
        le=1024,
    )

    @property
    def count(self) -> int:
        """The coefficients that are kept."""
        return self.coefficients or {"dct": 45, "eigen": 30}[self.basis]


class FeatureSettings(Settings):
    """How a recording becomes feature vectors."""

    rate: float = setting(60.0, "Frames a second, to which streams are resampled.", ge=1, le=MAX_CLOCK)
    normalise: bool = setting(True, "Remove each recording's mean.", paper=False)
    derivatives: int = setting(2, "How many orders of derivatives in time are added.", ge=0, le=2)
    correct_pose: bool = setting(True, "Undo each session's shift, rotation and scale.", paper=False)
    find_mouth: bool = setting(
        True,
        "Where the camera sees a whole face and no region is given, find and follow its mouth.",
        paper=False,
    )
    even_light: bool = setting(True, "Make the lips' images the same in any light.", paper=False)
    tongue: StreamSettings = StreamSettings()
    lips: StreamSettings = StreamSettings()

    def stream(self, name: str) -> StreamSettings:
        """The settings of `tongue` or `lips`."""
        return {"tongue": self.tongue, "lips": self.lips}[name]
