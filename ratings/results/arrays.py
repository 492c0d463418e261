"""Conversion of database columns to NumPy arrays, and of NumPy arrays to `array.array` for storage."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Aggregate, BigIntegerField, Case, QuerySet, TextField, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact
from numpy.typing import NDArray

from ratings.maths.bradley_terry.votes import NO_GROUP, Mask, index_unique_values
from ratings.maths.pair_counts import Integers
from ratings.results.questions import build_outcome_expression

VOTER_COLUMN = Coalesce("voter_id", NO_GROUP, output_field=BigIntegerField())
PROMPT_COLUMN = Coalesce("prompt_id", NO_GROUP, output_field=BigIntegerField())


def build_doubled_score(question: int = 1) -> Case:
    """Return an SQL expression for twice the left item's score on question number `question`: 2 for a win, 1
    for a draw and 0 for a loss.
    """
    outcome_expression = build_outcome_expression(question)
    return Case(
        When(Exact(outcome_expression, "left"), then=2),
        When(Exact(outcome_expression, "tie"), then=1),
        default=0,
    )


class _CommaJoin(Aggregate):
    """Aggregates a column into one comma-separated string, which is much faster to read than rows."""

    template = "STRING_AGG((%(expressions)s)::text, ',')"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="GROUP_CONCAT(%(expressions)s)", **extra)


def read_integer_columns(rows: QuerySet[Any], *columns: Any) -> list[Integers]:
    """Return the non-null integer `columns` of `rows` as arrays, in unspecified row order."""
    joined_columns = rows.aggregate(
        **{f"column{index}": _CommaJoin(column) for index, column in enumerate(columns)}
    )
    return [np.fromstring(text or "", dtype=np.int64, sep=",") for text in joined_columns.values()]


def filter_columns(columns: list[Integers], mask: Mask) -> list[Integers]:
    """Return `columns` restricted to the rows where `mask` is true. No copy is made if `mask` selects every
    row.
    """
    return columns if mask.all() else [column[mask] for column in columns]


def index_groups(ids: Integers) -> tuple[Integers, Integers]:
    """Return the sorted distinct values of `ids`, and for each element of `ids` its index in those distinct
    values.

    The sentinel NO_GROUP, which marks a missing id, is excluded from the distinct values and gets the index
    NO_GROUP.
    """
    distinct_ids, index = index_unique_values(ids)
    return (distinct_ids[1:], index - 1) if NO_GROUP in distinct_ids[:1] else (distinct_ids, index)


def pack_column(column: NDArray[Any]) -> Sequence[Any]:
    """Return the NumPy array `column` as an `array.array`, which unpickles quickly and without importing
    NumPy.
    """
    type_code = "d" if column.dtype.kind == "f" else "q"
    return array(type_code, column.astype(type_code).tobytes())
