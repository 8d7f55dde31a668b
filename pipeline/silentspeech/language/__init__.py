"""Text, pronunciations, n-grams and prompt selection."""
