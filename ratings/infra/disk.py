"""File locks and fsync helpers for the local file system."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from django.core.files import locks

from ratings.infra.lock_timeouts import MIN_TIMEOUT_SECONDS, LockTimeoutError, get_lock_timeout, log_long_wait

FSYNC_INTERVAL_BYTES = 4_000_000


@contextmanager
def acquire_file_lock(path: str | Path, *, wait: bool = True, timeout: float | None = None) -> Iterator[bool]:
    """Hold an exclusive lock on `path` in the block, and yield whether it was acquired.

    With `wait`, block until it is acquired, or raise LockTimeoutError after `timeout` seconds (by default
    `get_lock_timeout()`). The lock is released if the process exits.
    """
    descriptor = _open_and_lock(path, blocking=False)
    if descriptor is None and wait:
        descriptor = _wait_for_lock(str(path), timeout or get_lock_timeout())
    try:
        yield descriptor is not None
    finally:
        if descriptor is not None:
            _unlock_and_close(descriptor)


def _open_and_lock(path: str | Path, *, blocking: bool) -> int | None:
    """Return the file descriptor that holds the lock, or None if the lock is taken."""
    descriptor, is_acquired = os.open(path, os.O_CREAT | os.O_RDWR, 0o600), False
    try:
        is_acquired = locks.lock(descriptor, locks.LOCK_EX if blocking else locks.LOCK_EX | locks.LOCK_NB)
    finally:
        if not is_acquired:
            os.close(descriptor)
    return descriptor if is_acquired else None


def _unlock_and_close(descriptor: int) -> None:
    locks.unlock(descriptor)  # closing is not enough if another thread has forked meanwhile
    os.close(descriptor)


def _wait_for_lock(path: str, timeout: float | None) -> int | None:
    if timeout is None:
        with log_long_wait(f"the lock on {path}"):
            return _open_and_lock(path, blocking=True)
    if timeout > MIN_TIMEOUT_SECONDS:
        future = Future[int | None]()
        _start_lock_thread(path, os.getpid()).put(future)
        try:
            return future.result(timeout)
        except TimeoutError:
            if not future.cancel():
                future.add_done_callback(_release_abandoned_lock)
    raise LockTimeoutError(f"the lock on {path}")


def _release_abandoned_lock(future: Future[int | None]) -> None:
    if not future.exception() and (descriptor := future.result()) is not None:
        _unlock_and_close(descriptor)


@cache
def _start_lock_thread(path: str, process_id: int) -> SimpleQueue[Future[int | None]]:
    """Start a thread that acquires the lock on `path` for each queued future in order. Return the queue.

    flock() has no timeout, and polling it would lose the waiter's position in the kernel's queue.
    ThreadPoolExecutor is unsuitable because it joins its threads at exit.
    """
    futures = SimpleQueue[Future[int | None]]()

    def acquire_in_order() -> None:
        while future := futures.get():
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(_open_and_lock(path, blocking=True))
                except OSError as error:
                    future.set_exception(error)

    Thread(target=acquire_in_order, daemon=True).start()
    return futures


def sync_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FsyncingWriter:
    """A file wrapper that calls fsync every FSYNC_INTERVAL_BYTES.

    Otherwise the kernel writes a large file back all at once, and every vote's fsync waits behind that.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.unflushed_bytes = file, 0

    def write(self, data: bytes) -> int:
        written_bytes = self.file.write(data)
        self.unflushed_bytes += written_bytes
        if self.unflushed_bytes >= FSYNC_INTERVAL_BYTES:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.unflushed_bytes = 0
        return written_bytes

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)
