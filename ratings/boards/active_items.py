"""The ids of a board's active items, cached in each worker by `Board.items_version`."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import NamedTuple

from ratings.infra.cache import VersionedCache
from ratings.models import Board, Item, VoterKey, VoterType
from ratings.models.content import UNCONVERTED
from ratings.models.item import HAS_ENTRANT_CONDITION


class ActiveItems(NamedTuple):
    ids: Sequence[int]
    entries: Mapping[str, set[int]]  # by the key of the voter who entered them, and of their browser
    # By browser key: entries whose owner cannot vote under the board's access mode.
    unclaimed_entries: Mapping[str, set[int]]
    unconverted_ids: frozenset[int] = frozenset()  # active, but not in `ids` until their files are converted


_active_items_cache = VersionedCache[ActiveItems](max_size=128)
_load_lock = Lock()


def get_active_items(board: Board) -> ActiveItems:
    return _active_items_cache.get(
        board.pk, board.items_version, lambda: _load_active_items_under_lock(board)
    )


def _load_active_items_under_lock(board: Board) -> ActiveItems:
    """Return the active items, loading them under a lock so that concurrent cache misses load only once."""
    with _load_lock:
        return _active_items_cache.get(board.pk, board.items_version, lambda: _load_active_items(board))


def _load_active_items(board: Board) -> ActiveItems:
    # Two queries, each covered by an index, so that no item's row is read.
    unconverted_items = Item.all_objects.filter(media__gt="", media__endswith=UNCONVERTED)
    active_ids = set(board.items.filter(status=Item.Status.ACTIVE).values_list("pk", flat=True))
    unconverted_ids = frozenset(active_ids.intersection(unconverted_items.values_list("pk", flat=True)))
    votable_ids = active_ids - unconverted_ids
    entry_ids_by_voter, unclaimed_entries = defaultdict(set), defaultdict(set)
    voter_type = {"invite": VoterType.INVITED, "login": VoterType.ACCOUNT}.get(board.access)
    for voter_key, browser_key, pk, merged_into in board.items.filter(HAS_ENTRANT_CONDITION).values_list(
        "entered_by__key", "entered_in", "pk", "merged_into"
    ):
        for key in filter(None, (voter_key, browser_key)):
            entry_ids_by_voter[key].add(merged_into or pk)
        if voter_type and browser_key and not (voter_key and VoterKey(voter_key).type is voter_type):
            unclaimed_entries[browser_key].add(pk)
    return ActiveItems(
        array("q", sorted(votable_ids)), dict(entry_ids_by_voter), dict(unclaimed_entries), unconverted_ids
    )
