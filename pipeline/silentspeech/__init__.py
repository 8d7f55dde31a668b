"""Speech recognition from ultrasound images of the tongue and video of the lips."""

__version__ = "0.1.0"
