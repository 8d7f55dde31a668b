"""One small interface, with the built-in engine and HTK behind it."""
