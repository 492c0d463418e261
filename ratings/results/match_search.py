"""Free-text search for matches by item name, competition name, year or date."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet

from ratings.boards.search import search_item_ids
from ratings.models import Board, Item, Match
from ratings.names import compute_search_key, find_matching_ids

MAX_ITEM_IDS = 5000  # ids passed as query parameters, shared between the words
MAX_QUERY_WORDS = 16
CONNECTOR_WORDS = {"v", "v.", "vs", "vs.", "versus", "against", "and", "in", "-", "–"}


class SearchTerm(NamedTuple):
    """One term of a match search: the `items` that its words match, and any competition or date condition."""

    items: list[int] | QuerySet[Item]
    other_condition: Q


def search_matches(board: Board, query: str) -> QuerySet[Match]:
    """Return the matches that satisfy every term of `query`, such as "England Germany 1966"."""
    terms = list(_parse_terms(board, query.replace(",", " ").split()[:MAX_QUERY_WORDS]))
    # Each term implies the board. Filtering on it again could make the planner scan the whole log.
    matches = Match.objects.all() if terms else Match.objects.none()
    for term in terms:
        matches = matches.filter(Q(left__in=term.items) | Q(right__in=term.items) | term.other_condition)
    if len(item_terms := [term.items for term in terms if not term.other_condition]) == 2:
        # Otherwise Guinea-Bissau alone would match both terms of "Guinea Guinea-Bissau".
        first_items, second_items = item_terms
        matches = matches.filter(
            Q(left__in=first_items, right__in=second_items) | Q(left__in=second_items, right__in=first_items)
        )
    return matches


def _parse_terms(board: Board, words: list[str]) -> Iterator[SearchTerm]:
    """Yield search terms, each from the longest prefix of `words` matching an item, competition or date."""
    competitions = list(board.competitions.values_list("pk", "name"))
    max_ids = MAX_ITEM_IDS // max(len(words), 1)
    while words:
        for word_count in range(len(words), 0, -1):
            text = " ".join(words[:word_count])
            item_ids, other_condition = (
                search_item_ids(board, text, max_ids + 1),
                _parse_date_condition(board, text),
            )
            if competition_ids := find_matching_ids(competitions, text):
                other_condition |= Q(competition__in=competition_ids)
            if item_ids or other_condition:
                break
        is_connector = text.casefold() in CONNECTOR_WORDS and len(words) > 1
        words = words[word_count:]
        if not is_connector:
            item_subquery = board.items.filter(search_key__contains=compute_search_key(text))
            yield SearchTerm(item_subquery if len(item_ids) > max_ids else item_ids, other_condition)


def _parse_date_condition(board: Board, text: str) -> Q:
    if not re.fullmatch(r"[1-8][0-9]{3}(-[0-9]{2}-[0-9]{2})?", text):
        return Q()
    try:
        start_date = date.fromisoformat(text) if "-" in text else date(int(text), 1, 1)
    except ValueError:
        return Q()
    end_date = start_date + timedelta(1) if "-" in text else start_date.replace(year=start_date.year + 1)
    return Q(
        board=board,
        played_at__gte=board.get_day_start(start_date),
        played_at__lt=board.get_day_start(end_date),
    )
