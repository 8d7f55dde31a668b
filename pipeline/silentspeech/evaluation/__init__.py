"""Error counts, intervals and tuning."""
