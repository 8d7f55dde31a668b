"""Recipes, stages, and the jobs behind the commands."""
