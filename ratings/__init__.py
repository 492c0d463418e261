"""The main Django app: boards, items, matches and their ratings."""
