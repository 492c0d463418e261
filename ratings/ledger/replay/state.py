"""Items' rating states in memory, rewound and replayed over the match log."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import batched

from ratings.infra.database import Database, Row, from_db_datetime
from ratings.ledger.replay import match_log
from ratings.ledger.replay.rating_calculator import RatingCalculator, update_match_counts
from ratings.ledger.replay.rows import (
    RATING_STATE_COLUMNS,
    LoggedMatch,
    MatchResult,
    RatingSnapshot,
    RatingState,
)
from ratings.models import Board

_SELECT_ITEMS = f"SELECT id, start_rating, {', '.join(RATING_STATE_COLUMNS)} FROM ratings_item WHERE "


class ReplayState:
    """The in-memory rating states of a board's items during a replay.

    With `from_start`, items begin at their initial ratings. Otherwise each item's stored state is loaded on
    first use.
    """

    def __init__(self, board: Board, *, from_start: bool) -> None:
        self.db, self.calculator, self.from_start = Database(), RatingCalculator(board), from_start
        self.item_states: dict[int, RatingState] = {}
        self.stored_rows: dict[int, Row] = {}
        if from_start:
            self._add_rows(self.db.execute_sql(f"{_SELECT_ITEMS} board_id = %s", [board.pk]))

    def load_items(self, item_ids: Iterable[int]) -> None:
        missing_ids = [item_id for item_id in set(item_ids) if item_id not in self.item_states]
        for ids in batched(missing_ids, 500, strict=False):
            self._add_rows(
                self.db.execute_sql(f"{_SELECT_ITEMS} id IN ({', '.join(['%s'] * len(ids))})", ids)
            )

    def _add_rows(self, rows: list[Row]) -> None:
        for item_id, start_rating, *stored_values in rows:
            self.item_states[item_id] = (
                self.calculator.build_initial_state(start_rating)
                if self.from_start
                else RatingState(*stored_values)
            )
            self.stored_rows[item_id] = tuple(stored_values)

    def rewind_matches(self, page: Sequence[LoggedMatch]) -> None:
        """Undo the matches in `page`: decrement match counts, and restore each item's earlier rating."""
        self.load_items(
            item_id for match in page for item_id in (match.result.left_id, match.result.right_id)
        )
        for _id, result, snapshot in page:
            left, right = self.item_states[result.left_id], self.item_states[result.right_id]
            if left.last_played_at is not None:
                left.rating, left.mean = snapshot.left_before, snapshot.left_mean
                left.variance = snapshot.left_variance
            if right.last_played_at is not None:
                right.rating, right.mean = snapshot.right_before, snapshot.right_mean
                right.variance = snapshot.right_variance
            left.last_played_at = right.last_played_at = None
            if self.calculator.is_counted(result):
                update_match_counts(left, right, result.outcome, -1)

    def apply_results(self, results: Sequence[MatchResult]) -> list[RatingSnapshot]:
        """Apply `results` in order, and return their rating snapshots."""
        self.load_items({result.left_id for result in results}.union(result.right_id for result in results))
        item_states, apply_match = self.item_states, self.calculator.apply_match
        return [
            apply_match(item_states[result.left_id], item_states[result.right_id], result)
            for result in results
        ]

    def replay_page(self, page: Sequence[LoggedMatch]) -> list[Row]:
        """Apply the matches in `page`, and return the changed snapshots as rows for `save_snapshots`."""
        matches_with_snapshots = zip(page, self.apply_results([match.result for match in page]), strict=True)
        return [
            (*snapshot, match.id) for match, snapshot in matches_with_snapshots if snapshot != match.snapshot
        ]

    def can_append_to_log(self, board: Board, earliest: datetime) -> bool:
        """Return whether new matches played at or after `earliest` can be rated without replaying stored
        matches.

        This requires that the loaded items are unchanged in the database and have no match after `earliest`.
        The caller must have locked and reloaded `board`.
        """
        initial_board, current_state = self.calculator.board, ReplayState(board, from_start=False)
        if initial_board.replaying or initial_board.revision != board.revision:
            return False
        current_state.load_items(self.stored_rows)
        last_played_times = filter(
            None, (state.last_played_at for state in current_state.item_states.values())
        )
        return current_state.stored_rows == self.stored_rows and all(
            from_db_datetime(played_at) <= earliest for played_at in last_played_times
        )

    def find_unsaved_item_ids(self) -> list[int]:
        """Return the ids of the items whose state differs from their stored row."""
        for item_id, state in self.item_states.items() if not self.from_start else ():
            # An item that was rewound and not replayed has no time. Imported times are timezone-aware.
            last_played_at = state.last_played_at or match_log.get_last_played_at(self.db, item_id)
            state.last_played_at = last_played_at and self.db.to_db_datetime(from_db_datetime(last_played_at))
        return [pk for pk, state in self.item_states.items() if state.to_row() != self.stored_rows[pk]]

    def save_snapshots(self, snapshot_rows: Sequence[Row]) -> None:
        self.db.update_many("ratings_match", RatingSnapshot._fields, snapshot_rows)

    def save_items(self, item_ids: Sequence[int]) -> None:
        rows = {item_id: self.item_states[item_id].to_row() for item_id in item_ids}
        self.db.update_many(
            "ratings_item", RATING_STATE_COLUMNS, [(*row, item_id) for item_id, row in rows.items()]
        )
        self.stored_rows |= rows
