"""Cameras, endpointing, and recognising frames as they come."""
