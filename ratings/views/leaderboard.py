"""Views for the leaderboard page and for polling its table for updates."""

from datetime import date
from typing import Any

from django import forms
from django.core.validators import MinValueValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from ratings.boards.access import AccessLevel, Visitor
from ratings.errors import ApplicationError
from ratings.models import Board
from ratings.results import leaderboard
from ratings.views import live
from ratings.views.guard import require_board_access


class LeaderboardFilterForm(forms.Form):
    page = forms.IntegerField(required=False, min_value=1, max_value=10_000_000)
    q = forms.CharField(required=False, max_length=300)
    on = forms.DateField(required=False, validators=[MinValueValidator(date(1000, 1, 1))])
    active = forms.IntegerField(required=False, min_value=1, max_value=36_500)  # days


@require_board_access(AccessLevel.STANDINGS)
def show_leaderboard(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    context = {"visitor": visitor, "board": visitor.board}
    return render(
        request, "pages/leaderboard.html", context | {"table": _get_table_fragment(request, visitor)}
    )


@require_board_access(AccessLevel.STANDINGS)
def poll_leaderboard(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return live.build_poll_response(request, _get_table_fragment(request, visitor))


def _get_table_fragment(request: HttpRequest, visitor: Visitor) -> live.Fragment:
    board, show_names = visitor.board, visitor.sees_names
    query_params = {
        name: value for name in LeaderboardFilterForm.base_fields if (value := request.GET.get(name))
    }
    return live.get_fragment(
        board,
        ("table", show_names, *query_params.items()),
        lambda: _render_table(board, query_params, show_names),
    )


def _render_table(board: Board, query_params: dict[str, str], show_names: bool) -> str:
    form = LeaderboardFilterForm(query_params)
    if not form.is_valid():
        if "on" in form.errors:
            raise ApplicationError(_("That is not a date. Write it like 2022-12-18."))
        raise ApplicationError(_("The leaderboard has no such page."), status=404)
    page_number = form.cleaned_data["page"] or 1
    read_page = board.type.get_leaderboard_reader(_read_current_leaderboard_page)
    context = read_page(board, form.cleaned_data | {"page": page_number}, show_names)
    rows = context["rows"]
    context |= {
        "board": board,
        "number": page_number,
        "filtered": bool(query_params),
        "pictures": any(row["thumbnail"] for row in rows),
        "provisional_below": any(row["provisional"] for row in rows) and leaderboard.MIN_ESTABLISHED_MATCHES,
        "previous": page_number > 1 and urlencode({**query_params, "page": page_number - 1}),
        "next": context["has_next"] and urlencode({**query_params, "page": page_number + 1}),
    }
    return render_to_string("pages/leaderboard_table.html", context)


def _read_current_leaderboard_page(board: Board, filters: dict[str, Any], names: bool) -> dict[str, Any]:
    page = leaderboard.get_leaderboard_page(
        board, page_number=filters["page"], search=filters["q"], names=names
    )
    return page._asdict()


urlpatterns = [
    path("b/<slug:slug>/leaderboard/", show_leaderboard, name="leaderboard"),
    path("b/<slug:slug>/leaderboard/rows/", poll_leaderboard, name="leaderboard_rows"),
]
