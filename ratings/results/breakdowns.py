"""The voter, item and prompt attributes by which a board's results can be filtered, with their values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from ratings.models import Board
from ratings.results.result_cache import CachedComputation
from ratings.results.selection import DEFAULT_SELECTION, AttributeFilter

MAX_VALUES_PER_ATTRIBUTE = 50

QUERYSETS_BY_OWNER: dict[str, Callable[[Board], QuerySet[Any]]] = {
    "voter": lambda board: board.voters.all(),
    "item": DEFAULT_SELECTION.select_items,
    "prompt": lambda board: board.type.select_prompts(),
}
PUBLISHABLE_OWNERS = ("voter", "item")  # Prompt attributes have their own cache: see `get_prompt_categories`.


class Breakdown(NamedTuple):
    """A voter, item or prompt attribute, with a result filter for each of its most common values."""

    owner: str
    name: str
    values: list[AttributeFilter]
    second_group_size: int = 0  # rows that have the second commonest value; 1 for a column of IDs

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}"


def has_attributes(board: Board) -> bool:
    """Return whether any voter or item of `board` has attributes.

    Inactive items are included, so that the query can use an index.
    """
    return any(rows.exclude(attributes={}).exists() for rows in (board.voters, board.items))


def has_matching_row(board: Board, attribute_filter: AttributeFilter) -> bool:
    return (
        QUERYSETS_BY_OWNER[attribute_filter.owner](board)
        .filter(DEFAULT_SELECTION.add_filters(attribute_filter).build_condition(attribute_filter.owner))
        .exists()
    )


def build_breakdowns(owner: str, rows: Iterable[dict[str, str]]) -> list[Breakdown]:
    """Return a `Breakdown` for each attribute name in `rows`, listing its most common values first.

    `rows` are the `attributes` dictionaries of one `owner` type, such as "voter". An attribute with more than
    MAX_VALUES_PER_ATTRIBUTE values that are all distinct is treated as an ID column and omitted.
    """
    value_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for attributes in rows:
        for name, value in attributes.items():
            if value and _is_filter_name(name):
                value_counts[name][value] += 1
    return [
        _build_breakdown(owner, name, values)
        for name, values in sorted(value_counts.items())
        if len(values) <= MAX_VALUES_PER_ATTRIBUTE or len(values) < values.total()
    ]


def _build_breakdown(owner: str, name: str, value_counts: Counter[str]) -> Breakdown:
    values = sorted(value_counts, key=lambda value: (-value_counts[value], value))[:MAX_VALUES_PER_ATTRIBUTE]
    second_group_size = value_counts[values[1]] if len(values) > 1 else 0
    return Breakdown(
        owner, name, [AttributeFilter(owner, name, value) for value in values], second_group_size
    )


def list_breakdowns(board: Board, owner: str) -> list[Breakdown]:
    return build_breakdowns(
        owner, QUERYSETS_BY_OWNER[owner](board).values_list("attributes", flat=True).iterator()
    )


def list_prompt_breakdowns(board: Board) -> list[Breakdown]:
    return [
        Breakdown("prompt", name, [AttributeFilter("prompt", name, value) for value in values])
        for name, values in board.type.get_prompt_categories().items()
        if _is_filter_name(name)
    ]


def _is_filter_name(name: str) -> bool:
    """Return whether `name` can be written in a NAME=VALUE filter, and on a line of `Board.breakdowns`."""
    return name.isprintable() and "=" not in name


def _list_publishable_breakdowns(board: Board) -> list[Breakdown]:
    return [breakdown for owner in PUBLISHABLE_OWNERS for breakdown in list_breakdowns(board, owner)]


catalogues = CachedComputation(
    "publishable_breakdowns", _list_publishable_breakdowns, progress_label="Listing attributes"
)
