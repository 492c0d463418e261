"""Serializes in-process work with a board's background jobs. A web request gets BoardBusyError instead of
waiting.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ratings.errors import RateLimitExceeded
from ratings.infra.jobs import queue_locks
from ratings.infra.jobs.job_status import list_unfinished_jobs
from ratings.infra.jobs.queue_locks import QueueType

_can_wait = ContextVar("may_wait", default=True)


class BoardBusyError(RateLimitExceeded):
    status = 503
    code = "busy"

    def __init__(self) -> None:
        super().__init__(
            "This board is busy with an import or another long change, so nothing was added. "
            "Try again when that is done.",
            retry_after=2,
        )


def can_wait_for_queue() -> bool:
    return _can_wait.get()


@contextmanager
def disable_queue_waiting() -> Iterator[None]:
    """Make `acquire_queue_lock` raise BoardBusyError instead of waiting for an unfinished job."""
    token = _can_wait.set(False)
    try:
        yield
    finally:
        _can_wait.reset(token)


@contextmanager
def acquire_queue_lock(board_id: int, queue_type: QueueType = QueueType.LEDGER) -> Iterator[None]:
    """Wait for the board's running job of `queue_type`, and prevent other jobs in that queue from starting in
    the block.

    Call outside a transaction. Raise BoardBusyError if the queue is busy and waiting is disabled.
    """
    queue_name = queue_type.get_queue_name(board_id)
    wait = can_wait_for_queue() or queue_locks.is_queue_lock_held(queue_name)
    with queue_locks.lock_queue(queue_name, wait=wait) as is_acquired:
        # A queued job counts too, or the request would have to run it.
        if not is_acquired or (not wait and list_unfinished_jobs(board_id, queue_type)):
            raise BoardBusyError
        yield
