"""How the rest of the site behaves while rows are hidden and jobs are pending or have failed."""

import sqlite3
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from django.db import connection
from django_tasks_db.models import DBTaskResult

from facemash.backup.archive import BackupCounts
from ratings import ledger
from ratings.admin.activity import get_recent_activity
from ratings.errors import ApplicationError
from ratings.importing import uploads
from ratings.infra import jobs, storage
from ratings.infra.database import from_db_datetime
from ratings.ledger import batching, match_updates, recovery
from ratings.ledger.board_cache import get_current_board
from ratings.ledger.bulk import deletion
from ratings.ledger.replay import match_log
from ratings.maths.elo.competitions import PRESETS
from ratings.models import Board, Item, Match

START_TIME = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def small_inline_limit(monkeypatch):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 10)


def build_results(board, **fields):
    a, b, *_ = board.items.order_by("pk").values_list("pk", flat=True)
    return [ledger.MatchResult(START_TIME + timedelta(days=n), a, b, "left", **fields) for n in range(30)]


@pytest.fixture
def import_record(board):
    with ledger.begin_import(board, name="first.csv") as batch:
        cup = batch.add_competitions(["Cup"])["Cup"]
        batch.add_results(build_results(board, date_only=True, competition_id=cup, weight=5))
    return batch.record


def test_recent_vote_count_excludes_matches_of_unfinished_import(board, import_record):
    with ledger.begin_import(board, name="more.csv") as batch:
        batch.add_results(build_results(board))
        assert get_recent_activity(get_current_board("demo")).votes == 30
    assert get_recent_activity(board).votes == 60


def test_backup_excludes_deleted_board(board, import_record):
    board.items.update(picture="a.webp")
    ledger.delete_board(board)
    assert (BackupCounts.from_database("default", 0), storage.get_live_file_names()) == ((0, 0, 0, 0), set())


def test_restoring_matches_is_rejected_while_bulk_void_job_is_pending(board, import_record):
    ledger.void_matches(board, board.matches.all())
    with pytest.raises(ApplicationError, match="being changed"):
        ledger.restore_matches(board, board.matches.all())
    jobs.run_unfinished_jobs()
    assert ledger.restore_matches(board, board.matches.all()) == 30


def test_time_zone_change_is_rejected_while_import_or_previous_time_zone_change_is_unfinished(
    board, import_record
):
    with ledger.begin_import(board, name="more.csv"), pytest.raises(ApplicationError, match="being imported"):
        ledger.update_board(board, time_zone="Asia/Tokyo")
    ledger.update_board(board, time_zone="America/Lima")
    with pytest.raises(ApplicationError, match="being changed"):
        ledger.update_board(board, time_zone="UTC")


def test_deleting_item_with_many_matches_sets_replaying_flag_until_background_job_finishes(
    board, import_record
):
    ledger.delete_items(board, board.items.filter(wins=30))
    assert get_current_board("demo").replaying
    jobs.run_unfinished_jobs()
    assert (get_current_board("demo").replaying, board.matches.count(), ledger.verify_ratings(board)) == (
        False,
        0,
        [],
    )


