"""Group commit. On SQLite concurrent writes share a transaction; on PostgreSQL each has its own."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection
from django.utils import translation

from ratings.errors import ApplicationError
from ratings.infra.database import write_transaction
from ratings.ledger import group_commit
from ratings.models import Voter
from tests.servers import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def submit_write(operation, language="en"):
    try:
        with translation.override(language):
            return group_commit.run_in_group_commit(operation)
    except Exception as error:
        return error
    finally:
        connection.close()


def submit_concurrently(operations, languages=()):
    """Submit `operations` while another writer holds the lock, and return each result or exception."""
    with ThreadPoolExecutor(len(operations)) as pool, write_transaction() as db:
        futures = list(
            map(
                pool.submit,
                [submit_write] * len(operations),
                operations,
                languages or ["en"] * len(operations),
                strict=True,
            )
        )
        wait_until(
            lambda: not db.is_sqlite or len(group_commit._queue.writes) == len(operations),
            "every write to queue",
        )
    return [future.result() for future in futures]


def make_voter_insert(board, key):
    return lambda db: Voter.objects.create(board=board, key=key).key


def make_failing_write(error):
    def run_operation(db):
        raise error

    return run_operation


def get_voter_keys():
    return sorted(Voter.objects.values_list("key", flat=True))


def test_application_error_fails_only_its_own_write_in_group_commit(board):
    application_error = ApplicationError("Voting has closed.")
    assert submit_concurrently(
        [make_voter_insert(board, "a"), make_failing_write(application_error), make_voter_insert(board, "b")]
    ) == ["a", application_error, "b"]
    assert get_voter_keys() == ["a", "b"]


def test_group_commit_reports_success_only_for_stored_writes_after_database_error(board):
    failure = OperationalError("database or disk is full")
    results = submit_concurrently(
        [make_voter_insert(board, "a"), make_failing_write(failure), make_voter_insert(board, "b")]
    )
    assert results[1] is failure
    assert [result for result in results if result is not failure] == get_voter_keys()
    assert submit_concurrently([make_voter_insert(board, "c")]) == ["c"]
    assert "c" in get_voter_keys()


def test_group_commit_runs_each_write_in_language_of_its_caller():
    languages = ["es", "pt", "en"]
    assert submit_concurrently([lambda db: translation.get_language()] * 3, languages) == languages


def test_group_commit_is_delayed_only_when_previous_batch_had_several_writes(monkeypatch):
    def get_thread_id(db):
        return threading.get_ident()

    submit_concurrently([get_thread_id] * 3)
    with monkeypatch.context() as patch, ThreadPoolExecutor(3) as pool:
        patch.setattr(group_commit, "COMMIT_DELAY_SECONDS", 20)
        futures = []
        for _ in range(3):
            futures.append(pool.submit(submit_write, get_thread_id))
            time.sleep(0.03)
        thread_ids = {future.result() for future in futures}
    if connection.vendor == "sqlite":
        assert len(thread_ids) == 1

    group_commit.run_in_group_commit(get_thread_id)  # a batch of one
    monkeypatch.setattr(group_commit._queue.condition, "wait", pytest.fail)
    assert group_commit.run_in_group_commit(get_thread_id) == threading.get_ident()
