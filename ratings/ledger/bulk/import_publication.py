"""The last step of an import, which makes its rows visible and writes the audit log entry."""

from contextlib import nullcontext
from datetime import datetime

from ratings.ledger import audit_log, batching
from ratings.ledger.bulk import pending_updates
from ratings.ledger.descriptions import describe_import
from ratings.ledger.locking import lock_board
from ratings.ledger.replay.inline import edit_and_replay
from ratings.ledger.replay.rows import LogPosition
from ratings.models import Import
from ratings.models.fields import MIN_DATETIME


def publish_import(import_record: Import, *, replay_from: datetime | None, has_updates: bool) -> None:
    """Make the import's rows visible. If `replay_from` is not None, recompute ratings from that time on.

    If the import added no rows, delete `import_record`, as there is nothing to undo.
    """
    with lock_board(import_record.board, items_changed=import_record.board.type.has_prompts) as board:
        if import_record.match_count or import_record.item_count or import_record.output_count:
            with edit_and_replay(board, LogPosition(replay_from, 0)) if replay_from else nullcontext():
                import_record.state = Import.State.DONE
                import_record.save()
            audit_log.write_entry(board, f"Imported {describe_import(import_record)}.")
        else:
            import_record.delete()
            if has_updates:
                audit_log.write_entry(board, f"Updated the board from “{import_record.name}”.")


def resume_import(sizer: batching.BatchSizer, import_record: Import) -> None:
    """Apply the pending updates of a committed but interrupted import, and make the imported rows visible."""
    pending_updates.apply_stored_changes(sizer, import_record)
    publish_import(
        import_record, replay_from=MIN_DATETIME if import_record.match_count else None, has_updates=True
    )
