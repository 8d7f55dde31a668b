"""Recordings, their streams, and importers."""
