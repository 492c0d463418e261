"""`Selection`: the filters and options that define one set of results."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db.models import Func, Q, QuerySet, TextField, Value
from django.db.models.lookups import In

from ratings.models import Board, Item, Match
from ratings.results import participation
from ratings.time_zones import to_utc


class AttributeFilter(NamedTuple):
    """A required attribute value. Filters on one attribute are ORed; different attributes are ANDed."""

    owner: str  # "voter", "item", "prompt" or "participant"
    name: str
    value: str

    @property
    def text(self) -> str:
        """The filter as written in a URL or on the command line."""
        return f"{self.owner}.{self.name}={self.value}"


class AttributeValue(Func):
    """SQL for one key of a row's `attributes`. Django's lookup would treat the key "2024" as a list index."""

    template, arg_joiner, output_field = "(%(expressions)s)", " ->> ", TextField()

    def __init__(self, name: str) -> None:
        super().__init__("attributes", Value(name))

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(SELECT value FROM json_each(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") WHERE key = ", **extra)


@dataclass(frozen=True)
class Selection:
    """The filters and options for a Bradley-Terry fit. `to_json` stores the field names in job arguments."""

    where: frozenset[AttributeFilter] = frozenset()
    first_day: date | None = None  # in the board's time zone; both days are included
    last_day: date | None = None
    question: int = 1
    length_control: bool = False  # adjust the strengths for output length

    @property
    def is_filtered(self) -> bool:
        return bool(self.where or self.first_day or self.last_day)

    @property
    def narrows_votes(self) -> bool:
        """Whether the filters exclude any votes. An item filter hides items but excludes no votes."""
        return bool(
            self.first_day or self.last_day or any(condition.owner != "item" for condition in self.where)
        )

    @property
    def conditions(self) -> list[AttributeFilter]:
        return sorted(self.where)

    @property
    def unfiltered(self) -> Selection:
        return replace(self, where=frozenset(), first_day=None, last_day=None)

    def exclude_attribute(self, owner: str, name: str) -> Selection:
        return replace(
            self,
            where=frozenset(
                condition for condition in self.where if (condition.owner, condition.name) != (owner, name)
            ),
        )

    def add_filters(self, *where: AttributeFilter) -> Selection:
        return replace(self, where=self.where.union(where))

    def build_condition(self, owner: str) -> Q:
        """Return a Q for the attribute filters on `owner` ("voter", "item" or "prompt").

        The Q is empty, and falsy, if there are no such filters.
        """
        return Q(*(In(AttributeValue(name), values) for name, values in self._group_values(owner).items()))

    def _group_values(self, owner: str) -> dict[str, list[str]]:
        """Return the values of the filters on `owner` (such as "voter"), grouped by attribute name."""
        values = defaultdict(list)
        for condition in self.conditions:
            if condition.owner == owner:
                values[condition.name].append(condition.value)
        return values

    def filter_matches(self, board: Board, matches: QuerySet[Match]) -> QuerySet[Match]:
        if voter_condition := self.build_condition("voter"):
            matches = matches.filter(voter__in=board.voters.filter(voter_condition))
        for name, values in self._group_values(participation.OWNER).items():
            matches = matches.filter(voter__in=participation.select_voters(board, name, values))
        if prompt_condition := self.build_condition("prompt"):
            matches = matches.filter(prompt__in=board.prompts.filter(prompt_condition))
        if self.first_day:
            matches = matches.filter(played_at__gte=to_utc(board.get_day_start(self.first_day)))
        if self.last_day:
            matches = matches.filter(
                played_at__lt=to_utc(board.get_day_start(self.last_day + timedelta(days=1)))
            )
        return matches

    def select_items(self, board: Board) -> QuerySet[Item]:
        return board.items.filter(self.build_condition("item"), status=Item.Status.ACTIVE)

    def to_json(self) -> dict[str, Any]:
        """Return the non-default fields in a canonical form, for use as a cache key and as job arguments."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        non_default_values = {
            name: value for name, value in values.items() if value != getattr(DEFAULT_SELECTION, name)
        }
        non_default_values |= {
            name: day.isoformat() for name, day in non_default_values.items() if isinstance(day, date)
        }
        return non_default_values | ({"where": sorted(map(list, self.where))} if self.where else {})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Selection:
        date_fields: dict[str, date] = {
            name: date.fromisoformat(data[name]) for name in ("first_day", "last_day") if name in data
        }
        field_values: dict[str, Any] = {
            **data,
            **date_fields,
            "where": frozenset(map(AttributeFilter._make, data.get("where", ()))),
        }
        return cls(**field_values)


DEFAULT_SELECTION = Selection()
