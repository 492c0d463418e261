"""Declares, enqueues and runs jobs.

The worker of django-tasks-db is not used: it takes SQLite's write lock at every poll, bypassing our write
queue, and never retries a job whose process was killed.
"""

import json
import logging
import os
import socket
import time
from collections.abc import Callable
from datetime import timedelta
from functools import update_wrapper
from typing import Any, Concatenate

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.tasks import task
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from ratings.errors import ApplicationError
from ratings.infra.database import write_transaction
from ratings.infra.jobs import queue_locks
from ratings.infra.jobs.inline import acquire_queue_lock
from ratings.infra.jobs.job_status import JobStatus, TaskRow, get_unfinished_rows
from ratings.infra.jobs.name_resolution import import_by_name
from ratings.infra.jobs.progress_reports import JobProgress, report_progress
from ratings.infra.jobs.queue_locks import QueueType

log = logging.getLogger(__name__)
MAX_ATTEMPTS = 10  # a job whose process dies this many times is marked as failed
RETENTION_PERIODS = {
    QueueType.LEDGER: timedelta(days=1),
    QueueType.RESULTS: timedelta(minutes=2),
    QueueType.VARIANTS: timedelta(minutes=2),
    QueueType.CHECKS: timedelta(minutes=2),
    QueueType.MEDIA: timedelta(days=1),
}


@task()
def call(name: str, board_id: int, /, **arguments: Any) -> dict[str, Any]:
    """Call the job with the stable name `name`, and return its result or its error as JSON data."""
    try:
        return {"result": import_by_name(name, "JOB_PATHS")(board_id, **arguments)}
    except ApplicationError as error:
        return {"refusal": {"message": str(error), "code": error.code, "status": error.status}}


