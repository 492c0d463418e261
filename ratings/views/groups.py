"""The results page's filters, and the view that compares two groups of voters."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from ratings.boards.access import AccessLevel, Visitor
from ratings.errors import ApplicationError
from ratings.results import filters, fit
from ratings.results.breakdowns import Breakdown
from ratings.results.group_comparison import GroupComparison, ItemComparison, build_group_comparison
from ratings.results.leaderboard import PAGE_SIZE
from ratings.results.result_cache import ResultsPendingError
from ratings.results.selection import AttributeFilter, Selection
from ratings.views.guard import require_board_access


def parse_selection(request: HttpRequest, visitor: Visitor) -> Selection:
    return filters.parse_selection_query(visitor.board, request.GET, organiser=visitor.organiser)


def build_filter_context(visitor: Visitor, selection: Selection) -> dict[str, Any]:
    """Return the template context of the results page's filter form.

    While a background job is computing the available filters, the context has only `filters_job`, so that the
    results page still renders.
    """
    try:
        breakdowns = filters.list_available_breakdowns(
            visitor.board, selection.question, organiser=visitor.organiser
        )
    except ResultsPendingError as pending_error:
        return {"filters_job": pending_error.job}
    return {
        "breakdowns": [breakdown._replace(values=sorted(breakdown.values)) for breakdown in breakdowns],
        "comparable": bool(_filter_comparable_breakdowns(breakdowns)),
        "query": filters.build_query_string(selection),
    }


@require_board_access(AccessLevel.STANDINGS)
def compare_groups(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    board, is_organiser, selection = visitor.board, visitor.organiser, parse_selection(request, visitor)
    breakdowns = _filter_comparable_breakdowns(
        filters.list_available_breakdowns(board, selection.question, organiser=is_organiser)
    )
    context: dict[str, Any] = {"visitor": visitor, "board": board}
    if not breakdowns:
        return render(request, "results/compare.html", context)
    first_group, second_group = (
        filters.parse_filter(board, text, selection.question, organiser=is_organiser)
        if text
        else default_condition
        for text, default_condition in zip(
            map(request.GET.get, ("first", "second")),
            _get_default_groups(breakdowns, selection),
            strict=False,
        )
    )
    selection = (
        selection.exclude_attribute(first_group.owner, first_group.name)
        if is_organiser
        else selection.unfiltered
    )
    context |= {
        "breakdowns": [breakdown._replace(values=sorted(breakdown.values)) for breakdown in breakdowns],
        "selection": selection,
        "question_text": board.questions[selection.question],
        "unfiltered": filters.build_query_string(selection.unfiltered),
        "first": first_group,
        "second": second_group,
    }
    try:
        comparison = build_group_comparison(
            board, selection, (first_group, second_group), organiser=is_organiser
        )
    except ApplicationError as error:  # keep the form, so that the user can choose other groups
        error_context = {
            "refusal": error,
            "job": error.job if isinstance(error, ResultsPendingError) else None,
        }
        return error.apply_to_response(render(request, "results/compare.html", context | error_context))
    page = Paginator(comparison.items, PAGE_SIZE).get_page(request.GET.get("page"))
    query = filters.build_query_string(selection, first=first_group.text, second=second_group.text)
    context |= {
        "comparison": comparison,
        "job": comparison.first.job or comparison.second.job,
        "rows": _build_comparison_rows(visitor, comparison, list(page)),
        "number": page.number,
        "previous": page.has_previous() and f"{query}&page={page.number - 1}",
        "next": page.has_next() and f"{query}&page={page.number + 1}",
    }
    return render(request, "results/compare.html", context)


def _filter_comparable_breakdowns(breakdowns: list[Breakdown]) -> list[Breakdown]:
    """Return the `breakdowns` by voter attribute that have at least two groups of two or more voters.

    The result is sorted by the size of the second-largest group, descending.
    """
    voter_breakdowns = (
        breakdown for breakdown in breakdowns if breakdown.owner == "voter" and len(breakdown.values) > 1
    )
    return sorted(
        (breakdown for breakdown in voter_breakdowns if breakdown.second_group_size > 1),
        key=lambda breakdown: -breakdown.second_group_size,
    )


def _get_default_groups(breakdowns: list[Breakdown], selection: Selection) -> list[AttributeFilter]:
    """Return filters for the voter groups to compare: the group in `selection`, if any, then the largest
    others.
    """
    group_filters = next(
        (breakdown for breakdown in breakdowns if selection.where.intersection(breakdown.values)),
        breakdowns[0],
    ).values
    return sorted(group_filters, key=lambda condition: condition not in selection.where)


def _build_comparison_rows(
    visitor: Visitor, comparison: GroupComparison, items: list[ItemComparison]
) -> list[dict[str, Any]]:
    board, second_columns = visitor.board, comparison.second.columns
    return [
        row
        | {
            "other": {"rank": second_columns.rank[item.second], "fit": second_columns.fit[item.second]},
            "gap": item.gap,
        }
        for item in items
        for row in fit.get_fit_rows(board, comparison.first, [item.first], names=visitor.sees_names)
    ]


urlpatterns = [path("b/<slug:slug>/results/compare/", compare_groups, name="compare")]
