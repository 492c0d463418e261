"""Conversion of record-based files to rows: JSON, JSON Lines and chess games in PGN."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from ratings.errors import ApplicationError

_WHITESPACE_PATTERN = re.compile(r"\s*")
_OPTIONAL_COMMA_PATTERN = re.compile(r"\s*,?\s*")
_WRAPPER_KEYS = {
    "items",
    "options",
    "teams",
    "players",
    "matches",
    "games",
    "results",
    "votes",
    "data",
    "rows",
}
_MAX_COLUMNS = 1_000
_MAX_FLATTENED_KEYS = 12  # a nested object with more keys is not split into columns
PGN_TAG = re.compile(r'^\s*\[(\w+) +"(.*)"\]\s*$', re.MULTILINE)
_PGN_COLUMNS = ["White", "Black", "Result", "Date", "Event"]


class NumericCell(str):
    """A cell that the file stored as a number, so its period is always a decimal point."""

    __slots__ = ()


_raw_decode = json.JSONDecoder(parse_float=NumericCell, parse_int=NumericCell, parse_constant=str).raw_decode


def iter_json_rows(text: str) -> Iterator[list[Any]]:
    """Return an iterator over the header row and data rows of the JSON or JSON Lines `text`. The text is
    parsed twice, first to collect the column names, so that records need not be kept in memory.
    """
    iter_records = _build_record_reader(text)
    record_types, labels = set(), dict[str, Any]()
    for record in iter_records():
        record_types.add(type(record))
        if isinstance(record, dict) and len(labels) < _MAX_COLUMNS:
            labels.update(_flatten_record(record))
    if record_types <= {dict}:
        return chain(
            [list(labels)], (list(map(_flatten_record(record).get, labels)) for record in iter_records())
        )
    if record_types == {list}:
        return iter_records()
    if record_types <= {str, NumericCell}:
        return ([name] for name in chain(["name"], iter_records()))
    raise ApplicationError(
        "The JSON is not a table: it should be a list of objects, or one object on each line."
    )


def _build_record_reader(text: str) -> Callable[[], Iterator[Any]]:
    start = _skip_pattern(_WHITESPACE_PATTERN, text, 0)
    first_line_closes_array = text[start : text.find("\n", start)].rstrip().endswith("]")
    if text[start] == "[" and not (first_line_closes_array and re.search(r"\]\s*\n\s*\[", text)):
        return lambda: _iter_array_elements(text, start + 1)
    first_values = list(islice(_iter_top_level_values(text), 2))
    if len(first_values) == 1 and isinstance(first_values[0], dict | list):
        records = _unwrap_records(first_values[0]) if isinstance(first_values[0], dict) else first_values[0]
        return lambda: iter(records)
    return lambda: _iter_top_level_values(text)


def _iter_top_level_values(text: str) -> Iterator[Any]:
    offset = 0
    while (offset := _skip_pattern(_WHITESPACE_PATTERN, text, offset)) < len(text):
        value, offset = _decode_value(text, offset)
        yield value


def _iter_array_elements(text: str, offset: int) -> Iterator[Any]:
    """Yield the elements of the JSON array whose opening bracket precedes `offset`."""
    offset, has_comma = _skip_pattern(_WHITESPACE_PATTERN, text, offset), False
    while has_comma or text[offset : offset + 1] != "]":
        value, end = _decode_value(text, offset)
        yield value
        offset = _skip_pattern(_OPTIONAL_COMMA_PATTERN, text, end)
        has_comma = "," in text[end:offset]
        if not has_comma and text[offset : offset + 1] != "]":
            raise _build_syntax_error(
                json.JSONDecodeError("Expecting a comma or a closing bracket", text, offset)
            )
    if (offset := _skip_pattern(_WHITESPACE_PATTERN, text, offset + 1)) < len(text):
        raise _build_syntax_error(
            json.JSONDecodeError("The list has ended, but the file goes on", text, offset)
        )


def _decode_value(text: str, offset: int) -> tuple[Any, int]:
    try:
        return _raw_decode(text, offset)
    except json.JSONDecodeError as error:
        raise _build_syntax_error(error) from error
    except RecursionError as error:
        raise ApplicationError("The JSON is nested too deeply to be a table.") from error


def _build_syntax_error(error: json.JSONDecodeError) -> ApplicationError:
    return ApplicationError(f"Line {error.lineno}, column {error.colno} is not JSON: {error.msg}.")


def _skip_pattern(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


def _unwrap_records(record: dict[str, Any]) -> list[Any]:
    """Return the list of records inside a wrapper object such as {"items": [...], "next": null}. Return
    `[record]` if `record` is not a wrapper.
    """
    lists_by_key = {key: value for key, value in record.items() if isinstance(value, list)}
    if "winner" in record or "name" in record:
        lists_by_key = {key: value for key, value in lists_by_key.items() if key.lower() in _WRAPPER_KEYS}
    return next(iter(lists_by_key.values())) if len(lists_by_key) == 1 else [record]


def _flatten_record(record: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Flatten nested objects up to `depth` levels: {"score": {"ft": [2, 1]}} gives the key `score.ft`."""
    if dict not in map(type, record.values()):
        return record
    flattened_record: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth and len(value) <= _MAX_FLATTENED_KEYS:
            flattened_record |= {
                f"{key}.{inner_key}": inner_value
                for inner_key, inner_value in _flatten_record(value, depth - 1).items()
            }
        else:
            flattened_record[key] = value
    return flattened_record


def iter_pgn_rows(text: str) -> Iterator[list[str]]:
    """Yield a header and one row per chess game in the PGN `text`. A tag that follows moves starts a new
    game. An unknown value (`?`) becomes an empty cell.
    """
    yield _PGN_COLUMNS
    games: list[dict[str, str]] = []
    end = 0
    for tag in PGN_TAG.finditer(text):
        if not games or text[end : tag.start()].strip() or tag[1] in games[-1]:
            games.append({})
        is_unknown = tag[2] == "?" or (tag[1] == "Date" and "?" in tag[2])
        games[-1][tag[1]], end = "" if is_unknown else tag[2], tag.end()
    yield from ([game.get(column, "") for column in _PGN_COLUMNS] for game in games)
