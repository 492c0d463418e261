"""Background jobs. The queue is django-tasks-db's table in the site's database."""

from ratings.infra.jobs.inline import acquire_queue_lock, can_wait_for_queue, disable_queue_waiting
from ratings.infra.jobs.job_status import JobStatus, get_job_status, list_unfinished_jobs
from ratings.infra.jobs.name_resolution import import_by_name
from ratings.infra.jobs.progress_reports import report_progress, show_progress_bar
from ratings.infra.jobs.queue_locks import QueueType
from ratings.infra.jobs.runner import Job, job, run_unfinished_jobs

__all__ = [
    "Job",
    "JobStatus",
    "QueueType",
    "acquire_queue_lock",
    "can_wait_for_queue",
    "disable_queue_waiting",
    "get_job_status",
    "import_by_name",
    "job",
    "list_unfinished_jobs",
    "report_progress",
    "run_unfinished_jobs",
    "show_progress_bar",
]
