"""Importer classes for the types of table that can be previewed and imported in the admin."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ratings.board_types.registry import BOARD_TYPES
from ratings.importing import previews
from ratings.importing.items.columns import ITEM_SCHEMA
from ratings.importing.items.importer import Upload, import_items
from ratings.importing.matches.columns import MATCH_SCHEMA
from ratings.importing.matches.importer import import_matches
from ratings.importing.previews import Preview
from ratings.models import Board
from ratings.tables.formats import check_size
from ratings.tables.layout import TableSchema
from ratings.tables.options import ITEM_OPTION_NAMES, MATCH_OPTION_NAMES, Options


class TableImporter(ABC):
    """Base class for the importer of one type of table. Its key in `get_table_importers` appears in the
    import page's URL and in the import jobs' `what` argument.
    """

    option_names: Sequence[str]  # keys of `OPTIONS`
    help_template: str  # describes the table above the upload field
    extra_format: str  # ends the page's list of accepted file formats

    def validate_board(self, board: Board) -> None:  # noqa: B027 - optional
        """Raise ApplicationError if `board` cannot import this type of table."""

    @abstractmethod
    def get_schema(self, board: Board) -> TableSchema: ...

    @abstractmethod
    def run_import(
        self, board: Board, upload: Upload, *, token: str, options: Options, dry_run: bool
    ) -> Preview:
        """Import `upload` into `board`, or only simulate the import if `dry_run` is true, and return a
        Preview of the changes. `token` identifies the uploaded file in the site's storage.
        """


class ItemImporter(TableImporter):
    option_names = ITEM_OPTION_NAMES
    help_template = "admin/files/item_import_help.html"
    extra_format = "a zip with pictures"

    def get_schema(self, board: Board) -> TableSchema:
        return ITEM_SCHEMA

    def run_import(
        self, board: Board, upload: Upload, *, token: str, options: Options, dry_run: bool
    ) -> Preview:
        summary = import_items(board, upload, options=options, dry_run=dry_run, defer_conversion=True)
        return previews.build_item_preview(board, summary)


class MatchImporter(TableImporter):
    option_names = MATCH_OPTION_NAMES
    help_template = "admin/files/match_import_help.html"
    extra_format = "PGN"

    def get_schema(self, board: Board) -> TableSchema:
        return board.type.get_match_schema(MATCH_SCHEMA)

    def run_import(
        self, board: Board, upload: Upload, *, token: str, options: Options, dry_run: bool
    ) -> Preview:
        stored_file: Any = upload.file
        check_size(stored_file.size)
        summary = import_matches(
            board, stored_file.read(), upload.name, options=options, dry_run=dry_run, upload=token
        )
        return previews.build_match_preview(board, summary)


def get_table_importers() -> dict[str, TableImporter]:
    """Return the built-in importers and the importers of every registered board type, by name."""
    importers: dict[str, TableImporter] = {"items": ItemImporter(), "matches": MatchImporter()}
    for board_type in BOARD_TYPES:
        importers |= board_type.get_table_importers()
    return importers
