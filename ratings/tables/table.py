"""A table stored as columns of text, which reports invalid cells by row and column."""

import csv
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.names import normalize_text
from ratings.tables.column import Array, Column, ValueEncoder, iter_scalars
from ratings.tables.formats import UnsupportedCell
from ratings.tables.layout import (
    ATTRIBUTE,
    Layout,
    TableSchema,
    find_layout,
    format_quoted_list,
    quote_text,
    validate_layout,
)
from ratings.tables.options import OptionRequiredError, Options
from ratings.tables.records import NumericCell
from ratings.tables.writers import FORMULA_PATTERN

MAX_ROWS = 5_000_000
MAX_REPORTED_ERRORS = 10
_CHUNK_SIZE = 500


class InvalidCellError(Exception):
    """A cell cannot be parsed. The message completes the sentence “Row 3, column X: “value” ...”."""


class AmbiguousCellError(InvalidCellError):
    """A cell can be parsed in several ways, so the user must set an import option."""


class InvalidRowsError(ApplicationError):
    """The table matches the requested schema, but some of its cells are invalid."""


class AmbiguousRowsError(InvalidRowsError, OptionRequiredError):
    """Raised when a table has invalid cells, at least one of which needs an import option to be parsed
    unambiguously.
    """


class RowError(NamedTuple):
    row_number: int
    message: str
    is_ambiguous: bool


@dataclass
class Table:
    """A parsed file as columns of text, with the errors found so far. `cells` and `labels` are keyed by
    column role, such as `winner`, or by `attribute N` for a free-form column at position N.
    """

    layout: Layout
    options: Options
    labels: dict[str, str]
    cells: dict[str, Column[str]]
    row_numbers: Array  # each row's number in the file
    errors: list[RowError] = field(default_factory=list)
    error_count: int = 0

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, name: str) -> bool:
        return name in self.labels

    def get_column(self, name: str) -> Column[str]:
        return self.cells[name] if name in self else Column.from_constant("", len(self))

    def rename_column(self, name: str, new_name: str) -> None:
        if name in self:
            self.cells[new_name], self.labels[new_name] = self.cells.pop(name), self.labels.pop(name)

    def filter_rows(self, mask: Array) -> int:
        """Drop the rows where `mask` is false, and return the number dropped."""
        dropped_count = len(self) - int(mask.sum())
        if dropped_count:
            self.row_numbers = self.row_numbers[mask]
            self.cells = {name: cells.take(mask) for name, cells in self.cells.items()}
        return dropped_count

    def parse_column[T](self, name: str, parser: Callable[[str], T], default: T) -> Column[T]:
        """Return column `name` with each cell parsed by `parser`. Empty cells, invalid cells and all rows of
        a missing column get the value `default`. Invalid cells are also recorded as errors.
        """
        return Column(list(self.parse_distinct_values(name, parser, default)), self.get_column(name).codes)

    def parse_distinct_values[T](self, name: str, parser: Callable[[str], T], default: T) -> Iterator[T]:
        column, error_messages = self.get_column(name), dict[int, str]()
        ambiguous_codes: list[int] = []
        for code, cell in enumerate(column.values):
            try:
                if isinstance(cell, UnsupportedCell):
                    raise InvalidCellError("is not a value that can be imported.")
                yield parser(cell) if cell else default
            except InvalidCellError as error:
                if isinstance(error, AmbiguousCellError):
                    ambiguous_codes.append(code)
                error_messages[code] = (
                    f"{quote_text(cell)} {error}" if len(error_messages) < MAX_REPORTED_ERRORS else ""
                )
                yield default
        if error_messages:
            invalid_mask = np.isin(column.codes, list(error_messages))
            self.add_errors(
                invalid_mask,
                name,
                lambda index: error_messages[int(column.codes[index])],
                is_ambiguous=lambda index: int(column.codes[index]) in ambiguous_codes,
            )

    def format_row_label(self, index: int) -> str:
        return f"{self.layout.grid.row_noun} {self.row_numbers[index]}"

    def add_error(self, index: int, name: str, message: str, *, is_ambiguous: bool = False) -> None:
        self.error_count += 1
        if message and len(self.errors) < 100 * MAX_REPORTED_ERRORS:
            column = f", column “{self.labels[name]}”" if name in self.labels else ""
            self.errors.append(
                RowError(
                    int(self.row_numbers[index]),
                    f"{self.format_row_label(index)}{column}: {message}",
                    is_ambiguous,
                )
            )

    def add_errors(
        self,
        invalid_mask: Array,
        name: str,
        message: Callable[[int], str],
        *,
        is_ambiguous: Callable[[int], bool] = lambda index: False,
    ) -> None:
        indexes = np.flatnonzero(invalid_mask)
        for index in iter_scalars(indexes[:MAX_REPORTED_ERRORS]):
            self.add_error(index, name, message(index), is_ambiguous=is_ambiguous(index))
        self.error_count += len(indexes[MAX_REPORTED_ERRORS:])

    def raise_if_errors(self) -> None:
        """Raise `InvalidRowsError` if any error was recorded."""
        if self.error_count:
            reported_errors = sorted(self.errors)[:MAX_REPORTED_ERRORS]
            lines = [error.message for error in reported_errors]
            if self.error_count > len(lines):
                lines.append(f"And {self.error_count - len(lines):,} more.")
            is_ambiguous = any(error.is_ambiguous for error in reported_errors)
            raise (AmbiguousRowsError if is_ambiguous else InvalidRowsError)("\n".join(lines))

    def build_notes(self) -> list[str]:
        """Return notes for the user on the encoding, header row, saved mapping and unused columns."""
        layout, options = self.layout, self.options
        notes = options.get_encoding_notes(layout.grid.encoding)
        if layout.uses_saved_mapping:
            notes.append("The columns have the roles that they were last given on this board.")
        if not layout.header_row and layout.labels:
            notes.append(
                "The first row was read like the others. Is it a header? "
                f"{options.format_option_hint('header')}"
            )
        if any(sum(map(bool, row)) > 1 for row in layout.leading_rows[: max(layout.header_row - 1, 0)]):
            notes.append(f"The header is row {layout.header_row}. The rows above it were not read.")
        unused_labels = [
            layout.get_label(position)
            for position, label in enumerate(layout.labels)
            if layout.get_role(position) not in (*layout.roles, ATTRIBUTE)
            and (
                label.strip()
                or any(
                    "".join(row[position : position + 1]).strip()
                    for row in layout.leading_rows[layout.header_row :]
                )
            )
        ]
        return notes + [f"Columns not used: {format_quoted_list(unused_labels)}."] * bool(unused_labels)


