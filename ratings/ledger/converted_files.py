"""Stores the result of a media file conversion. Call inside `lock_board(board, items_changed=True)`."""

from collections.abc import Mapping
from typing import Any

from ratings.ledger.item_statuses import set_item_status
from ratings.models import Item, Output, Prompt
from ratings.models.content import NO_FILES


def set_converted_files(row: Item | Prompt | Output, fields: Mapping[str, Any]) -> None:
    type(row)._base_manager.filter(pk=row.pk).update(**fields)


def discard_files(row: Item | Prompt | Output) -> None:
    """Withdraw `row` because its media file cannot be converted.

    An Output is deleted, a Prompt is retired, and an Item with no matches gets the status REMOVED. The file
    fields of a Prompt or Item are cleared, so that a later import can supply a new file.
    """
    if isinstance(row, Output):
        Output.all_objects.filter(pk=row.pk).delete()
    elif isinstance(row, Prompt):
        set_converted_files(row, NO_FILES | {"key": row.label, "digest": "", "retired": True})
    else:
        set_item_status(
            row.board, row.board.items.filter(pk=row.pk, last_played_at=None), Item.Status.REMOVED
        )
        set_converted_files(row, NO_FILES | {"digest": ""})
