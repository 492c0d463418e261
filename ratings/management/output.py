"""The base class of the commands that print a board's data."""

import codecs
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator

from ratings.exporting.spooling import spool_to_temp_file
from ratings.management import base
from ratings.tables.writers import WRITERS


class Command(base.Command):
    formats: tuple[str, ...] = tuple(WRITERS)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="the board")
        parser.add_argument("--format", choices=self.formats, default=self.formats[0], help="(%(default)s)")

    def write_output(self, chunks: Iterable[str]) -> None:
        """Write `chunks` to stdout as UTF-8 in any locale. Stop silently if the reader closes the pipe."""
        if hasattr(self.stdout, "reconfigure"):
            self.stdout.reconfigure(encoding="utf-8", newline="")
        try:
            for chunk in chunks if self.stdout.seekable() else _iter_spooled_chunks(chunks):
                self.stdout.write(chunk, ending="")
            self.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _iter_spooled_chunks(chunks: Iterable[str]) -> Iterator[str]:
    """Yield `chunks` through a temporary file, so that a slow pipe or terminal cannot block the producer."""
    with spool_to_temp_file(chunks) as file:
        yield from codecs.iterdecode(iter(lambda: file.read(65_536), b""), "utf-8")
