"""The optional neural frame scorer."""
