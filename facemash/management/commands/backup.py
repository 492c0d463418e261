"""The `facemash backup` command."""

import signal
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from facemash.backup.create import create_backup
from ratings.errors import ApplicationError
from ratings.management import base


class Command(base.Command):
    help = "Save the database, the pictures and the key in one zip file. People can go on voting."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="an earlier backup of this name is replaced")

    def handle(self, *args: Any, **options: Any) -> None:
        # exit cleanly, which removes the temporary directory
        for stop_signal in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop_signal) == signal.SIG_DFL:
                signal.signal(stop_signal, lambda signal_number, _: sys.exit(128 + signal_number))
        try:
            counts, lost_count = create_backup(options["file"])
        except OSError as error:
            raise ApplicationError(f"No backup was written to {options['file']}: {error.strerror}.") from None
        self.print_message(f"Saved the site in {settings.DATA_DIR} to {options['file']} ({counts}).")
        if lost_count:
            self.print_message(
                f"Pictures that are missing from the site's storage, and so from the backup: {lost_count:,}."
            )
