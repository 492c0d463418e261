"""Resolution of a file's item references (an ID, a name or both) to a board's items."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ratings.importing.lookups import filter_in_batches, parse_primary_keys
from ratings.models import Board, Item
from ratings.names import compute_name_key
from ratings.tables.table import InvalidCellError


class ItemReference(NamedTuple):
    """An item's ID and name as written in an imported file. Either field may be empty."""

    source_id: str
    name: str

    def __str__(self) -> str:
        return self.name or self.source_id


class ExistingItem(NamedTuple):
    pk: int
    name_key: str
    source_id: str
    merged_into: int | None
    board: int

    @property
    def canonical_id(self) -> int:
        return self.merged_into or self.pk


class ItemResolver:
    """Maps an imported file's item references to the ids of the board's items. Only items that could match
    `references` or the content hashes in `digests` are loaded.

    A merged item resolves to the item that it was merged into. `source_id_updates` maps the primary key of
    each item matched by name to the file's ID for that item. Storing the file's ID lets later imports find
    the item after a rename.
    """

    def __init__(
        self, board: Board, references: Sequence[ItemReference], digests: Iterable[str] = ()
    ) -> None:
        self.by_pk = {str(item.pk): item for item in _load_candidates(board, references, digests)}
        self.by_source_id = {item.source_id: item for item in self.by_pk.values() if item.source_id}
        self.by_name: dict[str, list[ExistingItem]] = defaultdict(list)
        for item in self.by_pk.values():
            self.by_name[item.name_key].append(item)
        self.exported_ids = {item.pk for item in map(self.find_exported_item, references) if item}
        self.source_id_updates: dict[int, str] = {}

    def resolve_item(self, reference: ItemReference) -> int | None:
        """Return the id of the item that `reference` identifies, or None if it is new."""
        if item := self.find_exported_item(reference) or self.by_source_id.get(reference.source_id):
            return item.canonical_id
        candidates = self.by_name.get(compute_name_key(str(reference)), [])
        if reference.source_id:
            # An item with a different source ID is a different item.
            candidates = [
                item
                for item in candidates
                if not item.source_id
                and item.pk not in self.exported_ids
                and self.source_id_updates.get(item.pk, reference.source_id) == reference.source_id
            ]
        ids = sorted({item.canonical_id for item in candidates})
        if len(ids) > 1:
            raise InvalidCellError(
                f"is the name of {len(ids)} items on this board (ids {', '.join(map(str, ids[:10]))}). "
                "Rename or merge them, or give the id in a column such as left_id, right_id or winner_id."
            )
        if ids and reference.source_id:
            self.source_id_updates[candidates[0].pk] = reference.source_id
        return ids[0] if ids else None

    def find_similar_item(self, reference: ItemReference) -> int | None:
        """Return the id of an item that the unresolved `reference` probably means, or None. The candidates
        are an item that was renamed after the file was exported from this board, and any item with the same
        name.
        """
        item = self.by_pk.get(reference.source_id) if self.exported_ids else None
        item = item or next(iter(self.by_name.get(compute_name_key(str(reference)), [])), None)
        return item.canonical_id if item else None

    def find_exported_item(self, reference: ItemReference) -> ExistingItem | None:
        """Return the item whose primary key and name both match `reference`, or None. Both match when the
        file was exported from this board.
        """
        item, key = self.by_pk.get(reference.source_id), compute_name_key(reference.name)
        source_id_match = self.by_source_id.get(reference.source_id)
        return (
            item
            if item and item.name_key == key and not (source_id_match and source_id_match.name_key == key)
            else None
        )


def _load_candidates(
    board: Board, references: Sequence[ItemReference], digests: Iterable[str]
) -> list[ExistingItem]:
    """Return the board's items that could match `references` or `digests`, oldest first."""
    items = Item.objects.values_list(*ExistingItem._fields)
    source_ids = {item.source_id for item in references if item.source_id}
    # Filter by primary key only, so that the query planner does not scan the board's items.
    rows = set(filter_in_batches(items, "pk", parse_primary_keys(source_ids)))
    for field, values in (
        ("source_id", source_ids),
        ("name_key", {compute_name_key(str(item)) for item in references}),
        ("digest", set(digests)),
    ):
        rows.update(filter_in_batches(items.filter(board=board), field, values))
    return [item for item in map(ExistingItem._make, sorted(rows)) if item.board == board.pk]
