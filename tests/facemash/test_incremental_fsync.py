"""Large files are fsynced incrementally, so that a vote's fsync does not wait for a whole file."""

import os
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from django.db import connection

from facemash.database import table_copy
from ratings import ledger
from ratings.exporting.spooling import spool_to_temp_file
from ratings.infra.disk import FSYNC_INTERVAL_BYTES


def test_spooled_download_is_fsynced_at_intervals(monkeypatch, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR, sizes = tmp_path, [0]
    monkeypatch.setattr(os, "fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))
    with spool_to_temp_file(["x" * (FSYNC_INTERVAL_BYTES // 10)] * 35) as file:
        assert file.read() == b"x" * (FSYNC_INTERVAL_BYTES * 35 // 10)
    assert [after - before for before, after in pairwise(sizes)] == [FSYNC_INTERVAL_BYTES] * 3


@pytest.mark.django_db(transaction=True)
def test_database_snapshot_is_consistent_despite_concurrent_writes(board, monkeypatch, tmp_path):
    added_boards = []

    def write_between_steps(_path):
        assert len(added_boards) < 100, "each write starts the copy again"
        added_boards.append(ledger.create_board(slug=f"later-{len(added_boards)}"))

    monkeypatch.setattr(table_copy, "FSYNC_INTERVAL_BYTES", 100_000)
    monkeypatch.setattr(table_copy, "sync_to_disk", write_between_steps)
    table_copy.save_snapshot(tmp_path / "copy")
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("SELECT slug FROM ratings_board").fetchall() == [(board.slug,)]
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert len(added_boards) > 1 or connection.vendor != "sqlite"
