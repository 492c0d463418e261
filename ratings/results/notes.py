"""Queries for the text notes that voters attach to votes, grouped by item and visible only to organisers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from ratings.models import Board, Item, Match, Voter
from ratings.results.match_history import get_side_result


class Note(NamedTuple):
    """A voter's note on a match, from the viewpoint of `item`. Each note is listed for both items."""

    item: Item
    opponent: Item
    side: str
    result: str  # for `item`: win, loss, draw, skip, both_bad or cant_judge
    text: str
    voter: Voter | None
    played_at: datetime
    match_id: int


def select_matches_with_notes(board: Board) -> QuerySet[Match]:
    return board.matches.effective().filter(note__gt="")  # `note__gt` lets the query use the covering indexes


def count_notes_by_item(board: Board, items: Iterable[Item]) -> dict[int, int]:
    counts: dict[int, int] = {}
    for side in Match.Side.values:
        side_matches = select_matches_with_notes(board).filter(**{f"{side}__in": items})
        for item_id, count in side_matches.values_list(side).annotate(notes=Count("*")):
            counts[item_id] = counts.get(item_id, 0) + count
    return counts


def select_item_note_matches(*items: Item) -> QuerySet[Match]:
    matches = Match.objects.effective().exclude(note="").filter(Q(left__in=items) | Q(right__in=items))
    return matches.select_related("left", "right", "voter").order_by("played_at", "pk")


def iter_item_notes(item: Item, matches: Iterable[Match]) -> Iterator[Note]:
    for match in matches:
        side, opponent = ("left", match.right) if match.left_id == item.pk else ("right", match.left)
        result = match.tie_reason or ("skip" if match.skipped else get_side_result(side, match.outcome))
        yield Note(item, opponent, side, result, match.note, match.voter, match.played_at, match.pk)


def iter_board_notes(board: Board) -> Iterator[Note]:
    """Yield every voter note on `board`, grouped by item, using one query per 100 items."""
    for items in batched(select_items_with_notes(board), 100, strict=False):
        matches_by_item = defaultdict(list)
        for match in select_item_note_matches(*items):
            matches_by_item[match.left_id].append(match)
            matches_by_item[match.right_id].append(match)
        for item in items:
            yield from iter_item_notes(item, matches_by_item[item.pk])


def select_items_with_notes(board: Board) -> QuerySet[Item]:
    matches = select_matches_with_notes(board)
    has_note = Q(pk__in=matches.values("left")) | Q(pk__in=matches.values("right"))
    return board.items.filter(has_note).order_by("name_key", "pk")
