"""Undoes an import: hides the imported rows immediately, and starts a job that deletes the rows."""

from collections.abc import Collection

from ratings.errors import ApplicationError
from ratings.ledger import audit_log, batching
from ratings.ledger.bulk.deletion import purge_deleted_rows
from ratings.ledger.descriptions import describe_import
from ratings.ledger.locking import lock_board
from ratings.ledger.match_updates import require_no_bulk_update, require_no_bulk_write
from ratings.ledger.replay.inline import edit_matches
from ratings.ledger.unused_items import UnusedItems, get_last_match_id
from ratings.models import Import, Match, Output
from ratings.plurals import format_count

State = Import.State


def undo_import(import_record: Import) -> int:
    """Remove an import's matches, and the imported items and model outputs that no other match references.

    Return the number of items removed. If the item count exceeds MAX_INLINE_ROWS, a background job deletes
    the items.
    """
    with lock_board(import_record.board) as board:
        require_no_bulk_write(board)
        last_match_id = get_last_match_id()
    other_matches, kept_output_count = Match.objects.exclude(imported=import_record), 0
    for batch in (sizer := batching.BatchSizer()).split_rows(
        board.type.find_voted_output_ids(import_record, other_matches.filter(board=board)), "Undoing"
    ):
        with sizer.run_batch(len(batch)):
            kept_output_count += _detach_outputs(batch)
    unused_items = UnusedItems(import_record)
    with lock_board(board, items_changed=True) as board:
        require_no_bulk_write(board)
        require_no_bulk_update(board)  # a merge may be giving matches to an item that seems unused
        if not board.imports.filter(pk=import_record.pk, state=State.DONE).exists():
            raise ApplicationError("That import has been taken back already.", status=409)
        kept_output_count += _detach_outputs(
            board.type.find_voted_output_ids(import_record, other_matches.filter(pk__gt=last_match_id))
        )
        with edit_matches(board, Match.objects.filter(imported=import_record)):
            board.imports.filter(pk=import_record.pk).update(state=State.UNDOING)
        unused_ids = unused_items.filter_still_unused(unused_items.ids)
        if len(unused_ids) <= batching.MAX_INLINE_ROWS:
            unused_items.hide_items(unused_ids)
        import_record.output_count -= kept_output_count
        kept_outputs_message = f" Kept {format_count(kept_output_count, 'output')} with votes." * bool(
            kept_output_count
        )
        audit_log.write_entry(
            board,
            f"Took back {describe_import(import_record, item_count=len(unused_ids))}.{kept_outputs_message}",
        )
        purge_deleted_rows.start(board.pk)
    return len(unused_ids)


def _detach_outputs(output_ids: Collection[int]) -> int:
    """Clear `Output.imported` for `output_ids`, so that undoing the import keeps those outputs.

    Return the number of rows updated.
    """
    return Output.all_objects.filter(pk__in=output_ids).update(imported=None)