def test_purge_deletes_all_items_when_item_count_exceeds_sql_parameter_limit(make_board, monkeypatch):
    board = make_board(items=250)
    monkeypatch.setattr(batching, "MAX_BATCH_SIZE", 100)
    monkeypatch.setattr(batching, "MIN_BATCH_SIZE", 10)
    ledger.delete_items(board, board.items.all())
    with ExitStack() as stack:
        if connection.vendor == "sqlite":  # PostgreSQL has no such limit
            limit = partial(connection.connection.setlimit, sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
            stack.callback(limit, limit(240))
        jobs.run_unfinished_jobs()
    assert not Item.all_objects.exists()


def test_undoing_second_import_during_purge_of_first_deletes_rows_of_both_imports(
    board, import_record, monkeypatch
):
    with ledger.begin_import(board, name="more.csv") as batch:
        a, b = batch.add_items([Item(name="X"), Item(name="Y")])
        batch.add_results([ledger.MatchResult(START_TIME, a.pk, b.pk, "left")])
    ledger.undo_import(import_record)
    purge_import, imports_to_undo = deletion._purge_import, [batch.record]

    def purge_and_undo(sizer, hidden_import):
        purge_import(sizer, hidden_import)
        if imports_to_undo:
            ledger.undo_import(imports_to_undo.pop())

    monkeypatch.setattr(deletion, "_purge_import", purge_and_undo)
    deletion.purge_deleted_rows(board.pk)
    connection.check_constraints()
    jobs.run_unfinished_jobs()
    assert (Item.all_objects.count(), Match.all_objects.count()) == (3, 0)


def test_final_read_of_rating_replay_starts_after_hidden_matches_of_undone_import(
    board, import_record, monkeypatch
):
    ledger.undo_import(import_record)
    read, positions = match_log.read_matches, []
    monkeypatch.setattr(match_log, "read_matches", lambda *args: positions.append(args[2]) or read(*args))
    jobs.run_unfinished_jobs()
    assert from_db_datetime(positions[-1].played_at) == START_TIME + timedelta(days=29)


def test_import_leaves_rating_replay_to_background_job_when_queue_waiting_is_disabled(board, import_record):
    with jobs.disable_queue_waiting(), ledger.begin_import(board, name="items.csv") as batch:
        changes = {board.items.first().pk: {"start_rating": 1000}}
        batch.update_items(changes)
    assert board.replaying
    jobs.run_unfinished_jobs()
    assert not get_current_board("demo").replaying


def test_upload_is_queued_while_another_import_runs(board):
    with ledger.begin_import(board, name="long.csv"):
        assert not uploads.can_run_inline(board, "items", 10)
    assert uploads.can_run_inline(board, "items", 10)


def test_competition_weight_override_runs_as_job_above_inline_row_limit(board, import_record):
    ledger.update_board(board, rule="fifa")
    ledger.set_competition_weight(board.competitions.get(name="Cup"), 9, override_matches=True)
    assert board.matches.filter(weight=5).count() == 30
    assert "does not apply" not in board.history.latest("pk").redacted_text
    jobs.run_unfinished_jobs()
    assert (board.matches.filter(weight=None).count(), ledger.verify_ratings(board)) == (30, [])


@pytest.mark.parametrize("operation", ["replay", "undo", "items", "board"])
def test_recovery_restarts_replay_or_purge_when_job_failed(board, import_record, operation):
    {
        "replay": lambda: ledger.update_board(board, k=10),
        "undo": lambda: ledger.undo_import(import_record),
        "items": lambda: ledger.delete_items(board, board.items.filter(wins=0, losses=0)),
        "board": lambda: ledger.delete_board(board),
    }[operation]()
    DBTaskResult.objects.update(status="FAILED")
    recovery.restart_failed_writes()
    jobs.run_unfinished_jobs()
    assert not Board.all_objects.exclude(replaying=False, deleted=False).exists()
    assert not deletion.has_hidden_rows(board)
    recovery.restart_failed_writes()
    assert not jobs.list_unfinished_jobs(board.pk)


@pytest.mark.parametrize("operation", ["void", "merge", "zone", "retire"])
def test_recovery_requeues_bulk_update_job_that_raised_exception(
    board, import_record, monkeypatch, operation
):
    a, b, c = board.items.order_by("pk")
    ledger.add_items(board, [Item(name=f"More {n}") for n in range(27)])
    start, changed_rows = {
        "void": (lambda: ledger.void_matches(board, board.matches.all()), board.matches.exclude(void=0)),
        "merge": (lambda: ledger.merge_items(keep=c, duplicate=a), board.matches.filter(left=c, right=b)),
        "zone": (
            lambda: ledger.update_board(board, time_zone="America/Lima"),
            board.matches.filter(
                played_at__in=[row.played_at + timedelta(hours=5) for row in build_results(board)]
            ),
        ),
        "retire": (
            lambda: ledger.set_item_status(board, board.items.all(), "retired"),
            board.items.filter(status="retired"),
        ),
    }[operation]
    start()
    with monkeypatch.context() as patch:
        patch.setattr(batching.BatchSizer, "run_batch", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            jobs.run_unfinished_jobs()
    assert changed_rows.count() == 0
    recovery.restart_failed_writes()
    jobs.run_unfinished_jobs()
    assert (changed_rows.count(), ledger.verify_ratings(board)) == (30, [])


def test_merge_is_rejected_when_earlier_merge_job_failed(board, import_record):
    a, b, c = board.items.order_by("pk")
    ledger.merge_items(keep=c, duplicate=a)
    DBTaskResult.objects.update(status="FAILED")
    with pytest.raises(ApplicationError, match="being changed"):
        ledger.merge_items(keep=b, duplicate=c)


def test_match_update_job_changes_only_matches_whose_ids_are_passed(board, import_record):
    match_ids = batching.get_ids(board.matches.all())[:12]
    match_updates.update_matches_in_batches.run(
        board.pk, gaps=batching.pack_ids(match_ids), only={}, to={"weight": None}
    )
    assert set(board.matches.filter(weight=None).values_list("pk", flat=True)) == set(match_ids)


def test_competitions_are_not_deleted_during_import(make_board):
    board = make_board(rule="football")
    with ledger.begin_import(board, name="cup.csv") as batch:
        [(name, pk)] = board.competitions.exclude(name__in=PRESETS["fifa"]).values_list("name", "pk")[:1]
        assert batch.add_competitions([name]) == {name: pk}
        with pytest.raises(ApplicationError, match="being imported"):
            ledger.delete_competition(board.competitions.get(pk=pk))
        ledger.update_board(board, rule="fifa")
        batch.add_results(build_results(board, competition_id=pk))
    assert (board.matches.filter(competition__name=name).count(), ledger.verify_ratings(board)) == (30, [])
