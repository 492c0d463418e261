"""The `facemash export_voters` command."""

from typing import Any

from ratings.exporting.voters import export_voters
from ratings.management import output


class Command(output.Command):
    help = "Print how each voter voted, with any flag and their camp."

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_output(export_voters(self.get_up_to_date_board(options["slug"]), options["format"]))
