"""API endpoints for voters."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router
from pydantic import ValidationError

from ratings.api import schemas
from ratings.api.responses import add_fast_path, build_json_response
from ratings.boards.access import AccessLevel, Visitor, authorize_request
from ratings.infra.request_time import get_arrival_time
from ratings.ledger.board_cache import get_current_board
from ratings.models import Board
from ratings.voting import ballot_html, choices, judged, next_ballot, resume_voter
from ratings.voting import cast_vote as casting

router = Router(tags=["voting"])


@router.get("/{slug}/ballot", response={200: schemas.FirstBallot, **schemas.ERRORS})
def get_ballot(
    request: HttpRequest,
    slug: str,
    holding: Query[list[str]] = [],  # noqa: B006 - only describes the parameter
    resume: str = "",
    key: str = "",
) -> HttpResponse:
    """A pair to vote on, after those that you are `holding`; or 409 when there is none left.

    `key` is the secret of a link or an invitation.
    With no cookies, `resume` goes on as an earlier ballot's voter.
    A study that names a participant parameter takes the ID under that name.
    """
    visitor = authorize_request(request, get_current_board(slug), AccessLevel.ITEMS, carry_key=True)
    board = visitor.board
    voter = resume_voter.resolve_voter(visitor, resume or next(iter(holding), ""))
    address = request.META["REMOTE_ADDR"]
    if voter:
        voter = board.type.get_vote_hooks().identify_voter(visitor, voter)
    next_result = next_ballot.get_next_ballot(board, voter, holding=holding, key=visitor.key, address=address)
    if next_result.ballot is None:
        messages = {
            "too_few": _("This board needs at least two items before anyone can vote."),
            "finished": _("You have seen every pair."),
            "preparing": _("More pairs are being prepared. Try again in a moment."),
            "incomplete": _("You have seen every pair, but voted on too few of them to finish."),
            "closed": _("Voting has closed."),
            "quota": _("You have cast all your votes."),
        }
        return build_json_response(
            {"detail": messages[str(next_result.end)], "code": next_result.end}
            | _serialize_completion(next_result),
            409,
        )
    metadata = {"progress": next_result.progress, "asked": choices.get_ballot_requirements(board)}
    response = build_json_response(_attach_html(request, board, next_result.ballot, visitor.key) | metadata)
    visitor.apply_cookies(response)
    return response


def _cast_vote_if_body_is_valid(request: HttpRequest, slug: str) -> HttpResponse | None:
    try:
        vote = schemas.Vote.model_validate_json(request.body)
    except ValidationError:
        return None
    return cast_vote(request, slug, vote)


@router.post("/{slug}/votes", response={200: schemas.Receipt, **schemas.ERRORS})
@add_fast_path(_cast_vote_if_body_is_valid)
def cast_vote(request: HttpRequest, slug: str, vote: schemas.Vote) -> HttpResponse:
    """Cast a ballot and get the next. Sending it again is harmless: it is not counted twice."""
    arrived_at = get_arrival_time(request)
    board = get_current_board(slug)
    key = _get_access_key(request, board)
    cast_result = casting.cast_ballot(
        board,
        vote.ballot,
        vote.choice,
        address=request.META["REMOTE_ADDR"],
        holding=vote.holding,
        answers=vote.answers,
        note=vote.note,
        response_ms=None if vote.response_ms is None else round(vote.response_ms),
        arrived=arrived_at,
        key=key,
    )
    body: dict[str, Any] = {
        "counted": cast_result.counted,
        "reason": cast_result.reason,
        "resent": cast_result.resent,
        **cast_result.extra_fields,
        "change": cast_result.change,
    }
    return build_json_response(body | _serialize_next_ballot(request, board, cast_result.next, key))


@router.post("/{slug}/undo", response={200: schemas.Next, **schemas.ERRORS})
def undo_vote(request: HttpRequest, slug: str, undo: schemas.Undo) -> HttpResponse:
    """Take back your last vote within a minute, and get its pair again."""
    arrived_at = get_arrival_time(request)
    board, address = get_current_board(slug), request.META["REMOTE_ADDR"]
    key = _get_access_key(request, board)
    next_result = casting.undo_ballot(
        board, undo.ballot, address=address, holding=undo.holding, arrived=arrived_at, key=key
    )
    return build_json_response(_serialize_next_ballot(request, board, next_result, key))


@router.post("/{slug}/judged", response={200: schemas.JudgedBallots, **schemas.ERRORS})
def list_judged_ballots(request: HttpRequest, slug: str, held: schemas.HeldBallots) -> HttpResponse:
    """Which of the ballots that you are `holding` have a pair that you have since judged. Stores nothing."""
    return build_json_response(judged.find_judged_ballots(get_current_board(slug), held.holding)._asdict())


def _get_access_key(request: HttpRequest, board: Board) -> str:
    return Visitor(request, board, carry_key=True).key if request.META.get("QUERY_STRING") else ""


def _serialize_next_ballot(
    request: HttpRequest, board: Board, next_result: next_ballot.NextBallotResult, key: str
) -> dict[str, Any]:
    ballot = next_result.ballot and _attach_html(request, board, next_result.ballot, key)
    return {"next": ballot, "end": next_result.end, "progress": next_result.progress} | _serialize_completion(
        next_result
    )


def _serialize_completion(next_result: next_ballot.NextBallotResult) -> dict[str, Any]:
    return {"completion": next_result.completion._asdict()} if next_result.completion else {}


def _attach_html(request: HttpRequest, board: Board, ballot: dict[str, Any], key: str) -> dict[str, Any]:
    """Return `ballot`, with its rendered HTML if the query has `html=page` or `html=embed`."""
    html_mode = request.GET.get("html") if request.META.get("QUERY_STRING") else None
    if not html_mode:
        return ballot
    return ballot | {"html": ballot_html.render_pair(board, ballot, key=key, embedded=html_mode == "embed")}
