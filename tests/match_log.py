"""Bulk insertion of matches, for tests and benchmarks."""

from operator import attrgetter

from ratings import ledger


def record_matches(board, results):
    """Add `results` to the match log of `board` as one import, in `played_at` order."""
    with ledger.begin_import(board, name="log") as batch:
        batch.add_results(sorted(results, key=attrgetter("played_at")))
