"""The organiser's report of per-voter statistics, and each voter's personal ranking of the items.

NumPy is imported only when a report or ranking has to be computed.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from ratings.models import Board, Item, Match
from ratings.results import fit
from ratings.results.quarantine import update_exclusions_if_stale
from ratings.results.result_cache import CachedComputation, CachedValue, ResultsPendingError, is_small_board
from ratings.results.voter_stats import VoterReport
lazy from ratings.results.fit_computation import rank_by_choices, rank_by_matches, rank_connected_items
lazy from ratings.results.voter_analysis import build_voter_report

MAX_PERSONAL_VOTES = 500  # a voter's own ranking comes from this many of their latest votes


def _compute_report(board: Board) -> VoterReport:
    update_exclusions_if_stale(board)
    return build_voter_report(board)


reports = CachedComputation("voter_report", _compute_report, progress_label="Checking voters")


def get_voter_report(board: Board, *, wait: bool = False) -> VoterReport:
    return reports.get(board, wait=wait).value


class RankChange(NamedTuple):
    item_id: int
    before: int | None
    after: int | None


def _compute_rank_changes(board: Board, *, voter_ids: list[int], size: int) -> list[RankChange]:
    ranks_before = rank_by_matches(board, board.matches.counted(board))
    ranks_after = rank_by_matches(board, board.matches.counted(board).exclude(voter__in=voter_ids))
    top_item_ids = dict.fromkeys([*list(ranks_after)[:size], *list(ranks_before)[:size]])
    changes = [
        RankChange(item_id, ranks_before.get(item_id), ranks_after.get(item_id)) for item_id in top_item_ids
    ]
    return sorted(changes, key=lambda change: change.after or 0)


tops_without = CachedComputation("rank_changes", _compute_rank_changes, progress_label="Fitting")


def preview_voter_exclusion(
    board: Board, voter_ids: Collection[int], *, size: int = 10
) -> CachedValue[list[RankChange]]:
    """Return the leading items' ranks before and after excluding `voter_ids`, without changing any vote.

    An item is listed if it is among the best `size` in either ranking.
    """
    return tops_without.get(board, voter_ids=sorted(voter_ids), size=size)


class PersonalRankingItem(NamedTuple):
    item_id: int
    rank: int
    crowd_rank: int | None
    wins: int
    choices: int


class PersonalRanking(NamedTuple):
    items: list[PersonalRankingItem]  # the voter's favourites first
    choice_count: int
    agreed_count: int  # choices of the item that the crowd ranks higher
    compared_count: int  # choices in which the crowd ranks the two items differently


def build_personal_ranking(board: Board, voter_key: str, *, compare_with_crowd: bool) -> PersonalRanking:
    """Return a Bradley-Terry ranking from one voter's latest MAX_PERSONAL_VOTES votes.

    If `compare_with_crowd` is true, also include the items' overall ranks and how often the voter chose the
    higher-ranked item. Otherwise no other voter's data is read.
    """
    voter_id = board.voters.filter(key=voter_key).values_list("id", flat=True).first()
    rateable_votes = Match.objects.filter(voter=voter_id, void__in=Match.RATEABLE)
    ballot_votes = rateable_votes.filter(sequence__isnull=False).order_by("-sequence")
    votes = (
        list(ballot_votes.values_list("left_id", "right_id", "outcome")[:MAX_PERSONAL_VOTES])
        if voter_id
        else []
    )
    choices = [
        (left, right) if outcome == "left" else (right, left)
        for left, right, outcome in votes
        if outcome != "tie"
    ]
    if not choices:
        return PersonalRanking([], 0, 0, 0)

    appearance_counts = Counter(item_id for pair in choices for item_id in pair)
    active_ids = set(
        Item.objects.filter(pk__in=appearance_counts, status="active").values_list("id", flat=True)
    )
    crowd_ranks: Mapping[int, int | None] = {}
    component_labels: Mapping[int, int] = {}  # ranks are comparable only within a connected component
    # One voter can shift a small board's fit, so refit without them.
    if compare_with_crowd and is_small_board(board):
        other_voters_matches = board.matches.counted(board).exclude(voter=voter_id)
        crowd_ranks, component_labels = rank_connected_items(board, other_voters_matches)
    elif compare_with_crowd and voter_id:
        with suppress(ResultsPendingError):
            crowd_ranks = _get_stored_ranks(board, active_ids, voter_id)

    rank_pairs = [
        (crowd_ranks.get(winner), crowd_ranks.get(loser))
        for winner, loser in choices
        if component_labels.get(winner) == component_labels.get(loser)
    ]
    agrees_with_crowd_flags = [
        winner < loser for winner, loser in rank_pairs if winner and loser and winner != loser
    ]
    win_counts = Counter(winner for winner, _loser in choices)
    items = [
        PersonalRankingItem(
            item_id, rank, crowd_ranks.get(item_id), win_counts[item_id], appearance_counts[item_id]
        )
        for item_id, rank in rank_by_choices(choices, active_ids).items()
    ]
    return PersonalRanking(items, len(choices), sum(agrees_with_crowd_flags), len(agrees_with_crowd_flags))


def _get_stored_ranks(board: Board, item_ids: Collection[int], voter_id: int) -> dict[int, int | None]:
    """Return the cached Bradley-Terry ranks of the `item_ids` that have a match not cast by `voter_id`."""
    fit_result = fit.get_fit(board)
    other_voters_matches = Match.objects.counted(board).exclude(voter=voter_id)
    has_match_condition = Exists(other_voters_matches.filter(left=OuterRef("pk"))) | Exists(
        other_voters_matches.filter(right=OuterRef("pk"))
    )
    played_ids = Item.objects.filter(has_match_condition, pk__in=item_ids).values_list("pk", flat=True)
    return {item_id: fit_result.get_rank(item_id) for item_id in played_ids}
