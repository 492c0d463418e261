"""Parsing of item rows from a table or a plain list of lines."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ratings.errors import ApplicationError
from ratings.importing.items.columns import ITEM_SCHEMA, PASTED_ITEM_SCHEMA, is_item_export
from ratings.names import compute_name_key
from ratings.plurals import format_count
from ratings.tables import cells, formats
from ratings.tables.column import Column, combine_columns
from ratings.tables.layout import (
    ATTRIBUTE,
    Layout,
    compute_header_key,
    find_layout,
    format_quoted_list,
    quote_text,
)
from ratings.tables.options import NO_OPTIONS, Options
from ratings.tables.table import InvalidCellError, Table, read_body, read_table, trim_cell
from ratings.tables.writers import ATTRIBUTE_PREFIX

MAX_RATING = 1_000_000
MAX_STAR_RATING = 100  # a “rating” column within this limit holds stars, marks or percentages

_BULLET_PATTERN = re.compile(r"[-*•◦–]\s+(\[[ x]\] )?")
_LIST_NUMBER_PATTERN = re.compile(r"(\d+)[.)]\s+")
_HEADING_PATTERN = re.compile(r"#+ ")


@dataclass(frozen=True, slots=True)
class ItemRow:
    row: int
    name: str
    description: str = ""
    link: str = ""
    picture: str = ""
    rating: float | None = None
    source_id: str = ""
    retired: bool = False
    taken_down: bool = False
    entrant: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    markdown: bool = False

    @property
    def details(self) -> dict[str, object]:
        """The non-empty values that can distinguish this row from another with the same name."""
        fields = {
            "description": self.description,
            "link": self.link,
            "start_rating": self.rating,
            "entrant": self.entrant,
        }
        return build_details(fields, self.attributes)


class ItemTable(NamedTuple):
    rows: list[ItemRow]
    notes: list[str]
    layout: Layout | None = None  # a plain list has none


def build_details(fields: Mapping[str, object], attributes: Mapping[str, str]) -> dict[str, object]:
    attribute_details = {
        f"{ATTRIBUTE} {compute_header_key(name) or name}": value for name, value in attributes.items()
    }
    return {name: value for name, value in {**fields, **attribute_details}.items() if value not in ("", None)}


def find_conflicts(details: Mapping[str, object], other_details: Mapping[str, object]) -> list[str]:
    return [name for name, value in details.items() if other_details.get(name, value) != value]


def read_items(data: bytes, filename: str, options: Options = NO_OPTIONS) -> ItemTable:
    """Parse the table or list in `data`, and return an ItemTable with one row per item. Rows are merged if
    they share an ID, or share a name and have no conflicting values.
    """
    table = _read_item_table(data, filename, options)
    if "last_name" in table:
        table.cells["first_name"] = combine_columns(
            "{} {}".format, *map(table.get_column, ("first_name", "last_name"))
        ).map(str.strip)
        table.rename_column("first_name", "name")
    notes = _convert_star_rating_to_attribute(table)
    rows = list(
        map(
            ItemRow,
            table.row_numbers.tolist(),
            table.parse_column("name", cells.parse_name, ""),
            table.parse_column("description", cells.build_text_parser(cells.MAX_DESCRIPTION_LENGTH), ""),
            table.parse_column("link", cells.parse_link, ""),
            table.parse_column("picture", cells.build_text_parser(cells.MAX_LINK_LENGTH), ""),
            cells.parse_number_column(table, "rating", minimum=-MAX_RATING, maximum=MAX_RATING),
            table.parse_column("id", cells.parse_identifier, ""),
            combine_columns(
                lambda retired, active: retired or not active,
                cells.parse_boolean_column(table, "retired", default=False),
                cells.parse_boolean_column(table, "active", default=True),
            ),
            cells.parse_boolean_column(table, "taken_down", default=False),
            table.parse_column("entrant", cells.build_text_parser(cells.MAX_ID_LENGTH), ""),
            _parse_attributes(table),
            strict=True,
        )
    )
    is_unnamed = ~(
        table.get_column("name").map_to_array(bool) | table.get_column("picture").map_to_array(bool)
    )
    table.add_errors(is_unnamed, "name", lambda _: "the item has no name.")
    table.raise_if_errors()
    if not rows:
        raise ApplicationError("The file names no items.")
    _reject_totals_row(table, rows)
    items = _deduplicate_rows(table, rows)
    table.raise_if_errors()
    if names := list(dict.fromkeys(name for item in items for name in item.attributes)):
        notes.append(f"Kept as attributes, which voters see only if you choose: {format_quoted_list(names)}.")
    if len(rows) > len(items):
        notes.append(
            f"Left out {format_count(len(rows) - len(items), 'row', 'rows')}: "
            "the same item as an earlier row."
        )
    return ItemTable(items, table.build_notes() + notes, table.layout if table.layout.labels else None)


def _read_item_table(data: bytes, filename: str, options: Options) -> Table:
    if (
        PurePath(filename).suffix.lower() in formats.TABLE_SUFFIXES
        or formats.is_workbook(data)
        or options.column
    ):
        return read_table(data, filename, ITEM_SCHEMA, options)
    # Spreadsheets save tab-separated tables as .txt, and people paste them.
    if (layout := find_layout(data, filename, PASTED_ITEM_SCHEMA, options)).roles:
        return read_body(layout, options)
    lines = Column.from_values(map(trim_cell, formats.decode_text(data, options)[0].splitlines()))
    headerless_layout = replace(layout, header_row=0, labels=[])
    table = Table(headerless_layout, options, {"name": "name"}, {"name": lines}, np.arange(1, len(lines) + 1))
    table.filter_rows(lines.map_to_array(lambda line: bool(line) and not line.startswith("```")))
    _strip_list_markers(table)
    return table


def _convert_star_rating_to_attribute(table: Table) -> list[str]:
    """Reclassify a “rating” column as an attribute if it holds star ratings instead of starting ratings and
    the user did not map it. Return notes for the user.
    """
    layout, position = table.layout, table.layout.roles.get("rating")
    if (
        position is None
        or position in layout.explicit_roles
        or layout.header_keys[position] != "rating"
        or is_item_export(layout.header_keys)
    ):
        return []
    rating_cells = [
        cell for cell in table.get_column("rating").values if cell.casefold() not in cells.MISSING_VALUES
    ]
    if not rating_cells or cells.can_exceed_limit(table, "rating", MAX_STAR_RATING):
        return []
    del layout.roles["rating"]
    table.rename_column("rating", f"{ATTRIBUTE} {position}")
    label = layout.get_label(position)
    hint = table.options.format_mapping_hint(f"--column rating={position + 1}")
    return [
        f"{quote_text(label)} looks like stars or marks, so it is not where the items start. "
        f"Should it be? {hint}"
    ]


def _parse_attributes(table: Table) -> Iterator[dict[str, str]]:
    columns: dict[str, Column[str]] = {}
    # The paths in our item export locate another board's source files, and must not be shown to voters.
    private_columns = ("path", "raw_path") if is_item_export(table.layout.header_keys) else ()
    for position in range(len(table.layout.labels)):
        if table.layout.labels[position] in private_columns:
            continue
        if (name := f"{ATTRIBUTE} {position}") in table and table.layout.header_keys[
            position
        ] != "entrynumber":
            try:
                label = cells.build_text_parser(cells.MAX_ID_LENGTH)(
                    " ".join(table.labels[name].removeprefix(ATTRIBUTE_PREFIX).split())
                )
            except InvalidCellError as error:
                raise ApplicationError(f"The header of column {position + 1} {error}") from None
            table.cells[name] = table.cells[name].map(str)  # keep lists and error values as text
            columns[f"{label} ({position + 1})" if label in columns else label] = table.parse_column(
                name, cells.build_text_parser(cells.MAX_DESCRIPTION_LENGTH), ""
            )
    rows = zip(table.row_numbers, *columns.values(), strict=True)
    return (
        {label: value for label, value in zip(columns, values, strict=True) if value} for _, *values in rows
    )


def _strip_list_markers(table: Table) -> None:
    """Remove the leading bullet or sequence number from each name in `table`, and drop Markdown headings. Do
    nothing unless every non-heading line has such a marker.
    """
    lines = [line for line in table.get_column("name") if not _HEADING_PATTERN.match(line)]
    number_matches = [
        match if match and match[1] == str(number) else None
        for number, match in enumerate(map(_LIST_NUMBER_PATTERN.match, lines), start=1)
    ]
    for matches in (list(map(_BULLET_PATTERN.match, lines)), number_matches):
        if len(lines) > 1 and all(matches):
            table.filter_rows(
                table.get_column("name").map_to_array(lambda line: not _HEADING_PATTERN.match(line))
            )
            table.cells["name"] = Column.from_values(
                match.string[match.end() :] for match in matches if match
            )


def _reject_totals_row(table: Table, rows: list[ItemRow]) -> None:
    *other_rows, last_row = rows
    if compute_header_key(last_row.name) not in ("total", "totals", "sum", "grandtotal"):
        return
    for name, total in last_row.details.items():
        with suppress(ValueError):
            numbers = [
                float(str(row.details.get(name, 0)).replace(",", ".")) for row in (*other_rows, last_row)
            ]
            if total and abs(2 * numbers[-1] - sum(numbers)) < 1:
                table.add_error(len(other_rows), "name", "this is a row of totals, not an item. Remove it.")
                return


def _deduplicate_rows(table: Table, rows: list[ItemRow]) -> list[ItemRow]:
    unique_rows: list[ItemRow] = []
    first_index_by_key: dict[object, int] = {}
    seen_keys = set()
    for index, row in enumerate(rows):
        key = row.source_id or (compute_name_key(row.name), row.picture)
        first_index = first_index_by_key.setdefault(key, len(unique_rows))
        first_row = unique_rows[first_index] if first_index < len(unique_rows) else row
        conflicting_fields = find_conflicts(first_row.details, row.details) if first_row is not row else []
        if compute_name_key(first_row.name) != compute_name_key(row.name):
            table.add_error(
                index, "id", f"{quote_text(row.source_id)} is also the ID of {quote_text(first_row.name)}."
            )
        elif row.source_id and (conflicting_fields or "" != first_row.picture != row.picture != ""):
            table.add_error(
                index,
                "id",
                f"{quote_text(row.source_id)} is also in row {first_row.row}, with other details.",
            )
        elif first_row is row:
            unique_rows.append(row)
        elif not conflicting_fields:
            blank_fields = [
                name
                for name in ("description", "link", "picture", "rating", "entrant")
                if getattr(first_row, name) in ("", None)
            ]
            filled_fields = {name: getattr(row, name) for name in blank_fields}
            unique_rows[first_index] = replace(
                first_row, attributes={**row.attributes, **first_row.attributes}, **filled_fields
            )
        elif (full_key := (key, frozenset(row.details.items()))) not in seen_keys:
            seen_keys.add(full_key)
            unique_rows.append(row)
    return unique_rows
