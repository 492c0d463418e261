"""Import of matches from tables."""
