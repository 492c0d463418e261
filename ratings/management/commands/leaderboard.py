"""The `facemash leaderboard` command."""

from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ratings.exporting.board_data import build_leaderboard_table
from ratings.management import output
from ratings.maths.elo.rules import round_half_away_from_zero
from ratings.results import filters
from ratings.results.selection import DEFAULT_SELECTION
from ratings.tables.writers import WRITERS, ExportRow

TABLE_COLUMNS = ("rank", "rating", "wins", "draws", "losses", "fit", "fit_low", "fit_high")


class Command(output.Command):
    help = "Print a board's items, best first."
    formats = ("table", *WRITERS)

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--by", choices=["rating", "fit"], default="rating", help="the live rating, or the fit (rating)"
        )
        parser.add_argument(
            "--flat-prior", action="store_true", help="make the fit the plain maximum-likelihood one"
        )
        add_filter_argument = parser.add_argument_group(
            "which results (any of these means --by fit)"
        ).add_argument
        add_filter_argument(
            "--where", action="append", default=[], metavar="ATTRIBUTE=VALUE", help="of voters or items"
        )
        add_filter_argument(
            "--from", dest="first_day", default="", metavar="DAY", help="leave out earlier votes"
        )
        add_filter_argument("--to", dest="last_day", default="", metavar="DAY", help="leave out later votes")
        add_filter_argument("--question", default="", metavar="N", help="the answers to this question (1)")
        add_filter_argument(
            "--length-control", action="store_true", help="on an arena, take the effect of length out"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        write_rows = WRITERS.get(options["format"], _format_table)
        board = self.get_up_to_date_board(options["slug"])
        filter_names = ("where", "first_day", "last_day", "question", "length_control")
        selection = filters.parse_selection(board, **{name: options[name] for name in filter_names})
        sort_key = "fit" if options["flat_prior"] or selection != DEFAULT_SELECTION else options["by"]
        self.write_output(
            write_rows(
                *build_leaderboard_table(
                    board, by=sort_key, flat_prior=options["flat_prior"], selection=selection
                )
            )
        )


def _format_table(columns: Sequence[str], rows: Iterable[ExportRow]) -> Iterator[str]:
    """Yield the lines of a text table. The name column is last, so its width cannot misalign the rest."""
    numeric_columns = [column for column in columns if column in TABLE_COLUMNS]
    yield "".join(f"{column.replace('_', ' '):>8} " for column in numeric_columns) + " name\n"
    for row in rows:
        values = dict(zip(columns, row, strict=True))
        name = "".join(character if character.isprintable() else " " for character in values["name"])
        name += " (predicted)" if values.get("predicted") else ""
        yield (
            "".join(f"{int(round_half_away_from_zero(values[column])):>8} " for column in numeric_columns)
            + f" {name}\n"
        )
