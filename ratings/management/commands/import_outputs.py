"""The `facemash import_outputs` command."""

from pathlib import Path

from ratings.features.arena.importing.columns import OUTPUT_OPTION_NAMES
from ratings.features.arena.importing.importer import import_outputs
from ratings.management import importing
from ratings.models import Board
from ratings.tables.options import Options


class Command(importing.Command):
    help = "Add models, prompts and outputs to an arena. Safe to repeat."
    path_help = "a table of model, prompt and output, or a folder or zip of MODEL/PROMPT.ext"
    table_options = OUTPUT_OPTION_NAMES

    def import_path(self, board: Board, path: Path, options: Options, dry_run: bool) -> str:
        return str(import_outputs(board, path, options=options, dry_run=dry_run))
