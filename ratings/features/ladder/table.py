"""A ladder's leaderboard for today or a past day, with recent results and rank and rating changes."""

import sys
from bisect import bisect_right
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple, cast

from django.utils import timezone

from ratings.boards.cards import get_public_id_field
from ratings.boards.search import search_item_ids
from ratings.infra.cache import VersionedCache
from ratings.infra.database import read_snapshot
from ratings.models import Board, Item
from ratings.names import compute_search_key
from ratings.results import leaderboard, match_history
from ratings.results.leaderboard import PAGE_SIZE, LeaderboardRow, RankedEntries

RECENT_RESULT_COUNT = 5


class HistoricalRatings:
    """A snapshot of ratings by item id at a past time, with rank lookup."""

    def __init__(self, ratings: dict[int, float]) -> None:
        self.ratings, self.sorted_ratings = ratings, sorted(ratings.values())

    def get_rank(self, item_id: int) -> int:
        return len(self.sorted_ratings) - bisect_right(self.sorted_ratings, self.ratings[item_id]) + 1


class LadderPage(NamedTuple):
    # Each row also has `form` (recent results), and `climbed` and `gained` (rank and rating changes since the
    # day `since`).
    rows: list[LeaderboardRow]
    has_next: bool
    since: date | None


# Votes are always stamped with the present time, so the past changes only with the board's revision.
_rating_cache = VersionedCache[dict[int, float]](max_size=8)
_table_cache = VersionedCache[HistoricalRatings](max_size=8)
# Entries expire because a vote can make an item active again without changing the revision.
_baseline_cache = VersionedCache[HistoricalRatings](max_size=8, ttl_seconds=60)


def build_table_context(board: Board, filters: dict[str, Any], names: bool) -> dict[str, Any]:
    """Return the template context for the leaderboard page that `filters` select.

    Item names are shown only if `names` is true.
    """
    rows, has_next, baseline_day = get_ladder_page(
        board,
        page_number=filters["page"],
        search=filters["q"],
        on=filters["on"],
        active_days=filters["active"],
        names=names,
    )
    has_rank_changes = any("climbed" in row for row in rows)  # on the first day, no item has an earlier rank
    return {
        "rows": rows,
        "has_next": has_next,
        "has_recent_results": True,
        "since": baseline_day if has_rank_changes else None,
        "on": filters["on"],
    }


def get_ladder_page(
    board: Board, *, page_number: int, search: str, on: date | None, active_days: int | None, names: bool
) -> LadderPage:
    """Return one page of the leaderboard as of the end of the day `on`, or as of now if `on` is None.

    With `active_days`, list only the items that had played within that many days.
    """
    today = timezone.localdate(timezone=board.zone)
    end_time = board.get_day_start(on + timedelta(1)) if on and on < today else None
    day = on if on and end_time else today
    active_from = board.get_day_start(day - timedelta(active_days)) if active_days else None
    search = search if names else ""
    with read_snapshot():
        if end_time:
            historical_ratings = _get_historical_table(board, end_time, active_from)
            ranked_entries, has_next = _get_historical_page(
                board, historical_ratings, end_time, page_number, search
            )
            listed_item_ids: Iterable[int] = historical_ratings.ratings
            unplayed_item_count = 0
        else:
            items = leaderboard.select_ranked_items(board)
            items = items.filter(last_played_at__gte=active_from) if active_from else items
            ranked_entries, has_next = leaderboard.read_ranked_page(
                board, items, page_number=page_number, page_size=PAGE_SIZE, search=search
            )
            listed_item_ids = items.order_by().values_list("pk", flat=True)
            unplayed_item_count = items.filter(
                rating=board.start_rating, start_rating=None, wins=0, draws=0, losses=0
            ).count()

        baseline_day = _get_baseline_day(board, end_time)
        cache_key = (board.pk, end_time, active_from, baseline_day)
        earlier_ratings = _baseline_cache.get(
            cache_key, board.revision, lambda: _get_baseline_ratings(board, baseline_day, listed_item_ids)
        )
        recent_results_per_item = match_history.get_recent_results(
            board, [entry.id for _rank, entry in ranked_entries], RECENT_RESULT_COUNT, until=end_time
        )

    rows = []
    for (rank, entry), recent_results in zip(ranked_entries, recent_results_per_item, strict=True):
        row = leaderboard.serialize_entry(board, rank, entry, names=names)
        row["form"] = recent_results
        if entry.id in earlier_ratings.ratings:
            # Items without matches do not count as having overtaken this one.
            unplayed_items_ahead_count = unplayed_item_count if entry.rating < board.start_rating else 0
            row["climbed"] = earlier_ratings.get_rank(entry.id) - rank + unplayed_items_ahead_count
            row["gained"] = entry.rating - earlier_ratings.ratings[entry.id]
        rows.append(row)
    return LadderPage(rows, has_next, baseline_day)


