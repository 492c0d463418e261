"""Editing past matches: rewind the ratings to a log position, apply the edit, and replay."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Q, QuerySet
from django.utils import timezone

from ratings.infra.database import Database
from ratings.ledger import batching
from ratings.ledger.locking import lock_board
from ratings.ledger.replay import match_log
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.rows import LogPosition
from ratings.ledger.replay.state import ReplayState
from ratings.models import Board, Item, Match
from ratings.models.fields import MIN_DATETIME

MAX_MATCH_ID = 2**63 - 1


@contextmanager
def edit_and_replay(board: Board, since: LogPosition | None) -> Iterator[None]:
    """Rewind ratings to the log position `since`, let the block edit matches, then recompute the ratings.

    If `since` is None, rewind to the start of the match log. The caller must hold the board's lock. If more
    than MAX_INLINE_ROWS matches need replaying, the `replay_ratings` job recomputes the ratings instead.
    """
    db, board_query = Database(), Board.objects.filter(pk=board.pk)
    state = None
    if not (board_query.filter(replaying=True).exists() or _needs_background_replay(db, board, since)):
        state = ReplayState(board, from_start=since is None)
        for page in match_log.iter_pages(db, board.pk, since) if since else ():
            state.rewind_matches(page)
    yield
    if state and not _needs_background_replay(db, board, since):
        for page in match_log.iter_pages(db, board.pk, since):
            state.save_snapshots(state.replay_page(page))
        state.save_items(state.find_unsaved_item_ids())
        return
    edited_from = since.played_at if since else MIN_DATETIME
    board_query.filter(Q(edited_from=None) | Q(edited_from__gt=edited_from)).update(
        replaying=True, edited_from=edited_from
    )
    replay_ratings.start(board.pk)


@contextmanager
def edit_matches(board: Board, matches: QuerySet[Match]) -> Iterator[None]:
    """Let the block change or delete `matches`, then recompute ratings from the earliest of `matches` on."""
    # `min` rather than ORDER BY, for which the planner may scan the whole log to find a few matches.
    positions = [
        LogPosition(*row)
        for row in matches.order_by().values_list("played_at", "id")[: batching.MAX_INLINE_ROWS + 1]
    ]
    first_position = min(positions, default=LogPosition(timezone.now(), MAX_MATCH_ID))
    with edit_and_replay(board, first_position if len(positions) <= batching.MAX_INLINE_ROWS else None):
        yield


def replay_board(board: Board) -> None:
    """Recompute every rating on `board` by replaying the whole match log."""
    with lock_board(board) as board, edit_and_replay(board, None):
        pass


def _needs_background_replay(db: Database, board: Board, since: LogPosition | None) -> bool:
    if since is None and batching.is_over_inline_limit(Item.all_objects.filter(board=board)):
        return True
    return match_log.has_more_rows(db, board.pk, since, batching.MAX_INLINE_ROWS)
