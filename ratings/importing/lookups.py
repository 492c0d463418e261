"""Batched lookups, so that an import's cost depends on the file's size and not the board's."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

from django.db.models import QuerySet

_MAX_VALUES_PER_QUERY = 900


def filter_in_batches(queryset: QuerySet[Any, Any], field: str, values: Iterable[object]) -> Iterator[Any]:
    """Yield the rows of `queryset` whose `field` is in `values`, with one query per batch of values."""
    for batch in batched(values, _MAX_VALUES_PER_QUERY, strict=False):
        yield from queryset.filter(**{f"{field}__in": batch})


def parse_primary_keys(texts: Iterable[str]) -> set[int]:
    """Return, as integers, the `texts` that could be primary keys in this database."""
    return {int(text) for text in texts if text.isascii() and text.isdigit() and len(text) < 19}
