"""The presenter view: the live top items and a QR code, for a large screen."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path
lazy import segno

from ratings.boards.access import AccessLevel, Visitor
from ratings.infra import links
from ratings.models import Board
from ratings.results import leaderboard
from ratings.results.result_cache import ResultsPendingError
from ratings.results.winner import MIN_LEADER_ROWS, determine_winner, should_default_to_fit
from ratings.views import live
from ratings.views.guard import require_board_access


@require_board_access(AccessLevel.LOBBY)
def show_presenter(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    board = visitor.board
    context: dict[str, Any] = {
        "visitor": visitor,
        "board": board,
        "top": _get_top_items_fragment(request, board),
    }
    if board.access != "invite":
        url = links.build_public_url(request, board.share_path)
        context["qr"] = segno.make_qr(url).svg_inline(omitsize=True, light="#fff", dark="#000", border=3)
        context["address"] = url.partition("://")[2].removesuffix("/")
        context["local"] = links.is_local_host(urlsplit(url).hostname or "")
    return render(request, "pages/presenter.html", context)


@require_board_access(AccessLevel.LOBBY)
def poll_presenter(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return live.build_poll_response(request, _get_top_items_fragment(request, visitor.board))


def _get_top_items_fragment(request: HttpRequest, board: Board) -> live.Fragment:
    order_by_elo = request.GET.get("by") == "elo"
    return live.get_fragment(
        board,
        ("top", order_by_elo),
        lambda: render_to_string(
            "pages/presenter_ranking.html", _build_top_items_context(board, order_by_elo)
        ),
    )


def _build_top_items_context(board: Board, order_by_elo: bool) -> dict[str, Any]:
    """Return the template context of the presenter page's top-ranked items.

    The context holds only data that voters may see, even for an organiser, because the page is shown to an
    audience.
    """
    state, show_names = board.get_state(), not board.blind
    context: dict[str, Any] = {"board": board, "state": state}
    if state == "draft" or board.standings_hidden:
        return context
    winner_summary = None
    with suppress(ResultsPendingError):
        winner_summary = determine_winner(board, names=show_names)
    if winner_summary and not winner_summary.leaders:
        return context
    # Show Elo ratings without the Bradley-Terry winner, which could be a different item.
    if state == "open" and (order_by_elo or not (winner_summary or should_default_to_fit(board))):
        rows = leaderboard.get_leaderboard_page(board, page_size=MIN_LEADER_ROWS, names=show_names).rows
        return context | {"by_elo": True, "rows": [row | {"score": row["rating"]} for row in rows]}
    if winner_summary and (state == "open" or winner_summary.final):
        winner_context = {
            "answer": winner_summary,
            "results": winner_summary.fit,
            "by_elo": winner_summary.fit is None,
        }
        return context | winner_context | {"rows": winner_summary.leaders[:MIN_LEADER_ROWS]}
    return context | {"counting": True}


urlpatterns = [
    path("b/<slug:slug>/present/", show_presenter, name="present"),
    path("b/<slug:slug>/present/rows/", poll_presenter, name="present_rows"),
]
