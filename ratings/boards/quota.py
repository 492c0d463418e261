"""Computes how many votes each voter must cast and which voters have finished.

A voter is marked as finished (`Voter.finished_quota`) only during one of their own requests, so a change to
the board never marks an absent voter as finished.
"""

from collections import defaultdict
from copy import copy
from enum import Enum, auto
from math import ceil
from sys import maxsize
from typing import Any

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.db.models.functions import Least
from django.db.models.lookups import GreaterThanOrEqual

from ratings.boards.active_items import get_active_items
from ratings.boards.pairs.source import get_pair_source
from ratings.infra.batched_queries import ROW_COUNT
from ratings.ledger.locking import lock_board
from ratings.models import Board, Match, Voter, VoterType

# The fraction of the required votes that finishes a voter who has no pair left. "Can't judge" uses up a pair
# without being a vote, so requiring all of them would exclude a voter for one such answer.
MIN_VOTE_FRACTION = 0.5


class FinishResult(Enum):
    FINISHED = auto()
    TOO_FEW_VOTES = auto()
    BOARD_CHANGED = auto()  # since the caller read it, so the voter may have more pairs


def tracks_voter_completion(board: Board) -> bool:
    """Return whether `board` tracks voter completion: it has a vote quota or issues completion codes."""
    return bool(board.quota or board.type.issues_completions)


def count_pairs(board: Board, voter_key: str = "") -> int:
    """Return how many distinct item pairs the voter with `voter_key` can be shown.

    If `voter_key` is empty, count the pairs for a voter who submitted no item.
    """
    return get_pair_source(board).count_pairs(voter_key)


def count_required_votes(board: Board, voter_key: str = "") -> int:
    """Return how many votes `voter_key` must cast to finish, or 0 if there is no limit."""
    if board.allow_repeats or not tracks_voter_completion(board):
        return board.quota or 0
    return min(board.quota or maxsize, count_pairs(board, voter_key))


def build_count_subquery(rows: QuerySet[Any]) -> Subquery:
    """Return a subquery that counts `rows`. As an annotation, it runs only for the fetched outer rows."""
    return Subquery(rows.order_by().values(n=ROW_COUNT))


def build_cast_vote_count(board: Board) -> Subquery:
    """Return a subquery, for a Voter queryset, of each voter's vote count towards the quota, including voided
    votes.
    """
    cast_votes = Match.objects.filter(voter=OuterRef("pk")).exclude(void=Match.Void.UNDONE)
    return build_count_subquery(cast_votes.exclude_unjudged(board))


def build_required_vote_count(board: Board) -> Case:
    """Return a Voter expression for the number of votes that each voter must cast to finish."""
    default_count, keys_by_count = count_required_votes(board), defaultdict(list)
    for voter_key in get_active_items(board).entries:
        if (required_count := count_required_votes(board, voter_key)) != default_count:
            keys_by_count[required_count].append(voter_key)
    per_voter_cases = (When(key__in=keys, then=Value(count)) for count, keys in keys_by_count.items())
    return Case(*per_voter_cases, default=Value(default_count))


def build_finished_condition(board: Board) -> Q:
    """Return a Q for the voters who have finished voting on `board`.

    A voter who was issued a completion code is finished permanently. Any other voter is finished until they
    undo a vote or more votes are required. An imported voter sends no requests, so reaching the quota is
    enough.
    """
    issues_completions = board.type.issues_completions
    condition = Q(participant__finished_at__isnull=False) if issues_completions else Q(pk__isnull=True)
    if board.quota or (issues_completions and not board.allow_repeats):
        condition |= Q(finished_quota__isnull=False, finished_quota__gte=build_required_vote_count(board))
    if board.quota:
        quota_reached_condition = GreaterThanOrEqual(build_cast_vote_count(board), board.quota)
        condition |= Q(key__startswith=VoterType.NAMED) & Q(quota_reached_condition)
    return condition


def is_finished(board: Board, voter_id: int) -> bool:
    return Voter.objects.filter(build_finished_condition(board), pk=voter_id).exists()


def record_voter_finished(board: Board, voter_key: str, voter_id: int, *, out_of_pairs: bool) -> FinishResult:
    """Set `Voter.finished_quota` if the voter has cast enough votes, and return a FinishResult.

    Call during the voter's own request, when the voter has reached the quota or, if `out_of_pairs` is true,
    has no pair left. `ledger.votes` sets the same field in the transaction of a vote that reaches the quota.
    """
    if is_finished(board, voter_id):
        return FinishResult.FINISHED
    required_count = count_required_votes(board, voter_key)
    min_count = max(ceil(required_count * MIN_VOTE_FRACTION) if out_of_pairs else required_count, 1)
    eligible_voter_query = Voter.objects.filter(
        GreaterThanOrEqual(build_cast_vote_count(board), min_count), pk=voter_id
    )
    if not eligible_voter_query.exists():
        return FinishResult.TOO_FEW_VOTES
    with lock_board(copy(board)) as current_board:  # which also marks results filtered by "finished" as stale
        if current_board.items_version != board.items_version:
            return FinishResult.BOARD_CHANGED
        is_updated = eligible_voter_query.update(finished_quota=required_count)
    return FinishResult.FINISHED if is_updated else FinishResult.TOO_FEW_VOTES


def sum_required_votes(board: Board, voters: QuerySet[Voter]) -> int:
    """Return the total number of votes that `voters` must cast to finish."""
    total: int = voters.aggregate(total=Sum(build_required_vote_count(board), default=0))["total"]
    return total


def sum_cast_votes(board: Board, voters: QuerySet[Voter]) -> int:
    """Return the total number of votes cast by `voters`, capping each voter at their required count."""
    capped_count = Least(build_cast_vote_count(board), build_required_vote_count(board))
    total: int = voters.aggregate(total=Sum(capped_count, default=0))["total"]
    return total
