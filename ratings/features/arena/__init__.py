"""Arenas: ranking models by their outputs for the same prompts."""
