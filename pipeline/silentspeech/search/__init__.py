"""The streaming decoder, fed by any frame scorer."""
