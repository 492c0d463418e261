"""API endpoints that read a board's standings."""

import hashlib

from django.http import HttpRequest, HttpResponse, HttpResponseNotModified
from django.utils.translation import get_language
from ninja import Router
from ninja.params.functions import Query
from pydantic_core import to_json

from ratings.api import schemas
from ratings.api.responses import (
    JSON_CONTENT_TYPE,
    PRIVATE_CACHE_HEADERS,
    add_fast_path,
    build_json_response,
    build_next_page_url,
)
from ratings.boards.access import AccessLevel, authorize_request
from ratings.infra.cache import VersionedCache
from ratings.ledger.board_cache import get_current_board
from ratings.results import filters, fit, leaderboard
from ratings.results.winner import determine_winner

router = Router(tags=["standings"])

PAGE_PARAMETER = Query(1, ge=1, le=10_000_000)
SIZE_PARAMETER = Query(leaderboard.PAGE_SIZE, ge=1, le=500)
WHERE_PARAMETER = Query([], description="ATTRIBUTE=VALUE, of voters or items. It may be repeated.")
FROM_PARAMETER = Query("", alias="from", description="The first day whose votes count, like 2026-05-31.")
TO_PARAMETER = Query("", alias="to", description="The last such day. Days are in the board's time zone.")

_leaderboard_cache = VersionedCache[tuple[bytes, str]](max_size=256, ttl_seconds=1)


def _get_leaderboard_if_no_query(request: HttpRequest, slug: str) -> HttpResponse | None:
    has_no_query = not request.META.get("QUERY_STRING")
    return get_leaderboard(request, slug, page=1, size=leaderboard.PAGE_SIZE) if has_no_query else None


@router.get(
    "/{slug}/leaderboard",
    operation_id="ratings_api_standings_get_leaderboard",
    response={200: schemas.Leaderboard, 304: None, **schemas.ERRORS},
)
@add_fast_path(_get_leaderboard_if_no_query)
def get_leaderboard(
    request: HttpRequest,
    slug: str,
    page: int = PAGE_PARAMETER,
    size: int = SIZE_PARAMETER,
    q: str = "",
    key: str = "",
) -> HttpResponse:
    """The live table, best first. `q` searches names. Send the ETag back as If-None-Match to poll."""
    visitor = authorize_request(request, get_current_board(slug), AccessLevel.STANDINGS, carry_key=True)
    board, show_names = visitor.board, visitor.sees_names

    def render_page() -> tuple[bytes, str]:
        rows, has_next = leaderboard.get_leaderboard_page(
            board, page_number=page, page_size=size, search=q, names=show_names, key=visitor.key
        )
        body = to_json(
            {"items": rows, "next": build_next_page_url(request, page=page + 1) if has_next else None}
        )
        return body, f'"{hashlib.blake2b(body, digest_size=12).hexdigest()}"'

    cache_key = (board.pk, request.META.get("QUERY_STRING"), visitor.key, show_names or get_language())
    body, etag = _leaderboard_cache.get(cache_key, board.revision, render_page)
    is_etag_current = request.META.get("HTTP_IF_NONE_MATCH") == etag
    headers = PRIVATE_CACHE_HEADERS | {"ETag": etag}
    response = (
        HttpResponseNotModified(headers=headers)
        if is_etag_current
        else HttpResponse(body, JSON_CONTENT_TYPE, headers=headers)
    )
    visitor.apply_cookies(response)
    return response


@router.get(
    "/{slug}/results",
    operation_id="ratings_api_standings_get_results",
    response={200: schemas.FitPage, 202: schemas.Error, **schemas.ERRORS},
)
def get_results(
    request: HttpRequest,
    slug: str,
    page: int = PAGE_PARAMETER,
    size: int = SIZE_PARAMETER,
    where: list[str] = WHERE_PARAMETER,
    first_day: str = FROM_PARAMETER,
    last_day: str = TO_PARAMETER,
    question: str = "",
    length_control: bool = False,
    key: str = "",
) -> HttpResponse:
    """The Bradley-Terry fit, best first, with 95% intervals on the rating's scale.

    Organisers can filter it in any way. Others can give one `where`, if that breakdown is published.
    """
    visitor = authorize_request(request, get_current_board(slug), AccessLevel.STANDINGS, carry_key=True)
    board, show_names = visitor.board, visitor.sees_names
    selection = filters.parse_selection(
        board,
        where=where,
        first_day=first_day,
        last_day=last_day,
        question=question,
        length_control=length_control,
        organiser=visitor.organiser,
    )
    fit_result = filters.get_permitted_results(board, selection, organiser=visitor.organiser)
    rows, has_next = fit.get_fit_page(
        board, fit_result, page_number=page, page_size=size, names=show_names, key=visitor.key
    )
    summary = {
        "votes": fit_result.vote_count,
        "reliability": fit_result.reliability,
        "votes_needed": fit_result.votes_needed,
        "groups": fit_result.component_count,
        "computed_at": fit_result.computed_at,
        "current": fit_result.current,
        "held_votes": fit_result.quarantined_vote_count,
        "top_right": fit_result.expected_top_correct,
    }
    next_url = build_next_page_url(request, page=page + 1) if has_next else None
    response = build_json_response(
        {
            "items": rows,
            "next": next_url,
            "verdict": determine_winner(board, names=show_names, fit=fit_result).verdict,
        }
        | summary
    )
    visitor.apply_cookies(response)
    return response
