"""The `facemash erase_voter` command."""

from argparse import ArgumentParser
from typing import Any

from ratings.errors import ApplicationError
from ratings.exporting.board_data import format_voter_label
from ratings.infra import jobs
from ratings.infra.compaction import WalResetTimeoutError
from ratings.ledger.erasure import erase_voter, erase_votes
from ratings.ledger.erasure_cleanup import describe_residual_data
from ratings.management import base

INCOMPLETE_MESSAGE = (
    "The erasure is not complete. The server retries it every minute, and History says when it ends."
)


class Command(base.Command):
    help = "Erase a person for good: their votes, ID or name, and attributes. Ratings are worked out again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("voter", help="their ID or name, or their cell in the downloads' voter column")

    def handle(self, *args: Any, **options: Any) -> None:
        board, voter_name = self.get_up_to_date_board(options["slug"]), options["voter"].strip()
        labels = {
            row[0]: format_voter_label(*row)
            for row in board.voters.values_list("pk", "key", "name").iterator()
        }
        voter_ids = [pk for pk, label in labels.items() if label == voter_name]
        if voter_name and not voter_ids:
            voter_ids = list(board.voters.filter(name=voter_name).values_list("pk", flat=True))
        if not voter_ids:
            raise ApplicationError(f"No voter of this board is called “{voter_name}”.")
        if len(voter_ids) > 1:
            raise ApplicationError(
                f"Several voters have that name: {', '.join(labels[pk] for pk in voter_ids)}."
            )
        erase_voter(board, voter_ids[0])
        try:
            jobs.run_unfinished_jobs(board.pk)
        except WalResetTimeoutError as error:
            raise ApplicationError(f"{error} {INCOMPLETE_MESSAGE}") from None
        if erase_votes.is_outstanding(board.pk):  # it failed in a server's worker
            raise ApplicationError(INCOMPLETE_MESSAGE)
        self.print_message("Erased. Earlier backups and downloads still hold their data.")
        if residual_data_warning := describe_residual_data():
            self.print_message(residual_data_warning)
