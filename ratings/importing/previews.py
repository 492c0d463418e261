"""Import previews for the admin. Previews are stored as job results, so their keys must not change."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import TypedDict

from ratings.importing.items.summary import ItemSummary
from ratings.importing.matches.summary import MatchSummary
from ratings.ledger.descriptions import apply_board_terms
from ratings.models import Board
from ratings.tables.layout import Layout

PREVIEW_ROW_COUNT = 4
_MAX_COLUMNS = 200
_MAX_CELL_LENGTH = 80


class FileColumn(TypedDict):
    label: str
    role: str
    cells: list[str]


class Preview(TypedDict, total=False):
    problems: list[str]
    requires_option: bool  # whether setting an import option would resolve one of `problems`
    lines: list[str]
    changes_something: bool
    headings: list[str]  # of the sample rows, as parsed
    rows: list[list[str]]
    header_row: int
    columns: list[FileColumn]
    roles: list[str]


def build_match_preview(board: Board, summary: MatchSummary) -> Preview:
    rows = [
        (
            row,
            f"{played_at.astimezone(board.zone):%d %b %Y, %H:%M}".removesuffix(", 00:00")
            if played_at
            else "",
            *other_cells,
        )
        for row, played_at, *other_cells in summary.sample
    ]
    headings = ("Row", "Date", "Left", "Result", "Right", "Competition", "Voter")
    preview = Preview(
        lines=summary.format_lines(partial(apply_board_terms, board=board)),
        changes_something=bool(summary.added or summary.corrected),
    )
    return preview | build_sample_table(headings, rows) | build_layout_preview(summary.layout)


def build_item_preview(board: Board, summary: ItemSummary) -> Preview:
    rows = [
        (
            row.row,
            row.name,
            row.description,
            row.link,
            "" if row.rating is None else row.rating,
            row.source_id,
        )
        for row in summary.sample
    ]
    headings = ("Row", "Name", "Description", "Link", "Starting rating", "ID")
    preview = Preview(
        lines=summary.format_lines(apply_board_terms("item", board)),
        changes_something=bool(summary.added or summary.completed),
    )
    return preview | build_sample_table(headings, rows) | build_layout_preview(summary.layout)


def build_layout_preview(layout: Layout | None) -> Preview:
    if layout is None:
        return {}
    rows = [row for row in layout.leading_rows[layout.header_row :] if any(row)][:PREVIEW_ROW_COUNT]
    columns = [
        FileColumn(
            label=_truncate_cell(layout.get_label(position)),
            role=layout.get_role(position) if layout.roles else layout.explicit_roles.get(position, ""),
            cells=[_truncate_cell("".join(row[position : position + 1])) for row in rows],
        )
        for position in range(min(len(layout.labels), _MAX_COLUMNS))
    ]
    return Preview(header_row=layout.header_row, columns=columns, roles=layout.schema.role_choices)


def build_sample_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Preview:
    is_column_used = [any(cell != "" for cell in column) for column in zip(*rows, strict=True)]
    return Preview(
        headings=list(compress(headings, is_column_used)),
        rows=[list(map(_truncate_cell, compress(row, is_column_used))) for row in rows],
    )


def _truncate_cell(cell: object) -> str:
    text = "".join(
        character if character.isprintable() else " " for character in str(cell)[: _MAX_CELL_LENGTH + 1]
    )
    return text[:_MAX_CELL_LENGTH] + "…" * (len(text) > _MAX_CELL_LENGTH)
