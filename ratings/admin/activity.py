"""Cached item, vote and voter counts for a board's overview page, so that large boards load quickly."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Count, DateTimeField, Exists, OuterRef, QuerySet
from django.utils import timezone

from ratings.boards.invitations import get_invited_voters
from ratings.boards.quota import build_finished_condition, sum_cast_votes, tracks_voter_completion
from ratings.infra.batched_queries import ROW_COUNT, BatchParameter, execute_batched
from ratings.infra.cache import VersionedCache
from ratings.infra.database import read_snapshot
from ratings.ledger.bulk.deletion import has_hidden_rows
from ratings.models import Board, Item, Match, Report
from ratings.results.result_cache import CachedComputation, has_few_matches

MIN_HISTOGRAM_BARS, MAX_HISTOGRAM_BARS = 12, 48
BAR_INTERVALS = {
    "minute": timedelta(minutes=1),
    "10 minutes": timedelta(minutes=10),
    "hour": timedelta(hours=1),
    "6 hours": timedelta(hours=6),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
    "30 days": timedelta(days=30),
    "year": timedelta(days=365),
    "5 years": timedelta(days=1826),
    "50 years": timedelta(days=18262),
}


class HistogramBar(NamedTuple):
    start: datetime
    votes: int


class Activity(NamedTuple):
    bars: list[HistogramBar]
    step: str
    votes: int  # matches that are neither voided nor answered “can't judge”
    voided: int
    voters: int
    finished: int  # number of voters who have finished, as defined in the voter export
    invited_votes: int  # votes that invited voters have cast towards their required total
    counted_at: datetime


class ItemCounts(NamedTuple):
    total: int
    active: int
    pending: int
    name_only: int  # active items with no picture or description; 0 unless the board is blind


_item_counts_cache = VersionedCache[ItemCounts](max_size=128)


def get_item_counts(board: Board) -> ItemCounts:
    def count_items() -> ItemCounts:
        counts_by_status = dict(board.items.values_list("status").annotate(Count("id")))
        name_only_items = board.items.filter(status=Item.Status.ACTIVE, picture="", description="")
        return ItemCounts(
            sum(counts_by_status.values()),
            counts_by_status.get(Item.Status.ACTIVE, 0),
            counts_by_status.get(Item.Status.PENDING, 0),
            name_only_items.count() if board.blind else 0,
        )

    return _item_counts_cache.get(board.pk, board.items_version, count_items)


def get_open_reports(board: Board | OuterRef) -> QuerySet[Report]:
    # Use a subquery: with a join, the planner may start from all of the board's items.
    board_item = Item.objects.filter(pk=OuterRef("item"), board=board)
    return Report.objects.filter(Exists(board_item), resolved=False)


def get_recent_activity(board: Board) -> Activity:
    """Return the board's vote and voter counts, at most one minute old.

    Raise ResultsPendingError while a background job computes the counts.
    """
    return counts.get(board, since=timezone.now() - timedelta(minutes=1)).value


def _compute_activity(board: Board) -> Activity:
    with read_snapshot() as db:
        match_times = board.matches.order_by("played_at").values_list("played_at", flat=True)
        first_played_at, last_played_at = match_times.first(), match_times.last()
        finished_voter_count = (
            board.voters.filter(build_finished_condition(board)).count()
            if tracks_voter_completion(board)
            else 0
        )
        if not (first_played_at and last_played_at):
            return Activity([], "", 0, 0, 0, finished_voter_count, 0, timezone.now())
        interval_name, bin_edges = _compute_bin_edges(first_played_at.astimezone(board.zone), last_played_at)
        intervals = [(db.to_db_datetime(start), db.to_db_datetime(end)) for start, end in pairwise(bin_edges)]
        # `Match.objects` filters out hidden rows, which prevents an index-only scan.
        manager = Match.objects if has_hidden_rows(board) else Match.all_objects
        interval_matches = manager.filter(
            board=board,
            played_at__gte=BatchParameter(0, DateTimeField()),
            played_at__lt=BatchParameter(1, DateTimeField()),
        )
        # Count all, voided and “can't judge” matches separately, because each query has its own index.
        total_counts, voided_counts, cant_judge_counts = (
            [match_count for [(match_count,)] in execute_batched(matches.values(n=ROW_COUNT), intervals)]
            for matches in (
                interval_matches,
                interval_matches.filter(void__gt=0),
                interval_matches.filter(tie_reason__gt="", tie_reason=Match.TieReason.CANT_JUDGE, void=0),
            )
        )
        bars = [
            HistogramBar(start.astimezone(UTC), total - sum(uncounted_totals))
            for start, total, *uncounted_totals in zip(
                bin_edges, total_counts, voided_counts, cant_judge_counts, strict=False
            )
        ]
        voters = board.voters.filter(Exists(Match.objects.effective().filter(voter=OuterRef("pk"))))
        tracks_invitee_progress = board.access == Board.Access.INVITE and tracks_voter_completion(board)
        invitee_vote_count = (
            sum_cast_votes(board, get_invited_voters(board).filter(revoked=False))
            if tracks_invitee_progress
            else 0
        )
        vote_count = sum(bar.votes for bar in bars)
        return Activity(
            bars,
            interval_name,
            vote_count,
            sum(voided_counts),
            voters.count(),
            finished_voter_count,
            invitee_vote_count,
            timezone.now(),
        )


counts = CachedComputation(
    "activity_counts", _compute_activity, progress_label="Counting", is_inline=has_few_matches
)


def _compute_bin_edges(first_played_at: datetime, last_played_at: datetime) -> tuple[str, list[datetime]]:
    """Return the histogram interval's name, and bin edges at round local times that span both timestamps."""
    interval_name = next(
        (
            interval_name
            for interval_name, interval in BAR_INTERVALS.items()
            if last_played_at - first_played_at < interval * MAX_HISTOGRAM_BARS
        ),
        "50 years",
    )
    interval = BAR_INTERVALS[interval_name]
    time_since_midnight = first_played_at - first_played_at.replace(hour=0, minute=0, second=0, microsecond=0)
    # Day intervals follow daylight saving changes; hour and minute intervals do not.
    start = (
        first_played_at if interval.days else first_played_at.astimezone(UTC)
    ) - time_since_midnight % interval
    bin_edges = [start]
    while bin_edges[-1] <= last_played_at or len(bin_edges) <= MIN_HISTOGRAM_BARS:
        bin_edges.append(bin_edges[-1] + interval)
    return interval_name, bin_edges


def has_voters(board: Board) -> bool:
    """Return whether the board accepts votes, or has voters from imports or earlier votes."""
    return board.type.accepts_votes or board.voters.exists()
