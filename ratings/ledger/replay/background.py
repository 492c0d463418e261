"""The job that recomputes ratings when the match log is too long for one transaction.

While `Board.replaying` is set, votes are stored but not rated. The job replays the log from the start in
memory and writes the differences in batches, so it has no state that a crash could lose. A concurrent edit
stores its time in `Board.edited_from`, and the replay restarts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime, timedelta
from itertools import takewhile

from django.utils import timezone

from ratings.infra import jobs
from ratings.infra.database import Database, read_snapshot
from ratings.ledger.batching import MIN_BATCH_SIZE, BatchSizer
from ratings.ledger.replay import match_log
from ratings.ledger.replay.rating_calculator import RatingCalculator
from ratings.ledger.replay.rows import LogPosition
from ratings.ledger.replay.state import ReplayState
from ratings.models import Board, Match
from ratings.models.fields import MIN_DATETIME, new_stamp

UNDO_WINDOW = timedelta(minutes=1)
PROGRESS_LABEL = "Rating the matches"


@jobs.job("replay_ratings")
def replay_ratings(board_id: int) -> None:
    """Recompute the board's ratings from its log, if `Board.replaying` is set."""
    with jobs.acquire_queue_lock(board_id):
        while board := Board.objects.filter(pk=board_id, replaying=True).first():
            _BackgroundReplay(board).run_replay()


class _LogEditedError(Exception):
    """Raised if the board's settings or an already replayed match changed during a replay.

    `since` is the earliest `played_at` affected by the change.
    """

    def __init__(self, since: datetime) -> None:
        self.since = since


class _BackgroundReplay:
    def __init__(self, board: Board) -> None:
        self.db, self.sizer, self.board_query = Database(), BatchSizer(), Board.objects.filter(pk=board.pk)
        self.last_replayed: LogPosition | None = None
        self.replayed_count, self.match_count = 0, Match.all_objects.filter(board=board).count()
        with self.sizer.run_batch(0) as db:
            db.lock_board(board.pk, shared=False)
            self.board_query.update(edited_from=None)
            self.board = self.board_query.first() or board
            self.end_position = match_log.get_last_position(db, board.pk)
        self.state = ReplayState(self.board, from_start=True)

    def run_replay(self) -> None:
        """Replay until the ratings are up to date, or until an edit requires a restart."""
        while True:
            try:
                self._replay_log(before=self.db.to_db_datetime(timezone.now() - UNDO_WINDOW))
            except _LogEditedError:
                return
            # Recent votes are often undone. Save the state here, so that an undo does not restart the replay.
            saved_position, saved_states = (
                self.last_replayed,
                {pk: copy(state) for pk, state in self.state.item_states.items()},
            )
            try:
                self._finish_replay()
                return
            except _LogEditedError as error:
                if saved_position is None or error.since <= saved_position.played_at:
                    return
                self.last_replayed, self.state.item_states = saved_position, saved_states
                self.state.load_items(self.state.stored_rows)

    def _finish_replay(self) -> None:
        """Replay the remaining matches, and clear `Board.replaying` in the transaction of the final batch."""
        while True:
            self._replay_log()
            unsaved_ids = self.state.find_unsaved_item_ids()
            if len(unsaved_ids) > self.sizer.batch_size:
                for batch in self.sizer.split_rows(unsaved_ids, PROGRESS_LABEL):
                    with self._run_locked_batch(len(batch)):
                        self.state.save_items(batch)
                unsaved_ids = []
            with self._run_locked_batch(len(unsaved_ids)) as db:
                limit = max(self.sizer.batch_size, 5 * MIN_BATCH_SIZE)
                remaining_matches = match_log.read_matches(
                    db,
                    self.board.pk,
                    self.last_replayed and match_log.get_next_position(self.last_replayed),
                    limit,
                )
                if len(remaining_matches) < limit:
                    self.state.calculator = RatingCalculator(self.board)
                    self.state.save_snapshots(self.state.replay_page(remaining_matches))
                    affected_ids = {
                        pk
                        for match in remaining_matches
                        for pk in (match.result.left_id, match.result.right_id)
                    }
                    self.state.save_items(sorted(affected_ids.union(unsaved_ids)))
                    self.board_query.update(replaying=False, revision=new_stamp())
                    return

    def _replay_log(self, before: datetime | None = None) -> None:
        """Replay matches up to `end_position` or the time `before`, whichever is earlier.

        Votes after `end_position` are excluded because they may still commit out of order.
        """
        while stop_position := self.end_position and (
            min(self.end_position, LogPosition(before, 0)) if before else self.end_position
        ):
            page_size = self.sizer.batch_size
            with read_snapshot() as db:
                self.state.calculator = RatingCalculator(self.board)  # reloads the competitions' weights
                page = match_log.read_matches(
                    db,
                    self.board.pk,
                    self.last_replayed and match_log.get_next_position(self.last_replayed),
                    page_size,
                )
                page = list(takewhile(lambda match: match.position <= stop_position, page))
                snapshots = self.state.replay_page(page)
            # Only void and hidden rows follow the last page, and scanning them would make a batch too slow.
            self.last_replayed = (
                page[-1].position
                if len(page) == page_size
                else max(stop_position, self.last_replayed or stop_position)
            )
            self.replayed_count += len(page)
            with self._run_locked_batch(len(page)):
                self.state.save_snapshots(snapshots)
            jobs.report_progress(self.replayed_count, self.match_count, PROGRESS_LABEL)
            if len(page) < page_size:
                return

    @contextmanager
    def _run_locked_batch(self, row_count: int) -> Iterator[Database]:
        """Open a batch under the board's lock. Raise _LogEditedError if a replayed match was edited."""
        with self.sizer.run_batch(row_count) as db:
            db.lock_board(self.board.pk, shared=False)
            board = self.board_query.first()
            if board and board.edited_from:
                self.board_query.update(edited_from=None)
            edited_from = board.edited_from if board else MIN_DATETIME
            replayed_until = (
                self.last_replayed.played_at if self.last_replayed else db.to_db_datetime(MIN_DATETIME)
            )
            invalid_from = (
                db.to_db_datetime(edited_from)
                if edited_from and db.to_db_datetime(edited_from) <= replayed_until
                else None
            )
            if not invalid_from:
                self.end_position = match_log.get_last_position(db, self.board.pk)
                yield db
        if invalid_from:
            raise _LogEditedError(invalid_from)
