"""The `facemash import_matches` command."""

from pathlib import Path

from ratings.importing.matches.importer import import_matches
from ratings.management import importing
from ratings.models import Board
from ratings.tables.formats import read_bytes
from ratings.tables.options import MATCH_OPTION_NAMES, Options


class Command(importing.Command):
    help = "Add the results or votes in a table to a board, and create the items that it names."
    path_help = "a CSV, TSV, xlsx, JSON, JSON Lines or PGN file"
    table_options = MATCH_OPTION_NAMES

    def import_path(self, board: Board, path: Path, options: Options, dry_run: bool) -> str:
        return str(import_matches(board, read_bytes(path), path.name, options=options, dry_run=dry_run))
