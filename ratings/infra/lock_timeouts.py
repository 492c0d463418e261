"""Lock timeouts, which limit how long a request waits for a lock that a stopped process may hold.

A request times out with a 503. A job, command or migration waits indefinitely. At most half of a web worker's
threads may wait the full timeout; the rest must stay available for reads.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock, Timer
from time import monotonic

from django.conf import settings
from django.db import OperationalError

log = logging.getLogger(__name__)

# PostgreSQL applies the timeout to each lock, and waiting for a row takes two. Both must fit in 10 s.
TIMEOUT_SECONDS = 4.0
# For writers without a slot, counted from when the slots filled, and restarted whenever a slot's write ends.
OVERFLOW_TIMEOUT_SECONDS = 1.0
OPTIONAL_TIMEOUT_SECONDS = 0.5  # longer than one step of a long write
MIN_TIMEOUT_SECONDS = 0.001  # PostgreSQL reads a lock_timeout of 0 as no timeout


class LockTimeoutError(OperationalError):
    """A lock was not acquired in time. Callers handle it like any other temporary database failure."""

    def __init__(self, lock_name: str) -> None:
        super().__init__(f"Timed out waiting for {lock_name}. Its holder may be a stopped process.")


def is_lock_timeout(error: BaseException | None) -> bool:
    cause = error and (error.__cause__ or error)
    return (
        isinstance(error, LockTimeoutError)
        or getattr(cause, "sqlstate", None) == "55P03"  # lock_not_available
        or getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    )


class LockTimeouts:
    """Context manager that enables lock timeouts for one request."""

    def __init__(self) -> None:
        self.max_timeout = TIMEOUT_SECONDS
        self.has_timed_out = False  # later waits are then skipped, so that timeouts do not add up
        self.deadline: float | None = None  # of the current WriteAttempt

    def __enter__(self) -> None:
        self._token = _current_timeouts.set(self)

    def __exit__(self, *exception: object) -> None:
        _current_timeouts.reset(self._token)


_current_timeouts: ContextVar[LockTimeouts | None] = ContextVar("lock_timeouts", default=None)


def get_lock_timeout() -> float | None:
    """Return the seconds left to acquire a lock, or None outside `LockTimeouts`."""
    if (timeouts := _current_timeouts.get()) is None:
        return None
    if timeouts.deadline is None:
        return timeouts.max_timeout
    return max(timeouts.deadline - monotonic(), MIN_TIMEOUT_SECONDS)


def is_in_write_attempt() -> bool:
    return (timeouts := _current_timeouts.get()) is not None and timeouts.deadline is not None


class _WriterSlots:
    """Limits how many of this process's threads may wait the full TIMEOUT_SECONDS for a write lock."""

    def __init__(self) -> None:
        self.mutex = Lock()
        self.used_count = 0
        self.full_since: float | None = None

    def acquire(self, now: float) -> float | None:
        """Acquire a writer slot and return None. If all slots are in use, return the monotonic deadline for
        the caller's lock wait.
        """
        with self.mutex:
            if self.used_count < settings.THREADS // 2:
                self.used_count += 1
                return None
            if self.full_since is None:
                self.full_since = now
            return self.full_since + OVERFLOW_TIMEOUT_SECONDS

    def release(self, *, had_slot: bool, timed_out: bool) -> None:
        with self.mutex:
            self.used_count -= had_slot
            # While slots are held, a success without a slot does not show that the lock is free: on
            # PostgreSQL that writer may be on another board.
            if not timed_out and (had_slot or not self.used_count):
                self.full_since = None


_slots = _WriterSlots()


class WriteAttempt:
    """Context manager that sets one deadline for all lock waits of a write transaction. May be nested."""

    def __enter__(self) -> None:
        timeouts = _current_timeouts.get()
        self._timeouts = timeouts if timeouts and timeouts.deadline is None else None
        if self._timeouts:
            now = monotonic()
            overflow_deadline = _slots.acquire(now)
            self._has_slot = overflow_deadline is None
            deadline = now if self._timeouts.has_timed_out else now + self._timeouts.max_timeout
            self._timeouts.deadline = min(deadline, overflow_deadline or deadline)

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if self._timeouts:
            timed_out = error is not None and is_lock_timeout(error)
            self._timeouts.deadline = None
            self._timeouts.has_timed_out |= timed_out
            _slots.release(had_slot=self._has_slot, timed_out=timed_out)


@contextmanager
def shorten_lock_timeout() -> Iterator[None]:
    """Cap the lock timeout at OPTIONAL_TIMEOUT_SECONDS in the block.

    Use for writes that a later request retries, such as starting a job.
    """
    timeouts = _current_timeouts.get() or LockTimeouts()
    previous_max_timeout, timeouts.max_timeout = timeouts.max_timeout, OPTIONAL_TIMEOUT_SECONDS
    try:
        yield
    finally:
        timeouts.max_timeout = previous_max_timeout


@contextmanager
def log_long_wait(lock_name: str) -> Iterator[None]:
    """Log a warning if the block, which waits for a lock without a timeout, outlasts TIMEOUT_SECONDS."""
    message = "Still waiting for %s. If its holder is a stopped process (Ctrl+Z), resume or end that process."
    timer = Timer(TIMEOUT_SECONDS, log.warning, [message, lock_name])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
