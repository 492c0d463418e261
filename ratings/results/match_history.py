"""Queries for items' match histories. Most use index seeks with a LIMIT, to stay fast with many matches."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, F, IntegerField, OuterRef, QuerySet, Subquery

from ratings.infra.batched_queries import BatchParameter, execute_batched
from ratings.infra.database import Database, Row
from ratings.models import Board, Item, Match

SIDES = (("left", "right"), ("right", "left"))
MAX_CHARTED_MATCHES = 1200
ROWS_PER_SEEK = 12  # rows that can be scanned in the time of one index seek


class ItemMatch(NamedTuple):
    """A match with one item's rating before and after it. Instances sort chronologically."""

    played_at: datetime
    match_id: int
    rating_before: float
    rating_after: float


class WinLossRecord(NamedTuple):
    wins: int
    draws: int
    losses: int


def get_side_result(side: str, outcome: str) -> str:
    return "draw" if outcome == "tie" else "win" if outcome == side else "loss"


def get_latest_matches(
    board: Board, item: Item, count: int, *, opponent: Item | None = None
) -> list[ItemMatch]:
    """Return the last `count` matches of `item`, oldest first, optionally only those against `opponent`."""
    item_matches = [
        ItemMatch(*row)
        for side, matches in _iter_side_querysets(board, opponent=opponent)
        for row in matches.filter(**{side: item}).values_list(*_get_side_columns(side))[:count]
    ]
    return sorted(item_matches)[-count:]


def get_ratings_at(board: Board, until: datetime, *, since: datetime | None = None) -> dict[int, float]:
    """Return, by item id, the rating at `until` of each item that played between `since` and `until`."""
    period_lookups = {"played_at__lt": until} | ({"played_at__gte": since} if since else {})
    period_matches = Match.all_objects.filter(board=board, **period_lookups).order_by()
    has_many_matches = period_matches[ROWS_PER_SEEK * Item.all_objects.filter(board=board).count() :].exists()
    return (_get_ratings_by_seek if has_many_matches else _get_ratings_by_scan)(board, period_lookups)


def _get_ratings_by_scan(board: Board, period_lookups: dict[str, datetime]) -> dict[int, float]:
    matches = board.matches.counted(board).filter(**period_lookups).order_by("played_at", "id")
    ratings = {}
    for left, left_after, right, right_after in matches.values_list(
        "left", "left_after", "right", "right_after"
    ).iterator():
        ratings[left], ratings[right] = left_after, right_after
    return ratings


def _get_ratings_by_seek(board: Board, period_lookups: dict[str, datetime]) -> dict[int, float]:
    rows: list[Row] = []
    for side, matches in _iter_side_querysets(board):
        last_match_id = Subquery(matches.filter(**period_lookups, **{side: OuterRef("pk")}).values("pk")[:1])
        last_matches = Match.all_objects.filter(pk__in=board.items.values(last=last_match_id))
        query = last_matches.values_list("played_at", "id", side, f"{side}_after").query
        # the ORM's conversions would double the time
        rows += Database().execute_sql(*query.sql_with_params())
    return {item_id: rating_after for _at, _id, item_id, rating_after in sorted(rows)}


def get_recent_results(
    board: Board, ids: Sequence[int], count: int, *, until: datetime | None
) -> list[list[str]]:
    """Return the last `count` results ("win", "draw" or "loss") of each of `ids`, oldest first."""
    results: list[list[tuple[datetime, int, str]]] = [[] for _ in ids]
    for side, matches in _iter_side_querysets(board, until=until):
        newest_matches = matches.filter(**{side: BatchParameter(0, IntegerField())}).values_list(
            "played_at", "id", "outcome"
        )
        for item_results, rows in zip(
            results, execute_batched(newest_matches[:count], [[pk] for pk in ids]), strict=True
        ):
            item_results += [
                (played_at, match_id, get_side_result(side, outcome)) for played_at, match_id, outcome in rows
            ]
    return [[result for _at, _id, result in sorted(item_results)[-count:]] for item_results in results]


def get_records(
    board: Board, ids: Sequence[int], *, until: datetime | None = None, opponent: Item | None = None
) -> list[WinLossRecord]:
    """Return the win, draw and loss counts of each item in `ids`. The query time is proportional to the
    number of matches that those items have played.
    """
    records = count_records(board, ids, until=until, opponent=opponent)
    return [records.get(pk, WinLossRecord(0, 0, 0)) for pk in ids]


def count_records(
    board: Board,
    item_ids: Sequence[int],
    *,
    group_by: str | None = None,
    until: datetime | None = None,
    opponent: Item | None = None,
) -> dict[int, WinLossRecord]:
    """Return the win, draw and loss counts of `item_ids`, keyed by item id or by `group_by`.

    `group_by` names a foreign key of Match; matches in which it is null are skipped. A key with no matches is
    omitted.
    """
    result_counts_by_key = defaultdict[int, Counter[str]](Counter)
    for side, matches in _iter_side_querysets(board, until=until, opponent=opponent):
        side_matches = matches.filter(**{f"{side}__in": item_ids}).order_by()
        counts = side_matches.values_list(group_by or side, "outcome").annotate(Count("pk"))
        for key, outcome, match_count in counts:
            if key is not None:
                result_counts_by_key[key][get_side_result(side, outcome)] += match_count
    return {
        key: WinLossRecord(result_counts["win"], result_counts["draw"], result_counts["loss"])
        for key, result_counts in result_counts_by_key.items()
    }


def get_head_to_head(
    board: Board, first: Item, second: Item, count: int
) -> tuple[WinLossRecord, list[ItemMatch]]:
    """Return the wins, draws and losses of item `first` against item `second`, and the last `count` matches
    between the two items.
    """
    less_played_item, more_played_item = (first, second) if first.played <= second.played else (second, first)
    [record] = get_records(board, [less_played_item.pk], opponent=more_played_item)
    return record if less_played_item is first else WinLossRecord(*record[::-1]), get_latest_matches(
        board, less_played_item, count, opponent=more_played_item
    )


def load_matches(item_matches: Sequence[ItemMatch]) -> list[Match]:
    """Return the `Match` rows for `item_matches`, newest first."""
    matches = Match.objects.filter(pk__in=[match.match_id for match in item_matches])
    return list(matches.select_related("left", "right", "competition").order_by("-played_at", "-id"))


def _get_side_columns(side: str) -> tuple[str, ...]:
    return "played_at", "id", f"{side}_before", f"{side}_after"


def _iter_side_querysets(
    board: Board, *, until: datetime | None = None, opponent: Item | None = None
) -> Iterator[tuple[str, QuerySet[Match]]]:
    """Yield ("left", matches) and ("right", matches), with the matches that count, newest first.

    Callers query each side separately, because each side's column has its own database index.
    """
    for side, opponent_side in SIDES:
        matches = Match.objects.counted(board).order_by("-played_at", "-id")
        if until:
            matches = matches.filter(played_at__lt=until)
        if opponent:  # as an expression, so that the opponent's index is not chosen
            matches = matches.alias(opponent=F(f"{opponent_side}__id") + 0).filter(opponent=opponent.pk)
        yield side, matches
