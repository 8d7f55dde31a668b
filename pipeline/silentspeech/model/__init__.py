"""The stored model, its scorers, and the one recogniser."""
