"""The `facemash export_items` command."""

from typing import Any

from ratings.exporting.board_data import export_items
from ratings.management import output


class Command(output.Command):
    help = "Print a board's items, with their starting ratings."

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_output(export_items(self.get_up_to_date_board(options["slug"]), options["format"]))
