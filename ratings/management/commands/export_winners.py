"""The `facemash export_winners` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ratings.errors import ApplicationError
from ratings.features.culling.bursts import update_bursts
from ratings.features.culling.copy_originals import copy_winners
from ratings.features.culling.winners import select_winners
from ratings.importing.batch_errors import format_file_errors
from ratings.management import base
from ratings.plurals import format_count
from ratings.results.ranked_items import get_deciding_fit


class Command(base.Command):
    help = "Copy the original files of a board's best items to a new folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="the board")
        parser.add_argument("folder", type=Path, help="a new or empty folder")
        parser.add_argument("--top", type=int, metavar="N", help="how many (as many as the board looks for)")
        parser.add_argument("--xmp", action="store_true", help="copy or add sidecars, with stars by rank")
        parser.add_argument("--best-of-burst", action="store_true", help="only the best of near-duplicates")
        parser.add_argument(
            "--from", dest="source", type=Path, help="the imported folder, if it has moved or was uploaded"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        board, output_directory = self.get_up_to_date_board(options["slug"]), options["folder"]
        winner_count = board.top if options["top"] is None else options["top"]
        if winner_count < 1:
            raise ApplicationError("--top must be 1 or more.")
        if options["best_of_burst"]:
            update_bursts(board)
            board.refresh_from_db()
        fit = get_deciding_fit(board, wait=True)
        winners = select_winners(board, fit, top=winner_count, best_of_burst=options["best_of_burst"])
        copy_result = copy_winners(
            board, winners, output_directory, xmp=options["xmp"], source=options["source"]
        )
        for path in copy_result.paths:
            self.stdout.write(str(path).encode(errors="replace").decode())
        self.print_message(
            f"Copied {format_count(len(copy_result.paths), 'file', 'files')} "
            f"of the top {len(winners):,} to {output_directory}."
        )
        if unplayed_count := sum(not winner.item.played for winner in winners):
            self.print_message(
                f"{format_count(unplayed_count, 'of them has', 'of them have')} had no vote yet."
            )
        errors_by_heading = {
            "These were not copied:": copy_result.missing_files,
            "These sidecars were copied unchanged, without stars:": copy_result.unrated_sidecars,
        }
        if error_reports := [
            "\n".join([heading, *format_file_errors(errors)])
            for heading, errors in errors_by_heading.items()
            if errors
        ]:
            raise ApplicationError("\n".join(error_reports))
