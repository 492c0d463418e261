"""The `facemash worker` command."""

import signal
import sys
from threading import Event
from typing import Any

from facemash.server.worker import Worker
from ratings.management import base


class Command(base.Command):
    help = "Run background jobs and serve no pages. `serve` runs them too, by itself."

    def handle(self, *args: Any, **options: Any) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        self.print_message("Waiting for jobs. Ctrl+C stops.")
        Worker().run(Event())
