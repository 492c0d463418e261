"""The Elo rating rules and their competition weights."""
