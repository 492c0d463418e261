"""Updates many matches: in the current request up to MAX_INLINE_ROWS, otherwise in a background job."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.infra.database import Database
from ratings.ledger import batching
from ratings.ledger.locking import lock_board
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.inline import edit_and_replay, edit_matches
from ratings.models import Board, Import, Match

Lookups = dict[str, Any]


def require_no_bulk_write(board: Board) -> None:
    """Raise a 409 ApplicationError if an import or a bulk match update is running on `board`.

    Imports and bulk updates require the board's items and time zone to stay unchanged while they run.
    """
    if board.imports.filter(state=Import.State.WRITING).exists():
        raise ApplicationError(
            "A file is being imported to this board. Try again when that is done.", status=409
        )
    require_no_bulk_update(board)


def require_no_bulk_update(board: Board) -> None:
    """Raise a 409 ApplicationError if a job is updating the matches of `board` in batches.

    A concurrent change would miss the matches that the job has not yet reached.
    """
    if update_matches_in_batches.is_outstanding(board.pk) or shift_dates_in_batches.is_outstanding(board.pk):
        raise ApplicationError(
            "Many matches are being changed on this board. Try again in a moment.", status=409
        )


def update_matches(board: Board, *, only: Lookups, unless: Lookups | None = None, to: dict[str, Any]) -> None:
    """Assign the field values in `to` to the matches selected by `filter(**only).exclude(**unless)`.

    Ratings are recomputed. If there are more than MAX_INLINE_ROWS matches, a background job updates the
    matches.
    """
    matches = Match.objects.filter(**only).exclude(**unless or {})
    if batching.is_over_inline_limit(matches):
        update_matches_in_batches.start(board.pk, only=only, unless=unless, to=to)
    else:
        _update_and_replay(board, matches, to)


@jobs.job("update_matches_in_batches")
def update_matches_in_batches(
    board_id: int, *, only: Lookups, unless: Lookups | None = None, gaps: str = "", to: dict[str, Any]
) -> None:
    """Run `update_matches` in batches. `gaps`, if given, holds the match ids encoded by `pack_ids`."""
    matches, sizer = Match.objects.filter(**only).exclude(**unless or {}), batching.BatchSizer()
    if board := Board.objects.filter(pk=board_id).first():
        ids = batching.unpack_ids(gaps) if gaps else sorted(batching.get_ids(matches))
        for batch in sizer.split_rows(ids, "Changing the matches"):
            with sizer.run_batch(len(batch)):
                # Select by id and filter in Python, or the planner may scan all matching rows for each batch.
                candidates = Match.objects.filter(pk__in=batch).annotate(fits=Q(**only) & ~Q(**unless or {}))
                matching_ids = [pk for pk, is_selected in candidates.values_list("pk", "fits") if is_selected]
                _update_and_replay(board, Match.objects.filter(pk__in=matching_ids), to)
        replay_ratings(board_id)


def preserve_match_dates(old_board: Board, new_board: Board) -> None:
    """Move each match that has only a date to the start of that day in the board's new time zone."""
    require_no_bulk_write(new_board)
    date_only_matches = new_board.matches.filter(date_only=True)
    if batching.is_over_inline_limit(date_only_matches):
        shift_dates_in_batches.start(new_board.pk, old=old_board.time_zone, new=new_board.time_zone)
    elif ids := list(batching.get_ids(date_only_matches)):
        _shift_dates(new_board, ids, old_board, new_board)


@jobs.job("shift_dates_in_batches")
def shift_dates_in_batches(board_id: int, *, old: str, new: str) -> None:
    """Move date-only matches from midnight in the time zone `old` to midnight in `new`."""
    sizer = batching.BatchSizer()
    if board := Board.objects.filter(pk=board_id).first():
        for batch in sizer.split_rows(
            batching.get_ids(board.matches.filter(date_only=True)), "Changing the matches"
        ):
            with sizer.run_batch(len(batch)):
                _shift_dates(board, list(batch), Board(time_zone=old), Board(time_zone=new))
        replay_ratings(board_id)


def _shift_dates(board: Board, ids: list[int], old_board: Board, new_board: Board) -> None:
    """Move the matches `ids` from midnight in the old time zone to midnight in the new time zone.

    A match that is not at midnight in the old zone was moved by an earlier attempt, and is skipped.
    """
    db, match_times = Database(), Match.objects.filter(pk__in=ids).values_list("played_at", "pk")
    with lock_board(board) as board, edit_and_replay(board, None):
        dated_matches = (
            (timezone.localdate(played_at, old_board.zone), played_at, pk) for played_at, pk in match_times
        )
        updates = [
            (db.to_db_datetime(new_board.get_day_start(day)), pk)
            for day, played_at, pk in dated_matches
            if played_at == old_board.get_day_start(day)
        ]
        db.update_many("ratings_match", ["played_at"], updates)


def _update_and_replay(board: Board, matches: QuerySet[Match], new_values: dict[str, Any]) -> None:
    with lock_board(board) as board, edit_matches(board, matches):
        matches.update(**new_values)
