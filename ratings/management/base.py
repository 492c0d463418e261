"""The base class of all Facemash management commands."""

from typing import Any

from django.core.management import BaseCommand, CommandError

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.ledger import audit_log
from ratings.ledger.board_cache import get_current_board
from ratings.ledger.recovery import restart_failed_writes
from ratings.models import Board
from ratings.results.quarantine import update_exclusions_if_stale


class Command(BaseCommand):
    """Converts an application error to a CommandError. Data goes to stdout, and messages to stderr."""

    requires_system_checks: list[str] = []  # system checks would needlessly import every view

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with audit_log.use_actor(audit_log.Actor(audit_log.EntryPoint.COMMAND)), jobs.show_progress_bar():
                return super().execute(*args, **options)
        except ApplicationError as error:
            raise CommandError(str(error)) from None

    def get_up_to_date_board(self, slug: str) -> Board:
        """Run the pending replays and imports of the board `slug` in this process, and return the board."""
        restart_failed_writes()
        board = get_current_board(slug)
        jobs.run_unfinished_jobs(board.pk)
        update_exclusions_if_stale(board)
        jobs.run_unfinished_jobs(board.pk)  # any replay that this started
        return get_current_board(slug)

    def print_message(self, message: str) -> None:
        self.stderr.write(message, style_func=str)
