"""Ladders: boards rated from match results that organisers enter, such as those of real games."""
