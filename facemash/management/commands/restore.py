"""The `facemash restore` command."""

import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from facemash.backup.restore import restore_backup
from facemash.config.data_directory import KEY_FILE
from ratings.errors import ApplicationError
from ratings.management import base


class Command(base.Command):
    help = "Bring back a backup, into whichever database and storage the settings name. Stop the site first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `facemash backup` wrote")
        parser.add_argument("--force", action="store_true", help="replace a site that already has data")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"]
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise ApplicationError(f"There is no file at {path} that this user can read.")
        counts, key = restore_backup(path, force=options["force"])
        self.print_message(f"Restored {path} to the site in {settings.DATA_DIR} ({counts}).")
        if settings.GIVEN_KEY not in ("", key):
            self.print_message(
                f"Set FACEMASH_SECRET_KEY to the backup's key, now in {settings.DATA_DIR / KEY_FILE}. "
                "Under another key, returning browsers count as new voters."
            )
