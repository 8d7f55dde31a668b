"""The engine that drives the user's own copy of HTK."""
