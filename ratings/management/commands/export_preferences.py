"""The `facemash export_preferences` command."""

from typing import Any

from ratings.features.arena.exports import EXPORT_FORMATS, export_preferences
from ratings.management import output


class Command(output.Command):
    help = "Print an arena's votes as prompt, chosen and rejected, to train on."
    formats = EXPORT_FORMATS["preferences"]

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_output(export_preferences(self.get_up_to_date_board(options["slug"]), options["format"]))
