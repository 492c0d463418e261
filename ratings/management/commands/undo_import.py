"""The `facemash undo_import` command."""

from argparse import ArgumentParser
from typing import Any

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.ledger import audit_log
from ratings.management import base
from ratings.models import Import


class Command(base.Command):
    help = "Take back an import: its matches, and the items that only it used."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="the board")
        parser.add_argument("id", nargs="?", type=int, help="its number in the board's History (the latest)")

    def handle(self, *args: Any, **options: Any) -> None:
        board, import_id = self.get_up_to_date_board(options["slug"]), options["id"]
        completed_imports = board.imports.filter(state=Import.State.DONE).order_by("-pk")
        import_record = (
            completed_imports if import_id is None else completed_imports.filter(pk=import_id)
        ).first()
        if import_record is None:
            import_list = "".join(
                f"\n  {candidate.pk}  {candidate.created_at:%Y-%m-%d %H:%M}  {candidate.name}"
                for candidate in completed_imports[:20]
            )
            id_suffix = "" if import_id is None else f" {import_id}"
            raise ApplicationError(
                f"This board has no import{id_suffix} to take back."
                f"{' It has:' * bool(import_list)}{import_list}"
            )
        with audit_log.collect_entries() as log_entries:
            ledger.undo_import(import_record)
        jobs.run_unfinished_jobs(board.pk)
        self.print_message("\n".join(entry.text for entry in log_entries))
