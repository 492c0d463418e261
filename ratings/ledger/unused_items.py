"""Finds the items to delete when an import is undone."""

from collections.abc import Iterable

from django.db.models import Exists, Max, OuterRef, Q

from ratings.ledger import batching
from ratings.ledger.locking import lock_board
from ratings.models import Import, Item, Match, Output


def get_last_match_id() -> int:
    """Return the highest match id across all boards.

    If the caller holds a board's lock, every later match on that board gets a higher id.
    """
    last_id: int = Match.all_objects.aggregate(id=Max("id", default=0))["id"]
    return last_id


class UnusedItems:
    """Finds the items added by the import `record`, or by undone imports, that no other match or model output
    references.

    The initial scan runs without the board's lock. Only matches added after the scan are checked under the
    lock.
    """

    def __init__(self, record: Import) -> None:
        self.record, self.other_matches = record, Match.objects.exclude(imported=record)
        with lock_board(record.board):
            self.last_match_id = get_last_match_id()
        undone_import_condition = Q(pk=record.pk) | Q(state__in=[Import.State.UNDOING, Import.State.UNDONE])
        imported_items = Item.objects.filter(
            imported__in=record.board.imports.filter(undone_import_condition)
        )
        has_match_as_left_item, has_match_as_right_item = (
            Exists(self.other_matches.filter(**{side: OuterRef("pk")})) for side in Match.Side.values
        )
        has_output = Exists(Output.objects.exclude(imported=record).filter(model=OuterRef("pk")))
        self.in_use_condition = (
            Q(merged_into__isnull=False) | has_match_as_left_item | has_match_as_right_item | has_output
        )
        self.ids = sorted(batching.get_ids(imported_items.exclude(self.in_use_condition)))
        self.used_ids: set[int] = set()

    def filter_still_unused(self, ids: Iterable[int]) -> list[int]:
        """Return the item `ids` that no new match or merged item references. The caller must hold the board's
        lock.
        """
        for pair in self.other_matches.filter(pk__gt=self.last_match_id).values_list("left_id", "right_id"):
            self.used_ids.update(pair)
        self.last_match_id = get_last_match_id()
        # The target of a merge also represents its duplicate.
        merged_items = self.record.board.items.filter(status=Item.Status.MERGED).exclude(imported=self.record)
        self.used_ids.update(merged_items.values_list("merged_into", flat=True))
        return [pk for pk in ids if pk not in self.used_ids]

    def hide_items(self, ids: Iterable[int]) -> None:
        with lock_board(self.record.board, items_changed=True):
            unused_ids = self.filter_still_unused(ids)
            for field in ("merged_into", "pk"):
                Item.objects.filter(**{f"{field}__in": unused_ids}).update(status=Item.DELETED)

    def hide_in_batches(self, sizer: batching.BatchSizer) -> None:
        """Mark the unused items as deleted, in batches. Call after deleting the import's matches.

        Each item is checked again, because a corrected match may now reference it.
        """
        for batch in sizer.split_rows(self.ids, "Taking the items back"):
            with sizer.run_batch(len(batch)), lock_board(self.record.board):
                self.hide_items(
                    batching.get_ids(Item.objects.filter(pk__in=batch).exclude(self.in_use_condition))
                )
