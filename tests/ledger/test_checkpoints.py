"""SQLite before 3.51.3 can lose pages when a checkpoint overlaps a write, so none may."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection

from ratings.infra.database import Database, write_transaction
from ratings.ledger.group_commit import run_in_group_commit
from ratings.models import Voter

pytestmark = pytest.mark.django_db(transaction=True)

if connection.vendor == "sqlite":

    def test_sqlite_automatic_wal_checkpoints_are_disabled_and_commits_are_fsynced():
        pragmas = ("wal_autocheckpoint", "synchronous", "fullfsync")
        assert [Database().execute_sql(f"PRAGMA {name}")[0][0] for name in pragmas] == [0, 2, 1]

    def test_sqlite_wal_checkpoint_blocks_writes_from_other_connections(board, settings):
        settings.SQLITE_LOG_BYTES = 0
        attempts = []

        def try_concurrent_write(execute, sql, *args):
            if "wal_checkpoint" in sql:
                with closing(sqlite3.connect(Database().path, timeout=0)) as other_connection:
                    try:
                        other_connection.execute("BEGIN IMMEDIATE")
                        attempts.append("began")
                    except sqlite3.OperationalError as error:
                        attempts.append(error.sqlite_errorname)
            return execute(sql, *args)

        with connection.execute_wrapper(try_concurrent_write):
            for number in range(100):
                run_in_group_commit(lambda db, key=f"b{number}": Voter.objects.create(board=board, key=key))
        assert set(attempts) == {"SQLITE_BUSY"}

    def test_sqlite_wal_stays_below_twice_the_configured_size_after_large_writes(board):
        sizes = []
        for _ in range(8):
            with write_transaction() as db:
                db.execute_sql("UPDATE ratings_board SET description = hex(randomblob(4000000))")
            sizes.append(Path(f"{db.path}-wal").stat().st_size)
        assert max(sizes) < 2 * settings.SQLITE_LOG_BYTES
