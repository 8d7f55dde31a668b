"""Speech recognition from ultrasound images of the tongue and video of the lips."""
