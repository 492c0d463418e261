"""Parsers that convert a cell to text, a link, a boolean or a number."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

from django.core.exceptions import ValidationError

from ratings.models.fields import validate_link
from ratings.tables.column import Column
from ratings.tables.records import NumericCell
from ratings.tables.table import AmbiguousCellError, InvalidCellError, Table
from ratings.tables.writers import AMBIGUOUS_NUMBER_PATTERN

MAX_NAME_LENGTH = 300
MAX_DESCRIPTION_LENGTH = 20_000
MAX_LINK_LENGTH = 1_000
MAX_ID_LENGTH = 200

# Placeholders for a missing value in a column of numbers or dates. They never apply to names.
MISSING_VALUES = {"", "-", "–", "—", "?", "na", "n/a", "nan", "nat", "null", "none"}
MISSING_VALUES |= {"tbd", "tba", "tbc", "v", "vs", "postponed", "cancelled", "canceled", "p-p", "-:-", "*"}
_TRUE_VALUES = {"true", "t", "yes", "y", "1", "1.0", "x", "✓", "wahr", "vrai", "ja", "oui", "vero", "waar"}
_TRUE_VALUES |= {"verdadero", "verdadeiro", "v", "sí", "si", "sim"}
_FALSE_VALUES = {
    "false",
    "f",
    "no",
    "n",
    "0",
    "0.0",
    "falsch",
    "faux",
    "nein",
    "non",
    "onwaar",
    "falso",
    "não",
    "nao",
}

_INVALID_CHARACTERS = re.compile("[\0\ud800-\udfff]")
_NUMBER_PATTERNS = {
    "point": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d*)?(e[+-]?\d+)?", re.ASCII),
    "comma": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?(e[+-]?\d+)?", re.ASCII),
}
_FLOAT_TRANSLATIONS = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}


def build_text_parser(max_length: int) -> Callable[[str], str]:
    def parse_text(cell: str) -> str:
        if _INVALID_CHARACTERS.search(cell):
            raise InvalidCellError(
                "contains a NUL or half of a character, which cannot be stored. Remove it."
            )
        normalized_text = str(unicodedata.normalize("NFC", cell))
        if len(normalized_text) > max_length:
            raise InvalidCellError(f"has {len(normalized_text):,} characters; the limit is {max_length:,}.")
        return normalized_text

    return parse_text


def parse_name(cell: str) -> str:
    return build_text_parser(MAX_NAME_LENGTH)(replace_nonbreaking_spaces(cell))


def replace_nonbreaking_spaces(cell: str) -> str:
    """Return `cell` with no-break spaces replaced by ordinary spaces. Pasted names often contain no-break
    spaces, which prevent line wrapping.
    """
    return re.sub("[\xa0\u2007\u202f]", " ", cell)


def parse_identifier(cell: str) -> str:
    """Return the ID in `cell` without a trailing `.0`, which pandas adds to integers in a column with missing
    values.
    """
    return build_text_parser(MAX_ID_LENGTH)(re.sub(r"^(\d+)\.0$", r"\1", cell))


def parse_link(cell: str) -> str:
    url = build_text_parser(MAX_LINK_LENGTH)(f"https://{cell}" if cell.lower().startswith("www.") else cell)
    try:
        validate_link(url)
    except ValidationError as error:
        raise InvalidCellError("is not a web address that starts with https:// or http://.") from error
    return url


def normalize_keyword(cell: str) -> str:
    """Return `cell` NFKC-normalized and case-folded, without a trailing period."""
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")


def parse_boolean(cell: str) -> bool | None:
    if (key := normalize_keyword(cell)) in _TRUE_VALUES or key in _FALSE_VALUES:
        return key in _TRUE_VALUES
    if key not in MISSING_VALUES:
        raise InvalidCellError("is neither TRUE nor FALSE.")
    return None


def parse_boolean_column(table: Table, column_name: str, *, default: bool) -> Column[bool]:
    return table.parse_column(column_name, parse_boolean, None).map(
        lambda value: default if value is None else value
    )


def parse_number_column(
    table: Table, column_name: str, *, minimum: float, maximum: float
) -> Column[float | None]:
    """Return column `column_name` parsed as numbers between `minimum` and `maximum`. For an ambiguous value
    such as 1,500, the decimal mark comes from the `decimal` import option or from the column's other cells.
    """
    column_decimal_marks: list[str] = []

    def get_decimal_mark(cell: str) -> str:
        decimal_marks = _find_decimal_marks(cell)
        if not decimal_marks:
            raise InvalidCellError("is not a number.")
        if len(decimal_marks) == 1 or not AMBIGUOUS_NUMBER_PATTERN.fullmatch(_normalize_number(cell)):
            return decimal_marks[0]
        if table.options.decimal:
            return table.options.decimal
        if not column_decimal_marks:
            marks_per_cell = (
                _find_decimal_marks(other_cell) for other_cell in table.get_column(column_name).values
            )
            column_decimal_marks.extend(
                {decimal_marks[0] for decimal_marks in marks_per_cell if len(decimal_marks) == 1}
                or _NUMBER_PATTERNS
            )
        if len(column_decimal_marks) > 1:
            raise AmbiguousCellError(
                "could have a decimal mark or a thousands mark. "
                f"{table.options.format_option_hint('decimal')}"
            )
        return column_decimal_marks[0]

    def parse_number(cell: str) -> float | None:
        if cell.casefold() in MISSING_VALUES:
            return None
        try:
            value = float(_normalize_number(cell).translate(_FLOAT_TRANSLATIONS[get_decimal_mark(cell)]))
        except ValueError as error:
            raise InvalidCellError("is not a number.") from error
        if not minimum <= value <= maximum:
            raise InvalidCellError(f"is not a number from {minimum:,.0f} to {maximum:,.0f}.")
        return value

    return table.parse_column(column_name, parse_number, None)


def can_exceed_limit(table: Table, column_name: str, limit: float) -> bool:
    """Return whether any number in column `column_name` exceeds `limit` in absolute value, or has an
    ambiguous decimal mark (as in 1,500) and so might.
    """
    table_copy = replace(table, errors=[])
    numbers = parse_number_column(table_copy, column_name, minimum=-math.inf, maximum=math.inf).values
    return any(
        bool(AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell)) if number is None else abs(number) > limit
        for cell, number in zip(table.get_column(column_name).values, numbers, strict=True)
    )


def _normalize_number(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).lower().replace("−", "-")


def _find_decimal_marks(cell: str) -> list[str]:
    """Return the decimal marks (“point”, “comma”) under which `cell` is a valid number."""
    if isinstance(cell, NumericCell):
        return ["point"] if "." in cell else list(_NUMBER_PATTERNS)
    return [mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(_normalize_number(cell))]


def parse_duration(cell: str) -> float | None:
    """Return the number in `cell`, or None for a missing value. A comma is read as a decimal mark, because
    durations have no thousands separators.
    """
    if cell.casefold() in MISSING_VALUES:
        return None
    try:
        value = float(cell.replace(",", "."))
    except ValueError as error:
        raise InvalidCellError("is not a number.") from error
    if not math.isfinite(value):
        raise InvalidCellError("is not a number.")
    return value
