"""Substring search over item and voter names. Each worker caches a board's item names in one string."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Length
from django.db.models.lookups import LessThan

from ratings.infra.cache import VersionedCache
from ratings.infra.database import ByteLength
from ratings.models import Board, Item, Voter
from ratings.names import compute_search_key, find_matching_ids

MAX_IDS_PER_LOOKUP = 2_000


class NameIndex(NamedTuple):
    text: str  # one search key on each line
    end_offsets: Sequence[int]  # where the line after each starts
    ids: Sequence[int]


_name_index_cache = VersionedCache[NameIndex](max_size=8)


def search_item_ids(board: Board, query: str, limit: int) -> list[int]:
    """Return the ids of the oldest `limit` items whose names contain `query`, ignoring case and accents."""
    text, end_offsets, ids = _name_index_cache.get(
        board.pk, board.items_version, lambda: _build_name_index(board)
    )
    query_key, start_offset, matching_ids = compute_search_key(query), 0, list[int]()
    while len(matching_ids) < limit and 0 <= (offset := text.find(query_key, start_offset)) < len(text):
        line_index = bisect_right(end_offsets, offset)
        matching_ids.append(ids[line_index])
        start_offset = end_offsets[line_index]
    return matching_ids


def filter_items_by_name(board: Board, items: QuerySet[Item], query: str) -> QuerySet[Item]:
    """Return the `items` whose names contain `query`, in the same order.

    Up to MAX_IDS_PER_LOOKUP matching items are selected by id. Above that count a substring filter is used,
    as an index scan then fills a page quickly.
    """
    if not compute_search_key(query):
        return items
    ids = search_item_ids(board, query, MAX_IDS_PER_LOOKUP + 1)
    if len(ids) > MAX_IDS_PER_LOOKUP:
        return items.filter(search_key__contains=compute_search_key(query))
    in_items_condition = Exists(
        items.filter(pk=OuterRef("pk"))
    )  # as a plain filter, the planner would walk the index
    return Item.objects.filter(in_items_condition, pk__in=ids).order_by(*items.query.order_by)


def search_voter_ids(voters: QuerySet[Voter], query: str) -> list[int]:
    """Return the ids of the `voters` whose names contain `query`. The database prefilters ASCII names."""
    max_length_word = max(compute_search_key(query).split(" "), key=len)
    candidates = voters.exclude(name="").filter(
        Q(name__icontains=max_length_word) | Q(LessThan(Length("name"), ByteLength("name")))
    )
    return find_matching_ids(candidates.values_list("pk", "name"), query)


def _build_name_index(board: Board) -> NameIndex:
    rows = sorted(board.items.values_list("pk", "search_key"))
    lines = [f"{key}\n" for _, key in rows]
    return NameIndex(
        "".join(lines), array("q", accumulate(map(len, lines))), array("q", (pk for pk, _ in rows))
    )
