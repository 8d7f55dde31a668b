"""Dynamic time warping and the isolated-word study."""
