"""Detection of a table's header row and of each column's role (its meaning, such as `winner` or `date`)."""

import csv
import hashlib
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from ratings.errors import ApplicationError
from ratings.names import compute_header_key as compute_header_key
from ratings.tables import formats
from ratings.tables.formats import Grid
from ratings.tables.options import OptionRequiredError, Options

MAX_HEADER_SEARCH_ROWS = 30
IGNORE, ATTRIBUTE = "ignore", "attribute"
_MARKDOWN_SEPARATOR = re.compile(r"[-: ]{4,}")  # under the header of a table in Markdown
_MAX_LISTED_LABELS = 40

RolePositions = dict[str, int]  # the position of the column that has each role


class AmbiguousSheetError(OptionRequiredError):
    """Raised when several sheets of a workbook match the schema. `sheet_names` lists those sheets in one
    string.
    """

    def __init__(self, sheet_names: str, *, hint: str) -> None:
        super().__init__(f"More than one sheet could be meant: {sheet_names}. {hint}")
        self.sheet_names = sheet_names


class HeaderNotFoundError(ApplicationError):
    """The file has no header that matches the requested schema."""


@dataclass(frozen=True)
class TableSchema:
    """The column roles of one type of table, and the functions that infer them from normalized headers."""

    name: str
    roles: Mapping[str, str]  # each role's space-separated aliases
    default_role: str  # for a column with no role: IGNORE or ATTRIBUTE
    guess_roles: Callable[[list[str]], RolePositions]
    # Takes all roles and the explicitly set ones. Returns the roles to read, or {} if they are too few.
    resolve_roles: Callable[[RolePositions, Collection[str]], RolePositions]
    requirements_message: str
    example_roles: Sequence[str]  # a sufficient set of roles
    # Returns the reason to reject a header that the user has not mapped, or an empty string.
    get_rejection_reason: Callable[[list[str]], str] = lambda keys: ""
    verbatim_roles: Collection[str] = ()  # roles whose cells keep their indentation and apostrophes

    @property
    def role_choices(self) -> list[str]:
        return list(dict.fromkeys([*self.roles, self.default_role, IGNORE]))

    def parse_role(self, role_name: str) -> str:
        key = compute_header_key(role_name)
        matching_roles = [role for role in self.role_choices if compute_header_key(role) == key]
        matching_roles += [role for role, aliases in self.roles.items() if key in aliases.split()]
        if not matching_roles:
            raise ApplicationError(
                f"{quote_text(role_name)} is not a role. The roles are: {', '.join(self.role_choices)}."
            )
        return matching_roles[0]


@dataclass
class Layout:
    """A table's header row and column roles. `header_row` is 1-based, or 0 if there is no header. `roles`
    maps each role, such as `winner`, to a column index, and is empty if required columns were not recognized.
    """

    schema: TableSchema
    grid: Grid
    leading_rows: list[list[str]]
    header_row: int
    labels: list[str]
    roles: RolePositions = field(default_factory=dict)
    explicit_roles: dict[int, str] = field(default_factory=dict)  # by position; set by the user or saved
    uses_saved_mapping: bool = False

    @property
    def header_keys(self) -> list[str]:
        return list(map(compute_header_key, self.labels))

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join([self.schema.name, *self.header_keys]).encode()).hexdigest()

    def get_label(self, position: int) -> str:
        return self.labels[position].strip() or f"Column {position + 1}"

    def get_role(self, position: int) -> str:
        matching_roles = (role for role, index in self.roles.items() if index == position)
        return next(
            matching_roles,
            IGNORE if self.explicit_roles.get(position) == IGNORE else self.schema.default_role,
        )

    def iter_body_rows(self) -> Iterator[list[str]]:
        return chain(self.leading_rows[self.header_row :], self.grid.rows)


def quote_text(text: str) -> str:
    escaped_text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:60])
    return f"“{escaped_text}{'…' * (len(text) > 60)}”"


def format_quoted_list(labels: Sequence[str]) -> str:
    omitted_count = len(labels) - _MAX_LISTED_LABELS
    return ", ".join(map(quote_text, labels[:_MAX_LISTED_LABELS])) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )


def find_columns(keys: list[str], aliases_by_role: Mapping[str, str]) -> RolePositions:
    """Return the column position of each role whose alias is among the normalized headers in `keys`. Each
    role's aliases are space-separated, in order of priority.
    """
    present_aliases_by_role = {
        name: [key for key in aliases.split() if key in keys] for name, aliases in aliases_by_role.items()
    }
    return {
        name: keys.index(present_aliases[0])
        for name, present_aliases in present_aliases_by_role.items()
        if present_aliases
    }


