"""The `facemash export_matches` command."""

from argparse import ArgumentParser
from typing import Any

from ratings.exporting.board_data import export_matches
from ratings.exporting.questions import export_answers
from ratings.management import output


class Command(output.Command):
    help = "Print the matches that count on a board, oldest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--question", type=int, default=1, metavar="N", help="the answers to question N")

    def handle(self, *args: Any, **options: Any) -> None:
        board, question = self.get_up_to_date_board(options["slug"]), options["question"]
        if question == 1:
            self.write_output(export_matches(board, options["format"]))
        else:
            self.write_output(export_answers(board, options["format"], question=question))
