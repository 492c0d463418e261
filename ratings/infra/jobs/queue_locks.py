"""Queue locks, which make a board's jobs of one QueueType run one at a time.

A lock is released when its process exits, so a RUNNING job in an unlocked queue has lost its process.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import StrEnum
from pathlib import Path

from django.db import DatabaseError

from ratings.infra.database import Database
from ratings.infra.disk import acquire_file_lock


class QueueType(StrEnum):
    """A category of jobs. Each board has one queue of each type."""

    LEDGER = "ledger"  # replays, imports and deletions
    RESULTS = "results"  # fits and voter checks
    VARIANTS = "variants"  # filtered fits, which must not delay the main results
    CHECKS = "checks"  # the periodic stuffing check, which must not wait for an import or a fit
    MEDIA = "media"  # processing of items' files

    def get_queue_name(self, board_id: int) -> str:
        return f"{self}:{board_id}"

    @classmethod
    def from_queue_name(cls, queue_name: str) -> QueueType:
        return cls(queue_name.partition(":")[0])


_held_queue_locks: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


def is_queue_lock_held(queue_name: str) -> bool:
    """Return whether the current context holds the lock on `queue_name`."""
    return queue_name in _held_queue_locks.get()


@contextmanager
def lock_queue(queue_name: str, *, wait: bool) -> Iterator[bool]:
    """Lock `queue_name`, and yield whether the lock was acquired. Reentrant."""
    if is_queue_lock_held(queue_name):
        yield True
        return
    db = Database()
    with (
        acquire_file_lock(_get_lock_path(db, queue_name), wait=wait)
        if db.is_sqlite
        else _acquire_session_lock(db, queue_name, wait) as is_acquired
    ):
        token = _held_queue_locks.set(
            _held_queue_locks.get() | {queue_name} if is_acquired else _held_queue_locks.get()
        )
        try:
            yield is_acquired
        finally:
            _held_queue_locks.reset(token)


def lock_queue_rows(db: Database, queue_name: str) -> None:
    """Block other transactions from enqueuing or claiming jobs in `queue_name` until the current transaction
    ends.
    """
    if not db.is_sqlite:
        db.acquire_advisory_lock(
            "pg_advisory_xact_lock(%s::int, %s::int)", _compute_lock_keys(f"rows of {queue_name}")
        )


def _get_lock_path(db: Database, queue_name: str) -> Path:
    lock_directory = Path(f"{db.path}-jobs")
    lock_directory.mkdir(mode=0o700, exist_ok=True)
    return lock_directory / queue_name.replace(":", "-")


@contextmanager
def _acquire_session_lock(db: Database, queue_name: str, wait: bool) -> Iterator[bool]:
    # By default the server takes two hours to detect a disconnected node.
    db.execute_sql(
        "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3"
    )
    [(result,)] = db.execute_sql(
        f"SELECT pg_{'' if wait else 'try_'}advisory_lock(%s::int, %s::int)", _compute_lock_keys(queue_name)
    )
    is_acquired = wait or result
    try:
        yield is_acquired
    finally:
        if is_acquired:
            with suppress(DatabaseError):  # a lost connection has already released the lock
                db.execute_sql("SELECT pg_advisory_unlock(%s::int, %s::int)", _compute_lock_keys(queue_name))


def _compute_lock_keys(name: str) -> list[int]:
    """Return two 32-bit PostgreSQL advisory lock keys hashed from `name`.

    Two-key locks cannot collide with the single 64-bit keys that lock boards.
    """
    digest = hashlib.blake2b(name.encode(), digest_size=8).digest()
    return [int.from_bytes(digest_half, signed=True) for digest_half in (digest[:4], digest[4:])]