def _get_baseline_day(board: Board, end_time: datetime | None) -> date | None:
    """Return the day from which rank and rating changes are measured, or None if there are no matches.

    The day is 30 days before the latest match if the matches span at least 90 days, 7 days before if the span
    is at least 21 days, and otherwise the day of the latest match.
    """
    matches = board.matches.effective().filter(**({"played_at__lt": end_time} if end_time else {}))
    played_at_values = matches.order_by("played_at").values_list("played_at", flat=True)
    first_played_at, last_played_at = played_at_values.first(), played_at_values.last()
    if first_played_at is None or last_played_at is None:
        return None
    match_span_days = (last_played_at - first_played_at).days
    return timezone.localdate(last_played_at, board.zone) - timedelta(
        30 if match_span_days >= 90 else 7 if match_span_days >= 21 else 0
    )


def _get_historical_table(
    board: Board, timestamp: datetime, active_from: datetime | None
) -> HistoricalRatings:
    """Return the ratings at `timestamp`, best first, of the items that had played since `active_from`.

    Retired items are included.
    """

    def query_database() -> HistoricalRatings:
        ratings = match_history.get_ratings_at(board, timestamp, since=active_from)
        visible_items = board.items.filter(status__in=Item.SHOWN).order_by(get_public_id_field(board))
        item_ids = [pk for pk in visible_items.values_list("pk", flat=True) if pk in ratings]
        return HistoricalRatings(
            {pk: ratings[pk] for pk in sorted(item_ids, key=ratings.__getitem__, reverse=True)}
        )

    return _table_cache.get((board.pk, timestamp, active_from), board.revision, query_database)


def _get_baseline_ratings(
    board: Board, day: date | None, listed_item_ids: Iterable[int]
) -> HistoricalRatings:
    """Return the ratings of `listed_item_ids` at the start of `day`.

    Items that had not played and have no starting rating are omitted.
    """
    if day is None:
        return HistoricalRatings({})
    timestamp = board.get_day_start(day)

    def query_database() -> dict[int, float]:
        start_ratings = board.items.filter(start_rating__isnull=False).values_list("pk", "start_rating")
        return cast(dict[int, float], dict(start_ratings)) | match_history.get_ratings_at(board, timestamp)

    ratings = _rating_cache.get((board.pk, timestamp), board.revision, query_database)
    return HistoricalRatings({pk: ratings[pk] for pk in listed_item_ids if pk in ratings})


def _get_historical_page(
    board: Board, historical_ratings: HistoricalRatings, end_time: datetime, page_number: int, search: str
) -> tuple[RankedEntries, bool]:
    matching_ids: Iterable[int] = historical_ratings.ratings
    if compute_search_key(search):
        matching_ids = filter(set(search_item_ids(board, search, sys.maxsize)).__contains__, matching_ids)
    item_ids = list(islice(matching_ids, (page_number - 1) * PAGE_SIZE, page_number * PAGE_SIZE + 1))
    has_next, item_ids = len(item_ids) > PAGE_SIZE, item_ids[:PAGE_SIZE]
    current_entries = {
        entry.id: entry for entry in leaderboard.iter_entries(Item.objects.filter(pk__in=item_ids))
    }
    ranked_entries = [
        (
            historical_ratings.get_rank(pk),
            current_entries[pk]._replace(rating=historical_ratings.ratings[pk], **record._asdict()),
        )
        for pk, record in zip(
            item_ids, match_history.get_records(board, item_ids, until=end_time), strict=True
        )
    ]
    return ranked_entries, has_next
