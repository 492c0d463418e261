"""Adds an imported file's rows to a board atomically.

The rows are written in batches and stay hidden until one short final transaction makes the `Import` visible.
If that transaction would update more than MAX_INLINE_ROWS rows, the import is first marked as committed and
the updates are applied in batches.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from typing import Any

from django.db import DatabaseError
from django.db.models import Model

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.infra.database import write_transaction
from ratings.ledger import batching, items
from ratings.ledger.bulk import import_publication, pending_updates
from ratings.ledger.bulk.deletion import has_hidden_rows, purge_deleted_rows
from ratings.ledger.bulk.pending_updates import FieldChanges
from ratings.ledger.competitions import ensure_competitions
from ratings.ledger.locking import get_existing_board, lock_board
from ratings.ledger.matches import validate_played_at
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.rating_calculator import RatingCalculator
from ratings.ledger.replay.rows import MatchResult, RatingSnapshot
from ratings.ledger.replay.state import ReplayState
from ratings.models import Board, Competition, Import, Item, Match, Prompt, Voter, VoterKey, VoterType

_MATCH_COLUMN_DEFAULTS = (
    MatchResult._field_defaults | RatingSnapshot._field_defaults
)  # equal to the columns' defaults


class ImportBatch:
    """Collects one import's inserts and updates, which are hidden until the `begin_import` block ends."""

    def __init__(self, board: Board, record: Import) -> None:
        self.board, self.record, self.sizer = board, record, batching.BatchSizer()
        self.replay_state: ReplayState | None = None
        self.earliest_time: datetime | None = None
        self.latest_time: datetime | None = None
        self.is_chronological = True
        # includes new items' final statuses
        self.changes: dict[type[Model], FieldChanges] = defaultdict(dict)
        self.has_updates = False  # whether `changes` affects an existing row
        self.final_callbacks: list[Callable[[], object]] = []
        self.committed = False  # set once `record.committed` is durable

    def add_items(self, new_items: Sequence[Item]) -> list[Item]:
        """Validate and save `new_items`, and return them with their ids set."""
        items.prepare_items(self.board, new_items)
        for chunk in self.sizer.split_rows(new_items, "Adding the items"):
            statuses = [item.status for item in chunk]
            for item in chunk:
                item.status, item.imported = Item.STAGED, self.record
            with self.sizer.run_batch(len(chunk)) as db:
                db.lock_board(self.board.pk, shared=True)  # so that they start under the current settings
                items.insert_items(get_existing_board(self.board.pk), chunk)
            for item, status in zip(chunk, statuses, strict=True):
                item.status = status
                self.changes[Item][item.pk] = {"status": status}
        self.record.item_count += len(new_items)
        return list(new_items)

    def add_voters(self, names: Iterable[str]) -> dict[str, int]:
        """Return voter ids by name, creating the voters that the board lacks."""
        voter_ids_by_name: dict[str, int] = {}
        for chunk in self.sizer.split_rows(list(dict.fromkeys(names)), "Adding the voters"):
            names_by_voter_key: dict[str, str] = {
                VoterKey.build(VoterType.NAMED, name): name for name in chunk
            }
            with self.sizer.run_batch(len(chunk)):
                ids_by_key = dict(
                    self.board.voters.filter(key__in=names_by_voter_key).values_list("key", "pk")
                )
                new_voters = [
                    Voter(board=self.board, key=key, name=name, imported=self.record)
                    for key, name in names_by_voter_key.items()
                    if key not in ids_by_key
                ]
                ids_by_key |= {voter.key: voter.pk for voter in Voter.objects.bulk_create(new_voters)}
            voter_ids_by_name |= {name: ids_by_key[key] for key, name in names_by_voter_key.items()}
        return voter_ids_by_name

    def add_competitions(self, names: Iterable[str]) -> dict[str, int]:
        """Return competition ids by name, creating the competitions that the board lacks."""
        with lock_board(self.board) as board:
            existing_ids = set(board.competitions.values_list("pk", flat=True))
            competition_ids_by_name = ensure_competitions(board, names)
            Competition.objects.filter(pk__in=set(competition_ids_by_name.values()) - existing_ids).update(
                imported=self.record
            )
        return competition_ids_by_name

    def add_prompts(self, new_prompts: Sequence[Prompt]) -> None:
        """Save `new_prompts` and set their ids. A prompt is not shown to voters until the prompt has model
        outputs.
        """
        for chunk in self.sizer.split_rows(new_prompts, "Adding the prompts"):
            for prompt in chunk:
                prompt.board, prompt.imported = self.board, self.record
            with self.sizer.run_batch(len(chunk)):
                if not get_existing_board(self.board.pk).type.has_prompts:
                    raise ApplicationError(f"The type of the board “{self.board.slug}” has no prompts.")
                Prompt.objects.bulk_create(chunk, batch_size=1000)

    def add_results(self, results: Iterable[MatchResult], total: int | None = None) -> None:
        """Insert `results` as matches. Results with equal `played_at` keep their order.

        `total` is the expected result count, for progress reports. Ratings are computed as if `results` were
        appended to the match log, so no replay is needed if the results are chronological and later than all
        stored matches.
        """
        if self.replay_state is None:
            self.replay_state = ReplayState(get_existing_board(self.board.pk), from_start=False)
        results, state = iter(results), self.replay_state
        while chunk := list(islice(results, self.sizer.batch_size)):
            jobs.report_progress(self.record.match_count, total, "Adding the matches")
            columns: dict[str, Sequence[Any]] = dict(
                zip(MatchResult._fields, zip(*chunk, strict=True), strict=True)
            )
            self._track_times(columns["played_at"])
            state.calculator = RatingCalculator(state.calculator.board)  # reloads the competitions' weights
            columns |= zip(RatingSnapshot._fields, zip(*state.apply_results(chunk), strict=True), strict=True)
            columns["played_at"] = list(map(state.db.to_db_datetime, columns["played_at"]))
            columns["board_id"], columns["imported_id"] = (
                [row.pk] * len(chunk) for row in (self.board, self.record)
            )
            # Binding a value costs more than storing it, and a file of votes leaves most columns alone.
            for name, default in _MATCH_COLUMN_DEFAULTS.items():
                if columns[name].count(default) == len(chunk):
                    del columns[name]
            rows = list(zip(*columns.values(), strict=True))
            with self.sizer.run_batch(len(chunk)) as db:
                get_existing_board(self.board.pk)
                db.insert_many("ratings_match", list(columns), rows)
            self.record.match_count += len(chunk)

    def _track_times(self, played_at_values: Sequence[datetime]) -> None:
        sorted_played_at = sorted(played_at_values)
        validate_played_at(sorted_played_at[0])
        validate_played_at(sorted_played_at[-1])
        self.is_chronological &= sorted_played_at == list(played_at_values) and sorted_played_at[0] >= (
            self.latest_time or sorted_played_at[0]
        )
        self.earliest_time, self.latest_time = (
            min(sorted_played_at[0], self.earliest_time or sorted_played_at[0]),
            sorted_played_at[-1],
        )

    def correct_matches(self, changes: FieldChanges) -> None:
        """Queue `changes` (field values by match id) to existing matches. The caller must have validated
        `changes`.
        """
        self._add_changes(Match, changes)

    def update_items(self, changes: FieldChanges) -> None:
        self._add_changes(Item, pending_updates.validate_item_changes(self.board, changes))

    def update_prompts(self, changes: FieldChanges) -> None:
        self._add_changes(Prompt, changes)

    def _add_changes(self, model: type[Model], changes: FieldChanges) -> None:
        if changes:
            self.changes[model] |= changes
            self.has_updates = True

    def add_final_callback(self, callback: Callable[[], object]) -> None:
        """Register `callback` to run in the import's last transaction."""
        self.final_callbacks.append(callback)

    def publish_rows(self) -> None:
        """Apply the queued changes and make the imported rows visible.

        If there are more than MAX_INLINE_ROWS changes, the changes are applied in batches.
        """
        if sum(map(len, self.changes.values())) > batching.MAX_INLINE_ROWS:
            self._apply_changes_in_batches()
        with write_transaction() as db:
            db.lock_board(self.board.pk, shared=False)
            are_ratings_saved = self._try_save_ratings()
            for model, changes in self.changes.items():
                pending_updates.apply_changes(self.board, model, changes)
            import_publication.publish_import(
                self.record,
                replay_from=None if are_ratings_saved else self.earliest_time,
                has_updates=self.has_updates,
            )
            for callback in self.final_callbacks:
                callback()

    def finish_after_error(self) -> bool:
        """Return whether the import completed despite an exception. If so, run the final callbacks.

        An import that was already committed is completed by `purge_deleted_rows`.
        """
        if not self.committed:
            return False
        with lock_board(self.board) as board:
            is_finished = not board.imports.filter(Import.FINISHING).exists()
            for callback in self.final_callbacks if is_finished else ():
                callback()
        return is_finished

    def _apply_changes_in_batches(self) -> None:
        pending_updates.store_changes(self.sizer, self.record, self.changes)
        self.changes.clear()
        with lock_board(self.board):
            self.record.committed = True
            self.record.save()
        self.committed = True
        pending_updates.apply_stored_changes(self.sizer, self.record)

    def _try_save_ratings(self) -> bool:
        """Save the ratings computed during the import, if a full replay would give the same ratings.

        Return whether the ratings were saved. The caller must hold the board's lock.
        """
        state = self.replay_state
        if (
            not (state and self.earliest_time and self.is_chronological)
            or self.has_updates
            or len(state.stored_rows) > batching.MAX_INLINE_ROWS
        ):
            return False
        if not state.can_append_to_log(get_existing_board(self.board.pk), self.earliest_time):
            return False
        state.save_items(state.find_unsaved_item_ids())
        return True


