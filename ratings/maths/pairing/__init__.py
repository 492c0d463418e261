"""Algorithms that choose the next pair of items to compare."""
