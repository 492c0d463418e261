"""Deletes boards and items: a short transaction hides the rows, then a background job deletes the rows."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from ratings.infra import jobs, storage
from ratings.ledger import audit_log, batching
from ratings.ledger.bulk import import_publication
from ratings.ledger.check_archive import archive_check_results
from ratings.ledger.item_statuses import format_item_names
from ratings.ledger.locking import lock_board
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.inline import edit_and_replay, edit_matches
from ratings.ledger.unused_items import UnusedItems
from ratings.models import Board, Import, Item, Match, Output, PendingUpdate, Prompt, Voter

State = Import.State
PROGRESS_LABEL = "Deleting"


def delete_board(board: Board) -> None:
    """Permanently delete `board` and its files. A new board can reuse the slug immediately."""
    with lock_board(board, items_changed=True) as board:
        audit_log.write_entry(board, f"Deleted the board “{board}”.")
        Board.objects.filter(pk=board.pk).update(deleted=True, slug=f"deleted.{board.pk}")
        purge_deleted_rows.start(board.pk)


def delete_items(board: Board, items: QuerySet[Item]) -> None:
    """Permanently delete `items`, with their matches and files."""
    with lock_board(board, items_changed=True) as board:
        selected_ids = items.filter(board=board).order_by().values("pk")
        if item_count := (selected_items := Item.objects.filter(pk__in=selected_ids).order_by("pk")).count():
            audit_log.write_entry(board, f"Deleted {format_item_names(selected_items, item_count)} for good.")
        Item.objects.filter(merged_into__in=selected_ids).update(status=Item.DELETED)
        selected_items.update(status=Item.DELETED)
        deleted_item_ids = list(
            get_deleted_items(board.pk)
            .order_by()
            .values_list("pk", flat=True)[: batching.MAX_INLINE_ROWS + 1]
        )
        matches = get_item_matches(deleted_item_ids)
        purge_deleted_rows.start(board.pk)
        if len(deleted_item_ids) > batching.MAX_INLINE_ROWS or batching.is_over_inline_limit(matches):
            with edit_and_replay(board, None):  # marks the ratings stale until the job has run
                return
        with edit_matches(board, matches):
            archive_check_results(matches)
            matches.delete()


def get_item_matches(item_ids: Sequence[int]) -> QuerySet[Match]:
    """Return the matches in which any of `item_ids` is the left or right item.

    The parameter is a list of ids because PostgreSQL scans every match for an OR of subqueries.
    """
    return Match.objects.filter(Q(left__in=item_ids) | Q(right__in=item_ids))


def has_hidden_rows(board: Board) -> bool:
    return board.imports.filter(state__in=Import.HIDDEN).exists() or get_deleted_items(board.pk).exists()


@jobs.job("purge_deleted_rows")
def purge_deleted_rows(board_id: int) -> None:
    """Delete the rows and files of a deleted board, or of the board's deleted items and undone imports.

    An interrupted import is completed if `Import.committed` is set, and is deleted otherwise.
    """
    sizer = batching.BatchSizer()
    with jobs.acquire_queue_lock(board_id):  # a running import holds this lock
        if Board.all_objects.filter(pk=board_id, deleted=True).exists():
            _delete_rows(sizer, PendingUpdate.objects.filter(imported__board=board_id))
            _delete_rows(sizer, Match.all_objects.filter(board=board_id))
            _delete_items(sizer, Item.all_objects.filter(board=board_id))
            _delete_with_files(sizer, Prompt.objects.filter(board=board_id))
            _delete_rows(sizer, Voter.objects.filter(board=board_id))
            _delete_rows(sizer, Board.all_objects.filter(pk=board_id))
        elif board := Board.objects.filter(pk=board_id).first():
            for import_record in board.imports.filter(Import.FINISHING):
                import_publication.resume_import(sizer, import_record)
            # Loop until no import is hidden: one that is undone meanwhile has matches of deleted items.
            while True:
                ordered_deleted_items = get_deleted_items(board.pk).order_by(
                    F("merged_into").asc(nulls_last=True)
                )
                deleted_ids = list(ordered_deleted_items.values_list("pk", flat=True))
                if not (hidden_import := board.imports.filter(state__in=Import.HIDDEN).first()):
                    break
                _purge_import(sizer, hidden_import)
            _purge_deleted_items(sizer, board, deleted_ids)


def _purge_import(sizer: batching.BatchSizer, hidden_import: Import) -> None:
    _delete_rows(sizer, hidden_import.pending_updates.all())
    _delete_rows(sizer, Match.all_objects.filter(imported=hidden_import))
    if hidden_import.state == State.UNDOING:
        UnusedItems(hidden_import).hide_in_batches(sizer)
    _delete_with_files(sizer, Output.all_objects.filter(imported=hidden_import))
    _delete_items(sizer, Item.all_objects.filter(board=hidden_import.board_id, status=Item.STAGED))
    unused_conditions = (
        ~Exists(model.all_objects.filter(prompt=OuterRef("pk"))) for model in (Match, Output)
    )
    removed_states = [*Import.HIDDEN, State.UNDONE]  # a prompt outlives its own import while another uses it
    _delete_with_files(
        sizer,
        Prompt.objects.filter(
            *unused_conditions, board=hidden_import.board_id, imported__state__in=removed_states
        ),
    )
    referencing_matches = Match.all_objects.filter(voter=OuterRef("pk"))
    _delete_rows(sizer, Voter.objects.filter(~Exists(referencing_matches), imported=hidden_import))
    with sizer.run_batch(0):
        referencing_matches = Match.all_objects.filter(competition=OuterRef("pk"))
        hidden_import.competitions.filter(~Exists(referencing_matches), edited=False).delete()
        if hidden_import.state == State.WRITING:
            hidden_import.delete()
        else:
            Import.objects.filter(pk=hidden_import.pk).update(state=State.UNDONE)


def _purge_deleted_items(sizer: batching.BatchSizer, board: Board, ids: list[int]) -> None:
    for id_chunk in batching.split_ids(ids):
        delete_matches(sizer, board, get_item_matches(id_chunk), PROGRESS_LABEL, keep_check_results=True)
    replay_ratings(board.pk)
    for id_chunk in batching.split_ids(ids):
        _delete_items(sizer, Item.all_objects.filter(pk__in=id_chunk))


def delete_matches(
    sizer: batching.BatchSizer,
    board: Board,
    matches: QuerySet[Match],
    progress_label: str,
    *,
    keep_check_results: bool = False,
) -> None:
    """Delete `matches` in batches. The ratings may then be stale until `replay_ratings` runs."""
    for batch in sizer.split_rows(batching.get_ids(matches), progress_label):
        batch_matches = Match.all_objects.filter(pk__in=list(batch))
        with sizer.run_batch(len(batch)), lock_board(board) as board, edit_matches(board, batch_matches):
            if keep_check_results:
                archive_check_results(batch_matches)
            batch_matches.delete()


def get_deleted_items(board_id: int | OuterRef) -> QuerySet[Item]:
    return Item.all_objects.filter(board=board_id, status=Item.DELETED)


def _delete_items(sizer: batching.BatchSizer, items: QuerySet[Item]) -> None:
    _delete_with_files(sizer, Output.all_objects.filter(model__in=items))
    items_with_same_picture = Item.objects.filter(picture=OuterRef("picture"), board__deleted=False).exclude(
        picture=""
    )
    delete_content(sizer, items, storage.get_file_names(items.filter(~Exists(items_with_same_picture))))


def _delete_with_files(sizer: batching.BatchSizer, rows: QuerySet[Any]) -> None:
    delete_content(sizer, rows, storage.get_file_names(rows))


def delete_content(sizer: batching.BatchSizer, rows: QuerySet[Any], file_names: Collection[str]) -> None:
    """Delete the files `file_names`, then `rows`. This order leaves no orphaned file after a crash."""
    for index, name in enumerate(file_names):
        jobs.report_progress(index, len(file_names), PROGRESS_LABEL)
        storage.delete_files(name)
    _delete_rows(sizer, rows)


def _delete_rows(sizer: batching.BatchSizer, rows: QuerySet[Any]) -> None:
    for batch in sizer.split_rows(batching.get_ids(rows), PROGRESS_LABEL):
        with sizer.run_batch(len(batch)):
            rows.model._base_manager.filter(pk__in=list(batch)).delete()
