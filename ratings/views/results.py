"""Views for the results page and for the ranking derived from a voter's own votes."""

from collections.abc import Sequence
from math import ceil, floor
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path

from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import build_card, get_items_by_public_id, get_public_entrant_name
from ratings.models import Item
from ratings.results import filters, fit, voter_clusters, voter_report
from ratings.results.fit_result import FitResult, HeadToHead
from ratings.results.leaderboard import PAGE_SIZE, LeaderboardRow
from ratings.results.quarantine import count_excluded_votes
from ratings.results.selection import Selection
from ratings.results.winner import compute_top_progress, determine_winner, find_conflicting_leader
from ratings.views import live
from ratings.views.chart import compute_tick_step
from ratings.views.groups import build_filter_context, parse_selection
from ratings.views.guard import require_board_access


@require_board_access(AccessLevel.STANDINGS)
def show_results(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    board, selection = visitor.board, parse_selection(request, visitor)
    results = filters.get_permitted_results(board, selection, organiser=visitor.organiser)
    context = {
        "visitor": visitor,
        "board": board,
        "results": results,
        "selection": selection,
        "body": _get_body_fragment(request, visitor, selection, results).html,
    }
    return render(request, "results/results.html", context | build_filter_context(visitor, selection))


@require_board_access(AccessLevel.STANDINGS)
def poll_results(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return live.build_poll_response(
        request, _get_body_fragment(request, visitor, parse_selection(request, visitor))
    )


def _get_body_fragment(
    request: HttpRequest, visitor: Visitor, selection: Selection, results: FitResult | None = None
) -> live.Fragment:
    """Return the cached HTML body of the results page for the Bradley-Terry fit `results`.

    If `results` is None, the fit is looked up, and the HTML may be up to a second old.
    """
    board, page = visitor.board, request.GET.get("page", "")[:9]
    is_filtering_organiser = (
        selection.is_filtered and visitor.organiser
    )  # organisers see more only when filtering

    def render_body() -> str:
        fit = (
            filters.get_permitted_results(board, selection, organiser=is_filtering_organiser)
            if results is None
            else results
        )
        return render_to_string("results/body.html", _build_body_context(visitor, fit, page))

    results_version = None if results is None else (results.computed_at, results.current)
    return live.get_fragment(
        board,
        ("results", visitor.sees_names, is_filtering_organiser, selection, page, results_version),
        render_body,
    )


def _build_body_context(visitor: Visitor, results: FitResult, page: str | None) -> dict[str, Any]:
    """Return the template context of results/body.html.

    The rendered HTML is cached, and shared by all visitors with the same `Visitor.sees_names` value.
    """
    board, show_names = visitor.board, visitor.sees_names
    page_number = Paginator(results.columns.id, PAGE_SIZE).get_page(page).number
    rows, has_next = fit.get_fit_page(board, results, page_number=page_number, names=show_names)
    winner_summary = determine_winner(board, names=show_names, fit=results)
    context = {
        "board": board,
        "results": results,
        "answer": winner_summary,
        "question_text": board.questions[results.selection.question],
        "selection": results.selection,
        "unfiltered": filters.build_query_string(results.selection.unfiltered),
    }
    if not (rows and winner_summary.leaders and results.vote_count):
        return context
    for row in rows:
        row["chance"] = _format_probability(row["chance_best"])
        row["could_rank"] = "–".join(dict.fromkeys([str(row["rank_best"]), str(row["rank_worst"])]))
    context |= {
        "rows": rows,
        "ticks": _add_chart_positions(rows),
        "number": page_number,
        "previous": page_number > 1 and filters.build_query_string(results.selection, page=page_number - 1),
        "next": has_next and filters.build_query_string(results.selection, page=page_number + 1),
    }
    if (
        board.pairing == "top"
        and 0 <= (last_top_index := board.top - 1 - (page_number - 1) * PAGE_SIZE) < len(rows) - 1
    ):
        rows[last_top_index]["last_in"] = context["cut"] = True
    if page_number == 1:
        context |= {
            "reliability": floor(100 * results.reliability),
            **board.type.build_results_context(results),
            "leader_by_rating": find_conflicting_leader(board, results, names=show_names),
            "top_progress": compute_top_progress(board, results),
            "camps": results.clusters
            and voter_clusters.build_clusters_context(board, results.clusters, names=show_names),
            "duels": _build_head_to_head_rows(rows, results.head_to_head),
            "podium": _build_podium(visitor, winner_summary.podium),
        }
    return context


@require_board_access(AccessLevel.ITEMS)
def show_own_ranking(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    voter_ranking = voter_report.build_personal_ranking(
        visitor.board, visitor.voter or "", compare_with_crowd=visitor.sees_standings
    )
    page = Paginator(_build_own_ranking_rows(visitor, voter_ranking.items), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    # Do not round partial agreement to 0% or 100%.
    agreement_percent = voter_ranking.agreed_count and max(
        1,
        min(
            round(100 * voter_ranking.agreed_count / voter_ranking.compared_count),
            99 + (voter_ranking.agreed_count == voter_ranking.compared_count),
        ),
    )
    context = {
        "visitor": visitor,
        "own": voter_ranking,
        "excluded_counts": count_excluded_votes(visitor.board, visitor.voter or ""),
        "rows": page,
        "agreement": agreement_percent,
        "undecided": voter_ranking.choice_count - voter_ranking.compared_count,
        "exact_agreement": voter_ranking.compared_count
        and 100 * voter_ranking.agreed_count / voter_ranking.compared_count,
        "number": page.number,
        "previous": page.has_previous() and f"page={page.number - 1}",
        "next": page.has_next() and f"page={page.number + 1}",
    }
    return render(request, "results/my_ranking.html", context)


def _build_podium(visitor: Visitor, rows: list[LeaderboardRow]) -> list[LeaderboardRow]:
    board = visitor.board
    items = get_items_by_public_id(board, [row["id"] for row in rows])
    return [
        row
        | build_card(board, item, names=visitor.sees_names)
        | {"entrant": get_public_entrant_name(board, item)}
        | {"chance": _format_probability(row["chance_best"]) if "chance_best" in row else ""}
        for row in rows
        if (item := items.get(row["id"]))
    ]


def _build_own_ranking_rows(visitor: Visitor, ranked_items: Sequence[Any]) -> list[LeaderboardRow]:
    items = Item.objects.in_bulk([ranked_item.item_id for ranked_item in ranked_items])
    rows = [
        ranked_item._asdict()
        | build_card(visitor.board, items[ranked_item.item_id], names=visitor.sees_names)
        for ranked_item in ranked_items
        if ranked_item.item_id in items
    ]
    return sorted(rows, key=lambda row: (row["rank"], row["id"]))


def _format_probability(probability: float) -> str:
    """Format `probability`, a sampled estimate, as a percentage, with <1% and >99% at the extremes."""
    return "<1%" if probability < 0.005 else ">99%" if probability > 0.995 else f"{probability:.0%}"


def _add_chart_positions(rows: list[LeaderboardRow]) -> list[tuple[int, str]]:
    """Set `row["x"]` in each of `rows` to the horizontal chart positions of the Bradley-Terry score and its
    interval bounds.

    Return the axis ticks as (value, position) tuples.
    """
    axis_min, axis_max = min(row["fit_low"] for row in rows), max(row["fit_high"] for row in rows)
    axis_span = max(axis_max - axis_min, 5)

    def format_x(value: float) -> str:
        return f"{4 + 92 * (value - axis_min) / axis_span:.2f}%"

    for row in rows:
        row["x"] = {column: format_x(row[column]) for column in ("fit_low", "fit", "fit_high")}
    tick_step = compute_tick_step(axis_span / 5)
    return [
        (tick, format_x(tick))
        for tick in range(ceil(axis_min / tick_step) * tick_step, floor(axis_max) + 1, tick_step)
    ]


def _build_head_to_head_rows(
    rows: list[LeaderboardRow], table: list[list[HeadToHead]]
) -> list[LeaderboardRow]:
    def build_cell(matchup: HeadToHead) -> LeaderboardRow:
        shade_level = min(3, round(abs(matchup.chance - 0.5) * 8))
        return {
            "chance": _format_probability(matchup.chance),
            "tone": f"{'ahead' if matchup.chance > 0.5 else 'behind'}-{shade_level}",
            "record": f"{_format_half_wins(matchup.wins)}–{_format_half_wins(matchup.games - matchup.wins)}"
            if matchup.games
            else "",
        }

    return [
        row
        | {
            "cells": [
                None if column_index == row_index else build_cell(matchup)
                for column_index, matchup in enumerate(matchups)
            ]
        }
        for row_index, (row, matchups) in enumerate(zip(rows, table, strict=False))
    ]


def _format_half_wins(wins: float) -> str:
    return f"{int(wins) or ''}½" if wins % 1 else str(int(wins))


urlpatterns = [
    path("b/<slug:slug>/results/", show_results, name="results"),
    path("b/<slug:slug>/results/rows/", poll_results, name="results_rows"),
    path("b/<slug:slug>/results/mine/", show_own_ranking, name="my_ranking"),
]
