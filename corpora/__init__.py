"""Word lists, the demo's sentences, and a recipe for each known corpus."""