def find_layout(data: bytes, filename: str, schema: TableSchema, options: Options) -> Layout:
    """Return the layout (sheet, separator and header row) with the most recognized columns. Ties go to the
    layout with the most columns.
    """
    if options.header and not (options.header.isdecimal() and len(options.header) < 4):
        raise ApplicationError(
            f"The header's row is a number from 0 to 999, not {quote_text(options.header)}."
        )
    layouts = [
        _detect_grid_layout(grid, schema, options) for grid in formats.read_grids(data, filename, options)
    ]
    if not layouts:
        raise ApplicationError("The workbook has no sheet to read.")
    candidates = [layout for layout in layouts if layout.roles]
    if len(candidates) > 1 and candidates[0].grid.sheet:
        names = format_quoted_list([layout.grid.sheet for layout in candidates])
        raise AmbiguousSheetError(names, hint=options.format_option_hint("sheet"))
    return max(layouts, key=lambda layout: (len(layout.roles), len(layout.labels)))


def validate_layout(layout: Layout, options: Options) -> None:
    """Raise ApplicationError if `layout` lacks required columns, has duplicate headers or is rejected by its
    schema. For missing columns, the message explains how to assign column roles.
    """
    schema, keys = layout.schema, layout.header_keys
    if not set(layout.explicit_roles.values()) & set(schema.roles) and (
        rejection_reason := schema.get_rejection_reason(keys)
    ):
        raise ApplicationError(rejection_reason)
    labels = [layout.get_label(position) for position in range(len(keys))]
    if not layout.roles:
        for _, header in _parse_column_options(schema, options.column):
            if _find_column_position(header, layout) is None:
                raise HeaderNotFoundError(
                    f"There is no column {quote_text(header)}. The columns are {format_quoted_list(labels)}."
                )
        example = zip(schema.example_roles, labels, strict=False)
        flags = " ".join(
            f"--column {shlex.quote(f'{role}={quote_text(label)[1:-1]}')}" for role, label in example
        )
        no_header_hint = (
            f"give each column's number, as in: --column {schema.example_roles[0]}=1"
            if options.entry_point == "command"
            else "set “Header row” to 0."
        )
        raise HeaderNotFoundError(
            f"It is not clear what these columns mean: {format_quoted_list(labels)}.\n"
            f"{schema.requirements_message}\n"
            + options.format_mapping_hint(flags)
            + f"\nIf the file has no header, {no_header_hint}" * bool(layout.header_row)
        )
    for position in set(layout.roles.values()) - set(layout.explicit_roles):
        duplicate_positions = {index for index, key in enumerate(keys) if key == keys[position]}
        if keys[position] and duplicate_positions - set(layout.roles.values()) - set(layout.explicit_roles):
            raise ApplicationError(
                f"Two columns are called {quote_text(labels[position])}. Rename one of them."
            )


def _detect_grid_layout(grid: Grid, schema: TableSchema, options: Options) -> Layout:
    leading_rows: list[list[str]] = []
    try:
        leading_rows.extend(islice(grid.rows, MAX_HEADER_SEARCH_ROWS + int(options.header or 0)))
    except csv.Error as error:
        # The separator may be wrong. If it is correct, reading the body reports the error.
        grid.rows = _raise_on_iteration(error)
    leading_rows = [
        [] if len(row) > 1 and _MARKDOWN_SEPARATOR.fullmatch("".join(row)) else row for row in leading_rows
    ]
    nonempty_cell_counts = [sum(bool(cell.strip()) for cell in row) for row in leading_rows]

    def build_layout(row: int, columns: Sequence[str]) -> Layout:
        labels = (
            leading_rows[row - 1]
            if 0 < row <= len(leading_rows)
            else [""] * max(map(len, leading_rows), default=0)
        )
        return _assign_roles(Layout(schema, grid, leading_rows, row, labels), columns, options.saved_mappings)

    if options.header:
        return build_layout(int(options.header), options.column)
    column_options = _parse_column_options(schema, options.column)
    if column_options and all(header.isdecimal() for _, header in column_options):
        # If columns are mapped only by number, a row is the header only if its labels are recognized without
        # that mapping.
        recognized_layout = _select_best_layout(
            [build_layout(row, ()) for row in range(1, len(leading_rows) + 1)], nonempty_cell_counts
        )
        return build_layout(
            recognized_layout.header_row if recognized_layout else int(grid.row_noun != "Row"), options.column
        )
    layouts = [build_layout(row, options.column) for row in range(1, len(leading_rows) + 1)]
    return _select_best_layout(layouts, nonempty_cell_counts) or max(
        layouts or [build_layout(0, ())],
        key=lambda layout: _score_fallback_header(layout, nonempty_cell_counts),
    )


