"""A PostgreSQL advisory lock by which a restore detects other nodes, even idle ones."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Thread

from django.db import DEFAULT_DB_ALIAS, Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper

_LOCK_KEY = (0x6661_6365, 2**31 - 1)  # two-part keys cannot collide with the boards' one-part keys
_CHECK_INTERVAL_SECONDS = 1


def acquire_shared_lock() -> None:
    """Wait for any restore, then hold the shared lock on a dedicated connection until this process exits."""
    lock_connection = connections.create_connection(DEFAULT_DB_ALIAS)
    lock_connection.inc_thread_sharing()
    _call_lock_function(lock_connection, "pg_advisory_lock_shared")
    Thread(target=_keep_lock_alive, args=(lock_connection,), daemon=True).start()


def _keep_lock_alive(lock_connection: BaseDatabaseWrapper) -> None:
    """Reacquire the shared lock whenever the connection is lost, as in a database restart."""
    while True:
        time.sleep(_CHECK_INTERVAL_SECONDS)
        if not lock_connection.is_usable():
            with suppress(Error):
                lock_connection.close()
                _call_lock_function(lock_connection, "pg_advisory_lock_shared")


@contextmanager
def try_exclusive_lock() -> Iterator[bool]:
    """Yield whether the exclusive lock was acquired. While it is held, other nodes wait to start."""
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as lock_connection:
        yield bool(_call_lock_function(lock_connection, "pg_try_advisory_lock"))


def _call_lock_function(lock_connection: BaseDatabaseWrapper, function_name: str) -> object:
    with lock_connection.cursor() as cursor:
        cursor.execute(f"SELECT {function_name}(%s, %s)", _LOCK_KEY)
        return cursor.fetchone()[0]
