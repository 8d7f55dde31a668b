"""The streaming decoder, fed by any emission scores."""