def _score_fallback_header(layout: Layout, nonempty_cell_counts: list[int]) -> tuple[int, bool]:
    """Return a sort key for choosing a header row when none is recognized. Prefer the most user-mapped
    columns, then a row with over half as many non-empty cells as the fullest row.
    """
    return len(layout.explicit_roles), bool(nonempty_cell_counts) and 2 * nonempty_cell_counts[
        layout.header_row - 1
    ] > max(nonempty_cell_counts)


def _select_best_layout(layouts: list[Layout], nonempty_cell_counts: list[int]) -> Layout | None:
    def score_layout(layout: Layout) -> tuple[int, bool, int]:
        # A title can be a known alias, such as “Items”, but an empty row usually follows it.
        return (
            len(layout.roles),
            any(nonempty_cell_counts[layout.header_row : layout.header_row + 1]),
            -layout.header_row,
        )

    def is_inside_name_list(layout: Layout) -> bool:
        """Return whether the header candidate is just an entry, such as “Player”, of a headerless list."""
        return (
            len(layout.roles) == 1
            and layout.header_row > 2
            and len(set(nonempty_cell_counts[layout.header_row - 3 : layout.header_row])) == 1
        )

    def is_metadata_for(first: Layout, second: Layout) -> bool:
        """Return whether `first` heads one metadata row, followed by a blank row and the table `second`."""
        intervening_cell_counts = nonempty_cell_counts[first.header_row : second.header_row - 1]
        has_one_metadata_row = (
            sum(map(bool, intervening_cell_counts)) == 1 and not intervening_cell_counts[-1]
        )
        return has_one_metadata_row and len(second.roles) > 1 and second.header_keys != first.header_keys

    candidates = [layout for layout in layouts if layout.roles and not is_inside_name_list(layout)]
    tables = [
        first for first in candidates if not any(is_metadata_for(first, second) for second in candidates)
    ]
    return max(tables, key=score_layout, default=None)


def _assign_roles(
    layout: Layout, columns: Sequence[str], saved_mappings: Mapping[str, Sequence[str]]
) -> Layout:
    schema, keys = layout.schema, layout.header_keys
    saved_columns = saved_mappings.get(layout.digest, ()) if layout.header_row else ()
    layout.uses_saved_mapping = bool(saved_columns)
    for role, header in _parse_column_options(schema, [*saved_columns, *columns]):
        if (position := _find_column_position(header, layout)) is None:
            return layout
        if role in schema.roles:
            layout.explicit_roles = {
                index: other_role for index, other_role in layout.explicit_roles.items() if other_role != role
            }
        layout.explicit_roles[position] = role
    explicit_roles = {
        role: position for position, role in layout.explicit_roles.items() if role in schema.roles
    }
    # An explicit role helps to recognize its counterpart, as `winner` does for `loser`.
    renamed_keys = [
        compute_header_key(layout.explicit_roles.get(position, key)) for position, key in enumerate(keys)
    ]
    for all_guessed_roles in map(
        schema.guess_roles, [keys, renamed_keys] if layout.explicit_roles else [keys]
    ):
        guessed_roles = {
            role: position
            for role, position in all_guessed_roles.items()
            if position not in layout.explicit_roles
        }
        if roles := schema.resolve_roles(guessed_roles | explicit_roles, explicit_roles):
            layout.roles = roles
            break
    return layout


def _parse_column_options(schema: TableSchema, columns: Sequence[str]) -> list[tuple[str, str]]:
    parts = [column.partition("=") for column in columns]
    for role, _, header in parts:
        if not header.strip():
            raise ApplicationError(
                f"{quote_text(role)} should be a role, an equals sign and a column's header or number."
            )
    return [(schema.parse_role(role), header.strip()) for role, _, header in parts]


def _find_column_position(header: str, layout: Layout) -> int | None:
    if header.isdecimal() and len(header) < 6 and 0 < int(header) <= len(layout.labels):
        return int(header) - 1
    labels = [layout.get_label(position) for position in range(len(layout.labels))]
    if header in labels:
        return labels.index(header)
    key, keys = compute_header_key(header), layout.header_keys
    return keys.index(key) if key and key in keys else None


def _raise_on_iteration(error: Exception) -> Iterator[list[str]]:
    raise error
    yield
