"""Lock timeouts within one process. tests/facemash/test_stopped_process.py covers a real server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import Context

import pytest
from django.db import OperationalError, connection

from facemash.database.outages import is_outage
from ratings.infra import disk, lock_timeouts
from ratings.infra.lock_timeouts import (
    MIN_TIMEOUT_SECONDS,
    OPTIONAL_TIMEOUT_SECONDS,
    OVERFLOW_TIMEOUT_SECONDS,
    TIMEOUT_SECONDS,
    LockTimeoutError,
    LockTimeouts,
    WriteAttempt,
    get_lock_timeout,
)
from ratings.ledger import group_commit
from ratings.ledger.locking import lock_board
from ratings.models import Board, Voter
from tests.servers import wait_until


@pytest.fixture(autouse=True)
def _reset_slots(monkeypatch):
    monkeypatch.setattr(lock_timeouts, "_slots", lock_timeouts._WriterSlots())


@pytest.fixture
def clock(monkeypatch):
    """A list whose only element is the current time."""
    now = [100.0]
    monkeypatch.setattr(lock_timeouts, "monotonic", lambda: now[0])
    return now


class WaitingRequest:
    """A request that has entered a write transaction."""

    def __init__(self):
        self.context, self.stack = Context(), ExitStack()
        for manager in LockTimeouts(), WriteAttempt():
            self.context.run(self.stack.enter_context, manager)
        self.timeout = self.context.run(get_lock_timeout)

    def finish(self, error=None):
        self.context.run(self.stack.__exit__, error and type(error), error, None)


@contextmanager
def close_connection_afterwards():
    try:
        yield
    finally:
        connection.close()


def test_only_half_of_request_threads_get_full_lock_timeout_when_writes_stall(clock, settings):
    settings.THREADS = 4
    first, second, overflow = requests = [WaitingRequest() for _ in range(3)]
    assert [request.timeout for request in requests] == [
        TIMEOUT_SECONDS,
        TIMEOUT_SECONDS,
        OVERFLOW_TIMEOUT_SECONDS,
    ]

    clock[0] += TIMEOUT_SECONDS
    overflow.finish()  # on PostgreSQL, a vote on another board
    first.finish(LockTimeoutError("a lock"))
    assert [WaitingRequest().timeout for _ in range(2)] == [TIMEOUT_SECONDS, MIN_TIMEOUT_SECONDS]

    second.finish()
    assert [WaitingRequest().timeout for _ in range(2)] == [TIMEOUT_SECONDS, OVERFLOW_TIMEOUT_SECONDS]


def test_request_gets_minimum_lock_timeout_after_its_first_lock_timeout_error(clock):
    with LockTimeouts():
        with lock_timeouts.shorten_lock_timeout(), WriteAttempt():
            assert get_lock_timeout() == OPTIONAL_TIMEOUT_SECONDS
        with pytest.raises(LockTimeoutError), WriteAttempt():
            raise LockTimeoutError("a lock")
        with WriteAttempt():
            assert get_lock_timeout() == MIN_TIMEOUT_SECONDS


def test_file_lock_is_granted_in_order_and_skips_waiters_that_timed_out(tmp_path, monkeypatch):
    path, order, enqueued = tmp_path / "lock", [], threading.Semaphore(0)

    class ObservedFuture(disk.Future):
        def result(self, timeout=None):
            if timeout == 60:
                enqueued.release()
            return super().result(timeout)

    def record_acquisition(index):
        with disk.acquire_file_lock(path, timeout=60):
            order.append(index)

    monkeypatch.setattr(disk, "Future", ObservedFuture)
    with ThreadPoolExecutor(4) as pool, disk.acquire_file_lock(path):
        for index in range(4):
            with pytest.raises(LockTimeoutError), disk.acquire_file_lock(path, timeout=0.01):
                pass
            pool.submit(record_acquisition, index)
            assert enqueued.acquire(timeout=60)
    assert order == [0, 1, 2, 3]


@pytest.mark.django_db(transaction=True)
def test_locked_board_times_out_request_writes_but_command_write_waits_and_succeeds(
    board, monkeypatch, caplog
):
    def add_voter(key):
        def insert(db):
            db.lock_board(board.pk, shared=True)
            Voter.objects.create(board=board, key=key)

        with close_connection_afterwards():
            group_commit.run_in_group_commit(insert)

    def update_without_transaction(_key):
        with close_connection_afterwards():
            Board.objects.update(title="Renamed")

    def run_as_request(write):
        with LockTimeouts(), pytest.raises(OperationalError) as raised:
            write("brequest")
        return is_outage(raised.value) and lock_timeouts.is_lock_timeout(raised.value)

    monkeypatch.setattr(lock_timeouts, "TIMEOUT_SECONDS", 0.05)
    with ThreadPoolExecutor(4) as pool, lock_board(board):
        assert all(pool.map(run_as_request, [add_voter] * 3 + [update_without_transaction]))
        command = pool.submit(add_voter, "bcommand")
        wait_until(lambda: "Still waiting for" in caplog.text, "the command's warning")
        assert all(pool.map(run_as_request, [add_voter] * 3))  # on SQLite, behind the command in one batch
    command.result()
    assert list(Voter.objects.values_list("key", flat=True)) == ["bcommand"]
