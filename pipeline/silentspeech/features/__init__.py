"""From image streams to feature vectors."""
