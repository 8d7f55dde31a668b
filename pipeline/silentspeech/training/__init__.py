"""The stages from recordings to a tuned, tested or adapted model."""
