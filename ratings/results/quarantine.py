"""Runs ballot-stuffing detection and updates which votes are void. NumPy is imported only for detection."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from datetime import timedelta
from typing import NamedTuple

from django.db import OperationalError
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from ratings.board_types.registry import BOARD_TYPES
from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.infra.database import read_snapshot, write_transaction
from ratings.ledger.exclusions import (
    QuarantineCause,
    get_quarantine_causes,
    reclassify_board,
    set_quarantine_causes,
)
from ratings.models import Board, ExclusionCheck, Match, Voter
lazy from ratings.results.stuffing_detection import detect_stuffing

log = logging.getLogger(__name__)

# The delay between two stuffing checks of one board is CHECK_DELAY_FACTOR times the last check's duration,
# clamped to the minimum and maximum.
MIN_CHECK_DELAY, MAX_CHECK_DELAY, CHECK_DELAY_FACTOR = timedelta(seconds=10), timedelta(seconds=30), 5
MAX_COMMIT_LAG = timedelta(seconds=10)  # from a vote's `played_at` to its commit, with any clock skew


class QuarantinedGroup(NamedTuple):
    """A group of voters whose votes are excluded for ballot stuffing: for the item `item_id` if `favours` is
    true, or else against that item.
    """

    item_id: int
    favours: bool
    voter_ids: Sequence[int]
    vote_count: int


def count_quarantined_votes(board: Board) -> int:
    return _select_quarantined_votes(board).count()


def count_excluded_votes(board: Board, voter_key: str) -> dict[str, int]:
    """Return the numbers of one voter's excluded votes: `own_entry` counts votes on the voter's own submitted
    item, and `quarantined` counts votes suspected of ballot stuffing.
    """
    return Match.objects.filter(voter__board=board, voter__key=voter_key).aggregate(
        own_entry=Count("pk", filter=Q(void=Match.Void.OWN_ENTRY)),
        quarantined=Count("pk", filter=Q(void=Match.Void.QUARANTINED)),
    )


def get_quarantined_groups(board: Board) -> list[QuarantinedGroup]:
    """Return the groups of voters quarantined for ballot stuffing, by descending vote count."""
    votes, causes_by_voter = _select_quarantined_votes(board), get_quarantine_causes(board)
    groups = defaultdict[QuarantineCause, dict[int, int]](dict)
    for voter_id, vote_count in votes.values_list("voter").annotate(Count("pk")) if causes_by_voter else ():
        if voter_id in causes_by_voter:
            groups[causes_by_voter[voter_id]][voter_id] = vote_count
    quarantined_groups = (
        QuarantinedGroup(*cause, sorted(vote_counts_by_voter), sum(vote_counts_by_voter.values()))
        for cause, vote_counts_by_voter in groups.items()
    )
    return sorted(quarantined_groups, key=lambda group: (-group.vote_count, group.item_id, group.favours))


def update_exclusions(board: Board) -> None:
    """Run ballot-stuffing detection, and update the quarantined voters and the matches' void reasons.

    No lock is taken if nothing changed.
    """
    with read_snapshot():
        causes_by_voter = detect_stuffing(board)
        if board.replaying:
            # A voter who alternates between the two states would restart the replay at every check.
            # The replay's end changes `Board.revision`, so the next check releases them.
            causes_by_voter = get_quarantine_causes(board) | causes_by_voter
    set_quarantine_causes(board, causes_by_voter)
    reclassify_board(board)


def update_exclusions_if_stale(board: Board) -> None:
    """Run `update_exclusions` in this process if `board` has changed since its last stuffing check.

    Use this where results cannot wait for the worker. A failed write is logged, not raised.
    """
    if stale_board := _select_stale_boards().filter(pk=board.pk).first():
        try:
            update_exclusions(stale_board)
        except (OperationalError, ApplicationError) as error:
            log.warning("Could not update the excluded votes of board %s: %s", board.pk, error)


@jobs.job("check_exclusions", jobs.QueueType.CHECKS)
def check_exclusions(board_id: int) -> None:
    started_at = timezone.now()
    if board := Board.objects.filter(pk=board_id).first():
        # `board.revision` stays as it was read, so a check that changes anything is followed by another.
        update_exclusions(copy(board))
        finished_at = timezone.now()
        delay = min(max(CHECK_DELAY_FACTOR * (finished_at - started_at), MIN_CHECK_DELAY), MAX_CHECK_DELAY)
        with write_transaction():
            ExclusionCheck.objects.filter(board=board).update(
                revision=board.revision,
                covers_until=started_at - MAX_COMMIT_LAG,
                next_check_at=finished_at + delay,
            )


def schedule_exclusion_checks() -> None:
    """Start a `check_exclusions` job for each board that changed since its last stuffing check.

    If no board has changed, this costs one read query.
    """
    now = timezone.now()
    # The upper bound covers a clock that was set back.
    not_yet_due_condition = Q(exclusion_check__next_check_at__range=(now, now + MAX_CHECK_DELAY))
    for board_id in list(_select_stale_boards().exclude(not_yet_due_condition).values_list("pk", flat=True)):
        with write_transaction() as db:
            db.lock_board(board_id, shared=True)  # prevents a concurrent deletion
            if Board.objects.filter(pk=board_id).exists():
                retry_fields = {"next_check_at": now + MAX_CHECK_DELAY}  # applies if the job fails
                ExclusionCheck.objects.update_or_create(board_id=board_id, defaults=retry_fields)
                check_exclusions.start(board_id)


def _select_quarantined_votes(board: Board) -> QuerySet[Match]:
    return board.matches.filter(void__gt=0, void=Match.Void.QUARANTINED)  # `void__gt` selects the index


def _select_stale_boards() -> QuerySet[Board]:
    """Return the boards that have voters and have received a vote or an edit since ballot-stuffing detection
    last ran.
    """
    new_matches = Match.all_objects.filter(
        board=OuterRef("pk"), played_at__gte=OuterRef("exclusion_check__covers_until")
    )
    return Board.objects.filter(
        Exists(Voter.objects.filter(board=OuterRef("pk"))),
        Q(exclusion_check__revision=None)
        | Q(exclusion_check__revision__lt=F("revision"))
        | Q(exclusion_check__revision__gt=F("revision"))
        | Q(exclusion_check__covers_until__gt=timezone.now())  # the clock was set back
        | Exists(new_matches),
        *(~board_type.stuffing_exemption for board_type in BOARD_TYPES if board_type.stuffing_exemption),
    )
