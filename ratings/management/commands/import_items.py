"""The `facemash import_items` command."""

from pathlib import Path

from ratings.importing.items.importer import import_items
from ratings.management import importing
from ratings.models import Board
from ratings.tables.options import ITEM_OPTION_NAMES, Options


class Command(importing.Command):
    help = "Add items to a board from a folder, a zip, a picture, a table or a list of lines. Safe to repeat."
    path_help = "a folder, a zip, a picture, a table or a .txt list"
    table_options = ITEM_OPTION_NAMES

    def import_path(self, board: Board, path: Path, options: Options, dry_run: bool) -> str:
        return str(import_items(board, path, options=options, dry_run=dry_run))
