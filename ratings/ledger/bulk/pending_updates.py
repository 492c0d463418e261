"""Validates, stores and applies an import's updates to existing rows. Writes no audit log entry."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.apps import apps
from django.db.models import Model

from ratings.infra.database import Database, Row
from ratings.ledger import batching
from ratings.ledger.item_validation import validate_items
from ratings.ledger.locking import get_existing_board, lock_board
from ratings.ledger.replay.inline import edit_matches, replay_board
from ratings.models import Board, Import, Item, Match, PendingUpdate
from ratings.names import compute_name_key, compute_search_key

FieldChanges = dict[int, dict[str, Any]]  # the new values of fields, by the row's id


def update_imported_items(board: Board, changes: FieldChanges) -> None:
    """Validate and apply `changes` (field values by item id) in one transaction.

    Use `begin_import` instead for the changes from a whole file.
    """
    apply_changes(board, Item, validate_item_changes(board, changes))


def validate_item_changes(board: Board, changes: FieldChanges) -> FieldChanges:
    """Validate and return the item `changes`, with `name_key` and `search_key` added for renamed items."""
    items = list(board.items.in_bulk(list(changes)).values())
    for item in items:
        vars(item).update(changes[item.pk])
    validate_items(board, items, {name for change in changes.values() for name in change})
    return {item.pk: changes[item.pk] | _compute_name_keys(changes[item.pk].get("name")) for item in items}


def _compute_name_keys(name: str | None) -> dict[str, str]:
    return {"name_key": compute_name_key(name), "search_key": compute_search_key(name)} if name else {}


def apply_changes(board: Board, model: type[Model], changes: FieldChanges) -> None:
    """Write validated `changes` to the rows of `model`, which is Match, Item or Prompt, and update ratings.

    If `model` is Match, `changes` must not modify `played_at`.
    """
    with lock_board(board, items_changed=model is not Match) as board:
        if model is Match:
            with edit_matches(board, Match.objects.filter(pk__in=changes)):
                _update_rows(Match, changes)
        elif model is Item:
            deleted_ids = set(
                Item.all_objects.filter(pk__in=changes, status=Item.DELETED).values_list("pk", flat=True)
            )
            _update_rows(Item, {pk: change for pk, change in changes.items() if pk not in deleted_ids})
            if any("start_rating" in change for change in changes.values()):
                replay_board(board)
        else:
            _update_rows(model, changes)


def _update_rows(model: type[Model], changes: FieldChanges) -> None:
    """Write `changes` with raw SQL, as `bulk_update` is many times slower."""
    db, rows_by_columns = Database(), defaultdict[tuple[str, ...], list[Row]](list)
    for pk, change in changes.items():
        fields: list[Any] = [model._meta.get_field(name) for name in change]
        values = (field.get_db_prep_save(change[field.attname], db.connection) for field in fields)
        rows_by_columns[tuple(change)].append((*values, pk))
    for names, rows in rows_by_columns.items():
        db.update_many(model._meta.db_table, names, rows)


def store_changes(
    sizer: batching.BatchSizer, import_record: Import, changes: Mapping[type[Model], FieldChanges]
) -> None:
    """Save `changes` as PendingUpdate rows, in batches, so that they can be applied after a crash."""
    values_field: Any = PendingUpdate._meta.get_field("new_values")
    for model, model_changes in changes.items():
        for batch in sizer.split_rows(list(model_changes), "Noting the changes"):
            with sizer.run_batch(len(batch)) as db:
                get_existing_board(import_record.board_id)
                rows = [
                    (
                        import_record.pk,
                        model._meta.label,
                        pk,
                        values_field.get_db_prep_save(model_changes[pk], db.connection),
                    )
                    for pk in batch
                ]
                db.insert_many(
                    "ratings_pendingupdate", ("imported_id", "model", "row_id", "new_values"), rows
                )


def apply_stored_changes(sizer: batching.BatchSizer, import_record: Import) -> None:
    """Apply and delete the pending updates of the import `import_record`, in batches."""
    for batch in sizer.split_rows(
        sorted(batching.get_ids(import_record.pending_updates.all())), "Making the changes"
    ):
        updates, changes = PendingUpdate.objects.filter(pk__in=batch), defaultdict[str, FieldChanges](dict)
        for model, pk, values in updates.values_list("model", "row_id", "new_values"):
            changes[model][pk] = values
        with sizer.run_batch(len(batch)):
            for model in changes:
                apply_changes(import_record.board, apps.get_model(model), changes[model])
            updates.delete()
