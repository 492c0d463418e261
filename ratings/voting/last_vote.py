"""Finds a voter's latest vote, so that a newly opened voting page can display and undo that vote."""

from datetime import timedelta
from typing import NamedTuple

from django.db.models import Subquery
from django.utils import timezone

from ratings.boards.captions import strip_caption
from ratings.boards.cards import build_card
from ratings.ledger.replay.background import UNDO_WINDOW
from ratings.models import Board, Item, Match
from ratings.voting import ballots

MAX_SCANNED_VOTES = 500  # more than 1, as a ballot from a second tab may be cast out of order


class RatingUpdate(NamedTuple):
    name: str
    rating: float
    change: float


class LatestVote(NamedTuple):
    ballot: str  # the token that undoes the vote
    sequence: int
    age_ms: int
    names: dict[str, str]  # by side
    rating_updates: list[RatingUpdate]  # empty while the standings are hidden or being replayed


def should_show_rating_changes(board: Board) -> bool:
    """Return whether voters see the rating changes that their vote caused."""
    return not board.standings_hidden and board.type.shows_rating_changes


def get_latest_vote(board: Board, voter: str | None) -> LatestVote | None:
    """Return the latest vote of `voter`, or None if there is none that can still be undone."""
    now = timezone.now()
    voter_id = Subquery(board.voters.filter(key=voter).values("pk")[:1])
    votes_by_sequence = Match.all_objects.filter(voter=voter_id, sequence__isnull=False).order_by("-sequence")
    recent_votes = Match.objects.filter(
        pk__in=votes_by_sequence.values("pk")[:MAX_SCANNED_VOTES], played_at__gt=now - UNDO_WINDOW
    )
    match = recent_votes.exclude(void=Match.Void.UNDONE).select_related("left", "right").order_by("pk").last()
    if voter is None or match is None or match.sequence is None:
        return None
    is_undoable = match.void in Match.RATEABLE and match.left.status == match.right.status == "active"
    if not (
        is_undoable
        or (match.void in Match.CHECKS and {match.left.status, match.right.status} <= {*Item.SHOWN})
    ):
        return None
    left_name, right_name = (_get_display_name(board, item) for item in (match.left, match.right))
    if board.blind and (side_labels := board.type.side_labels):
        left_name, right_name = side_labels["left"], side_labels["right"]
    rating_updates = [
        RatingUpdate(left_name, match.left_after, match.left_after - match.left_before),
        RatingUpdate(right_name, match.right_after, match.right_after - match.right_before),
    ]
    ballot = ballots.Ballot(
        voter,
        match.sequence,
        match.left_id,
        match.right_id,
        ballots.get_now_ms(),
        match.serial,
        match.prompt_id or 0,
    )
    is_cant_judge = match.tie_reason == Match.TieReason.CANT_JUDGE
    return LatestVote(
        ballot=ballots.sign_ballot(board, ballot),
        sequence=match.sequence,
        age_ms=(now - match.played_at) // timedelta(milliseconds=1),
        names={"left": left_name, "right": right_name},
        rating_updates=rating_updates
        if should_show_rating_changes(board) and not (board.replaying or is_cant_judge or match.void)
        else [],
    )


def _get_display_name(board: Board, item: Item) -> str:
    item_card = build_card(board, item, names=not board.blind)
    return str((item_card if board.captions else strip_caption(item_card, item.number))["name"])
