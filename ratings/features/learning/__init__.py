"""Predicts the Bradley-Terry strength of each item from an embedding of the item's picture or text."""
