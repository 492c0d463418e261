"""Adding, changing, merging and deleting items."""

from collections.abc import Sequence
from itertools import permutations
from string.templatelib import Template
from typing import Any

from django.db.models import Q

from ratings.errors import ApplicationError
from ratings.ledger import audit_log
from ratings.ledger.exclusions import find_owner_ids, reclassify_votes
from ratings.ledger.item_validation import validate_items
from ratings.ledger.locking import lock_board
from ratings.ledger.match_updates import require_no_bulk_write, update_matches
from ratings.ledger.replay.inline import replay_board
from ratings.ledger.replay.rating_calculator import RatingCalculator
from ratings.models import Board, Import, Item, Match, Mention, Report
from ratings.models.fields import draw_entry_numbers
from ratings.names import compute_name_key, compute_search_key

FIELD_LABELS = {
    "name": "name",
    "description": "text",
    "markdown": "Markdown",
    "link": "link",
    "entrant": "entrant",
    "entered_by": "belongs to",
    "start_rating": "starting rating",
    "source_id": "ID",
}
FILE_METADATA_FIELDS = {"picture", "picture_width", "picture_height", "media", "media_bytes", "digest"}
OWNER_FIELDS, ENTRANT_FIELDS = ("entered_by", "entered_in"), ("entrant", "entrant_hidden")
EDITABLE_FIELDS = {*FIELD_LABELS, *FILE_METADATA_FIELDS, *OWNER_FIELDS}
VISIBILITY_RANKS: dict[str, int] = {Item.Status.ACTIVE: 2, Item.Status.RETIRED: 1}


def add_items(board: Board, items: Sequence[Item]) -> list[Item]:
    """Validate and insert `items` with initial ratings in one transaction, and return the saved items.

    Use `begin_import` instead to add the items of a whole file.
    """
    if items:
        with lock_board(board, items_changed=True) as board:
            prepare_items(board, items)
            insert_items(board, items)
    return list(items)


def prepare_items(board: Board, items: Sequence[Item]) -> None:
    """Validate the unsaved `items`, and set `board_id`, `name_key` and `search_key` on each. No lock is
    required.
    """
    validate_items(board, items)
    for item in items:
        item.board_id = board.pk
        item.name_key, item.search_key = compute_name_key(item.name), compute_search_key(item.name)


def insert_items(board: Board, items: Sequence[Item]) -> None:
    """Assign a random unique `Item.number` and an initial rating to each of `items`, and insert the rows.

    The caller must hold the board's lock, so that concurrent inserts get distinct numbers.
    """
    calculator = RatingCalculator(board)
    for item, number in zip(items, _allocate_item_numbers(board, len(items)), strict=True):
        item.number = number
        initial_state = calculator.build_initial_state(item.start_rating)
        item.rating, item.mean, item.variance = (
            initial_state.rating,
            initial_state.mean,
            initial_state.variance,
        )
    Item.objects.bulk_create(items, batch_size=2000)


def _allocate_item_numbers(board: Board, count: int) -> list[int]:
    items = Item.all_objects.filter(board=board)
    total_item_count, free_numbers = count, dict[int, None]()
    while missing_count := count - len(free_numbers):
        candidates = draw_entry_numbers(min(missing_count, 900), total=total_item_count)
        used_numbers = set(items.filter(number__in=candidates).values_list("number", flat=True))
        free_numbers |= dict.fromkeys(number for number in candidates if number not in used_numbers)
        if len(used_numbers) > len(candidates) // 4:  # count only when collisions are frequent
            total_item_count = items.count() + count
    return list(free_numbers)


def update_item(item: Item, **changes: Any) -> None:
    """Validate and write only the fields in `changes`, so that a stale form cannot revert a rating."""
    if forbidden_fields := changes.keys() - EDITABLE_FIELDS:
        raise ApplicationError(f"An item's {', '.join(sorted(forbidden_fields))} cannot be edited.")
    with lock_board(item.board, items_changed=True) as board:
        stored_item = board.items.filter(pk=item.pk).first()
        if stored_item is None:
            raise ApplicationError("This item has been deleted.", code="not_found", status=404)
        old_name = stored_item.name
        new_values = {name: value for name, value in changes.items() if value != getattr(stored_item, name)}
        if "entered_by" in new_values and "entered_in" not in changes:  # detach the submitting browser
            new_values["entered_in"] = ""
        if "entrant" in new_values:
            new_values["entrant_hidden"] = False
        item_query, is_owner_changed = (
            board.items.filter(pk=item.pk),
            not new_values.keys().isdisjoint(OWNER_FIELDS),
        )
        previous_owner_ids = find_owner_ids(board, item_query) if is_owner_changed else set()
        for name, value in new_values.items():
            setattr(stored_item, name, value)
        validate_items(board, [stored_item], new_values)
        if new_values:
            stored_item.name_key, stored_item.search_key = (
                compute_name_key(stored_item.name),
                compute_search_key(stored_item.name),
            )
            stored_item.save(update_fields=[*new_values, "name_key", "search_key"])
            audit_log.write_entry(
                board, t"Changed “{old_name}” ({_describe_changes(stored_item, new_values)})."
            )
        if is_owner_changed:
            reclassify_votes(board, previous_owner_ids | find_owner_ids(board, item_query))
        if "start_rating" in new_values:
            replay_board(board)
        item.refresh_from_db()


