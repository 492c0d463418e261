"""The `facemash export_notes` command."""

from typing import Any

from ratings.exporting.notes import export_notes
from ratings.management import output


class Command(output.Command):
    help = "Print the notes that voters left on a board, item by item."

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_output(export_notes(self.get_up_to_date_board(options["slug"]), options["format"]))
