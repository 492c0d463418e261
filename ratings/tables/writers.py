"""Serialization of rows to CSV or JSON in chunks, so that memory use is independent of the row count."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import Any

ExportRow = Sequence[Any]

# A spreadsheet evaluates a cell with this prefix as a formula, unless an apostrophe precedes it.
FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
# Many locales read 1.500 as 1500.
AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# Prefixes an attribute name that would collide with a built-in column.
ATTRIBUTE_PREFIX = "attribute:"
_CHUNK_SIZE = 250  # rows; small enough not to starve other threads


def _format_cell(value: object) -> object:
    if isinstance(value, float):
        text = repr(value)
        return text + "0" if len(text) < 9 and AMBIGUOUS_NUMBER_PATTERN.fullmatch(text) else text
    if isinstance(value, str):
        return "'" + value if FORMULA_PATTERN.match(value) else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return value


def _format_column(values: Sequence[Any]) -> Iterable[Any]:
    """Apply `_format_cell` to `values`, with fast paths for columns of a single type."""
    value_types = set(map(type, values))
    if value_types <= {int, type(None)}:
        return values
    if value_types == {float}:
        texts = map(repr, values)
        return [
            text if len(text) > 8 else _format_cell(value) for text, value in zip(texts, values, strict=True)
        ]
    if value_types == {bool}:
        return map((_format_cell(False), _format_cell(True)).__getitem__, values)
    if value_types <= {str, type(None)} and not any(map(FORMULA_PATTERN.match, filter(None, set(values)))):
        return values
    return map(_format_cell, values)


def to_csv(columns: Sequence[str], rows: Iterable[ExportRow]) -> Iterator[str]:
    for chunk in chain([[columns]], batched(rows, _CHUNK_SIZE, strict=False)):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(zip(*map(_format_column, zip(*chunk, strict=True)), strict=True))
        yield buffer.getvalue()


def to_json(columns: Sequence[str], rows: Iterable[ExportRow]) -> Iterator[str]:
    """Yield a JSON array of objects, one per line."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    yield "["
    separator = "\n"
    for chunk in batched(rows, _CHUNK_SIZE, strict=False):
        yield separator + ",\n".join(encode(dict(zip(columns, row, strict=True))) for row in chunk)
        separator = ",\n"
    yield "\n]\n"


def to_json_lines(columns: Sequence[str], rows: Iterable[ExportRow]) -> Iterator[str]:
    """Yield `rows` as chunks of JSON Lines. Non-ASCII characters are escaped, because some parsers treat
    Unicode line separators as line breaks.
    """
    for chunk in batched(rows, _CHUNK_SIZE, strict=False):
        yield "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in chunk)


WRITERS: dict[str, Callable[[Sequence[str], Iterable[ExportRow]], Iterator[str]]] = {
    "csv": to_csv,
    "json": to_json,
}
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json", "jsonl": "application/jsonl"}
