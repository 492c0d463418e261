"""Parsing of result filters, and enforcement of which filtered results a visitor may see."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from django.utils.datastructures import MultiValueDict
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.models import Board
from ratings.results import breakdowns, participation
from ratings.results.breakdowns import QUERYSETS_BY_OWNER, Breakdown
from ratings.results.fit import get_fit
from ratings.results.fit_result import FitResult
from ratings.results.published_breakdowns import (
    get_published_categories,
    list_visitor_breakdowns,
    record_disclosure,
)
from ratings.results.result_cache import ResultsBusyError, ResultsPendingError
from ratings.results.selection import AttributeFilter, Selection

MAX_FILTERS = 50


def parse_selection(
    board: Board,
    *,
    where: Sequence[str] = (),
    first_day: str = "",
    last_day: str = "",
    question: str = "",
    length_control: bool = False,
    organiser: bool = True,
) -> Selection:
    """Return a `Selection` of result filters and options built from the arguments. Raise ApplicationError if
    an argument is invalid or not permitted.

    Unless `organiser` is true, the only filter allowed is a single published attribute value. This limits how
    many Bradley-Terry fits visitors can cause to be computed and stored.
    """
    question_numbers = {str(number): number for number in board.questions}
    if question and question not in question_numbers:
        raise ApplicationError(_("This board has no such question."), code="not_found", status=404)
    selection = Selection(
        first_day=_parse_date(first_day),
        last_day=_parse_date(last_day),
        question=question_numbers.get(question, 1),
        length_control=length_control and bool(board.type.build_length_columns()),
    )
    filter_texts = set(filter(None, where))
    if not organiser and (selection.is_filtered or len(filter_texts) > 1):
        raise _build_unpublished_error()
    if selection.first_day and selection.last_day and selection.first_day > selection.last_day:
        raise ApplicationError(_("The last day comes before the first."))
    if len(filter_texts) > MAX_FILTERS:
        raise ApplicationError(_("Give at most %(number)s filters.") % {"number": MAX_FILTERS})
    return selection.add_filters(
        *(parse_filter(board, text, selection.question, organiser=organiser) for text in filter_texts)
    )


def parse_selection_query(board: Board, query: MultiValueDict[str, str], *, organiser: bool) -> Selection:
    return parse_selection(
        board,
        where=query.getlist("where"),
        first_day=query.get("from", ""),
        last_day=query.get("to", ""),
        question=query.get("question", ""),
        length_control=query.get("length_control", "").lower() in ("1", "true", "on", "yes"),
        organiser=organiser,
    )


def build_query_string(selection: Selection, **extra_parameters: Any) -> str:
    """Return the query string that `parse_selection_query` parses to `selection`."""
    query: dict[str, Any] = {
        "where": [attribute_filter.text for attribute_filter in selection.conditions],
        "from": selection.first_day,
        "to": selection.last_day,
        "question": selection.question > 1 and selection.question,
        "length_control": int(selection.length_control),
    }
    return urlencode({name: value for name, value in (query | extra_parameters).items() if value}, doseq=True)


def parse_filter(board: Board, text: str, question: int, *, organiser: bool) -> AttributeFilter:
    """Parse `text` as NAME=VALUE, or as OWNER.NAME=VALUE (voter.country=Peru) where the name is ambiguous."""
    name, equals_sign, value = text.partition("=")
    if not equals_sign or "\0" in text:
        raise ApplicationError(_("Write a filter as ATTRIBUTE=VALUE, like team=Sales."))
    owner, dot, attribute_name = name.partition(".")
    if organiser and any(
        AttributeFilter(owner, attribute_name, value) in breakdown.values
        for breakdown in _list_participation_breakdowns(board)
    ):
        return AttributeFilter(owner, attribute_name, value)
    candidate_filters = (
        [AttributeFilter(owner, attribute_name, value)]
        if dot and owner in QUERYSETS_BY_OWNER
        else [AttributeFilter(candidate_owner, name, value) for candidate_owner in QUERYSETS_BY_OWNER]
    )
    if organiser:
        matching_filters = [
            attribute_filter
            for attribute_filter in candidate_filters
            if breakdowns.has_matching_row(board, attribute_filter)
        ]
    else:
        published_filters = {
            attribute_filter
            for breakdown in list_available_breakdowns(board, question, organiser=False)
            for attribute_filter in breakdown.values
        }
        if not (
            matching_filters := [
                attribute_filter
                for attribute_filter in candidate_filters
                if attribute_filter in published_filters
            ]
        ):
            raise _build_unpublished_error()
    if not matching_filters:
        raise ApplicationError(
            _("Nothing on this board has %(filter)s.") % {"filter": text}, code="not_found", status=404
        )
    if len(matching_filters) > 1:
        message_parameters = {
            "filter": text,
            "choices": ", ".join(attribute_filter.text for attribute_filter in matching_filters),
        }
        raise ApplicationError(
            _("%(filter)s could mean several things. Write one of these: %(choices)s.") % message_parameters
        )
    return matching_filters[0]


def list_available_breakdowns(board: Board, question: int, *, organiser: bool) -> list[Breakdown]:
    """Return the attributes and values by which results may be filtered: by an organiser if `organiser` is
    true, or else by a visitor.

    On a large board, raise ResultsPendingError while a background job is still listing the attributes.
    """
    if not organiser:
        return get_published_categories(board) + list_visitor_breakdowns(board, question)
    attribute_breakdowns = breakdowns.catalogues.get(board).value if breakdowns.has_attributes(board) else []
    return (
        _list_participation_breakdowns(board)
        + breakdowns.list_prompt_breakdowns(board)
        + attribute_breakdowns
    )


def _list_participation_breakdowns(board: Board) -> list[Breakdown]:
    owner = participation.OWNER
    return [
        Breakdown(owner, name, [AttributeFilter(owner, name, value) for value in participation.VALUES])
        for name in participation.get_filter_names(board)
    ]


def get_permitted_results(board: Board, selection: Selection, *, organiser: bool) -> FitResult:
    """Return the Bradley-Terry fit for `selection`, restricted to what the caller may see.

    If a visitor filters by a voter attribute, omit the voter clusters, and raise an ApplicationError if the
    fit is stale or could expose individuals' votes.
    """
    fit_result = get_fit(board, selection, for_visitor=not organiser)
    if organiser or not selection.build_condition("voter"):
        return fit_result
    if not fit_result.current:  # a stale fit may cover fewer voters than the group now has
        raise ResultsPendingError(fit_result.job) if fit_result.job else ResultsBusyError()
    if not record_disclosure(board, selection):
        raise _build_unpublished_error()
    return replace(fit_result, clusters=None)


def _parse_date(text: str) -> date | None:
    if not text:
        return None
    with suppress(ValueError):
        if 1000 <= (day := date.fromisoformat(text)).year < 9000:
            return day
    raise ApplicationError(_("That is not a date. Write it like 2022-12-18."))


def _build_unpublished_error() -> ApplicationError:
    return ApplicationError(
        _("That breakdown of the results is not published."), code="unpublished", status=403
    )
