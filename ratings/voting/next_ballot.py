"""Issues a voter's next ballot, or the reason that there is none, for the voting page and the API."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from ratings.board_types.pair_source import PairRequest, PairSource
from ratings.board_types.vote_hooks import Completion
from ratings.boards import quota
from ratings.boards.access import build_not_invited_error, build_not_open_error
from ratings.boards.pairs.source import get_pair_source
from ratings.errors import ApplicationError
from ratings.ledger.locking import get_existing_board
from ratings.ledger.votes import VoterProgress, get_voter_status
from ratings.models import Board, Match, VoterKey, VoterType
from ratings.voting import ballots, sequences, viewing_time
from ratings.voting.ballot_rate_limit import consume_ballot_tokens
from ratings.voting.ballots import Ballot

MAX_PREFETCHED_BALLOTS = 8


@dataclass(slots=True)
class NextBallotResult:
    """A signed ballot with its items' display data, or None with the reason in `end`.

    `end` is one of the `api.schemas.End` values.
    """

    ballot: dict[str, Any] | None
    end: str | None = None
    progress: dict[str, int] | None = None  # "done" and "quota", on a board with a quota
    completion: Completion | None = None  # for a voter who has finished, if the board issues one


def get_next_ballot(
    board: Board,
    voter: str | None,
    *,
    holding: Sequence[str] = (),
    key: str = "",
    address: str = "",
    previous_sequence: int | None = None,
) -> NextBallotResult:
    """Return the voter's next ballot. `holding` lists the ballot tokens that the client has already
    prefetched.

    Pass the IP `address` to rate-limit the request, unless the request was already rate-limited as a vote.
    `previous_sequence` is the sequence number of the ballot that the client has just cast, if known. The only
    database write records that the voter has finished.
    """
    if voter is None:
        raise build_not_invited_error()
    progress, revoked = get_voter_status(board, voter)
    require_open(board, revoked)
    board.type.get_vote_hooks().require_ready(voter)
    if address and board.type.is_rate_limited:
        is_new_browser = progress.voter_id is None and VoterKey(voter).type is VoterType.BROWSER
        consume_ballot_tokens(address, is_new_browser=is_new_browser, is_prefetch=bool(holding))
    prefetched_ballots = parse_prefetched_ballots(board, voter, holding)
    return build_next_ballot(
        board, voter, progress, prefetched_ballots, key, previous_sequence=previous_sequence
    )


def restore_ballot(board: Board, token: str, *, key: str = "") -> NextBallotResult | None:
    """Return the ballot `token` with current item display data.

    Return None if the ballot has already been cast or a vote on the ballot would no longer be counted.
    """
    ballot = ballots.parse_ballot(board, token)
    ballots.require_unexpired(ballot)
    progress, revoked = get_voter_status(board, ballot.voter)
    require_open(board, revoked)
    if Match.objects.filter(voter=progress.voter_id, sequence=ballot.sequence, serial=ballot.serial).exists():
        return None
    result = build_next_ballot(board, ballot.voter, progress, [], key, reissue=ballot, allow_new_pair=False)
    if result.ballot is None:
        return None
    result.ballot["ballot"] = token  # which holds the time that it was first shown
    return result


def require_open(board: Board, revoked: bool = False, arrived: datetime | None = None) -> None:
    state = board.get_state()
    if revoked:
        raise build_not_invited_error()
    if state == "draft":
        raise build_not_open_error()
    if state == "closed" and not (arrived and board.is_open_at(arrived)):
        raise ApplicationError(_("Voting has closed."), code="closed", status=403)
    if not board.type.accepts_votes:
        raise ApplicationError(
            _("This board rates entered results, and takes no votes."), code="no_votes", status=403
        )


def parse_prefetched_ballots(board: Board, voter: str, tokens: Sequence[str]) -> list[Ballot]:
    if len(tokens) > MAX_PREFETCHED_BALLOTS:
        raise ApplicationError(
            f"`holding` accepts at most {MAX_PREFETCHED_BALLOTS} ballots; got {len(tokens)}."
        )
    prefetched_ballots = [ballots.parse_ballot(board, token) for token in tokens]
    if any(ballot.voter != voter for ballot in prefetched_ballots):
        raise ballots.build_invalid_ballot_error()
    return prefetched_ballots


def build_next_ballot(
    board: Board,
    voter: str,
    progress: VoterProgress,
    prefetched_ballots: Sequence[Ballot],
    key: str,
    reissue: Ballot | None = None,
    *,
    allow_new_pair: bool = True,
    previous_sequence: int | None = None,
) -> NextBallotResult:
    """Return a new ballot for `voter`, without checking access or rate limits.

    If `reissue` is given, the new ballot has the same item pair as `reissue`. If that pair is unavailable, a
    different pair is drawn only if `allow_new_pair` is true.
    """
    pair_source = get_pair_source(board)
    seed = sequences.compute_pair_seed(
        pair_source,
        last_sequence=progress.last_sequence,
        previous_sequence=previous_sequence,
        prefetched_ballots=prefetched_ballots,
    )
    request = PairRequest(voter, progress.voter_id, seed, prefetched_ballots, key)
    result = _draw_ballot_or_end_voting(
        pair_source, request, progress, reissue, allow_new_pair=allow_new_pair
    )
    # Checked last, so that a voter's final vote finishes them even if the board closed while it waited.
    if board.get_state() == "closed" and not result.completion:
        return NextBallotResult(None, "closed", result.progress)
    return result


def _draw_ballot_or_end_voting(
    pair_source: PairSource,
    request: PairRequest,
    progress: VoterProgress,
    reissue: Ballot | None,
    *,
    allow_new_pair: bool,
) -> NextBallotResult:
    board, voter, key = pair_source.board, request.voter, request.key
    prefetched_ballots = request.prefetched_ballots
    quota_progress = _get_quota_progress(board, voter, progress)
    is_at_quota = bool(board.quota and progress.vote_count >= board.quota)
    if completion := board.type.get_vote_hooks().get_completion(progress.voter_id):
        return NextBallotResult(None, "quota" if is_at_quota else "finished", quota_progress, completion)
    if is_at_quota:
        return _record_voter_completion(board, voter, progress, key, out_of_pairs=False)
    if not pair_source.is_ready():
        return NextBallotResult(None, "preparing", quota_progress)
    drawn_pair = (
        pair_source.redraw_pair((reissue.left, reissue.right), prompt=reissue.prompt, key=key)
        if reissue
        else None
    )
    if drawn_pair is None and allow_new_pair:
        if board.quota and progress.vote_count + len(prefetched_ballots) >= board.quota:
            return NextBallotResult(None, "quota", quota_progress)
        drawn_pair = pair_source.draw_pair(request)
    if drawn_pair is None and allow_new_pair:
        if pair_source.has_pending_pairs(voter):
            return NextBallotResult(None, "preparing", quota_progress)
        if not pair_source.has_pairs():
            return NextBallotResult(None, "too_few", quota_progress)
        if (
            not prefetched_ballots
            and quota.tracks_voter_completion(board)
            and quota.count_required_votes(board, voter)
        ):
            return _record_voter_completion(board, voter, progress, key, out_of_pairs=True)
    if drawn_pair is None:
        return NextBallotResult(None, "finished", quota_progress)
    left, right, display_data_by_side, prompt = drawn_pair
    issued_ms = (
        viewing_time.compute_display_start_ms(board, prefetched_ballots)
        if board.min_view_seconds and not reissue
        else ballots.get_now_ms()
    )
    sequence = sequences.generate_sequence(progress.last_sequence, prefetched_ballots)
    ballot = Ballot(voter, sequence, left, right, issued_ms, secrets.randbits(31), prompt)
    return NextBallotResult(
        {"ballot": ballots.sign_ballot(board, ballot), **display_data_by_side}, None, quota_progress
    )


def _get_quota_progress(board: Board, voter: str, progress: VoterProgress) -> dict[str, int] | None:
    if not board.quota:
        return None
    return {
        "done": progress.vote_count,
        "quota": max(quota.count_required_votes(board, voter), progress.vote_count),
    }


def _record_voter_completion(
    board: Board, voter: str, progress: VoterProgress, key: str, *, out_of_pairs: bool
) -> NextBallotResult:
    """Mark the voter as finished if they have enough votes, and return a result with the reason voting ended.

    The voter is at the quota or, with `out_of_pairs`, has no pair left. If the board's items changed
    meanwhile, draw again instead.
    """
    quota_progress = _get_quota_progress(board, voter, progress)
    match quota.record_voter_finished(board, voter, progress.voter_id or 0, out_of_pairs=out_of_pairs):
        case quota.FinishResult.BOARD_CHANGED:
            current_board = get_existing_board(board.pk)
            return build_next_ballot(current_board, voter, get_voter_status(current_board, voter)[0], [], key)
        case quota.FinishResult.TOO_FEW_VOTES:
            return NextBallotResult(None, "incomplete", quota_progress)
    completion = board.type.get_vote_hooks().issue_completion(voter)
    return NextBallotResult(None, "finished" if out_of_pairs else "quota", quota_progress, completion)
