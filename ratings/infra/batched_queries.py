"""Runs one ORM query for many sets of parameter values in a single SQL statement.

A page needs 50 to 100 index seeks, and building each query in the ORM takes longer than executing it.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import Expression, Func, IntegerField, QuerySet

from ratings.infra.database import Database, Row

ROW_COUNT = Func("pk", function="count", output_field=IntegerField())  # of all the rows, with no GROUP BY


class BatchParameter(Expression):
    """A filter placeholder for the value at `position` in each value set of `execute_batched`."""

    def __init__(self, position: int, output_field: Any) -> None:
        super().__init__(output_field)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


def execute_batched(query: QuerySet[Any, Any], value_sets: Sequence[Sequence[object]]) -> list[list[Row]]:
    """Return the unordered rows of `query` for each of `value_sets`. SQLite accepts up to 500 sets."""
    sql, params = query.query.sql_with_params()
    select_statements = [f"SELECT {index}, t.* FROM ({sql}) t" for index in range(len(value_sets))]
    bound_params = [
        value_set[param.position] if isinstance(param, BatchParameter) else param
        for value_set in value_sets
        for param in params
    ]
    results: list[list[Row]] = [[] for _ in value_sets]
    for row in (
        Database().execute_sql(" UNION ALL ".join(select_statements), bound_params) if value_sets else ()
    ):
        results[row[0]].append(row[1:])
    return results
