"""Casting and undoing votes, for the voting page and the API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.utils import timezone
from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.infra import rate_limit
from ratings.ledger.board_cache import get_current_board
from ratings.ledger.replay.rows import RatingSnapshot
from ratings.ledger.votes import (
    NewVote,
    get_voter_status,
    is_ballot_cast,
    record_vote,
    undo_vote,
)
from ratings.models import Board, VoterKey, VoterType
from ratings.voting import ballots, viewing_time
from ratings.voting.choices import build_answer_list, clean_note, validate_choice
from ratings.voting.last_vote import should_show_rating_changes
from ratings.voting.next_ballot import (
    NextBallotResult,
    build_next_ballot,
    parse_prefetched_ballots,
    require_open,
)

MAX_RESPONSE_MS = ballots.TTL_MS


@dataclass(slots=True)
class CastResult:
    counted: bool
    reason: str | None  # "repeat", "withdrawn", "own_entry" or "quota", if not counted
    change: dict[str, dict[str, float]] | None  # each side's new "rating" and its "change", unless hidden
    next: NextBallotResult
    extra_fields: dict[str, Any]  # from `VoteHooks.build_receipt_fields`
    resent: bool = False  # this very ballot had been counted before


def cast_ballot(
    board: Board,
    token: str,
    choice: str,
    *,
    address: str,
    holding: Sequence[str] = (),
    answers: Mapping[int, str] | None = None,
    note: str = "",
    response_ms: int | None = None,
    arrived: datetime | None = None,
    key: str = "",
) -> CastResult:
    """Record the vote for the ballot `token`, at most once, and return the result with the next ballot.

    `token` is the credential, as ballots are issued only to authorized visitors. `choice` answers the board's
    first question, and `answers` maps the other questions' numbers to choices. The board's closing time is
    compared with the request's arrival time, `arrived` (default: now).
    """
    check_access = partial(_require_vote_still_allowed, board, arrived or timezone.now())
    hooks = board.type.get_vote_hooks()
    validate_choice(board, choice)
    ballot = ballots.parse_ballot(board, token)
    prefetched_ballots = parse_prefetched_ballots(board, ballot.voter, holding)
    network_key = rate_limit.get_network_key(address)
    _consume_vote_tokens(board, ballot.voter, network_key)
    if board.min_view_seconds:
        viewing_time.require_min_viewing_time(board, ballot)
    if response_ms is None:
        response_ms = ballots.get_now_ms() - ballot.issued_ms

    vote = NewVote(
        voter_key=ballot.voter,
        voter_name=_require_account_name(ballot.voter),
        sequence=ballot.sequence,
        serial=ballot.serial,
        left_id=ballot.left,
        right_id=ballot.right,
        choice=choice,
        response_ms=min(max(response_ms, 0), MAX_RESPONSE_MS),
        answers=build_answer_list(board, answers) if answers else None,
        note=note and clean_note(board, note),
        prompt_id=ballot.prompt,
    )
    vote = hooks.prepare_vote(vote)
    try:
        ballots.require_unexpired(ballot)
        recorded_vote = record_vote(board, vote, check_access=check_access)
    except ApplicationError as error:
        end_reason = {"closed": "closed", "expired_ballot": "expired"}.get(error.code)
        if end_reason and is_ballot_cast(board, vote):  # cast in time, but the response was lost
            final_result = NextBallotResult(None, end_reason, completion=hooks.issue_completion(ballot.voter))
            extra_fields = hooks.build_receipt_fields(ballot, is_recorded=True)
            return CastResult(False, "repeat", None, final_result, extra_fields, resent=True)
        raise
    if recorded_vote is None:
        board = get_current_board(board.slug)
        progress, revoked = get_voter_status(board, ballot.voter)
        check_access(board, revoked)
        next_result = build_next_ballot(board, ballot.voter, progress, prefetched_ballots, key)
        extra_fields = hooks.build_receipt_fields(ballot, is_recorded=False)
        return CastResult(False, "withdrawn", None, next_result, extra_fields)
    board, rejection_reason = recorded_vote.board, recorded_vote.rejection_reason
    if recorded_vote.is_new_voter and VoterKey(ballot.voter).type is VoterType.BROWSER:
        # Browser identities cost nothing to create. The extra cost rate-limits a script that creates many of
        # them long before it affects real voters who share an address.
        new_voter_cost = min(max(settings.ADDRESS_RATE // 500, 2), 40) - 1
        rate_limit.consume_tokens(
            "address", network_key, rate=settings.ADDRESS_RATE, cost=new_voter_cost, allow_debt=True
        )

    visible_snapshot = (
        recorded_vote.snapshot if should_show_rating_changes(board) and choice != "cant_judge" else None
    )
    rating_changes = _to_rating_changes(visible_snapshot) if visible_snapshot else None
    next_result = build_next_ballot(
        board,
        ballot.voter,
        recorded_vote.progress,
        prefetched_ballots,
        key,
        previous_sequence=ballot.sequence,
    )
    is_counted = not rejection_reason
    # The hooks are bound again, because the transaction may have read newer settings.
    extra_fields = board.type.get_vote_hooks().build_receipt_fields(
        ballot, is_recorded=is_counted or recorded_vote.is_resent
    )
    return CastResult(
        is_counted,
        rejection_reason or None,
        rating_changes,
        next_result,
        extra_fields,
        recorded_vote.is_resent,
    )


def _to_rating_changes(snapshot: RatingSnapshot) -> dict[str, dict[str, float]]:
    return {
        "left": {"rating": snapshot.left_after, "change": snapshot.left_after - snapshot.left_before},
        "right": {"rating": snapshot.right_after, "change": snapshot.right_after - snapshot.right_before},
    }


def undo_ballot(
    board: Board,
    token: str,
    *,
    address: str,
    holding: Sequence[str] = (),
    arrived: datetime | None = None,
    key: str = "",
) -> NextBallotResult:
    """Undo the vote that was cast with `token`, and return a new ballot for the same pair."""
    arrived_at = arrived or timezone.now()
    ballot = ballots.parse_ballot(board, token)
    ballots.require_unexpired(ballot)
    prefetched_ballots = parse_prefetched_ballots(board, ballot.voter, holding)
    _consume_vote_tokens(board, ballot.voter, rate_limit.get_network_key(address))
    _require_account_name(ballot.voter)

    def check_undo(locked_board: Board, revoked: bool) -> None:
        """Raise ApplicationError if the voter may no longer undo the vote.

        Runs under the board's lock, so that no completion code is issued between this check and the undo.
        """
        locked_board.type.get_vote_hooks().require_undoable(ballot.voter)
        _require_vote_still_allowed(board, arrived_at, locked_board, revoked)

    undo_vote(
        board, voter_key=ballot.voter, sequence=ballot.sequence, serial=ballot.serial, check_access=check_undo
    )
    progress, _revoked = get_voter_status(board, ballot.voter)
    return build_next_ballot(board, ballot.voter, progress, prefetched_ballots, key, reissue=ballot)


def _require_vote_still_allowed(signing_board: Board, arrived: datetime, board: Board, revoked: bool) -> None:
    """Raise ApplicationError if the board has closed, its access has changed or the voter is `revoked`.

    Runs in the vote's transaction, to detect changes made since the request read `signing_board`.
    """
    if (board.access, board.secret) != (signing_board.access, signing_board.secret):
        raise ballots.build_invalid_ballot_error()
    require_open(board, revoked, arrived)


def _consume_vote_tokens(board: Board, voter: str, network_key: str) -> None:
    if not board.type.is_rate_limited:
        return
    rate_limit.consume_tokens("voter", voter, rate=settings.VOTER_RATE)
    rate_limit.consume_tokens("address", network_key, rate=settings.ADDRESS_RATE)


def _require_account_name(voter: str) -> str:
    """Return the username for an account's voter key, or "" for another type. Raise if the account is
    disabled.
    """
    key = VoterKey(voter)
    if key.type is not VoterType.ACCOUNT:
        return ""
    user = get_user_model().objects.filter(pk=key.identifier, is_active=True).first()
    if user is None:
        raise ApplicationError(_("Log in to see this board."), code="login_needed", status=401)
    return user.get_username()
