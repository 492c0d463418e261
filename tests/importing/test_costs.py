"""The database cost of a small import or deletion is independent of the board's size."""

import io
from contextlib import contextmanager

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ratings import ledger
from ratings.exporting.board_data import export_matches
from ratings.importing.items.importer import Upload, import_items
from ratings.importing.matches.importer import import_matches
from ratings.models import Item
from tests.media.samples import build_picture, build_zip

FILES = {
    "list": ("a.txt", b"Item 3\nNew"),
    "table": ("a.csv", b"id,name,notes\ns3,Item 3,Known\n5,New,"),
    "picture": ("a.jpg", build_picture("red")),
    "zip": ("a.zip", build_zip({"a.jpg": build_picture("red"), "a.csv": b"name,picture\nItem 3,a.jpg"})),
    "matches": ("a.csv", b"winner,loser,voter,date\nItem 3,New,v3,2024-02-01"),
    "export": ("a.csv", b""),
}


@contextmanager
def count_database_steps():
    """Yield a list that gets one entry per SQLite VM step or PostgreSQL row read, which reveals scans."""
    steps = []
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        try:
            yield steps
        finally:
            connection.connection.set_progress_handler(None, 1)
        return
    rows_read_sql = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::int FROM pg_stat_xact_user_tables"
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE ratings_item, ratings_match, ratings_voter")
        cursor.execute("SET LOCAL enable_seqscan = off")  # the planner would scan tables this small
        [before] = cursor.execute(rows_read_sql).fetchone()
        yield steps
        steps += [1] * (cursor.execute(rows_read_sql).fetchone()[0] - before)


def create_populated_board(make_board, item_count):
    board = make_board(f"board-{item_count}", items=0)
    ledger.add_items(
        board, [Item(name=f"Item {i}", source_id=f"s{i}", digest=str(i)) for i in range(item_count)]
    )
    votes = "".join(f"Item {i},Item {i - 1},v{i},2024-01-01\n" for i in range(1, item_count))
    import_matches(board, f"winner,loser,voter,date\n{votes}".encode(), "old.csv")
    return board


def test_deleting_unplayed_item_does_not_scan_matches(make_board):
    board = create_populated_board(make_board, 1000)
    [new] = ledger.add_items(board, [Item(name="New")])
    with count_database_steps() as steps:
        ledger.delete_items(board, board.items.filter(pk=new.pk))
    assert not board.items.filter(pk=new.pk).exists()
    assert len(steps) < (5000 if connection.vendor == "sqlite" else 100)


@pytest.mark.parametrize("file_type", FILES)
def test_database_cost_of_small_import_is_same_for_boards_with_10_and_1000_items(
    make_board, settings, tmp_path, file_type
):
    settings.MEDIA_ROOT = tmp_path
    costs = []
    for item_count in (10, 1000):
        board = create_populated_board(make_board, item_count)
        name, data = FILES[file_type]
        data = data or "\n".join("".join(export_matches(board, "csv")).splitlines()[:3]).encode()
        with count_database_steps() as steps, CaptureQueriesContext(connection) as queries:
            if file_type in ("matches", "export"):
                summary = import_matches(board, data, name)
            else:
                summary = import_items(board, Upload(name, io.BytesIO(data)))
        assert summary.added + summary.repeated
        costs.append((len(queries), len(steps)))
    small, large = costs
    assert large[0] == small[0]
    if file_type not in ("matches", "export"):  # match imports scan the log once for duplicates
        # PostgreSQL reads about 12 rows, depending on its plan. A scan would add 1,000.
        assert 0 < large[1] <= 1.2 * small[1] + 10
