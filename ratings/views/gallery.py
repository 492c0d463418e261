"""The gallery page, which shows a board's items as large pictures in rank order."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.http import urlencode

from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import build_card
from ratings.models import Item, Original
from ratings.results.fit_result import FitResult
from ratings.results.ranked_items import RankedItem, get_deciding_fit, list_ranked_items
from ratings.views.guard import require_board_access

PAGE_SIZE = 48


@require_board_access(AccessLevel.STANDINGS)
def show_gallery(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return visitor.board.type.get_gallery_view(_show_all_items)(request, visitor)


def _show_all_items(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    fit = get_deciding_fit(visitor.board)
    return render_gallery(request, visitor, list_ranked_items(visitor.board, fit), fit)


def render_gallery(
    request: HttpRequest,
    visitor: Visitor,
    ranked_items: list[RankedItem],
    fit: FitResult | None,
    *,
    status: str = Item.Status.ACTIVE,
    query: dict[str, Any] | None = None,
    template_name: str = "pages/gallery.html",
    extra_context: dict[str, Any] | None = None,
) -> HttpResponse:
    """Render the requested page of `ranked_items`, omitting those that no longer have `status`.

    Ranks are shown only for active items. The links to other pages keep the parameters in `query`.
    """
    board, query = visitor.board, query or {}
    page = Paginator(ranked_items, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "visitor": visitor,
        "board": board,
        "ranked": status == Item.Status.ACTIVE and board.matches.counted(board).exists(),
        "job": fit and fit.job,
        "tiles": _build_tiles(visitor, list(page), status),
        "number": page.number,
        "previous": page.has_previous() and urlencode(query | {"page": page.number - 1}),
        "next": page.has_next() and urlencode(query | {"page": page.number + 1}),
    }
    return render(request, template_name, context | (extra_context or {}))


def _build_tiles(visitor: Visitor, ranked_items: list[RankedItem], status: str) -> list[dict[str, Any]]:
    items = Item.objects.in_bulk([ranked_item.item_id for ranked_item in ranked_items])
    originals = Original.objects.filter(item__in=items).order_by("-pk")
    original_paths = dict(originals.values_list("item", "path")) if visitor.organiser else {}
    return [
        build_card(visitor.board, item, names=visitor.sees_names)
        | {
            "rank": ranked_item.rank,
            "mates": ranked_item.burst_sibling_count,
            "played": item.played,
            "path": original_paths.get(item.pk),
        }
        for ranked_item in ranked_items
        if (item := items.get(ranked_item.item_id)) and item.status == status
    ]


urlpatterns = [
    path("b/<slug:slug>/gallery/", show_gallery, name="gallery"),
]
