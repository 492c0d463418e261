"""Importing an arena's models, prompts and outputs."""
