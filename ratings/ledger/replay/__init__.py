"""Recomputing ratings from the match log."""