def _describe_changes(item: Item, changes: dict[str, Any]) -> Template:
    def format_value(name: str) -> str | Mention:
        if changes[name] in ("", None):
            return "none"
        text = str(changes[name])[:80]
        if name == "entrant":
            return Mention(name=text, voter=item.entered_by, item=item)
        return Mention(name=text, voter=item.entered_by) if name == "entered_by" else text

    parts: list[Template | str] = [
        t"{label}: {format_value(name)}" for name, label in FIELD_LABELS.items() if name in changes
    ]
    if changes.get("media") or changes.get("picture"):
        parts.append("a new file" if changes.get("media") else "a new picture")
    return audit_log.join_parts("; ", parts or ["a new file"])


def get_merge_error(keep: Item, duplicate: Item) -> str:
    """Return why `duplicate` cannot be merged into `keep`, or an empty string if it can."""
    if VISIBILITY_RANKS.get(keep.status, 0) >= VISIBILITY_RANKS.get(duplicate.status, 0):
        return ""
    action_verb = "Approve" if keep.status == Item.Status.PENDING else "Restore"
    return (
        f"“{keep}” is {keep.get_status_display().lower()}, so keeping it would hide both. "
        f"{action_verb} it first, or keep the other."
    )


def merge_items(*, keep: Item, duplicate: Item) -> None:
    """Move the matches of `duplicate` to `keep`, and void the matches between the two items."""
    with lock_board(keep.board, items_changed=True) as board:
        items_by_id = board.items.filter(merged_into=None).in_bulk([keep.pk, duplicate.pk])
        if len(items_by_id) != 2:
            raise ApplicationError("Choose two different items of one board, neither of them merged already.")
        if error_message := get_merge_error(items_by_id[keep.pk], items_by_id[duplicate.pk]):
            raise ApplicationError(error_message)
        require_no_bulk_write(board)
        if board.imports.filter(state=Import.State.UNDOING).exists():  # which may be about to delete `keep`
            raise ApplicationError(
                "An import is being taken back on this board. Try again in a moment.", status=409
            )
        board.type.prepare_merge(keep=keep, duplicate=duplicate)
        transferable_void_reasons = [void for void in Match.Void if void != Match.Void.MERGED]
        # attention checks keep their results
        preserved_void_lookups = {"void__in": [Match.Void.UNDONE, *Match.CHECKS]}
        for side, other_side in permutations(Match.Side.values):
            duplicate_side_lookup, kept_opponent_lookup = {side: duplicate.pk}, {other_side: keep.pk}
            update_matches(
                board,
                only=duplicate_side_lookup | kept_opponent_lookup,
                unless=preserved_void_lookups,
                to={"void": Match.Void.MERGED},
            )
            update_matches(
                board,
                only=duplicate_side_lookup | {"void__in": transferable_void_reasons},
                unless=kept_opponent_lookup,
                to={f"{side}_id": keep.pk},
            )
        # The duplicate's row is kept, so that a file that names it again resolves to `keep`.
        Item.objects.filter(Q(pk=duplicate.pk) | Q(merged_into=duplicate)).update(
            status=Item.Status.MERGED, merged_into=keep, rejected_at=None
        )
        _transfer_entrant(keep=items_by_id[keep.pk], duplicate=items_by_id[duplicate.pk])
        Report.objects.filter(item=duplicate).update(resolved=True)
        audit_log.write_entry(board, f"Merged “{duplicate}” into “{keep}”.")
        merged_items = Item.objects.filter(Q(pk=keep.pk) | Q(merged_into=keep))
        reclassify_votes(board, find_owner_ids(board, merged_items))


def _transfer_entrant(*, keep: Item, duplicate: Item) -> None:
    """Move the submitter's name and the owner fields from `duplicate` to `keep`, if `keep` lacks those
    values.

    The fields are swapped rather than copied, so that `duplicate` has no stale owner after `keep` is edited.
    """
    fields: tuple[str, ...] = ()
    if _has_entrant_name(duplicate) and not _has_entrant_name(keep):
        fields = OWNER_FIELDS + ENTRANT_FIELDS
    elif not (keep.entered_by_id or keep.entered_in):
        fields = OWNER_FIELDS
    for target, source in permutations((keep, duplicate)) if fields else ():
        Item.objects.filter(pk=target.pk).update(**{name: getattr(source, name) for name in fields})


def _has_entrant_name(item: Item) -> bool:
    return bool(item.entrant or (item.entered_by and item.entered_by.name))
