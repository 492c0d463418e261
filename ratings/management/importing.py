"""The base class of the import commands."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ratings.infra import jobs
from ratings.management import base
from ratings.models import Board
from ratings.tables.options import OPTIONS, Options


class Command(base.Command):
    path_help: str
    table_options: tuple[str, ...]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="the board")
        parser.add_argument("path", help=self.path_help)
        parser.add_argument("--dry-run", action="store_true", help="say what would be added, and add nothing")
        parser.add_argument(
            "--column",
            action="append",
            metavar="ROLE=HEADER",
            help="Say what a column is, by its header or its number. May be repeated, and is remembered.",
        )
        for name in self.table_options:
            parser.add_argument(
                f"--{name}", choices=list(OPTIONS[name].choices) or None, help=OPTIONS[name].help
            )

    def handle(self, *args: Any, **options: Any) -> None:
        # Load an uncached instance, because the import mutates it.
        board = Board.objects.get(pk=self.get_up_to_date_board(options["slug"]).pk)
        summary = self.import_path(
            board, Path(options["path"]), Options.from_mapping(options), options["dry_run"]
        )
        jobs.run_unfinished_jobs(board.pk)
        self.print_message(summary)

    def import_path(self, board: Board, path: Path, options: Options, dry_run: bool) -> str:
        """Import `path` into `board`, and return a summary to print."""
        raise NotImplementedError
