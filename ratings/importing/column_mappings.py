"""Storage of user-defined column-to-role mappings, keyed by board and table header."""

from dataclasses import replace

from ratings.infra.database import write_transaction
from ratings.models import Board
from ratings.tables.layout import Layout
from ratings.tables.options import Options


def apply_board_options(options: Options, board: Board) -> Options:
    """Return `options` with the time zone and saved column mappings of `board`."""
    return replace(
        options, zone=board.zone, saved_mappings=dict(board.column_mappings.values_list("header", "columns"))
    )


def save_mapping(board: Board, layout: Layout, options: Options) -> None:
    """Save the user-assigned column roles of `layout` for later imports with the same header. Do nothing if
    `options.column` is empty or the table has no header.
    """
    if options.column and layout.header_row:
        columns = [f"{role}={position + 1}" for position, role in layout.explicit_roles.items()]
        with write_transaction():
            board.column_mappings.update_or_create(header=layout.digest, defaults={"columns": columns})
