"""Pair selection, ballots and vote casting."""
