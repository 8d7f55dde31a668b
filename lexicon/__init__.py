"""Phone sets and their articulatory classes."""
