"""Removes residual data of deleted rows from SQLite's files while other processes use the database.

`secure_delete` zeroes a deleted row, but not the copies that earlier page splits left in unused space, nor
those in the write-ahead log (WAL).
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from ratings.infra.database import Database, hold_write_queue, run_checkpoint

# VACUUM blocks every writer, for about a second at this size.
MAX_ONLINE_VACUUM_BYTES = 64_000_000
WAL_RESET_TIMEOUT_SECONDS = 60
_RETRY_INTERVAL_SECONDS = 0.25
_READER_GRACE_SECONDS = 0.02
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24


class WalResetTimeoutError(Exception):
    """A reader has kept an old snapshot open for WAL_RESET_TIMEOUT_SECONDS."""


def can_vacuum_online(db: Database) -> bool:
    [(database_bytes,)] = db.execute_sql(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    )
    return bool(database_bytes <= MAX_ONLINE_VACUUM_BYTES)


def vacuum_database(db: Database) -> None:
    """Run VACUUM, which rewrites every page into the WAL. `reset_wal` then updates the database file."""
    with hold_write_queue(db):
        db.execute_sql("VACUUM")


def reset_wal(db: Database) -> None:
    """Copy the WAL into the database file, and discard all its frames. Writers proceed between attempts."""
    deadline = time.monotonic() + WAL_RESET_TIMEOUT_SECONDS
    while not _try_reset_wal(db):
        if time.monotonic() >= deadline:
            raise WalResetTimeoutError(f"A reader has used {db.path}-wal for {WAL_RESET_TIMEOUT_SECONDS} s.")
        time.sleep(_RETRY_INTERVAL_SECONDS)


def _try_reset_wal(db: Database) -> bool:
    """Checkpoint, then commit one page, which restarts and truncates the WAL unless a reader needs it.

    A TRUNCATE checkpoint is unsuitable: it blocks writers while it waits for readers, and becomes an
    unguarded PASSIVE one if it cannot get the write lock.
    """
    [(page_size,)] = db.execute_sql("PRAGMA page_size")
    with hold_write_queue(db), closing(sqlite3.connect(db.path, isolation_level=None)) as writer:
        for _ in range(2):  # the second copies the frames that a short read withheld from the first
            run_checkpoint(db)
            time.sleep(_READER_GRACE_SECONDS)
        # With synchronous=FULL some builds pad a commit with further frames.
        writer.executescript(
            """PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0; PRAGMA synchronous = NORMAL;
            PRAGMA user_version = 0"""
        )
        return bool(
            Path(f"{db.path}-wal").stat().st_size == _WAL_HEADER_BYTES + _FRAME_HEADER_BYTES + page_size
        )