def trim_cell(cell: str) -> str:
    """Strip surrounding whitespace, including zero-width spaces. Multi-line text keeps its indentation."""
    if cell.startswith((" ", "\t", "\r", "\n")) and "\n" in cell.strip():
        return normalize_text(cell)
    return cell.strip().strip("\u200b\u2060\ufeff ").strip()


def read_table(data: bytes, filename: str, schema: TableSchema, options: Options) -> Table:
    """Return a table of the file's columns that have a role in `schema` or are attributes."""
    return read_body(find_layout(data, filename, schema, options), options)


def read_body(layout: Layout, options: Options) -> Table:
    validate_layout(layout, options)
    header, width = layout.labels, len(layout.labels)
    positions = layout.roles | {
        f"{ATTRIBUTE} {position}": position
        for position in range(width)
        if layout.get_role(position) == ATTRIBUTE
    }
    labels = {name: _unescape_formula(layout.get_label(position)) for name, position in positions.items()}
    first_row_number = next_row_number = layout.header_row + 1 if layout.grid.row_noun == "Row" else 1
    table = Table(layout, options, labels, {}, np.arange(0))
    encoders = {name: (ValueEncoder(), array("i")) for name in positions}
    for chunk in _iter_chunks(layout.iter_body_rows(), first_row_number):
        if next_row_number - first_row_number + len(chunk) > MAX_ROWS:
            raise ApplicationError(
                f"The table has more than {MAX_ROWS:,} rows. Split it and import the parts."
            )
        if width == 1 or set(map(len, chunk)) != {width} or header in chunk:
            table.row_numbers = np.arange(next_row_number, next_row_number + len(chunk))
            chunk[:] = [_normalize_row(row, table, index) for index, row in enumerate(chunk)]
        columns = list(zip(*chunk, strict=True))
        for name, (encoder, codes) in encoders.items():
            codes.extend(map(encoder.__getitem__, columns[positions[name]]))
        next_row_number += len(chunk)
        jobs.report_progress(next_row_number, layout.grid.estimated_row_count, "Reading the file")
    table.raise_if_errors()
    table.row_numbers = np.arange(first_row_number, next_row_number, dtype=np.int32)
    clean_cell = _trim_text_cell if layout.grid.row_noun != "Row" else _unescape_formula
    has_content = np.zeros(len(table), bool)
    for name, (encoder, codes) in encoders.items():
        values = map(_clear_if_blank if name in layout.schema.verbatim_roles else clean_cell, encoder)
        table.cells[name] = Column(list(values), np.frombuffer(codes, np.int32))
        # A row whose only text is in a column with no header counts as empty.
        if name in layout.roles or header[positions[name]].strip():
            has_content |= table.cells[name].map_to_array(bool)
    table.filter_rows(has_content)
    layout.grid.rows = iter(())  # otherwise the summary would keep the file in memory
    return table


def _iter_chunks(rows: Iterator[list[str]], first_row_number: int) -> Iterator[list[list[str]]]:
    while True:
        chunk: list[list[str]] = []
        try:
            chunk.extend(islice(rows, _CHUNK_SIZE))
        except csv.Error as error:
            raise ApplicationError(
                f"Row {first_row_number + len(chunk)} has a quotation mark that is "
                "unclosed or followed by text. "
                'Put the whole cell in quotation marks and double those inside it: "The ""Best"" One".'
            ) from error
        if not chunk:
            return
        yield chunk
        first_row_number += len(chunk)


def _normalize_row(row: list[str], table: Table, index: int) -> list[str]:
    """Pad or truncate `row` to the header's width. Repeated headers, comments and code fences become empty
    rows.
    """
    labels = table.layout.labels
    width = len(labels)
    only_cell = row[0] if len(row) == 1 else ""
    if only_cell.startswith("```") or (width > 1 and (row == labels or only_cell.startswith("# "))):
        row = []
    if any(map(str.strip, row[width:])):
        table.add_error(
            index,
            "",
            f"there are {len(row)} cells, but the header has {width}. "
            "If a cell contains the separator, put it in quotation marks.",
        )
    return row[:width] + [""] * (width - len(row))


def _trim_text_cell(cell: str) -> str:
    return cell if isinstance(cell, NumericCell | UnsupportedCell) else trim_cell(cell)


def _clear_if_blank(cell: str) -> str:
    return cell if trim_cell(cell) else ""


def _unescape_formula(cell: str) -> str:
    """Trim `cell` and remove the apostrophe that stops a spreadsheet from evaluating it as a formula."""
    text = _trim_text_cell(cell)
    return text[1:] if text[:1] == "'" and FORMULA_PATTERN.match(text) else text
