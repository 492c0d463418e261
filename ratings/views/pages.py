"""The home page view, and the URL patterns of the account and read-only board pages."""

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.templatetags.static import static
from django.urls import path
from django.utils import timezone
from django.utils.cache import patch_cache_control

from ratings.boards.cards import SMALL, build_picture_url
from ratings.boards.covers import annotate_covers
from ratings.models import Board
from ratings.views import accounts, gallery, items, leaderboard, presenter
from ratings.views.vote import show_voting_page

BOARDS_PER_PAGE = 24


def show_home(request: HttpRequest) -> HttpResponseBase:
    not_draft_condition = (
        Q(status="closed") | Q(opens_at__lte=timezone.now()) | Q(status="open", opens_at=None)
    )
    boards = Board.objects.filter(not_draft_condition, access="public").order_by("-created_at", "-id")
    slugs = boards.values_list("slug", flat=True)[:2]
    if len(slugs) == 1:
        return show_voting_page(request, slugs[0])
    page = Paginator(annotate_covers(boards), BOARDS_PER_PAGE).get_page(request.GET.get("page"))
    boards_with_covers = [
        (
            board,
            [build_picture_url(board, cover, SMALL) for cover in (board.cover, board.second_cover) if cover],
        )
        for board in page
    ]
    context = {
        "boards": boards_with_covers,
        "number": page.number,
        "previous": page.has_previous() and f"page={page.number - 1}",
        "next": page.has_next() and f"page={page.number + 1}",
    }
    response = render(request, "pages/home.html", context)
    patch_cache_control(response, private=True, no_cache=True)
    return response


def redirect_to_favicon(request: HttpRequest) -> HttpResponseBase:
    return redirect(static("icon.svg"))


urlpatterns = [
    path("", show_home, name="home"),
    path("favicon.ico", redirect_to_favicon),
    *accounts.urlpatterns,
    *leaderboard.urlpatterns,
    *gallery.urlpatterns,
    *items.urlpatterns,
    *presenter.urlpatterns,
]
