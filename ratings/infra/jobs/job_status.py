"""Reads the status of background jobs.

A job row's `return_value` holds the progress while the job runs, and the result or error afterwards.
"""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django_tasks_db.models import DBTaskResult

from ratings.errors import ApplicationError
from ratings.infra.jobs.queue_locks import QueueType

TaskRow = DBTaskResult[Any, Any]
UNFINISHED_STATUSES = ("READY", "RUNNING")


class JobStatus(NamedTuple):
    id: str
    name: str  # the job's stable name
    board_id: int
    arguments: dict[str, Any]
    running: bool
    finished_at: datetime | None
    step: str
    percent: int | None
    result: Any  # what the function returned
    error: ApplicationError | None  # raised by the function, or a generic error if it crashed

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @classmethod
    def from_row(cls, row: TaskRow) -> JobStatus:
        name, board_id = row.args_kwargs["args"]
        return_value = row.return_value or {}
        error = ApplicationError(**return_value["refusal"]) if "refusal" in return_value else None
        if row.status == "FAILED":
            message = _("This could not be finished. The site’s log says why.")
            error = ApplicationError(message, code="job_failed", status=500)
        return cls(
            id=str(row.id),
            name=name,
            board_id=board_id,
            arguments=row.args_kwargs["kwargs"],
            running=row.status == "RUNNING",
            finished_at=row.finished_at,
            step=return_value.get("step", ""),
            percent=return_value.get("percent"),
            result=return_value.get("result"),
            error=error,
        )


def get_job_status(job_id: str | UUID) -> JobStatus | None:
    """Return the job's status, or None if `job_id` is unknown or the job has been pruned."""
    try:
        row = DBTaskResult.objects.filter(pk=UUID(str(job_id))).first()
    except ValueError:
        return None
    return JobStatus.from_row(row) if row else None


def list_unfinished_jobs(board_id: int, queue_type: QueueType = QueueType.LEDGER) -> list[JobStatus]:
    """Return the board's queued and running jobs of `queue_type`, in execution order."""
    return [
        JobStatus.from_row(row)
        for row in get_unfinished_rows().filter(queue_name=queue_type.get_queue_name(board_id))
    ]


def get_unfinished_rows() -> QuerySet[TaskRow]:
    return DBTaskResult.objects.filter(status__in=UNFINISHED_STATUSES).order_by("enqueued_at")
