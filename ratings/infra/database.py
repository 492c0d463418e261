"""Transactions, locks and bulk writes, with separate implementations for SQLite and PostgreSQL."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from math import ceil
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction
from django.db.backends.signals import connection_created
from django.db.models import Func, IntegerField
from django.dispatch import receiver
lazy from psycopg import Cursor

from ratings.infra import lock_timeouts
from ratings.infra.disk import acquire_file_lock
from ratings.infra.lock_timeouts import WriteAttempt, get_lock_timeout, log_long_wait

Row = tuple[Any, ...]
_MAX_BUSY_TIMEOUT_MS = 2**31 - 1  # SQLite's limit: 24 days
_WRITE_STATEMENTS = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class Database:
    """This thread's database connection, for parameterised raw SQL."""

    def __init__(self) -> None:
        self.connection = connections[DEFAULT_DB_ALIAS]
        self.is_sqlite = self.connection.vendor == "sqlite"
        # Waiting for rows in id order cannot deadlock. SQLite has one writer, so it needs no row locks.
        self.for_update_clause = "" if self.is_sqlite else "FOR NO KEY UPDATE OF i"

    @property
    def path(self) -> str:
        """The path of the SQLite database file."""
        return str(self.connection.settings_dict["NAME"])

    def execute_sql(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        """Execute `sql` and return its rows, or an empty list if it has no result set."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchall() if cursor.description else []

    def execute_prepared(self, sql: str, params: Sequence[Any]) -> list[Row]:
        """Execute `sql` as a prepared statement and return its rows. Bypasses Django's cursor for speed."""
        if self.connection.connection is None:
            self.connection.ensure_connection()
        driver_connection = self.connection.connection
        with self.connection.wrap_database_errors:
            if self.is_sqlite:
                rows: list[Row] = driver_connection.execute(_to_sqlite_placeholders(sql), params).fetchall()
                return rows
            # Reusing one cursor per statement preserves its type adapters. The cursors live as long as the
            # connection.
            cursors = vars(driver_connection).setdefault("facemash_cursors", {})
            if sql not in cursors:
                # Django's cursor binds client-side, so cannot prepare
                cursors[sql] = Cursor(driver_connection)
            cursor = cursors[sql].execute(sql, params, prepare=True, binary=True)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def to_db_datetime(self, value: datetime) -> datetime:
        """Return `value` in the form that raw SQL uses: UTC, and naive on SQLite."""
        value = value.astimezone(UTC)  # PostgreSQL takes no offset of 16 hours or more
        return value.replace(tzinfo=None) if self.is_sqlite else value

    def lock_board(self, board_id: int, *, shared: bool) -> None:
        """Lock the board until the transaction ends. Votes take a `shared` lock, replays an exclusive one."""
        if not self.is_sqlite:
            # Unlike a row lock, an advisory lock queues fairly: a stream of votes cannot starve a replay.
            self.acquire_advisory_lock(
                f"pg_advisory_xact_lock{'_shared' if shared else ''}(%s::bigint)", [board_id]
            )

    def acquire_advisory_lock(self, function_call: str, keys: Sequence[int]) -> None:
        """Acquire a PostgreSQL advisory lock by running `function_call` with the parameters `keys`.

        The current lock timeout, if any, also applies to the transaction's later locks.
        """
        if (timeout := get_lock_timeout()) is not None:
            sql = f"SELECT set_config('lock_timeout', %s::text, true), {function_call}"
            self.execute_prepared(sql, [str(_to_milliseconds(timeout)), *keys])
        elif not self.execute_prepared(f"SELECT {function_call.replace('pg_', 'pg_try_')}", keys)[0][0]:
            with log_long_wait("a PostgreSQL advisory lock"):
                self.execute_prepared(f"SELECT {function_call}", keys)

    @contextmanager
    def enlarge_page_cache(self) -> Iterator[None]:
        """Raise SQLite's page cache to 96 MB, because bulk index writes thrash the default 2 MB."""
        if not self.is_sqlite:
            yield
            return
        [(previous_size,)] = self.execute_sql("PRAGMA cache_size")
        self.execute_sql("PRAGMA cache_size = -98304")
        try:
            yield
        finally:
            self.connection.connection.execute(
                f"PRAGMA cache_size = {previous_size}"
            )  # even in a failed transaction

    def insert_many(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Insert `rows` in order, so that their ids ascend in that order."""
        column_names = ", ".join(columns)
        with self.connection.cursor() as cursor:
            if self.is_sqlite:
                placeholders = ", ".join(["%s"] * len(columns))
                cursor.executemany(f"INSERT INTO {table} ({column_names}) VALUES ({placeholders})", rows)
                return
            with (
                self.connection.wrap_database_errors,
                cursor.copy(f"COPY {table} ({column_names}) FROM STDIN") as copy,
            ):
                for row in rows:
                    copy.write_row(row)

    def update_many(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Update `table`. Each of `rows` holds the new values of `columns`, followed by the id."""
        with self.connection.cursor() as cursor:
            if self.is_sqlite or len(rows) < 100:
                assignments = ", ".join(f"{column} = %s" for column in columns)
                cursor.executemany(f"UPDATE {table} SET {assignments} WHERE id = %s", rows)
                return
            column_names = [*columns, "id"]
            cursor.execute(f"CREATE TEMP TABLE new AS SELECT {', '.join(column_names)} FROM {table} LIMIT 0")
            self.insert_many("new", column_names, rows)
            assignments = ", ".join(f"{column} = new.{column}" for column in columns)
            cursor.execute(f"UPDATE {table} SET {assignments} FROM new WHERE {table}.id = new.id")
            cursor.execute("DROP TABLE new")


@receiver(connection_created)
def _configure_query_planner(connection: Any, **kwargs: Any) -> None:
    """Tune PostgreSQL's planner for short queries.

    The defaults suit reports on a spinning disk. They prefer a table scan to fetching a few hundred rows by
    id, and spend 30 ms starting workers, or longer on JIT compilation, for a query that takes 2 ms.
    """
    if connection.vendor == "postgresql":
        connection.connection.execute(
            "SET random_page_cost = 1.1; SET max_parallel_workers_per_gather = 0; SET jit = off"
        )


@receiver(connection_created)
def _set_default_lock_timeout(connection: Any, **kwargs: Any) -> None:
    """Set a new connection's lock timeout: TIMEOUT_SECONDS during a request, and unlimited otherwise."""
    has_timeout = get_lock_timeout() is not None
    timeout_ms = _to_milliseconds(lock_timeouts.TIMEOUT_SECONDS)
    if connection.vendor == "postgresql":
        connection.connection.execute(f"SET lock_timeout = {timeout_ms if has_timeout else 0}")
        return
    connection.connection.execute(
        f"PRAGMA busy_timeout = {timeout_ms if has_timeout else _MAX_BUSY_TIMEOUT_MS}"
    )
    if has_timeout and _limit_busy_wait not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _limit_busy_wait)


def _limit_busy_wait(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    """Apply the request's lock timeout to each SQL statement that takes SQLite's write lock.

    This execute wrapper also covers Django's session and admin writes, which do not use `write_transaction`.
    """
    driver_connection, timeout = context["connection"].connection, get_lock_timeout()
    if timeout is None or driver_connection.in_transaction or not sql.startswith(_WRITE_STATEMENTS):
        return execute(sql, params, many, context)
    if lock_timeouts.is_in_write_attempt() and timeout > lock_timeouts.OPTIONAL_TIMEOUT_SECONDS:
        # Only the head of the queue gets here, so the default will do. A PRAGMA would delay every writer.
        return execute(sql, params, many, context)
    with WriteAttempt():
        timeout = get_lock_timeout() or lock_timeouts.TIMEOUT_SECONDS
        driver_connection.execute(f"PRAGMA busy_timeout = {_to_milliseconds(timeout)}")
        try:
            return execute(sql, params, many, context)
        finally:
            driver_connection.execute(
                f"PRAGMA busy_timeout = {_to_milliseconds(lock_timeouts.TIMEOUT_SECONDS)}"
            )


def _to_milliseconds(seconds: float) -> int:
    return ceil(1000 * seconds)


class ByteLength(Func):
    """SQL function that returns the length of a text in UTF-8 bytes."""

    function, output_field = "octet_length", IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="length(CAST(%(expressions)s AS BLOB))")


@cache
def _to_sqlite_placeholders(sql: str) -> str:
    return sql.replace("%s", "?")


def from_db_datetime(value: datetime) -> datetime:
    """Return the raw SQL datetime `value` as a timezone-aware datetime. A naive `value` is interpreted as
    UTC.
    """
    return value if value.tzinfo else value.replace(tzinfo=UTC)


@contextmanager
def write_transaction() -> Iterator[Database]:
    """Open a write transaction and yield the Database.

    On SQLite, writers first queue on a file lock, because SQLite's busy handler can starve a writer.
    """
    db = Database()
    # Inside a transaction we hold SQLite's lock already, and the head of the queue is waiting for us.
    if not db.is_sqlite or db.connection.in_atomic_block:
        with WriteAttempt(), transaction.atomic():
            yield db
        return
    with WriteAttempt(), hold_write_queue(db):
        with transaction.atomic():
            yield db
        with suppress(DatabaseError, sqlite3.Error, OSError):  # what was written is on disk already
            if os.stat(f"{db.path}-wal").st_size > settings.SQLITE_LOG_BYTES:  # noqa: PTH116 - twice as fast
                run_checkpoint(db)


def hold_write_queue(db: Database) -> AbstractContextManager[bool]:
    """Return a context manager that holds the file lock on which SQLite writers queue."""
    return acquire_file_lock(f"{db.path}-queue")


def run_checkpoint(db: Database) -> None:
    """Copy SQLite's WAL into the database file, while a second connection blocks all writers.

    Before SQLite 3.51.3, a checkpoint that overlaps a write can lose committed pages
    (sqlite.org/wal.html#walresetbug), so automatic checkpoints are disabled. The file lock is not sufficient,
    because some writers, such as Django's sessions, do not take it.
    """
    with closing(sqlite3.connect(db.path, timeout=1, isolation_level=None)) as blocking_connection:
        blocking_connection.execute("BEGIN IMMEDIATE")
        db.execute_sql("PRAGMA wal_checkpoint(PASSIVE)")


@contextmanager
def read_snapshot() -> Iterator[Database]:
    """Give the enclosed queries one consistent view of the database, without blocking any writer."""
    db = Database()
    if db.connection.in_atomic_block:
        yield db
    elif db.is_sqlite:
        db.execute_sql(
            "SAVEPOINT snapshot"
        )  # a deferred transaction that nests; `atomic` would take the write lock
        try:
            yield db
        finally:
            db.execute_sql("RELEASE snapshot")
    else:
        with transaction.atomic():
            db.execute_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield db
