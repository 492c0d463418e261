"""Imports and deletions, which write many rows in short transactions."""
