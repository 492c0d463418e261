"""Views for an item's detail page and for the head-to-head comparison of two items."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import (
    build_card,
    format_blind_name,
    get_items_by_public_id,
    get_public_id,
    get_public_id_field,
)
from ratings.boards.search import filter_items_by_name
from ratings.errors import ApplicationError
from ratings.infra.database import read_snapshot
from ratings.ledger import RatingCalculator
from ratings.models import Item
from ratings.names import compute_search_key
from ratings.results import leaderboard, match_history
from ratings.results.forecast import compute_match_forecast
from ratings.views.chart import build_rating_chart
from ratings.views.guard import require_board_access

MATCHES_PER_PAGE = 15
MAX_ITEM_CHOICES = 500


@require_board_access(AccessLevel.STANDINGS)
def show_item(request: HttpRequest, visitor: Visitor, item_id: int) -> HttpResponse:
    board = visitor.board
    with read_snapshot():
        item = _get_visible_item(visitor, str(item_id))
        if get_public_id(board, item) != item_id:
            return redirect("item", board.slug, get_public_id(board, item))
        page_number = _get_page_number(request, item.played)
        history = match_history.get_latest_matches(
            board, item, max(match_history.MAX_CHARTED_MATCHES, page_number * MATCHES_PER_PAGE + 1)
        )
        context = {
            "visitor": visitor,
            "board": board,
            "item": _build_item_card(visitor, item),
            "rank": item.status == "active"
            and leaderboard.get_rank(leaderboard.select_ranked_items(board), item.rating),
            "provisional": item.played < leaderboard.MIN_ESTABLISHED_MATCHES,
            **board.type.build_item_context(visitor, item),
            "chart": history and build_rating_chart(history[-match_history.MAX_CHARTED_MATCHES :]),
            **_build_match_page(visitor, item, history, page_number),
        }
    return render(request, "pages/item.html", context)


@require_board_access(AccessLevel.STANDINGS)
def show_head_to_head(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    board, query = visitor.board, request.GET
    with read_snapshot():
        first_item, second_item = (
            _get_visible_item(visitor, query[name]) if query.get(name) else None for name in "ab"
        )
        context: dict[str, Any] = {"visitor": visitor, "board": board}
        context |= {
            name: item and get_public_id(board, item)
            for name, item in (("a", first_item), ("b", second_item))
        }
        context |= _build_item_choices(
            visitor, query.get("q", ""), [item for item in (first_item, second_item) if item]
        )
        if board.rule != "elo":
            context["competitions"] = board.competitions.values_list("id", "name")
        if first_item and second_item and first_item != second_item:
            page_number = _get_page_number(request, min(first_item.played, second_item.played))
            head_to_head_record, history = match_history.get_head_to_head(
                board, first_item, second_item, page_number * MATCHES_PER_PAGE + 1
            )
            competition_id = _parse_int_or_zero(query.get("competition", ""))
            competition = board.competitions.filter(pk=competition_id).first() if competition_id else None
            host_side = query.get("ground", "")
            context |= {
                "pair": [_build_item_card(visitor, first_item), _build_item_card(visitor, second_item)],
                "record": head_to_head_record,
                **_build_match_page(visitor, first_item, history, page_number),
                "competition": competition,
                "stakes": compute_match_forecast(
                    board,
                    first_item,
                    second_item,
                    competition=competition,
                    host=host_side,
                    knockout="knockout" in query,
                ),
            }
    return render(request, "pages/versus.html", context)


def _parse_int_or_zero(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _get_page_number(request: HttpRequest, max_match_count: int) -> int:
    return max(
        1, min(_parse_int_or_zero(request.GET.get("page", "")), ceil(max_match_count / MATCHES_PER_PAGE))
    )


def _get_visible_item(visitor: Visitor, item_id: str) -> Item:
    """Return the item with the public id `item_id`, or the item's merge target if the item was merged.

    Raise a 404 ApplicationError if the item is missing or hidden.
    """
    item = get_items_by_public_id(visitor.board, [requested_id := _parse_int_or_zero(item_id)]).get(
        requested_id
    )
    if item is None and visitor.organiser:  # organisers may also use the ids from the API and the downloads
        item = visitor.board.items.filter(pk=requested_id).first()
    item = item and (item.merged_into or item)
    if item is None or item.status not in Item.SHOWN:
        raise ApplicationError(_("This board has no such item."), code="not_found", status=404)
    return item


def _build_item_card(visitor: Visitor, item: Item) -> dict[str, Any]:
    if item.status not in Item.SHOWN:
        return {"name": _("A withdrawn entry")}
    stats = {name: getattr(item, name) for name in ("rating", "wins", "draws", "losses", "played")}
    return build_card(visitor.board, item, names=visitor.sees_names) | stats


def _build_item_choices(visitor: Visitor, search: str, selected_items: list[Item]) -> dict[str, Any]:
    """Return the context of the item select menus: the top items or those matching `search`, plus
    `selected_items`.
    """
    items = leaderboard.select_ranked_items(visitor.board)
    matching_items = filter_items_by_name(visitor.board, items, search) if visitor.sees_names else items
    names_by_public_id = dict(
        matching_items.values_list(get_public_id_field(visitor.board), "name")[: MAX_ITEM_CHOICES + 1]
    )
    is_searchable = visitor.sees_names and (
        matching_items is not items or len(names_by_public_id) > MAX_ITEM_CHOICES
    )
    names_by_public_id |= {get_public_id(visitor.board, item): item.name for item in selected_items}
    if visitor.sees_names:
        choices = sorted(names_by_public_id.items(), key=lambda choice: compute_search_key(choice[1]))
    else:
        choices = [(item_id, format_blind_name(item_id)) for item_id in sorted(names_by_public_id)]
    return {"choices": choices, "searchable": is_searchable}


def _build_match_page(
    visitor: Visitor, item: Item, history: list[match_history.ItemMatch], page_number: int
) -> dict[str, Any]:
    """Return the template context for page `page_number` of the matches in `history`, newest first.

    `history` must include at least one match beyond that page if the item has further matches.
    """
    page_number = max(1, min(page_number, ceil(len(history) / MATCHES_PER_PAGE)))
    matches_newest_first, end_index = history[::-1], page_number * MATCHES_PER_PAGE

    def build_page_query(page: int) -> str:
        return urlencode(visitor.request.GET.dict() | {"page": page}) + "#matches"

    return {
        "matches": _build_match_rows(
            visitor, item, matches_newest_first[end_index - MATCHES_PER_PAGE : end_index]
        ),
        "number": page_number,
        "previous": page_number > 1 and build_page_query(page_number - 1),
        "next": len(history) > end_index and build_page_query(page_number + 1),
    }


def _build_match_rows(
    visitor: Visitor, item: Item, history: Sequence[match_history.ItemMatch]
) -> list[dict[str, Any]]:
    """Return a template row for each match in `history`, with its rating calculation from the perspective of
    `item`.
    """
    board = visitor.board
    calculator, rows = RatingCalculator(board), []
    for match in match_history.load_matches(history):
        rating_change = calculator.get_stored_change(match)
        if rating_change is None:
            continue
        own_side, other_side = match_history.SIDES[match.left_id != item.pk]
        rows.append(
            {
                "match": match,
                "opponent": _build_item_card(visitor, getattr(match, other_side)),
                "result": match_history.get_side_result(own_side, match.outcome),
                "score": [getattr(match, f"{side}_score") for side in (own_side, other_side)],
                "at_home": None if match.neutral else own_side == "left",
                "home_advantage": not match.neutral and calculator.rule.home_advantage,
                "rounded": calculator.rule.rounds_changes,
                "won_shootout": match.shootout == own_side if match.shootout else None,
                "before": getattr(match, f"{own_side}_before"),
                "after": getattr(match, f"{own_side}_after"),
                "opponent_before": getattr(match, f"{other_side}_before"),
                "expected": rating_change.expected if own_side == "left" else 1 - rating_change.expected,
                "scored": getattr(rating_change, f"{own_side}_result"),
                "change": getattr(rating_change, f"{own_side}_change"),
                "weight": rating_change.weight,
                "margin": rating_change.margin,
                "shielded": match.knockout and calculator.rule.protects_knockout_losers,
            }
        )
    return rows


urlpatterns = [
    path("b/<slug:slug>/items/<int:item_id>/", show_item, name="item"),
    path("b/<slug:slug>/versus/", show_head_to_head, name="versus"),
]