@contextmanager
def begin_import(board: Board, *, name: str, **fields: Any) -> Iterator[ImportBatch]:
    """Yield an ImportBatch whose rows become visible atomically when the block ends.

    Call outside a transaction, because this waits for the board's jobs. During the block no other import runs
    and no item is merged. Votes continue, and an item may be deleted.
    """
    with jobs.acquire_queue_lock(board.pk):
        purge_deleted_rows(board.pk)  # rows left by an import that was killed
        with lock_board(board) as current_board:
            record = Import.objects.create(board=current_board, name=name, **fields)
            purge_deleted_rows.start(board.pk)  # in case this import is killed
        batch = ImportBatch(current_board, record)
        try:
            yield batch
            batch.publish_rows()
        except Exception:
            with suppress(DatabaseError):  # on failure, the queued job purges the rows
                purge_deleted_rows(board.pk)
                _cancel_recovery_jobs(board)
            if not batch.finish_after_error():
                raise
        if jobs.can_wait_for_queue():  # a request leaves a long replay to the job
            replay_ratings(board.pk)
        _cancel_recovery_jobs(board)
    board.refresh_from_db()


def _cancel_recovery_jobs(board: Board) -> None:
    """Cancel the crash recovery jobs that an import queued, so that pages do not show the board as busy."""
    with write_transaction() as db:
        db.lock_board(board.pk, shared=False)
        if Board.objects.filter(pk=board.pk, replaying=False).exists():
            replay_ratings.cancel(board.pk)
            if not has_hidden_rows(board):
                purge_deleted_rows.cancel(board.pk)


def attach_items_to_import(record: Import, new_items: Sequence[Item]) -> None:
    """Link `new_items` to the Import `record` and increase its `item_count`.

    Use for an import that is saved in several parts, such as a directory of files.
    """
    record.item_count += len(new_items)
    record.save(update_fields=["item_count"] if record.pk else None)
    Item.objects.filter(pk__in=[item.pk for item in new_items]).update(imported=record)
