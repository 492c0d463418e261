"""The `facemash export_battles` command."""

from typing import Any

from ratings.features.arena.exports import EXPORT_FORMATS, export_battles
from ratings.management import output


class Command(output.Command):
    help = "Print an arena's votes in Chatbot Arena's columns, with their prompts and outputs."
    formats = EXPORT_FORMATS["battles"]

    def handle(self, *args: Any, **options: Any) -> None:
        self.write_output(export_battles(self.get_up_to_date_board(options["slug"]), options["format"]))
