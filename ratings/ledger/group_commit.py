"""Group commit for SQLite: votes that wait for the write lock in one worker share a transaction and fsync."""

from collections.abc import Callable
from contextlib import nullcontext
from threading import Condition, Lock
from typing import Any

from django.utils import translation

from ratings.errors import ApplicationError
from ratings.infra.database import Database, write_transaction
from ratings.infra.lock_timeouts import LockTimeoutError, WriteAttempt, get_lock_timeout

COMMIT_DELAY_SECONDS = 0.002  # a maximum, like PostgreSQL's commit_delay


class _PendingWrite[T]:
    result: T
    error: BaseException | None = None
    finished = False

    def __init__(self, operation: Callable[[Database], T]) -> None:
        self.operation, self.language = operation, translation.get_language()
        self.wakeup_lock = Lock()  # released to wake the write's thread
        self.wakeup_lock.acquire()


class _CommitQueue:
    """One process's queue of pending writes. The first write's thread is the leader, which commits the whole
    batch.
    """

    def __init__(self) -> None:
        self.writes: list[_PendingWrite[Any]] = []
        self.condition = Condition(Lock())
        self.last_batch_size = 1
        self.committing_count = 1  # the leading writes, which can no longer leave the queue

    def submit_write(self, write: _PendingWrite[Any]) -> None:
        """Queue `write`, and block until it has been committed or has failed."""
        with self.condition:
            self.writes.append(write)
            is_leader = len(self.writes) == 1
            if len(self.writes) == self.last_batch_size:
                self.condition.notify()
        if not is_leader:
            self._wait_for_leader(write)
        if write.finished:
            return
        with self.condition:  # a busy worker lets the batch fill, and a lone voter does not wait
            self.condition.wait_for(lambda: len(self.writes) >= self.last_batch_size, COMMIT_DELAY_SECONDS)
        self._release_batch(self._commit_batch())

    def _wait_for_leader(self, write: _PendingWrite[Any]) -> None:
        """Block until `write` is finished or is first in the queue.

        On timeout, remove `write` from the queue and raise LockTimeoutError.
        """
        if write.wakeup_lock.acquire(timeout=get_lock_timeout() or -1):
            return
        with self.condition:
            if write in self.writes[self.committing_count :]:
                self.writes.remove(write)
                raise LockTimeoutError("SQLite's write lock")
        write.wakeup_lock.acquire()  # the leader holds the write lock already, or has just woken this thread

    def _commit_batch(self) -> list[_PendingWrite[Any]]:
        batch = self.writes[:1]
        leader_language = batch[0].language
        try:
            with write_transaction() as db:
                with self.condition:
                    batch = self.writes[:]  # including those queued while waiting for the lock
                    self.committing_count = len(batch)
                for write in batch:
                    try:
                        with (
                            nullcontext()
                            if write.language == leader_language
                            else translation.override(write.language)
                        ):
                            write.result = write.operation(db)
                    except ApplicationError as application_error:
                        write.error = application_error
        except BaseException as error:  # rolled back, so none of them may be acknowledged
            for write in batch:
                write.error = error
        return batch

    def _release_batch(self, batch: list[_PendingWrite[Any]]) -> None:
        """Remove the writes in `batch` from the queue, and wake their threads and the thread of the next
        queued write.
        """
        with self.condition:
            self.last_batch_size, self.committing_count = len(batch), 1
            del self.writes[: len(batch)]
            if self.writes:
                self.writes[0].wakeup_lock.release()
        for write in batch[1:]:
            write.finished = True
            write.wakeup_lock.release()


_queue = _CommitQueue()


def run_in_group_commit[T](operation: Callable[[Database], T]) -> T:
    """Run `operation` in a transaction, and return its result after the transaction has committed.

    `operation` may raise ApplicationError only before its first write, because other operations may share the
    transaction.
    """
    db = Database()
    if not db.is_sqlite or db.connection.in_atomic_block:
        with write_transaction():
            return operation(db)
    write = _PendingWrite(operation)
    with WriteAttempt():
        _queue.submit_write(write)
        if write.error:
            raise write.error
    return write.result
