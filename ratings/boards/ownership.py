"""Assigns anonymously submitted items to the submitter after the submitter opens an invitation or logs in."""

from copy import copy

from django.db.models import QuerySet

from ratings import ledger
from ratings.boards.active_items import get_active_items
from ratings.ledger import audit_log
from ratings.models import Board, Item
from ratings.models.item import HAS_ENTRANT_CONDITION
from ratings.names import compute_name_key


def claim_entries(board: Board, *, browser: str, voter: str, voter_name: str) -> None:
    """Make `voter` the owner of the items that the browser with the key `browser` submitted anonymously.

    A browser may be shared, so an item is skipped if its entrant name seems to be somebody else's.
    """
    unclaimed_items = list(
        board.items.filter(pk__in=get_active_items(board).unclaimed_entries.get(browser, ()))
    )
    entrant_name_keys = {
        compute_name_key(name)
        for name in board.items.filter(HAS_ENTRANT_CONDITION, entered_in=browser).values_list(
            "entrant", flat=True
        )
    }
    other_names = (
        board.voters.filter(invitation__isnull=False).exclude(key=voter).values_list("name", flat=True)
    )
    if len(entrant_name_keys - {""}) > 1 or entrant_name_keys.intersection(
        map(compute_name_key, other_names)
    ):
        unclaimed_items = [
            item for item in unclaimed_items if compute_name_key(item.entrant) == compute_name_key(voter_name)
        ]
    if unclaimed_items:
        with ledger.lock_board(copy(board)), audit_log.disable_entries():
            owner, _created = board.voters.get_or_create(key=voter, defaults={"name": voter_name})
            for item in unclaimed_items:
                item.board = copy(board)
                ledger.update_item(item, entered_by=owner, entered_in=browser)


def filter_unclaimed_entries(items: QuerySet[Item]) -> QuerySet[Item]:
    """Return the active or pending `items` that have a submitter but are not owned by an invited voter."""
    active_or_pending_items = items.filter(
        status__in=[Item.Status.ACTIVE, Item.Status.PENDING], entered_by__invitation=None
    )
    return active_or_pending_items.filter(HAS_ENTRANT_CONDITION)
