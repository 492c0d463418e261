"""The live leaderboard: active items by rating, with equal ratings sharing a rank."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise, tee
from typing import Any, NamedTuple

from django.db.models import FloatField, QuerySet

from ratings.boards.cards import THUMBNAIL, build_picture_url, format_blind_name, get_public_id_field
from ratings.boards.search import filter_items_by_name
from ratings.infra.batched_queries import ROW_COUNT, BatchParameter, execute_batched
from ratings.infra.database import read_snapshot
from ratings.models import Board, Item

PAGE_SIZE = 50
MIN_ESTABLISHED_MATCHES = 10  # an item with fewer matches is marked as provisional
RATING_UPPER_BOUND = 1e300


class LeaderboardEntry(NamedTuple):
    """The `Item` columns that the leaderboard reads."""

    id: int
    name: str
    rating: float
    wins: int
    draws: int
    losses: int
    number: int
    picture: str


LeaderboardRow = dict[str, Any]  # a serialised entry, for a template or JSON


class LeaderboardPage(NamedTuple):
    rows: list[LeaderboardRow]
    has_next: bool


RankedEntries = list[tuple[int, LeaderboardEntry]]


def select_ranked_items(board: Board) -> QuerySet[Item]:
    """Return a queryset of the active items of `board`, ordered by descending rating."""
    return Item.objects.filter(board=board, status=Item.Status.ACTIVE).order_by(
        "-rating", get_public_id_field(board)
    )


def get_rank(items: QuerySet[Item], rating: float) -> int:
    return items.filter(rating__gt=rating).count() + 1


def iter_ranks(ratings: Iterable[float], *, offset: int = 0, first_rank: int = 1) -> Iterator[int]:
    """Yield a rank for each of the descending `ratings`; equal ratings share a rank.

    `offset` is the number of items listed before the first rating, and `first_rank` is that rating's rank.
    """
    rank, previous_rating = first_rank, None
    for position, rating in enumerate(ratings, start=offset + 1):
        if previous_rating is not None and rating != previous_rating:
            rank = position
        previous_rating = rating
        yield rank


def iter_entries(items: QuerySet[Item]) -> Iterator[LeaderboardEntry]:
    return map(LeaderboardEntry._make, items.values_list(*LeaderboardEntry._fields).iterator())


def iter_leaderboard_rows(board: Board) -> Iterator[dict[str, Any]]:
    """Yield each active item's leaderboard fields and rank, best first, for a streamed export."""
    rows, rating_rows = tee(iter_entries(select_ranked_items(board)))
    return (
        row._asdict() | {"rank": rank}
        for rank, row in zip(iter_ranks(entry.rating for entry in rating_rows), rows, strict=True)
    )


def get_leaderboard_page(
    board: Board,
    *,
    page_number: int = 1,
    page_size: int = PAGE_SIZE,
    search: str = "",
    names: bool = True,
    key: str = "",
) -> LeaderboardPage:
    """Return one page of leaderboard rows. If `names` is false, names are hidden and `search` is ignored."""
    ranked_entries, has_next = read_ranked_page(
        board,
        select_ranked_items(board),
        page_number=page_number,
        page_size=page_size,
        search=search if names else "",
    )
    return LeaderboardPage(
        [serialize_entry(board, rank, entry, names=names, key=key) for rank, entry in ranked_entries],
        has_next,
    )


def read_ranked_page(
    board: Board, items: QuerySet[Item], *, page_number: int, page_size: int, search: str
) -> tuple[RankedEntries, bool]:
    """Return one page of (rank, LeaderboardEntry) pairs for the `items` whose names match `search`, and
    whether a next page exists.

    Ranks are computed among all `items`, including items that do not match `search`.
    """
    matching_items, offset = filter_items_by_name(board, items, search), (page_number - 1) * page_size
    page_slice = slice(offset, offset + page_size + 1)
    with read_snapshot():
        if offset and matching_items is items:  # apply the offset with an index-only scan
            ids = list(items.values_list("pk", flat=True)[page_slice])
            rows = list(iter_entries(Item.objects.filter(pk__in=ids).order_by(*items.query.order_by)))
        else:
            rows = list(iter_entries(matching_items[page_slice]))
        has_next, rows = len(rows) > page_size, rows[:page_size]
        ratings = [row.rating for row in rows]
        if matching_items is not items:
            ranks = _rank_nonconsecutive_ratings(items, ratings)
        else:
            tie_count = _count_ties_before(board, items, rows[0]) if offset and rows else 0
            ranks = iter_ranks(ratings, offset=offset, first_rank=offset + 1 - tie_count)
    return list(zip(ranks, rows, strict=True)), has_next


def serialize_entry(
    board: Board, rank: int, entry: LeaderboardEntry, *, names: bool, key: str = ""
) -> LeaderboardRow:
    """Return an item's leaderboard row for templates and JSON.

    If `names` is false, the item's name is replaced by its number. `key` is passed to `build_picture_url`.
    """
    return {
        "id": getattr(entry, get_public_id_field(board)),
        "rank": rank,
        "name": entry.name if names else format_blind_name(entry.number),
        "rating": entry.rating,
        "wins": entry.wins,
        "draws": entry.draws,
        "losses": entry.losses,
        "thumbnail": build_picture_url(board, entry.picture, THUMBNAIL, key) if entry.picture else None,
        "provisional": entry.wins + entry.draws + entry.losses < MIN_ESTABLISHED_MATCHES,
    }


def _count_ties_before(board: Board, items: QuerySet[Item], entry: LeaderboardEntry) -> int:
    """Return the number of `items` that have the same rating as the leaderboard row `entry` and are listed
    before that row.
    """
    tiebreak_field = get_public_id_field(board)
    return items.filter(
        rating=entry.rating, **{f"{tiebreak_field}__lt": getattr(entry, tiebreak_field)}
    ).count()


def _rank_nonconsecutive_ratings(items: QuerySet[Item], ratings: list[float]) -> Iterator[int]:
    """Yield the rank among `items` of each rating in `ratings`. `ratings` must be in descending order, and
    may skip items, as search results do.
    """
    items_in_rating_range = items.filter(
        rating__lte=BatchParameter(0, FloatField()), rating__gt=BatchParameter(1, FloatField())
    ).order_by()
    range_count_rows = execute_batched(
        items_in_rating_range.values(n=ROW_COUNT), list(pairwise([RATING_UPPER_BOUND, *ratings]))
    )
    return (
        higher_rated_count + 1
        for higher_rated_count in accumulate(range_item_count for [(range_item_count,)] in range_count_rows)
    )
