"""Selects cover pictures for board lists and link previews. The selection does not depend on votes."""

from typing import Any

from django.db.models import Case, OuterRef, QuerySet, Subquery, Value, When
from django.db.models.functions import Concat

from ratings.models import Board, Item


def annotate_covers(boards: QuerySet[Board]) -> QuerySet[Any]:
    """Return `boards` annotated with `cover` and `second_cover`: the pictures of the first two active items
    by name.

    Both annotations are null on a blind board, where the pictures would reveal which hidden names sort first.
    """
    # The status is tested as an expression, or SQLite would choose the leaderboard's index and then sort.
    items = Item.objects.alias(state=Concat("status", Value(""))).filter(board=OuterRef("pk"), state="active")
    pictures = items.order_by("name_key").values("picture")
    first_cover, second_cover = (
        Case(When(blind=False, then=Subquery(pictures[index : index + 1]))) for index in (0, 1)
    )
    return boards.annotate(cover=first_cover, second_cover=second_cover)
