"""The `facemash verify` command."""

from typing import Any

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.management import base
from ratings.models import Board


class Command(base.Command):
    help = "Check that every rating and count equals a replay of the match log."

    def add_arguments(self, parser: Any) -> None:
        parser.add_argument("--repair", action="store_true", help="replay each board that differs")

    def handle(self, *args: Any, **options: Any) -> None:
        jobs.run_unfinished_jobs()
        inconsistent_slugs = []
        for board in Board.objects.order_by("slug"):
            discrepancies = ledger.verify_ratings(board)
            for discrepancy in discrepancies:
                self.print_message(f"{board.slug}: {discrepancy}")
            if discrepancies and options["repair"]:
                ledger.replay_board(board)
                jobs.run_unfinished_jobs(board.pk)
                discrepancies = ledger.verify_ratings(board)
            if discrepancies:
                inconsistent_slugs.append(board.slug)
            else:
                self.print_message(f"{board.slug}: ratings agree with the log")
        if inconsistent_slugs:
            raise ApplicationError(
                f"Ratings differ from the log on: {', '.join(inconsistent_slugs)}. "
                "`verify --repair` replays them."
            )
