"""The model as arrays, and its mathematics."""
