"""Selects and counts the item pairs that voters compare. The entry point is `source.get_pair_source`."""
