"""Planning of an item import: which rows create items, and which fill in fields of existing items.

A row fills empty fields and overwrites nothing, so re-importing a file does not revert edits.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ratings.errors import ApplicationError
from ratings.importing.item_resolver import ItemReference, ItemResolver
from ratings.importing.items.rows import ItemRow, build_details, find_conflicts
from ratings.importing.items.summary import ItemSummary
from ratings.importing.lookups import filter_in_batches
from ratings.ledger.bulk.pending_updates import FieldChanges
from ratings.media.ingestion import ContentFields
from ratings.models import Board, Item
from ratings.names import compute_name_key
from ratings.plurals import format_count
from ratings.tables.cells import MAX_NAME_LENGTH
from ratings.tables.layout import compute_header_key, format_quoted_list, quote_text
from ratings.tables.table import InvalidCellError

_YEAR_HEADERS = {"year", "releaseyear", "año", "ano"}
_MAX_NAME_CANDIDATES = 200  # same-name items to compare with an edited row


class ItemImportPlan:
    """Determines which items to create and which to update for `rows`. `digests` must map each row's
    `picture` path to the file's content hash.
    """

    def __init__(self, board: Board, rows: Sequence[ItemRow], digests: Mapping[str, str]) -> None:
        self.board, self.digests = board, digests
        references = [
            ItemReference(row.source_id, name)
            for row in rows
            for name in {row.name, _format_name_with_year(row)}
        ]
        self.resolver = ItemResolver(board, references, digests.values())
        ids = {pk for item in self.resolver.by_pk.values() for pk in (item.pk, item.canonical_id)}
        self.items_by_id: dict[int, Item] = {
            item.pk: item for item in filter_in_batches(Item.objects.order_by("pk"), "pk", sorted(ids))
        }
        self.by_digest: dict[str, list[Item]] = defaultdict(list)
        self.by_details: dict[object, Item] = {}
        for item in self.items_by_id.values():
            self.by_digest[item.digest].append(item)
            self.by_details.setdefault((item.name_key, frozenset(_get_item_details(item).items())), item)
        distinct_rows = {(compute_name_key(row.name), frozenset(row.details.items())) for row in rows}
        self.name_counts = Counter(name for name, _ in distinct_rows)
        self.years_by_name: dict[str, set[str]] = defaultdict(set)
        for key, attributes in (
            *((compute_name_key(row.name), row.attributes) for row in rows),
            *((item.name_key, item.attributes) for item in self.items_by_id.values()),
        ):
            self.years_by_name[key].update(filter(None, [_get_year_attribute(attributes)]))
        self.matched_ids = {item.pk for item in map(self._find_identical_item, rows) if item}

        self.new_rows: dict[object, ItemRow] = {}
        self.changes: FieldChanges = defaultdict(dict)
        self.picture_updates: dict[int, ItemRow] = {}
        self.conflict_count = 0
        self.targets = [self._assign_row(row) for row in rows]  # an item's id, or a key of `new_rows`

    def get_required_pictures(self) -> list[str]:
        rows = (*self.new_rows.values(), *self.picture_updates.values())
        return list(dict.fromkeys(row.picture for row in rows if row.picture))

    def build_summary(self, *, dry_run: bool) -> ItemSummary:
        shared_names = [
            row.name for row in self.new_rows.values() if self.name_counts[compute_name_key(row.name)] > 1
        ]
        count_text = format_count(len(shared_names), "item shares", "items share")
        note = f"{count_text} a name with another: {format_quoted_list(sorted(set(shared_names)))}."
        return ItemSummary(
            dry_run,
            added=len(self.new_rows),
            repeated=len(self.targets) - len(self.new_rows),
            completed=len(self.changes.keys() | self.picture_updates.keys()),
            differing=self.conflict_count,
            notes=[note] * bool(shared_names),
        )

    def apply_changes(
        self,
        pictures: Mapping[str, ContentFields],
        add_items: Callable[[list[Item]], list[Item]],
        complete_items: Callable[[FieldChanges], None],
    ) -> ItemSummary:
        if not pictures.keys() >= set(self.get_required_pictures()):
            raise ApplicationError(
                "Items were deleted during the import. Nothing was added; import the file again."
            )
        summary = self.build_summary(dry_run=False)
        for pk, row in self.picture_updates.items():
            content_fields = pictures[row.picture]
            if not ("description" in content_fields and self.items_by_id[pk].description):
                self.changes[pk].update(content_fields)
        for pk, source_id in self.resolver.source_id_updates.items():
            self.changes[pk]["source_id"] = source_id
        if self.changes:
            complete_items(self.changes)
        added_items = add_items([_build_item(row, pictures) for row in self.new_rows.values()])
        item_ids_by_row_key = dict(zip(self.new_rows, (item.pk for item in added_items), strict=True))
        summary.items = [
            target if isinstance(target, int) else item_ids_by_row_key[target] for target in self.targets
        ]
        return summary

    def _assign_row(self, row: ItemRow) -> object:
        pk = self._find_item_id_by_picture(row) if row.picture else self._find_item_id(row)
        if pk is not None:
            self.matched_ids.add(pk)
            self._plan_item_update(self.items_by_id[pk], row)
            return pk
        key = row.source_id or (
            compute_name_key(row.name),
            self.digests.get(row.picture),
            frozenset(row.details.items()),
        )
        self.new_rows.setdefault(
            key,
            replace(row, name=_format_name_with_year(row))
            if len(self.years_by_name[compute_name_key(row.name)]) > 1
            else row,
        )
        return key

    def _find_identical_item(self, row: ItemRow) -> Item | None:
        if row.source_id or row.picture:
            return None
        details = frozenset(row.details.items())
        candidates = (
            self.by_details.get((compute_name_key(name), details))
            for name in (_format_name_with_year(row), row.name)
        )
        return next(filter(None, candidates), None)

    def _find_item_id(self, row: ItemRow) -> int | None:
        if row.source_id:
            try:
                return self.resolver.resolve_item(ItemReference(row.source_id, row.name))
            except InvalidCellError:
                raise _build_ambiguous_name_error(row) from None
        if item := self._find_identical_item(row):
            return _get_canonical_id(item)
        name_keys = dict.fromkeys(map(compute_name_key, (_format_name_with_year(row), row.name)))
        same_name_items = [
            self.items_by_id[item.pk]
            for key in name_keys
            for item in self.resolver.by_name.get(key, [])[:_MAX_NAME_CANDIDATES]
        ]
        same_name_items = [
            item
            for item in same_name_items
            if len({_get_year_attribute(item.attributes), _get_year_attribute(row.attributes)} - {""}) < 2
        ]
        details, is_name_unique = row.details, self.name_counts[compute_name_key(row.name)] == 1
        if not same_name_items or (
            is_name_unique and (not details or len(set(map(_get_canonical_id, same_name_items))) == 1)
        ):
            return _get_canonical_id(same_name_items[0]) if same_name_items else None

        def score_similarity(item: Item) -> tuple[bool, int]:
            item_details = _get_item_details(item)
            return not find_conflicts(details, item_details), len(details.items() & item_details.items())

        unmatched_items = [
            item
            for item in same_name_items
            if item.pk not in self.matched_ids and any(score_similarity(item))
        ]
        best_item = max(unmatched_items, key=score_similarity, default=None)
        if is_name_unique and (
            best_item is None
            or sum(score_similarity(item) == score_similarity(best_item) for item in unmatched_items) > 1
        ):
            raise _build_ambiguous_name_error(row)
        return _get_canonical_id(best_item) if best_item else None

    def _find_item_id_by_picture(self, row: ItemRow) -> int | None:
        """Return the id of the existing item for `row`, or None. Match by source ID, then by picture digest,
        then by name among the items that have no file.
        """
        key = compute_name_key(row.name)
        if existing_item := self.resolver.by_source_id.get(row.source_id) or self.resolver.find_exported_item(
            ItemReference(row.source_id, row.name)
        ):
            return existing_item.canonical_id
        same_digest_items = self.by_digest.get(self.digests[row.picture], [])
        same_name_items = [self.items_by_id[item.pk] for item in self.resolver.by_name.get(key, [])]
        for item in (
            *(
                item
                for item in same_digest_items
                if item.name_key == key and (self.name_counts[key] == 1 or item.pk not in self.matched_ids)
            ),
            # Rows may share a picture, so match by digest only if no other row has the item's name.
            *(
                item
                for item in same_digest_items
                if item.name_key not in self.name_counts and item.pk not in self.matched_ids
            ),
            *(item for item in same_name_items if not _has_file(item) and item.pk not in self.matched_ids),
        ):
            if row.source_id:
                if item.source_id or item.pk in self.resolver.source_id_updates:
                    continue  # an item with a different source ID is a different item
                self.resolver.source_id_updates[item.pk] = row.source_id
            return _get_canonical_id(item)
        return None

    def _plan_item_update(self, item: Item, row: ItemRow) -> None:
        field_changes: dict[str, Any] = {}
        if item.name == item.source_id != row.name:  # a match import created it with only its ID
            field_changes["name"] = row.name
            if item.status == Item.Status.ACTIVE and _get_item_status(row) != item.status:
                field_changes["status"] = _get_item_status(row)
        row_details, item_details = row.details, _get_item_details(item)
        if item.start_rating is None and row.rating == self.board.start_rating:
            del row_details["start_rating"]
        field_changes |= {
            name: value
            for name, value in row_details.items()
            if name not in item_details and hasattr(item, name)
        }
        if new_attributes := {
            name: value
            for name, value in row.attributes.items()
            if build_details({}, {name: value}).keys() - item_details.keys()
        }:
            field_changes["attributes"] = item.attributes | new_attributes
        if row.picture and not _has_file(item):
            self.picture_updates[item.pk] = row
        self.conflict_count += bool(
            find_conflicts(row_details, item_details)
            or (row.picture and _has_file(item) and self.digests[row.picture] != item.digest)
        )
        if field_changes:
            self.changes[item.pk].update(field_changes)


def _has_file(item: Item) -> bool:
    return bool(item.digest or item.picture)


def _get_canonical_id(item: Item) -> int:
    return item.merged_into_id or item.pk


def _get_item_details(item: Item) -> dict[str, object]:
    fields = {name: getattr(item, name) for name in ("description", "link", "start_rating", "entrant")}
    return build_details(fields, item.attributes)


def _get_year_attribute(attributes: Mapping[str, str]) -> str:
    years = (value for name, value in attributes.items() if compute_header_key(name) in _YEAR_HEADERS)
    return next((year for year in years if len(year) == 4 and year.isdigit()), "")


def _format_name_with_year(row: ItemRow) -> str:
    """Return “name (year)” if `row` has a year attribute, or else its name. The year distinguishes items of
    the same name; other attributes are not used because they may be private.
    """
    year = _get_year_attribute(row.attributes)
    return f"{row.name[: MAX_NAME_LENGTH - 7]} ({year})" if year else row.name


def _build_ambiguous_name_error(row: ItemRow) -> ApplicationError:
    return ApplicationError(
        f"Row {row.row}: several items on this board are called {quote_text(row.name)}. "
        "Rename or merge them, or give the item's id in a column called id."
    )


def _get_item_status(row: ItemRow) -> Item.Status:
    return (
        Item.Status.REMOVED if row.taken_down else Item.Status.RETIRED if row.retired else Item.Status.ACTIVE
    )


def _build_item(row: ItemRow, pictures: Mapping[str, ContentFields]) -> Item:
    return Item(
        name=row.name,
        link=row.link,
        start_rating=row.rating,
        source_id=row.source_id,
        status=_get_item_status(row),
        entrant=row.entrant,
        attributes=dict(row.attributes),
        **{
            "description": row.description,
            "markdown": row.markdown,
            **(pictures[row.picture] if row.picture else {}),
        },
    )
