"""The demo's tongue and lips."""