class Job[**P, T]:
    """A function that can run in the background, taking a board id and keyword arguments.

    The arguments and result must be JSON-serializable. If the process is killed, the function is called again
    from the start.
    """

    def __init__(self, name: str, function: Callable[Concatenate[int, P], T], queue_type: QueueType) -> None:
        self.name = name
        self.function = function
        self.queue_type = queue_type
        update_wrapper(self, function)

    def __call__(self, board_id: int, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.function(board_id, *args, **kwargs)

    def start(self, board_id: int, /, **arguments: Any) -> JobStatus:
        """Enqueue the job unless the same job is queued with the same arguments, and return the queued job's
        status.

        The insert joins the current transaction, if any.
        """
        queue_name = self.queue_type.get_queue_name(board_id)
        args_kwargs = json.loads(json.dumps({"args": [self.name, board_id], "kwargs": arguments}))
        with write_transaction() as db:
            queue_locks.lock_queue_rows(db, queue_name)
            for row in get_unfinished_rows().filter(queue_name=queue_name, status="READY"):
                if row.args_kwargs == args_kwargs:
                    return JobStatus.from_row(row)
            task_result = call.using(queue_name=queue_name).enqueue(self.name, board_id, **arguments)
            return JobStatus.from_row(DBTaskResult.objects.get(pk=task_result.id))

    def start_if_below(self, max_queue_length: int, board_id: int, /, **arguments: Any) -> JobStatus | None:
        """Enqueue the job and return its status, or return None if the queue has at least `max_queue_length`
        unfinished jobs.
        """
        queue_name = self.queue_type.get_queue_name(board_id)
        unfinished_rows = get_unfinished_rows().filter(queue_name=queue_name)
        if unfinished_rows.count() >= max_queue_length:  # without the write lock, which votes need
            return None
        with write_transaction() as db:
            queue_locks.lock_queue_rows(db, queue_name)
            return self.start(board_id, **arguments) if unfinished_rows.count() < max_queue_length else None

    def run(self, board_id: int, /, **arguments: Any) -> T:
        """Run the job in this process after the queue's earlier jobs, and return its result.

        If this process dies, a worker runs the job again.
        """
        with acquire_queue_lock(board_id, self.queue_type):
            initial_status = self.start(board_id, **arguments)
            run_unfinished_jobs(board_id, self.queue_type)
        final_status = JobStatus.from_row(DBTaskResult.objects.get(pk=initial_status.id))
        if final_status.error:
            raise final_status.error
        result: T = final_status.result
        return result

    def cancel(self, board_id: int, /) -> None:
        """Delete the queued runs of this job for `board_id`. A run that has already started is not
        interrupted.
        """
        with write_transaction() as db:
            queue_locks.lock_queue_rows(db, self.queue_type.get_queue_name(board_id))
            self._get_rows(board_id).filter(status="READY").delete()

    def save_checkpoint(self, board_id: int, /, **arguments: Any) -> None:
        """Merge `arguments` into the running job's stored keyword arguments, so that a retry receives the new
        values.

        Call in the transaction that completes a step of the job.
        """
        for row in self._get_rows(board_id).filter(status="RUNNING"):
            row.args_kwargs["kwargs"] |= arguments
            row.save(update_fields=["args_kwargs"])

    def retry_failed(self) -> None:
        """Requeue this job's failed runs on every board, at their original queue positions."""
        failed_rows = DBTaskResult.objects.failed().filter(args_kwargs__args__0=self.name)
        if failed_rows.exists():
            with write_transaction():
                failed_rows.update(status="READY", finished_at=None, worker_ids=[], return_value=None)

    def is_outstanding(self, board_id: int, /) -> bool:
        """Return whether a run is queued or running, or has failed and awaits `retry_failed`."""
        return self._get_rows(board_id).exclude(status="SUCCESSFUL").exists()

    def get_latest_status(self, board_id: int, /, **arguments: Any) -> JobStatus | None:
        """Return the status of the last enqueued run, restricted to exactly `arguments` if any are given."""
        rows = self._get_rows(board_id).order_by("-enqueued_at")
        statuses = (JobStatus.from_row(row) for row in (rows if arguments else rows[:1]))
        return next((status for status in statuses if not arguments or status.arguments == arguments), None)

    def _get_rows(self, board_id: int) -> QuerySet[TaskRow]:
        return DBTaskResult.objects.filter(
            queue_name=self.queue_type.get_queue_name(board_id), args_kwargs__args__0=self.name
        )


def job[**P, T](
    name: str, queue_type: QueueType = QueueType.LEDGER
) -> Callable[[Callable[Concatenate[int, P], T]], Job[P, T]]:
    """Return a decorator that declares a module-level function as a Job in queues of `queue_type`.

    Queued rows store `name`, so it must stay the same across versions. List it in JOB_PATHS of `job_index`.
    """
    return lambda function: Job(name, function, queue_type)


def run_unfinished_jobs(board_id: int | None = None, queue_type: QueueType | None = QueueType.LEDGER) -> None:
    """Run unfinished jobs in this process, and wait for those running in other processes.

    None for `board_id` or `queue_type` matches all. A job's exception is saved in its row and re-raised.
    """
    rows = get_unfinished_rows()
    if queue_type:
        rows = rows.filter(queue_name__startswith=f"{queue_type}:")
    if board_id is not None:
        rows = rows.filter(queue_name__endswith=f":{board_id}")
    while row := rows.first():
        if not run_next_job(row.queue_name):
            status = JobStatus.from_row(row)
            report_progress(status.percent or 0, None if status.percent is None else 100, status.step)
            time.sleep(0.1)


def run_next_job(queue_name: str) -> bool:
    """Run the queue's oldest unfinished job. Return False if another process holds the queue's lock."""
    with queue_locks.lock_queue(queue_name, wait=False) as is_acquired:
        if is_acquired and (row := _claim_next_job(queue_name)):
            _run_job(row)
        return is_acquired


def _claim_next_job(queue_name: str) -> TaskRow | None:
    with write_transaction() as db:
        queue_locks.lock_queue_rows(db, queue_name)
        if row := get_unfinished_rows().filter(queue_name=queue_name).first():
            row.claim(f"{socket.gethostname()[:50]}:{os.getpid()}")
        return row


def _run_job(row: TaskRow) -> None:
    if len(row.worker_ids) > MAX_ATTEMPTS:
        log.error(
            "Marking job %s as failed: it was interrupted %s times.", row.args_kwargs["args"], MAX_ATTEMPTS
        )
        with write_transaction():
            row.set_failed(RuntimeError(f"The job was interrupted {MAX_ATTEMPTS} times (MAX_ATTEMPTS)."))
        return
    try:
        # Not `row.task`, which imports the stored `task_path` and would fail if this module moved.
        outcome = call.func(*row.args_kwargs["args"], **row.args_kwargs["kwargs"])
        json.dumps(outcome, allow_nan=False)
    except OperationalError, InterfaceError:
        raise  # the database is unavailable or full: the job stays unfinished and is retried
    except Exception as error:
        with write_transaction():
            row.set_failed(error)
        raise
    with write_transaction():
        row.set_successful(outcome)


def save_progress(queue_name: str, report: JobProgress) -> None:
    with write_transaction():
        DBTaskResult.objects.running().filter(queue_name=queue_name).update(return_value=report._asdict())


def prune_finished_jobs() -> None:
    """Delete the rows of jobs that finished longer ago than their retention period."""
    for queue_type, retention_period in RETENTION_PERIODS.items():
        expired_rows = DBTaskResult.objects.filter(
            queue_name__startswith=queue_type, finished_at__lt=timezone.now() - retention_period
        )
        if expired_rows.exists():
            with write_transaction():
                expired_rows.delete()
