"""The longest that each long write holds SQLite's lock, which every vote on the site waits for.

python -m tests.benchmarks.holds [--rows 100000]

Steps are paced as they are while people vote. A hold is counted in CPU time, without the wait for the disk.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import date, timedelta
from io import BytesIO
from unittest.mock import patch

MAX_LOCK_SECONDS = 0.25  # seconds


def build_write_cases(row_count):
    """Return the write functions by name, in the order in which they must run."""
    from ratings import ledger
    from ratings.importing.items.importer import Upload, import_items
    from ratings.importing.matches.importer import import_matches
    from ratings.tables.options import Options

    items_board, matches_board = ledger.create_board(slug="wide"), ledger.create_board(slug="long")

    def import_item_rows(header, row_suffix=""):
        text = "\n".join([header, *(f"Item {n}{row_suffix}" for n in range(row_count))])
        import_items(items_board, Upload("items.csv", BytesIO(text.encode())))

    def import_match_rows(score, **options):
        days = (date(1990, 1, 1) + timedelta(days=n // 100) for n in range(row_count))
        lines = (f"{day},Host,Guest {n % 100},{score}" for n, day in enumerate(days))
        text = "\n".join(["date,left,right,score", *lines])
        import_matches(matches_board, text.encode(), "matches.csv", options=Options(**options))

    def merge_host():
        ledger.merge_items(
            keep=matches_board.items.get(name="Guest 0"), duplicate=matches_board.items.get(name="Host")
        )

    return {
        "import items": lambda: import_item_rows("name"),
        "fill in their details": lambda: import_item_rows("name,description", ",About it"),
        "retire them": lambda: ledger.set_item_status(items_board, items_board.items.all(), "retired"),
        "take them down": lambda: ledger.set_item_status(items_board, items_board.items.all(), "removed"),
        "take the import back": lambda: ledger.undo_import(items_board.imports.get()),
        "import matches": lambda: import_match_rows("2-1"),
        "correct them from a file": lambda: import_match_rows("1-2", changed="correct"),
        "merge an item that played them all": merge_host,
        "void them": lambda: ledger.void_matches(matches_board, matches_board.matches.all()),
    }


def measure_lock_times(row_count):
    from ratings.infra import database, jobs
    from ratings.ledger import batching

    lock_times, file_lock, max_lock_times = [], database.acquire_file_lock, {}

    @contextmanager
    def acquire_timed_lock(*args, **kwargs):
        with file_lock(*args, **kwargs) as is_acquired:
            start = time.process_time()
            yield is_acquired
            lock_times.append(time.process_time() - start)

    with (
        patch.object(database, "acquire_file_lock", acquire_timed_lock),
        patch.object(batching, "IDLE_BATCH_SECONDS", batching.BUSY_BATCH_SECONDS),
    ):
        for name, write in build_write_cases(row_count).items():
            lock_times.clear()
            start = time.process_time()
            write()
            jobs.run_unfinished_jobs()
            max_lock_times[name] = max(lock_times)
            total_seconds = time.process_time() - start
            verdict = "ok" if max_lock_times[name] <= MAX_LOCK_SECONDS else "MISSED"
            print(
                f"{name:<36}{1000 * max_lock_times[name]:7.0f} ms of {total_seconds:5.1f} s   {verdict}",
                flush=True,
            )
    return max_lock_times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    row_count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as directory:
        for name in [name for name in os.environ if name.startswith("FACEMASH_")]:
            del os.environ[name]
        os.environ |= {"FACEMASH_DATA": directory, "DJANGO_SETTINGS_MODULE": "facemash.settings"}
        import django
        from django.core.management import call_command

        django.setup()
        call_command("migrate", verbosity=0)
        return int(max(measure_lock_times(row_count).values()) > MAX_LOCK_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
