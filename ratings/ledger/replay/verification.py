"""Verifies stored ratings against a replay of the match log."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import isclose

from ratings.infra.database import Row, read_snapshot
from ratings.ledger.replay import match_log
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.rows import RATING_STATE_COLUMNS, RatingSnapshot
from ratings.ledger.replay.state import ReplayState
from ratings.models import Board

MAX_REPORTED_MISMATCHES = 20


def verify_ratings(board: Board) -> list[str]:
    """Replay the match log of `board` in memory, and return a message for each stored value that differs.

    At most MAX_REPORTED_MISMATCHES messages are returned. Verification does not block votes.
    """
    while True:
        with read_snapshot():
            board = Board.objects.get(pk=board.pk)
            if not board.replaying:
                return list(islice(_find_mismatches(board), MAX_REPORTED_MISMATCHES))
        replay_ratings(board.pk)


def _find_mismatches(board: Board) -> Iterator[str]:
    state = ReplayState(board, from_start=True)
    item_ids = set(state.item_states)
    for page in match_log.iter_pages(state.db, board.pk, None):
        for match in page:
            if match.result.left_id not in item_ids or match.result.right_id not in item_ids:
                yield f"match {match.id}: one of its items is not on this board"
                return
        for match, snapshot in zip(page, state.apply_results([match.result for match in page]), strict=True):
            if snapshot != match.snapshot:
                yield from _describe_mismatches(
                    f"match {match.id}", RatingSnapshot._fields, match.snapshot, snapshot
                )
    for pk in state.find_unsaved_item_ids():
        yield from _describe_mismatches(
            f"item {pk}", RATING_STATE_COLUMNS, state.stored_rows[pk], state.item_states[pk].to_row()
        )


def _describe_mismatches(
    row_label: str, columns: Sequence[str], stored_row: Row, replayed_row: Row
) -> Iterator[str]:
    for column, actual, expected in zip(columns, stored_row, replayed_row, strict=True):
        if not _is_close(actual, expected):
            yield f"{row_label}: {column} is {actual}, but the log gives {expected}"


def _is_close(actual: object, expected: object) -> bool:
    """Return whether `actual` equals `expected`. Floats are compared with a tolerance, as `pow` rounding
    varies by machine.
    """
    if isinstance(actual, float) and isinstance(expected, float):
        return isclose(actual, expected, rel_tol=1e-12, abs_tol=1e-9)
    return actual == expected
